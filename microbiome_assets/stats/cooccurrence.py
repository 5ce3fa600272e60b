"""Modules of taxa that occur together, their keystone taxa, and how they go with the disease."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.basics.correlation import correlate, correlation_p, unit_columns
from microbiome_assets.stats.basics.multiple_testing import bh
from microbiome_assets.stats.inputs.subjects import one_per_subject
from microbiome_assets.stats.inputs.taxa import log_abundance, present_taxa, shares_table
from microbiome_assets.stats.results import Cooccurrence
from microbiome_assets.stats.wgcna import modules as wgcna

# Memory grows with the square of the number of taxa, and time with its cube.
MOST_TAXA = 5000
_KEYSTONE_SHARE = 0.1
_PARTNERS = 5


def cooccurrence_network(
    cohort: Cohort, settings: Settings, taxa: pd.Index | None = None
) -> Cooccurrence:
    """WGCNA on the log abundances of the prevalent taxa. Modules are found without the label.

    A keystone taxon is in the tenth of its module that is most connected within it. The edges
    are each taxon's five largest overlaps in its module. `taxa` replaces the prevalence filter.

    >>> from microbiome_assets.cohorts.samples import Samples
    >>> generator = np.random.default_rng(0)
    >>> guilds = generator.normal(size=(60, 4)).repeat(12, axis=1)
    >>> samples = Samples.of(np.exp(guilds + generator.normal(scale=0.3, size=(60, 48))))
    >>> tables = cooccurrence_network(Cohort("guilds", samples, pd.Series([0, 1] * 30)), Settings())
    >>> tables.module_status["size"].tolist()
    [12, 12, 12, 12]
    """
    cohort = one_per_subject(cohort)
    taxa, values = _network_taxa(cohort, settings, taxa)
    adjacency = wgcna.similarity(values)
    thresholds = wgcna.soft_threshold(adjacency)
    adjacency **= thresholds["power"][thresholds["chosen"]].item()
    overlap = wgcna.topological_overlap(adjacency)
    connectivity = adjacency.sum(axis=1)
    # Single precision is enough from here on, and leaves room for the clustering's copies.
    adjacency = adjacency.astype(np.float32)
    modules = wgcna.find_modules(overlap)

    numbers = np.arange(1, modules.max(initial=0) + 1)
    eigengenes = np.empty((len(cohort), len(numbers)))
    within, membership = np.full((2, len(taxa)), np.nan)
    keystone, explained = np.zeros(len(taxa), dtype=bool), np.empty(len(numbers))
    edges = []
    for column, number in enumerate(numbers):
        members = np.flatnonzero(modules == number)
        block, own = np.ix_(members, members), values[:, members]
        eigengenes[:, column] = wgcna.eigengene(own)
        membership[members] = correlate(own, eigengenes[:, [column]])[:, 0]
        explained[column] = np.mean(membership[members] ** 2)
        within[members] = adjacency[block].sum(axis=1, dtype=float)
        hubs = members[np.argsort(-within[members], kind="stable")]
        keystone[hubs[: max(1, round(_KEYSTONE_SHARE * len(members)))]] = True
        edges.append(_edges(taxa[members], own, overlap[block]).assign(module=number))

    label = cohort.label.to_numpy(dtype=int)
    r = correlate(eigengenes, label[:, None])[:, 0]
    p = correlation_p(r, len(cohort) - 2)
    return Cooccurrence(
        taxon_modules={
            "taxon": taxa,
            "module": modules,
            "connectivity": connectivity,
            "module_connectivity": within,
            "membership": membership,
            "keystone": keystone,
        },
        module_status={
            "module": numbers,
            "size": np.bincount(modules)[1:],
            "variance_explained": explained,
            "r": r,
            "p": p,
            "q": bh(p),
        },
        module_edges=pd.concat(edges, ignore_index=True) if edges else [],
        soft_threshold=thresholds,
        module_eigengenes={
            "sample_id": cohort.samples.ids.repeat(len(numbers)),
            "label": label.repeat(len(numbers)),
            "module": np.tile(numbers, len(cohort)),
            "eigengene": eigengenes.ravel(),
        },
    )


def _network_taxa(
    cohort: Cohort, settings: Settings, taxa: pd.Index | None
) -> tuple[pd.Index, np.ndarray]:
    """The names and log abundances of the most prevalent taxa that vary."""
    if taxa is None:
        table = present_taxa(cohort, settings.min_prevalence)
    else:
        table = shares_table(cohort, taxa)
    relative = table.to_numpy()
    varying = np.flatnonzero(np.ptp(relative, axis=0) > 1e-12 * relative.max(axis=0))
    prevalence = np.count_nonzero(relative, axis=0)[varying]
    kept = np.sort(varying[np.argsort(-prevalence, kind="stable")[:MOST_TAXA]])
    return table.columns[kept].astype(str), log_abundance(relative[:, kept])


def _edges(taxa: pd.Index, values: np.ndarray, overlap: np.ndarray) -> pd.DataFrame:
    """The strongest edges of one module, from its own copy of the overlaps."""
    np.fill_diagonal(overlap, -1)
    ends = [
        sorted((taxon, partner))
        for taxon, row in enumerate(overlap)
        for partner in np.argsort(-row, kind="stable")[:_PARTNERS]
    ]
    first, second = np.unique(ends, axis=0).T
    units = unit_columns(values).T
    table = {
        "taxon_a": taxa[first],
        "taxon_b": taxa[second],
        "r": [units[a] @ units[b] for a, b in zip(first, second, strict=True)],
        "overlap": overlap[first, second],
    }
    return pd.DataFrame(table).sort_values("overlap", ascending=False, kind="stable")

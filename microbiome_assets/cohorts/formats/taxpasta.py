"""The tables of taxpasta, which nf-core/taxprofiler writes for every profiler."""

from dataclasses import replace

import numpy as np

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.layouts.plain import read_plain
from microbiome_assets.cohorts.formats.layouts.stacked import parents_include_children, parents_of
from microbiome_assets.cohorts.formats.profiles import Hints, RawProfiles
from microbiome_assets.cohorts.taxa.levels import levels_of
from microbiome_assets.errors import UserError

# Root, Bacteria and cellular organisms: where they are, so are several ranks.
_HIGHEST_IDS = frozenset(["1", "2", "131567"])


def read_taxpasta(grid: Grid, hints: Hints) -> RawProfiles | None:
    """Taxon ids, with or without names, ranks and lineages, beside the samples.

    Some profilers count a clade's reads in each row, and some only the reads placed no deeper.
    """
    headers = grid.headings
    if headers[0] != "taxonomyid" and not {"taxonomyid", "rank"} <= set(headers):
        return None
    raw = replace(read_plain(grid, hints, "columns"), format="taxpasta")
    if not {"name", "lineage"} & set(headers) and _HIGHEST_IDS.intersection(raw.features):
        raise UserError(
            f"{grid.name} has taxon ids of several ranks, and nothing that says which. Run "
            "taxpasta again with --add-name --add-rank --add-lineage."
        )
    if not set(names.RANK_OF_ROW) & set(headers) or not raw.features:
        return raw
    rows = [at for at, name in enumerate(raw.features) if name and not names.is_unclassified(name)]
    parents = parents_of(raw.features, rows)
    has_lineages = any(len(levels_of(raw.features[at])) > 1 for at in rows)
    if parents and not parents_include_children(raw.values, parents, len(parents)):
        raw.values = _clade_totals(raw.values, parents)
        raw.notes.append("Each row holds its own reads, so those below it are added to it.")
        if not has_lineages and hints.rank not in (None, "genus", "species"):
            raise UserError(
                f"{grid.name} has no lineages, so its reads cannot be summed to the {hints.rank}. "
                "Run taxpasta again with --add-lineage."
            )
    return replace(raw, stacked=True if parents else None)


def _clade_totals(values: np.ndarray, parents: dict[int, int]) -> np.ndarray:
    totals = values.copy()
    for row in parents:
        ancestor = row
        while ancestor in parents:
            ancestor = parents[ancestor]
            totals[:, ancestor] += values[:, row]
    return totals

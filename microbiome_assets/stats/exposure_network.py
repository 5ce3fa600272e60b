"""Which taxa go with which exposures."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.association import associate
from microbiome_assets.stats.basics.correlation import (
    centred_ranks,
    column_blocks,
    correlate,
    correlation_p,
)
from microbiome_assets.stats.basics.multiple_testing import FALSE_DISCOVERY_RATE, bh
from microbiome_assets.stats.inputs.exposures import as_numbers, usable_exposures
from microbiome_assets.stats.inputs.subjects import one_per_subject
from microbiome_assets.stats.inputs.taxa import present_taxa
from microbiome_assets.stats.results import ExposureNetwork

# A taxon must be in this many samples, and an exposure off its commonest value in as many.
_FEWEST_SAMPLES = 5


def exposure_network(
    cohort: Cohort, exposures: pd.DataFrame, settings: Settings
) -> ExposureNetwork:
    """Spearman's rho of every taxon with every exposure, smallest p first.

    `p` comes from `associate`, and is missing where the taxon fails the prevalence filter or
    either side rests on very few samples. The `paper_` columns follow the MOCO-GCN paper: the t
    approximation, and one correction over all pairs.

    >>> from microbiome_assets.cohorts.samples import Samples
    >>> age = pd.DataFrame({"age": np.arange(20.0)})
    >>> samples = Samples.of(pd.DataFrame({"rises": age["age"] + 1, "falls": 50}), age)
    >>> cohort = Cohort("small", samples, pd.Series([0, 1] * 10))
    >>> network = exposure_network(cohort, age, Settings()).exposure_network
    >>> network.set_index("taxon")["rho"].round(2).to_dict()
    {'rises': 1.0, 'falls': -1.0}
    """
    usable, cohort = usable_exposures(cohort, exposures), one_per_subject(cohort)
    variables = as_numbers(usable.loc[cohort.label.index])
    taxa = present_taxa(cohort)
    taxa = taxa if variables.shape[1] else taxa.iloc[:, :0]
    shares, values = taxa.to_numpy(), variables.to_numpy()
    own_ranks, blocks = centred_ranks(values), column_blocks(*shares.shape)
    rho = np.hstack([correlate(own_ranks, centred_ranks(shares[:, block])) for block in blocks])

    present = np.count_nonzero(shares, axis=0)
    common = (present >= _FEWEST_SAMPLES) & (present / len(cohort) >= settings.min_prevalence)
    ranks, p = centred_ranks(shares[:, common]), np.full(rho.shape, np.nan)
    commonest = np.array([np.unique(own, return_counts=True)[1].max() for own in values.T])
    varied = np.flatnonzero(len(cohort) - commonest >= _FEWEST_SAMPLES)
    tests = parallel_map(lambda at: associate(values[:, at], ranks, values[:, :0]).p, varied)
    p[np.ix_(varied, common)] = np.reshape(tests, (len(varied), ranks.shape[1]))
    q, paper_p = bh(p.ravel()), correlation_p(rho.ravel(), len(cohort) - 2)
    paper_q = bh(paper_p)
    table = pd.DataFrame(
        {
            "taxon": np.tile(taxa.columns, len(rho)),
            "exposure": variables.columns.repeat(taxa.shape[1]),
            "samples_with_taxon": np.tile(present, len(rho)),
            "rho": rho.ravel(),
            "p": p.ravel(),
            "q": q,
            "significant": q < FALSE_DISCOVERY_RATE,
            "paper_p": paper_p,
            "paper_q": paper_q,
            "paper_significant": paper_q < FALSE_DISCOVERY_RATE,
        }
    )
    return ExposureNetwork(exposure_network=table.sort_values(["p", "paper_p"], ignore_index=True))

"""Which taxa differ between cases and controls."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.basics.correlation import (
    centred_ranks,
    column_blocks,
    correlate,
    correlation_p,
)
from microbiome_assets.stats.basics.multiple_testing import bh
from microbiome_assets.stats.inputs.exposures import as_numbers, split_covariates
from microbiome_assets.stats.inputs.subjects import one_per_subject
from microbiome_assets.stats.inputs.taxa import log_abundance, present_taxa
from microbiome_assets.stats.results import DifferentialAbundance

_FOLD_CHANGE_QUANTILES = np.linspace(0.1, 0.9, 17)


def differential_abundance(
    cohort: Cohort, exposures: pd.DataFrame, settings: Settings
) -> DifferentialAbundance:
    """Rank tests and count tests of every taxon that is not all zero, smallest Wilcoxon p first."""
    # Imported here, so that the plain rank tests do not load the count models.
    from microbiome_assets.stats.count_tests import count_tests

    _, covariates = split_covariates(cohort, exposures, settings)
    cohort = one_per_subject(cohort)
    counted = count_tests(cohort, as_numbers(covariates.loc[cohort.label.index]), settings.seed)
    table = compare_taxa(cohort).merge(counted, on="taxon", how="left")
    return DifferentialAbundance(differential_abundance=table)


def compare_taxa(cohort: Cohort) -> pd.DataFrame:
    """`wilcoxon`, fold change and prevalences, on one sample a subject, smallest p first.

    The generalized fold change (Wirbel et al. 2019) is the mean difference between the classes'
    quantiles of log10 abundance, so it sees a shift even where both medians are zero.

    >>> from microbiome_assets.cohorts.samples import Samples
    >>> counts = pd.DataFrame({"rises": [1, 1, 10, 10], "falls": [99, 99, 90, 90]})
    >>> table = compare_taxa(Cohort("small", Samples.of(counts), pd.Series([0, 0, 1, 1])))
    >>> table.set_index("taxon")["fold_change"].round(2).to_dict()
    {'rises': 1.0, 'falls': -0.04}
    """
    cohort = one_per_subject(cohort)
    relative = present_taxa(cohort)
    values, is_case = relative.to_numpy(), cohort.label.to_numpy() == 1
    case_level, case_prevalence = _class_summary(values, is_case)
    control_level, control_prevalence = _class_summary(values, ~is_case)
    table = wilcoxon(relative, is_case)
    table.insert(3, "fold_change", case_level - control_level)
    table.insert(4, "prevalence_case", case_prevalence)
    table.insert(5, "prevalence_control", control_prevalence)
    return table.sort_values("p", kind="stable", ignore_index=True)


def wilcoxon(table: pd.DataFrame, label: ArrayLike) -> pd.DataFrame:
    """The rank-sum test and Spearman's rho of each column with a 0/1 label, in column order.

    The test is R's ``wilcox.test(exact=FALSE)``: normal, corrected for ties and continuity. Rows
    are taken as independent. A constant column has p = 1. `auroc` is the chance that a case's
    value exceeds a control's.

    >>> wilcoxon(pd.DataFrame({"a": range(10)}), [0] * 5 + [1] * 5)["p"].round(4).tolist()
    [0.0122]
    """
    is_case = np.asarray(label, dtype=float)
    size, pairs = len(is_case), is_case.sum() * (1 - is_case).sum()
    values = table.to_numpy(dtype=float)
    excess, spread, rho = np.empty((3, values.shape[1]))
    for block in column_blocks(*values.shape):
        ranks = centred_ranks(values[:, block])
        excess[block] = is_case @ ranks
        # The sum of squared mid-ranks holds the correction for ties.
        spread[block] = np.sqrt(pairs * (ranks**2).sum(axis=0) / max(size * (size - 1), 1))
        rho[block] = correlate(ranks, is_case[:, None])[:, 0]
    p = 2 * ndtr(-np.maximum(np.abs(excess) - 0.5, 0) / np.where(spread > 0, spread, np.inf))
    spearman_p = correlation_p(rho, size - 2)
    return pd.DataFrame(
        {
            "taxon": table.columns.astype(str),
            "p": p,
            "q": bh(p),
            "auroc": 0.5 + excess / max(pairs, 1),
            "spearman_rho": rho,
            "spearman_p": spearman_p,
            "spearman_q": bh(spearman_p),
        }
    )


def _class_summary(values: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each taxon's mean log quantile and prevalence in one class."""
    level, prevalence = np.full((2, values.shape[1]), np.nan)
    if members.any() and values.size:
        for block in column_blocks(*values.shape):
            part = np.sort(values[members, block], axis=0)
            quantiles = np.quantile(log_abundance(part), _FOLD_CHANGE_QUANTILES, axis=0)
            level[block], prevalence[block] = quantiles.mean(axis=0), (part > 0).mean(axis=0)
    return level, prevalence

"""Which taxa an analysis looks at, and on what scale."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort

_PSEUDO_ABUNDANCE = 1e-8


def is_common(table: pd.DataFrame, min_prevalence: float, or_commonest: bool = False) -> np.ndarray:
    """Which taxa some sample, and that share of samples, holds; or else the commonest ones."""
    prevalence = (table.to_numpy() > 0).mean(axis=0)
    least = min(min_prevalence, prevalence.max(initial=0)) if or_commonest else min_prevalence
    return (prevalence > 0) & (prevalence >= least)


def present_taxa(cohort: Cohort, min_prevalence: float = 0.0) -> pd.DataFrame:
    """Relative abundances of the taxa that are common."""
    samples = cohort.samples
    kept = is_common(samples.abundance, min_prevalence)
    if kept.all():
        return samples.relative
    return shares_table(cohort, samples.abundance.columns[kept])


def shares_table(cohort: Cohort, taxa: pd.Index) -> pd.DataFrame:
    """Relative abundances of these taxa, with no copy of the others."""
    samples = cohort.samples
    return pd.DataFrame(samples.shares_of(list(taxa)), samples.ids, taxa, copy=False)


def log_abundance(relative: np.ndarray) -> np.ndarray:
    """log10 of relative abundances, with an absent taxon at -8."""
    shifted = relative + _PSEUDO_ABUNDANCE
    return np.log10(shifted, out=shifted)

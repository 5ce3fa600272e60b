"""The MHTP paper's tests of each taxon against the label: ZIBB on counts, and MCC on anything."""

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import expit

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.stats.basics.multiple_testing import bh
from microbiome_assets.stats.basics.regression import fit_logistic
from microbiome_assets.stats.mcc import mcc, quantile_strata
from microbiome_assets.stats.zibb import zibb

_STRATA = 5


def count_tests(cohort: Cohort, covariates: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Test every taxon that is not all zero. The ZIBB columns are there for counts only.

    ZIBB takes the numeric `covariates` into its count model. MCC, which runs on relative
    abundances, compares samples within strata of them, and doubles its smaller tail.

    Example:
        >>> from microbiome_assets.cohorts.simulation import simulate_cohort
        >>> cohort = simulate_cohort(taxa=10).cohort
        >>> count_tests(cohort, cohort.samples.exposures[["age"]]).columns[:4].tolist()
        ['taxon', 'zibb_effect', 'zibb_p', 'zibb_q']
    """
    samples, label = cohort.samples, cohort.label.to_numpy()
    present = samples.abundance.to_numpy().any(axis=0)
    values = covariates.reindex(samples.ids).to_numpy(dtype=float)
    values = values[:, np.ptp(values, axis=0) > 0]
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    strata = propensity_strata(scaled, label)
    columns = {"taxon": samples.abundance.columns[present].astype(str)}
    if samples.is_counts:
        fits = zibb(samples.abundance, label, covariates=scaled, strata=strata, seed=seed)
        for prefix, name in (("zibb", "free"), ("zibb_constrained", "constrained")):
            fit = fits[name][present]
            columns[f"{prefix}_effect"] = fit["effect"].mask(fit["fallback"]).to_numpy()
            columns[f"{prefix}_p"] = fit["p"].to_numpy()
            columns[f"{prefix}_q"] = bh(fit["p"].to_numpy())
            columns[f"{prefix}_wald_p"] = fit["wald_p"].to_numpy()
            columns[f"{prefix}_fallback"] = fit["fallback"].to_numpy()
    trend = mcc(samples.relative, label, strata, seed=seed, doubled=True)[present]
    columns["mcc_p"] = trend["p"].to_numpy()
    columns["mcc_q"] = bh(trend["p"].to_numpy())
    columns["mcc_permuted"] = trend["permuted"].to_numpy()
    columns["mcc_direction"] = np.sign(trend["statistic"].to_numpy()).astype(int)
    return pd.DataFrame(columns)


def propensity_strata(covariates: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Fifths of the chance of being a case by the covariates (Rosenbaum and Rubin 1984).

    Crossing the covariates themselves leaves strata too small to hold both classes.
    """
    basis = orth(np.column_stack([np.ones(len(label)), covariates]), 1e-8)
    log_odds = basis @ fit_logistic(basis, label, np.ones((1, len(label))))[:, 0]
    # Rounded, so that samples with equal covariates tie.
    chance = expit(log_odds).round(6)
    levels, codes = np.unique(chance, return_inverse=True)
    return codes if len(levels) <= _STRATA else quantile_strata(chance, _STRATA)

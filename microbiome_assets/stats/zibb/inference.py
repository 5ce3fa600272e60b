"""The zero-inflated beta-binomial (ZIBB) test of each taxon's counts against a label."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtr

from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.mcc import mcc, quantile_strata
from microbiome_assets.stats.zibb.fit import Fit, fit_taxon, make_design
from microbiome_assets.stats.zibb.likelihood import Design, Floats

# Below this psi the counts are as good as binomial, and psi says nothing about the trend.
_BINOMIAL_PSI = -15.0
_TREND_DEGREE, _TAXA_PER_DEGREE = 3, 8


def zibb(
    counts: ArrayLike,
    label: ArrayLike,
    depth: ArrayLike | None = None,
    covariates: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    constrained: bool = True,
    seed: int | None = 0,
) -> dict[str, pd.DataFrame]:
    """Fit ZIBB (Hu, Gallins and Zhou 2018) to each column of a samples-by-taxa table of counts.

    The free fit gives each taxon its own overdispersion. The constrained fit takes it from a cubic
    trend in the mean, learned from the free fits.

    The published Wald test is too liberal in small cohorts, and for a taxon that lies off the
    trend. So `p` is never less than `score_p`, the permutation p-value of the model's score, which
    holds its level whether or not the model fits. Where a fit fails, `p` is that of MCC on the
    counts, within quartiles of depth.

    Args:
        label: 1 for a case and 0 for a control.
        depth: Each sample's reads. Pass it when `counts` is only some of the taxa.
        covariates: Numeric columns on unit scale, added to the count model.
        strata: What stands for the covariates in MCC.
        constrained: False leaves the constrained fit out.

    Returns:
        The tables "free" and "constrained", a row a taxon: `intercept`, the label's `effect` in
        logits and its `variance`, `psi`, `nll`, `converged`, `wald_p`, `score_p`, `p`, and
        `fallback`, which is true where the fit failed.

    Example:
        >>> from microbiome_assets.cohorts.simulation import simulate_cohort
        >>> simulation = simulate_cohort(taxa=10, effect=2)
        >>> table = simulation.cohort.samples.abundance
        >>> free = zibb(table, simulation.cohort.label)["free"]
        >>> table.columns[free["p"].argmin()] in simulation.planted_taxa
        True
    """
    table, y = np.asarray(counts, dtype=float), np.asarray(label, dtype=float)
    reads = table.sum(axis=1) if depth is None else np.asarray(depth, dtype=float)
    adjusted = np.empty((len(y), 0)) if covariates is None else np.asarray(covariates, dtype=float)
    # Sorted, since the likelihood reuses work between samples with one linear predictor.
    rows = np.flatnonzero(reads > 0)[np.argsort(y[reads > 0], kind="stable")]
    design = make_design(reads[rows], y[rows], adjusted[rows])
    taxa = range(table.shape[1])

    free = parallel_map(lambda j: fit_taxon(table[rows, j], design), taxa)
    results = {"free": _tests(free, design, seed)}
    if constrained:
        trended = design._replace(trend=_dispersion_trend(results["free"]))
        fits = parallel_map(lambda j: fit_taxon(table[rows, j], trended, free[j]), taxa)
        results["constrained"] = _tests(fits, trended, seed)

    failed = np.flatnonzero(np.any([result["fallback"] for result in results.values()], axis=0))
    blocks = quantile_strata(reads)
    if strata is not None:
        blocks += (blocks.max() + 1) * np.unique(np.asarray(strata), return_inverse=True)[1]
    stand_in = mcc(table[:, failed], y, blocks, seed=seed)["p"].set_axis(failed)
    return {name: result.fillna({"p": stand_in}) for name, result in results.items()}


def _dispersion_trend(free: pd.DataFrame) -> Floats:
    """Regress psi on the mean linear predictor, at a degree that the number of taxa can bear."""
    usable = free[~free["fallback"] & (free["psi"] > _BINOMIAL_PSI)]
    if usable.empty:
        return np.array([_BINOMIAL_PSI])
    degree = min(_TREND_DEGREE, len(usable) // _TAXA_PER_DEGREE)
    powers = np.vander(usable["mean_logit"], degree + 1, increasing=True)
    return np.linalg.lstsq(powers, usable["psi"])[0]


def _tests(fits: list[Fit], design: Design, seed: int | None) -> pd.DataFrame:
    samples, psi = design.count_terms.shape
    size = psi + 1 + design.zero_terms.shape[1]
    thetas = np.reshape([fit.theta for fit in fits], (len(fits), size))
    variance = np.array([fit.variance for fit in fits])
    mean_logit = thetas[:, :psi] @ design.count_terms.sum(axis=0) / max(1, samples)
    ratio = -np.abs(thetas[:, 1]) / np.sqrt(variance)
    wald_p = 2 * (ndtr(ratio) if design.trend.size else stdtr(max(1, samples - size), ratio))

    label, others = design.count_terms[:, 1], np.delete(design.count_terms, 1, axis=1)
    residual = label - others @ np.linalg.lstsq(others, label)[0]
    scores = np.reshape([fit.null_scores for fit in fits], (len(fits), samples))
    score_p = mcc(scores.T, residual, seed=seed)["p"].to_numpy()
    return pd.DataFrame(
        {
            "intercept": thetas[:, 0],
            "effect": thetas[:, 1],
            "variance": variance,
            "mean_logit": mean_logit,
            "psi": thetas[:, psi] + np.polyval(design.trend[::-1], mean_logit),
            "nll": np.array([fit.nll for fit in fits]),
            "converged": np.array([fit.converged for fit in fits], dtype=bool),
            "wald_p": wald_p,
            "score_p": score_p,
            "p": np.maximum(wald_p, score_p),
            "fallback": np.isnan(wald_p),
        }
    )

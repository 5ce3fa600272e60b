"""The zero-inflated beta-binomial (ZIBB) test of each taxon's counts against a label."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtr

from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.mcc import mcc, quantile_strata
from microbiome_assets.stats.zibb.fit import Fits, fit_taxa, make_design
from microbiome_assets.stats.zibb.likelihood import Design, Floats

# Below this psi the counts are as good as binomial, and psi says nothing about the trend.
_BINOMIAL_PSI = -15.0
_TREND_DEGREE, _TAXA_PER_DEGREE = 3, 8
# The model has five parameters, which fewer counts cannot determine.
FEWEST_CARRIERS = 5
_TAXA_AT_ONCE = 128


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
    counts, within quartiles of depth. So it is for a taxon in fewer than `FEWEST_CARRIERS` samples,
    which is not fitted.

    Args:
        label: 1 for a case and 0 for a control.
        depth: Each sample's reads. Pass it when `counts` is only some of the taxa.
        covariates: Numeric columns on unit scale, added to the count model.
        strata: What stands for the covariates in MCC.
        constrained: False leaves the constrained fit out.

    Returns:
        The tables "free" and "constrained", a row a taxon: `intercept`, the label's `effect` in
        logits and its `variance`, `psi`, `nll`, `converged`, `wald_p`, `score_p`, `p`, and
        `fallback`, which is true where there is no fit.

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
    rows = np.flatnonzero(reads > 0)
    design = make_design(reads[rows], y[rows], adjusted[rows])
    taxa = np.flatnonzero(np.count_nonzero(table, axis=0) >= FEWEST_CARRIERS)
    by_taxon = table.T[np.ix_(taxa, rows)]
    has_others = (by_taxon < design.depth).any(axis=1) & by_taxon.any(axis=1)
    taxa, by_taxon = taxa[has_others], by_taxon[has_others]

    free = _fitted(by_taxon, design)
    results = {"free": _tests(free, design, False, seed)}
    if constrained:
        trended = design._replace(trend=_dispersion_trend(results["free"]))
        results["constrained"] = _tests(_fitted(by_taxon, trended, free.theta), trended, True, seed)
    results = {name: _among_all(own, taxa, table.shape[1]) for name, own in results.items()}

    failed = np.flatnonzero(np.any([result["fallback"] for result in results.values()], axis=0))
    blocks = quantile_strata(reads)
    if strata is not None:
        blocks += (blocks.max() + 1) * np.unique(np.asarray(strata), return_inverse=True)[1]
    stand_in = mcc(table, y, blocks, seed=seed, columns=failed)["p"].set_axis(failed)
    return {name: result.fillna({"p": stand_in}) for name, result in results.items()}


def _fitted(counts: Floats, design: Design, free: Floats | None = None) -> Fits:
    def fit(start: int) -> Fits:
        block = slice(start, start + _TAXA_AT_ONCE)
        return fit_taxa(counts[block], design, None if free is None else free[block])

    blocks = parallel_map(fit, range(0, max(len(counts), 1), _TAXA_AT_ONCE))
    return Fits(*map(np.concatenate, zip(*blocks, strict=True)))


def _dispersion_trend(free: pd.DataFrame) -> Floats:
    """Regress psi on the mean linear predictor, at a degree that the number of taxa can bear."""
    usable = free[~free["fallback"] & (free["psi"] > _BINOMIAL_PSI)]
    trend = np.array([_BINOMIAL_PSI, *[0.0] * _TREND_DEGREE])
    if not usable.empty:
        terms = 1 + min(_TREND_DEGREE, len(usable) // _TAXA_PER_DEGREE)
        powers = np.vander(usable["mean_logit"], terms, increasing=True)
        trend[:terms] = np.linalg.lstsq(powers, usable["psi"])[0]
    return trend


def _tests(fits: Fits, design: Design, constrained: bool, seed: int | None) -> pd.DataFrame:
    (size, samples), psi, theta = design.terms.shape, design.psi, fits.theta
    mean_logit = theta[:, :psi] @ design.terms[:psi].sum(axis=1) / max(1, samples)
    ratio = -np.abs(theta[:, 1]) / np.sqrt(fits.variance)
    wald_p = 2 * (ndtr(ratio) if constrained else stdtr(max(1, samples - size), ratio))

    label, others = design.terms[1], np.delete(design.terms[:psi], 1, axis=0).T
    residual = label - others @ np.linalg.lstsq(others, label)[0]
    score_p = mcc(fits.null_scores.T, residual, seed=seed)["p"].to_numpy()
    return pd.DataFrame(
        {
            "intercept": theta[:, 0],
            "effect": theta[:, 1],
            "variance": fits.variance,
            "mean_logit": mean_logit,
            "psi": theta[:, psi] + np.polyval(design.trend[::-1], mean_logit),
            "nll": fits.nll,
            "converged": fits.converged,
            "wald_p": wald_p,
            "score_p": score_p,
            "p": np.maximum(wald_p, score_p),
            "fallback": np.isnan(wald_p),
        }
    )


def _among_all(tests: pd.DataFrame, taxa: np.ndarray, count: int) -> pd.DataFrame:
    """With an empty row for each taxon that was not fitted."""
    table = tests.set_axis(taxa).reindex(pd.RangeIndex(count))
    return table.assign(converged=table["converged"].eq(True), fallback=table["wald_p"].isna())

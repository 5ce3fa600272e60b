"""Maximum-likelihood fits of the ZIBB model to one taxon: starts, bounds and variances."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logit

from microbiome_assets.stats.zibb.likelihood import Design, Floats, evaluate, minimise

_INTERCEPT_RANGE, _PSI_RANGE = (-25.0, 15.0), (-20.0, 5.0)
_EFFECT_LIMIT, _ETA_LIMIT = 15.0, 30.0
# Gains in log-likelihood at which to stop: for comparing starts, and for the winner.
_ROUGH, _EXACT = 1e-2, 1e-6
# Curvature under which a direction of the likelihood is flat, so not identified.
_FLAT = 1e-4
_FIRM, _SMOOTH_ETA = 0.05, 5.0
# The usual other optima: extra zeros in only the deepest, or only the shallowest, samples. They
# rest on a few samples, so they are sought only where no smooth zero model is identified.
_STEP_STARTS = ((-20.0, 20.0), (-20.0, -8.0))


class Fit(NamedTuple):
    """One taxon's optimum.

    Attributes:
        variance: Of the label's effect. NaN where the fit allows no Wald test.
        null_scores: Each sample's slope of the likelihood in its linear predictor, in a fit that
            has never seen the label.
    """

    theta: Floats
    nll: float
    converged: bool
    variance: float
    null_scores: Floats


def make_design(depth: Floats, label: Floats, covariates: Floats) -> Design:
    """The free fit's design. The zero model has standardised log depth, unless that is constant."""
    ones, logs = np.ones((len(label), 1)), np.log(depth)
    zero_terms = ones
    if len(np.unique(depth)) > 1:
        zero_terms = np.column_stack([ones, (logs - logs.mean()) / logs.std(ddof=1)])
    count_terms = np.ascontiguousarray(np.column_stack([ones, label, covariates]))
    return Design(depth, count_terms, zero_terms, np.empty(0))


def likelihood(theta: Floats, counts: Floats, design: Design) -> tuple[float, Floats, Floats]:
    """The whole negative log-likelihood, each sample's gradient of it, and its Hessian."""
    scores, hessian = np.empty((len(counts), len(theta))), np.empty((len(theta), len(theta)))
    nll = evaluate(theta, counts, design, scores, hessian)
    found, reads = counts[counts > 0], design.depth[counts > 0]
    return nll + np.sum(np.log1p(reads) + betaln(found + 1, reads - found + 1)), scores, hessian


def fit_taxon(counts: Floats, design: Design, free: Fit | None = None) -> Fit:
    """Fit without the label and then with it. A constrained fit also starts from the `free` one."""
    low, high = _bounds(design)
    if not counts.any() or (counts == design.depth).all():
        return Fit(low * np.nan, np.nan, False, np.nan, np.zeros(len(counts)))
    psi = design.count_terms.shape[1]
    null_low, null_high = low.copy(), high.copy()
    null_low[1] = null_high[1] = 0
    start = _moment_start(counts, design).clip(low, high)
    null, _, hessian, _ = minimise(start, null_low, null_high, counts, design, _ROUGH)
    null_scores = np.nan_to_num(likelihood(null, counts, design)[1][:, 0])

    def descend(theta: Floats) -> tuple[Floats, float, Floats, bool]:
        return minimise(theta.clip(low, high), low, high, counts, design, _ROUGH)

    # Once the zero model has vanished it has no slope to come back by, so it starts afresh.
    optima = [descend(null if counts.all() or _is_identified(null, hessian, psi) else start)]
    theta, _, hessian, _ = optima[0]
    if free is not None:
        optima.append(descend(free.theta))
    elif len(theta) > psi + 2 and not counts.all() and not _is_identified(theta, hessian, psi):
        optima += [descend(np.append(theta[: psi + 1], step)) for step in _STEP_STARTS]
    best = min(optima, key=lambda optimum: optimum[1])[0]
    theta, _, _, converged = minimise(best, low, high, counts, design, _EXACT)

    nll, _, hessian = likelihood(theta, counts, design)
    inside, cases = (low < theta) & (theta < high), design.count_terms[:, 1] == 1
    testable = converged and inside[:2].all() and counts[cases].any() and counts[~cases].any()
    variance = _effect_variance(hessian, inside) if testable else np.nan
    return Fit(theta, nll, converged, variance, null_scores)


def _bounds(design: Design) -> Floats:
    effects = [(-_EFFECT_LIMIT, _EFFECT_LIMIT)] * (design.count_terms.shape[1] - 1)
    psi = (0.0, 0.0) if design.trend.size else _PSI_RANGE
    etas = [(-_ETA_LIMIT, _ETA_LIMIT)] * design.zero_terms.shape[1]
    return np.array([_INTERCEPT_RANGE, *effects, psi, *etas]).T.copy()


def _moment_start(counts: Floats, design: Design) -> Floats:
    """Match the mean and the variance, and take a third of the zeros to be extra ones."""
    psi, shares = design.count_terms.shape[1], counts / design.depth
    mean, extra = shares.mean(), np.mean(counts == 0) / 3
    start = np.zeros(psi + 1 + design.zero_terms.shape[1])
    start[0], start[psi + 1] = logit(mean) - np.log1p(-extra), logit(extra)
    start[psi] = logit(min(max(shares.var() / (mean * (1 - mean)), 1e-6), 0.5))
    return start


def _is_identified(theta: Floats, hessian: Floats, psi: int) -> bool:
    """Whether the data determine the zero model, as a smooth function of depth."""
    if np.abs(theta[psi + 1 :]).max() > _SMOOTH_ETA or not np.isfinite(hessian).all():
        return False
    # Of the count model, only the intercept and the dispersion trade off with extra zeros.
    rivals = [0, *range(psi, len(theta))]
    return bool(np.linalg.eigvalsh(hessian[np.ix_(rivals, rivals)])[0] > _FIRM)


def _effect_variance(hessian: Floats, inside: np.ndarray) -> float:
    """Profile out the other parameters, along the directions that the data identify."""
    others = inside & (np.arange(len(inside)) != 1)
    curvatures, axes = np.linalg.eigh(hessian[np.ix_(others, others)])
    firm = curvatures > _FLAT
    coupling = hessian[1, others] @ axes[:, firm]
    information = hessian[1, 1] - coupling @ (coupling / curvatures[firm])
    return 1 / information if information > _FLAT else np.nan

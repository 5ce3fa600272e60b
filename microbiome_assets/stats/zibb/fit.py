"""Maximum-likelihood fits of the ZIBB model to a block of taxa: starts, bounds and variances."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logit

from microbiome_assets.stats.zibb.likelihood import Design, Floats, Optima, minimise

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


class Fits(NamedTuple):
    """The optima of some taxa, with a row each.

    Attributes:
        variance: Of the label's effect. NaN where the fit allows no Wald test.
        null_scores: Each sample's slope of the likelihood in its linear predictor, in a fit that
            has never seen the label.
    """

    theta: Floats
    nll: Floats
    converged: np.ndarray
    variance: Floats
    null_scores: Floats


def make_design(depth: Floats, label: Floats, covariates: Floats) -> Design:
    """The free fit's design. The zero model has standardised log depth, unless that is constant."""
    ones, logs = np.ones(len(label)), np.log(depth)
    by_depth = [(logs - logs.mean()) / logs.std(ddof=1)] if len(np.unique(depth)) > 1 else []
    terms = np.array([ones, label, *covariates.T, ones, ones, *by_depth])
    return Design(depth, terms, 2 + covariates.shape[1], np.zeros(4))


def log_binomials(counts: Floats, depth: Floats) -> np.ndarray:
    """What `Optima.nll` leaves out of each row's log-likelihood."""
    taxa, samples = np.nonzero(counts)
    found, reads = counts[taxa, samples], depth[samples]
    return -np.bincount(taxa, np.log1p(reads) + betaln(found + 1, reads - found + 1), len(counts))


def fit_taxa(counts: Floats, design: Design, free: Floats | None = None) -> Fits:
    """Fit each row without the label and then with it.

    Args:
        free: The free fits' parameters. They make this the constrained fit, which tries them too.
    """
    psi, bounds = design.psi, _bounds(design, constrained=free is not None)
    null_bounds = bounds.copy()
    null_bounds[:, 1] = 0
    start, everywhere = _moment_start(counts, design), counts.all(axis=1)
    null = minimise(start, null_bounds, counts, design, _ROUGH)
    # Once the zero model has vanished it has no slope to come back by, so it starts afresh.
    start = np.where((everywhere | _is_identified(null, psi))[:, None], null.theta, start)
    first = minimise(start, bounds, counts, design, _ROUGH)
    best, least = first.theta, first.nll

    def try_from(starts: Floats, taxa: np.ndarray) -> None:
        other = minimise(starts, bounds, counts[taxa], design, _ROUGH)
        better = other.nll < least[taxa]
        best[taxa[better]], least[taxa[better]] = other.theta[better], other.nll[better]

    if free is not None:
        try_from(free, np.arange(len(counts)))
    elif len(design.terms) > psi + 2:
        doubtful = np.flatnonzero(~everywhere & ~_is_identified(first, psi))
        starts = best[doubtful]
        for starts[:, psi + 1 :] in _STEP_STARTS:
            try_from(starts, doubtful)
    fit = minimise(best, bounds, counts, design, _EXACT)

    inside, cases = (bounds[0] < fit.theta) & (fit.theta < bounds[1]), design.terms[1] == 1
    testable = fit.converged & inside[:, :2].all(axis=1)
    testable &= counts[:, cases].any(axis=1) & counts[:, ~cases].any(axis=1)
    variance = np.full(len(counts), np.nan)
    variance[testable] = _effect_variance(fit.hessian[testable], inside[testable])
    nll = fit.nll - log_binomials(counts, design.depth)
    return Fits(fit.theta, nll, fit.converged, variance, np.nan_to_num(null.scores))


def _bounds(design: Design, constrained: bool) -> Floats:
    effects = [(-_EFFECT_LIMIT, _EFFECT_LIMIT)] * (design.psi - 1)
    psi = (0.0, 0.0) if constrained else _PSI_RANGE
    etas = [(-_ETA_LIMIT, _ETA_LIMIT)] * (len(design.terms) - design.psi - 1)
    return np.array([_INTERCEPT_RANGE, *effects, psi, *etas]).T.copy()


def _moment_start(counts: Floats, design: Design) -> Floats:
    """Match the mean and the variance, and take a third of the zeros to be extra ones."""
    psi, shares = design.psi, counts / design.depth
    mean, square, zeros = np.sum([shares, shares**2, counts == 0], axis=2) / (
        len(design.depth) or 1
    )
    extra, dispersion = zeros / 3, (square - mean**2) / (mean * (1 - mean))
    start = np.zeros((len(counts), len(design.terms)))
    start[:, 0], start[:, psi + 1] = logit(mean) - np.log1p(-extra), logit(extra)
    start[:, psi] = logit(dispersion.clip(1e-6, 0.5))
    return start


def _is_identified(optima: Optima, psi: int) -> np.ndarray:
    """Whether the data determine the zero model, as a smooth function of depth."""
    found = np.abs(optima.theta[:, psi + 1 :]).max(axis=1) <= _SMOOTH_ETA
    found &= np.isfinite(optima.hessian).all(axis=(1, 2))
    # Of the count model, only the intercept and the dispersion trade off with extra zeros.
    rivals = [0, *range(psi, optima.theta.shape[1])]
    found[found] = np.linalg.eigvalsh(optima.hessian[np.ix_(found, rivals, rivals)])[:, 0] > _FIRM
    return found


def _effect_variance(hessians: Floats, inside: np.ndarray) -> Floats:
    """Profile out the other parameters, along the directions that the data identify."""
    others = inside & (np.arange(inside.shape[1]) != 1)
    curvatures, axes = np.linalg.eigh(np.where(others[:, None] & others[:, :, None], hessians, 0))
    coupling = np.einsum("tj,tjk->tk", np.where(others, hessians[:, 1], 0), axes)
    explained = coupling**2 / np.where(curvatures > _FLAT, curvatures, np.inf)
    information = hessians[:, 1, 1] - explained.sum(axis=1)
    return 1 / np.where(information > _FLAT, information, np.nan)

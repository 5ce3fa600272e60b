"""A test of association that holds its level for sparse taxa and rare exposures.

The usual t or normal tail is far too thin when a few samples decide a statistic, and permutations
cannot reach the tails that thousands of tests need. A saddlepoint approximation does both.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import expit, ndtr

from microbiome_assets.stats.basics.correlation import (
    centred_ranks,
    column_blocks,
    correlation_p,
    unit_columns,
)
from microbiome_assets.stats.basics.regression import fit_logistic

# Nearer to the centre than this, p is above 0.1 by either approximation.
_NORMAL_WITHIN = 1.6
_SADDLEPOINT_STEPS = 40
_LARGEST_LOG_ODDS = 25.0


class Association(NamedTuple):
    """For each score, its partial correlation with the variable and the two-sided p."""

    r: np.ndarray
    p: np.ndarray


def associate(
    variable: np.ndarray,
    scores: np.ndarray,
    covariates: np.ndarray,
    pairs: np.ndarray | None = None,
) -> Association:
    """Test one variable against each column of `scores` (ranks, say), given the covariates.

    A yes/no variable takes the logistic score test with a saddlepoint tail (Dey et al. 2017). So
    does one that has a single value in most samples, after its most even split. Any other is
    ranked, and ranks have tails light enough for Student's t.

    `pairs` holds the rows of people who are there once with a yes and once with a no, in that
    order. Chance then only decides which of the two has the yes.

    >>> exposed = np.arange(100) < 5
    >>> found_once = np.eye(100)[:, :1]
    >>> bool(associate(exposed, found_once, np.empty((100, 0))).p[0] > 0.01)
    True
    """
    size, width = scores.shape
    result = Association(np.zeros(width), np.ones(width))
    levels, counts = np.unique(variable, return_counts=True)
    if len(levels) < 2:
        return result
    design = orth(np.column_stack([np.full(size, size**-0.5), unit_columns(covariates)]), 1e-8)
    spare = size - design.shape[1]
    if spare < 2:
        return result
    two_valued = len(levels) == 2 or counts.max() > size / 2
    if two_valued:
        cut = levels[np.abs(counts.cumsum()[:-1] - size / 2).argmin()]
        response = (variable > cut).astype(float)
        log_odds = design @ fit_logistic(design, response, np.ones((1, size)))[:, 0]
        fitted = expit(np.clip(log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))
        variance = fitted * (1 - fitted)
    else:
        response = unit_columns(centred_ranks(variable[:, None]))[:, 0] * np.sqrt(size)
        fitted = design @ (design.T @ response)
        variance = np.full(size, np.mean((response - fitted) ** 2))
    if variance.mean() < 1e-6:  # The covariates determine the variable.
        return result

    weighted = design.T * variance
    projection = np.linalg.pinv(weighted @ design, 1e-12, hermitian=True) @ weighted
    draws = np.arange(size)
    yes, no = (np.empty((0, 2), int) if pairs is None else pairs).T
    if len(yes):
        odds = fitted[yes] * (1 - fitted[no])
        fitted[yes] = odds / (odds + fitted[no] * (1 - fitted[yes]))
        fitted = np.clip(fitted, expit(-_LARGEST_LOG_ODDS), expit(_LARGEST_LOG_ODDS))
        draws = np.delete(draws, no)
        response, fitted = response[draws], fitted[draws]
        variance = fitted * (1 - fitted)
    for block in column_blocks(size, width):
        own = unit_columns(scores[:, block])
        own -= design @ (projection @ own)
        if len(yes):
            own[yes] -= own[no]
            own = own[draws]
        spread = np.sqrt(variance @ own**2)
        own /= np.where(spread > 1e-5, spread, np.inf)
        z = (response - fitted) @ own
        result.r[block] = np.clip(z / np.sqrt(size), -1, 1)
        if two_valued:
            # Given the fitted covariates, the score varies more by the freedom that they used.
            result.p[block] = _two_sided_p(z * np.sqrt(spare / size), own, fitted)
        else:
            result.p[block] = correlation_p(result.r[block], spare - 1)
    return result


def _two_sided_p(z: np.ndarray, scores: np.ndarray, chances: np.ndarray) -> np.ndarray:
    tail = ndtr(-np.abs(z))
    far = np.abs(z) > _NORMAL_WITHIN
    if far.any():
        tail[far] = _upper_tail(np.abs(z[far]), scores[:, far] * np.sign(z[far]), chances[:, None])
    return np.minimum(2 * tail, 1)


def _upper_tail(z: np.ndarray, scores: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """P(sum of score * (Bernoulli draw - chance) >= z), by Barndorff-Nielsen's formula."""
    log_odds, squares = np.log(chances / (1 - chances)), scores**2
    target = z + (scores * chances).sum(axis=0)
    tilt, low, high = z / 2, np.zeros_like(z), np.full_like(z, np.inf)
    for _ in range(_SADDLEPOINT_STEPS):
        tilted = expit(log_odds + scores * tilt)
        excess = np.einsum("ij,ij->j", scores, tilted) - target
        curvature = np.einsum("ij,ij->j", squares, tilted * (1 - tilted)) + 1e-200
        solved = np.abs(excess) < 1e-5
        if solved.all():
            break
        low, high = np.where(excess < 0, tilt, low), np.where(excess < 0, high, tilt)
        newton = np.minimum(tilt - excess / curvature, 2 * tilt)
        inside = (low < newton) & (newton < high)
        tilt = np.where(solved, tilt, np.where(inside, newton, (low + high) / 2))
    cumulant = np.logaddexp(np.log1p(-chances), np.log(chances) + scores * tilt).sum(axis=0)
    rate = np.maximum(tilt * target - cumulant, 1e-12)
    root = np.sqrt(2 * rate)
    saddlepoint = ndtr(-root - np.log(tilt * np.sqrt(curvature) / root) / root)
    # The formula fails at the edge of the sum's range, where Chernoff's bound becomes exact.
    return np.minimum(saddlepoint, np.exp(-rate))

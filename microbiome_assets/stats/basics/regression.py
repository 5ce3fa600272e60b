"""Many small regressions at once, as resampling needs them.

As in R, a predictor that is constant or collinear with earlier ones gets the coefficient 0.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import expit

_ALIASED = 1e-10
_LOGISTIC_STEPS = 30


def cross_products(columns: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Weighted sums of products, as columns by columns by weightings by models.

    Each column is samples by models, or samples by 1 where all models share it. `weights` is
    weightings by samples.
    """
    models = max(column.shape[1] for column in columns)
    pairs = list(combinations_with_replacement(range(len(columns)), 2))
    products = [columns[left] * columns[right] for left, right in pairs]
    ends = np.cumsum([product.shape[1] for product in products])
    sums = np.split(weights @ np.hstack(products), ends[:-1], axis=1)
    gram = np.empty((len(columns), len(columns), len(weights), models))
    for (left, right), part in zip(pairs, sums, strict=True):
        gram[left, right] = gram[right, left] = part
    return gram


def solve_normal_equations(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solve ``gram @ x = targets`` over the leading axes, for each entry of the trailing ones."""
    system = np.concatenate([gram, targets[:, None]], axis=1)
    for step in range(len(gram)):
        pivot = system[step, step]
        row = system[step, step:] / np.where(pivot > _ALIASED * gram[step, step], pivot, np.inf)
        system[:, step:] -= system[:, step, None] * row
        system[step, step:] = row
    return system[:, -1]


def fit_logistic(design: np.ndarray, outcome: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logistic coefficients (predictors by weightings), by Newton's method with step halving.

    Where the classes are separated the coefficients end large but finite.
    """
    size, width = design.shape
    products = (design[:, :, None] * design[:, None, :]).reshape(size, -1)
    coefficients, scale = np.zeros((len(weights), width)), np.ones(len(weights))
    loss = weights.sum(axis=1) * np.log(2)
    active = np.arange(len(weights))
    for _ in range(_LOGISTIC_STEPS):
        counts, fitted = weights[active], expit(coefficients[active] @ design.T)
        curvature = ((counts * fitted * (1 - fitted)) @ products).T.reshape(width, width, -1)
        step = solve_normal_equations(curvature, ((counts * (outcome - fitted)) @ design).T)
        trial = coefficients[active] + scale[active, None] * step.T
        trial_loss = (counts * np.logaddexp(0, (1 - 2 * outcome) * (trial @ design.T))).sum(axis=1)
        gain = loss[active] - trial_loss
        better = gain >= 0
        coefficients[active[better]], loss[active[better]] = trial[better], trial_loss[better]
        scale[active] = np.where(better, 1, scale[active] / 2)
        active = active[np.abs(gain) > 1e-8]
        if not len(active):
            break
    return coefficients.T

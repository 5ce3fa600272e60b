"""Logistic regression for inner loops, where a library's checks would take longer than the fit."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

# Up to so many columns, Newton's system is written out and solved.
_NARROW = 40
_MOST_STEPS = 50
# The fit ends after a step that was expected to gain less than this share of the loss.
_ENOUGH = 1e-6


def ridge_logistic(
    design: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The slopes with the least weighted log-loss plus ``penalties @ slopes**2 / 2``.

    Newton's method, with halved steps where a whole one does not help. An intercept is a column of
    ones. Products with `design` are taken in its own precision.

    >>> ridge_logistic(np.ones((4, 1)), np.array([1, 1, 1, 0]), np.ones(4), np.zeros(1)).round(4)
    array([1.0986])
    """

    def loss_at(log_odds: np.ndarray, slopes: np.ndarray) -> float:
        return (
            weights @ (np.logaddexp(0, log_odds) - targets * log_odds) + penalties @ slopes**2 / 2
        )

    slopes, log_odds = np.zeros(design.shape[1]), offset + np.zeros(len(design))
    loss = loss_at(log_odds, slopes)
    for _ in range(_MOST_STEPS):
        chance = expit(log_odds)
        descent = (weights * (targets - chance)).astype(design.dtype) @ design - penalties * slopes
        step = _newton_step(design, weights * chance * (1 - chance), penalties, descent)
        if step @ descent <= _ENOUGH * loss:
            return slopes + step
        change = design @ step.astype(design.dtype)
        while (lower := loss_at(log_odds + change, slopes + step)) > loss:
            step, change = step / 2, change / 2
        slopes, log_odds, loss = slopes + step, log_odds + change, lower
    return slopes


def _newton_step(
    design: np.ndarray, curvature: np.ndarray, penalties: np.ndarray, descent: np.ndarray
) -> np.ndarray:
    curvature = curvature.astype(design.dtype)
    if design.shape[1] <= _NARROW:
        return np.linalg.solve((design.T * curvature) @ design + np.diag(penalties), descent)
    return _conjugate_gradients(
        lambda v: (curvature * (design @ v.astype(design.dtype))) @ design + penalties * v, descent
    )


def _conjugate_gradients(times: Callable[[np.ndarray], np.ndarray], goal: np.ndarray) -> np.ndarray:
    """What `times` takes to within a twentieth of `goal`. The next Newton step mends the rest."""
    solution, rest, direction = np.zeros(len(goal)), goal, goal
    error = start = goal @ goal
    while error > start / 400:
        moved = times(direction)
        length = error / (direction @ moved)
        solution, rest, before = solution + length * direction, rest - length * moved, error
        error = rest @ rest
        direction = rest + error / before * direction
    return solution

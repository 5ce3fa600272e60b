"""Mediated, direct and total effects with their bootstrap (Imai, Keele and Tingley 2010).

The estimands are those of R's `mediation` package, in closed form where it simulates.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from microbiome_assets.errors import UserError
from microbiome_assets.stats.basics.regression import (
    cross_products,
    fit_logistic,
    solve_normal_equations,
)

OutcomeModel = Literal["linear", "logistic"]
RESAMPLES = 1000

# The logistic curve as a mixture of three normal ones, to within 5e-5 (Monahan and Stefanski
# 1992). Unlike quadrature, its mean over a normal mediator stays accurate for steep slopes.
_PROBIT_MIXTURE = (
    (0.252201578, 0.907930837),
    (0.585225059, 0.577787276),
    (0.162573363, 0.36403773),
)


def mediate(
    treatment: ArrayLike,
    mediator: ArrayLike,
    outcome: ArrayLike,
    covariates: ArrayLike | None = None,
    *,
    interaction: bool = False,
    outcome_model: OutcomeModel = "linear",
    contrast: tuple[float, float] = (0.0, 1.0),
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pd.DataFrame:
    """The effects of moving the treatment from ``contrast[0]`` to ``contrast[1]``.

    The rows are `acme` (through the mediator), `ade` (direct), each also with the other path held
    at the `_control` or the `_treated` value, and `total`. The columns are those of `summarise`.

    >>> x = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    >>> m = 2 * x + np.array([-1, 1, -2, 2, -1, 1, -2, 2])
    >>> mediate(x, m, 3 * m + x).loc[["acme", "ade", "total"], "value"].round(6).tolist()
    [6.0, 1.0, 7.0]
    """
    x, m, y = (np.asarray(values, dtype=float) for values in (treatment, mediator, outcome))
    adjusted = np.empty((len(y), 0)) if covariates is None else np.asarray(covariates, dtype=float)
    adjusted = np.column_stack([adjusted])
    if not all(np.isfinite(values).all() for values in (x, m, y, adjusted)):
        raise UserError("Mediation needs complete numbers. Impute or drop the missing values.")
    if outcome_model == "logistic" and not np.isin(y, (0, 1)).all():
        raise UserError("A logistic outcome must be 0 or 1. Recode it, or use the linear model.")
    weights = bootstrap_weights(len(y), resamples, seed)
    draws = effect_draws(
        x[:, None], m[:, None], y, adjusted, weights, np.array(contrast), interaction, outcome_model
    )
    return pd.DataFrame(summarise(np.hstack(list(draws.values()))), index=list(draws))


def bootstrap_weights(size: int, resamples: int, seed: int) -> np.ndarray:
    """How often each resample draws each sample, under a first row that is the sample itself."""
    drawn = np.random.default_rng(seed).integers(size, size=(resamples, size))
    return np.array([np.ones(size), *(np.bincount(rows, minlength=size) for rows in drawn)])


def summarise(draws: np.ndarray) -> dict[str, np.ndarray]:
    """The estimate, 95% percentile interval and p-values of each column of `effect_draws`.

    `paper_p` is R's, which ignores draws of exactly 0 and can itself be 0. `p` does neither.
    """
    estimate, resampled = draws[0], draws[1:]
    above, below, count = (resampled > 0).sum(axis=0), (resampled < 0).sum(axis=0), len(resampled)
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return {
        "value": estimate,
        "low": low,
        "high": high,
        "p": np.minimum(2 * (1 + count - np.maximum(above, below)) / (1 + count), 1),
        "paper_p": np.where(estimate == 0, 1, 2 * np.minimum(above, below) / count),
    }


def effect_draws(
    treatment: np.ndarray,
    mediator: np.ndarray,
    outcome: np.ndarray,
    covariates: np.ndarray,
    weights: np.ndarray,
    contrast: np.ndarray,
    interaction: bool,
    outcome_model: OutcomeModel,
) -> dict[str, np.ndarray]:
    """Each effect, as rows of `weights` by models.

    The treatment or the mediator may have a column for each model, and `contrast` then two rows.
    """
    # Shifting by the median keeps large offsets out of the sums, and a sparse taxon's zeros exact.
    origin = np.median(treatment, axis=0)
    x, m = treatment - origin, mediator - np.median(mediator, axis=0)
    baseline = np.column_stack([np.ones(len(outcome)), covariates - np.median(covariates, axis=0)])
    columns = [*baseline.T[:, :, None], x, m, *([x * m] if interaction else [])]
    gram = cross_products([*columns, outcome[:, None]], weights)
    at = baseline.shape[1] + 1  # The mediator's place: what stands before it predicts it.
    to_mediator = solve_normal_equations(gram[:at, :at], gram[:at, at])
    if outcome_model == "linear":
        to_outcome = solve_normal_equations(gram[:-1, :-1], gram[:-1, -1])
        expected = _linear_outcome(baseline, to_mediator, to_outcome)
    else:
        designs = np.stack(np.broadcast_arrays(*columns), axis=-1).swapaxes(0, 1)
        to_outcome = np.stack([fit_logistic(rows, outcome, weights) for rows in designs], axis=-1)
        residual = np.maximum(gram[at, at] - (to_mediator * gram[:at, at]).sum(axis=0), 0)
        noise = residual / max(len(outcome) - np.linalg.matrix_rank(baseline) - 1, 1)
        expected = _logistic_outcome(baseline, to_mediator, to_outcome, noise)

    control, treated = contrast[0] - origin, contrast[1] - origin
    neither, both = expected(control, control), expected(treated, treated)
    mediator_only, treatment_only = expected(control, treated), expected(treated, control)
    effects = {
        "acme_control": mediator_only - neither,
        "acme_treated": both - treatment_only,
        "ade_control": treatment_only - neither,
        "ade_treated": both - mediator_only,
    }
    effects = {
        "acme": (effects["acme_control"] + effects["acme_treated"]) / 2,
        "ade": (effects["ade_control"] + effects["ade_treated"]) / 2,
        "total": both - neither,
        **effects,
    }
    # An effect that is 0 but for rounding must not count on either side of it.
    rounding = 1e-11 * np.ptp(outcome)
    return {name: np.where(np.abs(draws) > rounding, draws, 0) for name, draws in effects.items()}


# The mean outcome under one treatment, with the mediator as it would be under another.
_Expectation = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _linear_predictor(
    row: np.ndarray, to_mediator: np.ndarray, to_outcome: np.ndarray, x: np.ndarray, x_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The outcome's linear predictor at the mediator's mean, and its slope in the mediator."""
    direct, slope, *product = to_outcome[len(row) :]
    slope = slope + product[0] * x if product else slope
    mediator = np.tensordot(row, to_mediator[:-1], 1) + to_mediator[-1] * x_m
    return np.tensordot(row, to_outcome[: len(row)], 1) + direct * x + slope * mediator, slope


def _linear_outcome(
    baseline: np.ndarray, to_mediator: np.ndarray, to_outcome: np.ndarray
) -> _Expectation:
    average = baseline.mean(axis=0)
    return lambda x, x_m: _linear_predictor(average, to_mediator, to_outcome, x, x_m)[0]


def _logistic_outcome(
    baseline: np.ndarray, to_mediator: np.ndarray, to_outcome: np.ndarray, noise: np.ndarray
) -> _Expectation:
    rows, counts = np.unique(baseline, axis=0, return_counts=True)

    def expected(x: np.ndarray, x_m: np.ndarray) -> np.ndarray:
        total = np.zeros(noise.shape)
        for row, count in zip(rows, counts, strict=True):
            mean, slope = _linear_predictor(row, to_mediator, to_outcome, x, x_m)
            for share, scale in _PROBIT_MIXTURE:
                total += count * share * ndtr(mean / np.sqrt(scale**-2 + slope**2 * noise))
        return total / len(baseline)

    return expected

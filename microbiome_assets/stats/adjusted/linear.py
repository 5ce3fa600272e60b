"""The linear model of every feature at once, and the guard that holds its level."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from microbiome_assets.stats.adjusted.design import Design
from microbiome_assets.stats.basics.association import associate
from microbiome_assets.stats.basics.correlation import column_blocks

_LEVEL = 0.05
# The guard raises p no further than this, which keeps the matching interval finite.
_GUARD_LIMIT = 0.5


class LinearFit(NamedTuple):
    """Each column's case-minus-control difference, and the degrees of freedom that they share."""

    effect: np.ndarray
    standard_error: np.ndarray
    p: np.ndarray
    freedom: float


def linear_fit(values: np.ndarray, design: Design) -> LinearFit:
    """Least squares on the design's rows, with Bell and McCaffrey's (2002) CR2 errors by person.

    The classes need not vary alike. With no covariate and no pair, the error is Welch's.
    """
    contrast = design.label - design.basis @ (design.basis.T @ design.label)
    length = np.linalg.norm(contrast)
    model = np.column_stack([design.basis, contrast / length])
    weights = contrast / length**2
    by_person = _corrected_weights(weights, model, design.pairs)
    effect, error = weights @ values, np.empty(values.shape[1])
    for block in column_blocks(*values.shape):
        residuals = values[:, block] - model @ (model.T @ values[:, block])
        error[block] = np.linalg.norm(by_person @ residuals, axis=0)
    # Satterthwaite's rule, from the traces of diag(own) - shared @ shared.T and of its square.
    own, shared = by_person.power(2).sum(axis=1), by_person @ model
    explained = (shared**2).sum(axis=1)
    square = own @ own - 2 * own @ explained + np.sum((shared.T @ shared) ** 2)
    freedom = max(float((own - explained).sum() ** 2 / square), 1.0) if square > 0 else 1.0
    # What the covariates explain in full leaves only rounding, in both the effect and its error.
    rounding = 1e-10 * np.abs(values).max(axis=0) + 1e-300
    effect[np.abs(effect) < rounding] = 0
    error = np.maximum(error, rounding)
    return LinearFit(effect, error, 2 * stdtr(freedom, -np.abs(effect) / error), freedom)


def guarded_fit(values: np.ndarray, design: Design) -> pd.DataFrame:
    """`effect`, `low`, `high` and `p` of each column, which hold for sparse ones too.

    Student's tail is too thin where a few people decide an effect, so p is never below that of
    the saddlepoint score test. The interval holds 0 exactly when p is 0.05 or more.
    """
    if not design.is_estimable:
        nothing = np.full(values.shape[1], np.nan)
        return pd.DataFrame({"effect": nothing, "low": nothing, "high": nothing, "p": 1.0})
    effect, error, p, freedom = linear_fit(values, design)
    doubted = np.flatnonzero(p < _GUARD_LIMIT)
    guard = associate(design.label, values[:, doubted], design.basis[:, 1:], design.pairs).p
    p[doubted] = np.maximum(p[doubted], np.minimum(guard, _GUARD_LIMIT))
    widened = doubted[p[doubted] >= _LEVEL]
    error[widened] = np.abs(effect[widened] / stdtrit(freedom, p[widened] / 2))
    margin = stdtrit(freedom, 1 - _LEVEL / 2) * error
    return pd.DataFrame({"effect": effect, "low": effect - margin, "high": effect + margin, "p": p})


def _corrected_weights(weights: np.ndarray, model: np.ndarray, pairs: np.ndarray) -> csr_array:
    """People by rows: the weights, raised by as much as fitting shrinks that person's residuals."""
    person, corrected = np.arange(len(weights)), np.empty(len(weights))
    person[pairs[:, 0]] = pairs[:, 1]
    for rows in (np.setdiff1d(np.arange(len(weights)), pairs)[:, None], pairs):
        left, axes = np.linalg.eigh(np.eye(rows.shape[1]) - model[rows] @ model[rows].mT)
        roots = np.where(left > 1e-9, left, np.inf) ** -0.5
        corrected[rows] = ((axes * roots[:, None]) @ axes.mT @ weights[rows, None])[..., 0]
    return csr_array((corrected, (person, np.arange(len(weights)))))

"""The linear model of features that were not measured in every sample."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import orth

from microbiome_assets.stats.adjusted.design import Design
from microbiome_assets.stats.adjusted.linear import guarded_fit

_FEWEST_PER_CLASS, _FEWEST_SPARE = 3, 3


def fit_where_measured(values: np.ndarray, design: Design) -> pd.DataFrame:
    """`guarded_fit` of each column, on the people who have it. `values` has a row a sample."""
    known = ~np.isnan(values)
    if known.all():
        return guarded_fit(design.means @ values, design)
    weights = design.means @ known
    means = design.means @ np.nan_to_num(values) / np.where(weights > 0, weights, np.nan)
    alike = defaultdict(list)
    for column, rows in enumerate((weights > 0).T):
        alike[rows.tobytes()].append(column)
    table = np.full((values.shape[1], 4), np.nan)
    for columns in alike.values():
        rows = weights[:, columns[0]] > 0
        if np.bincount(design.label[rows].astype(int), minlength=2).min() < _FEWEST_PER_CLASS:
            continue
        among = _among(design, rows)
        if rows.sum() - among.basis.shape[1] > _FEWEST_SPARE:
            table[columns] = guarded_fit(means[np.ix_(rows, columns)], among)
    return pd.DataFrame(table, columns=["effect", "low", "high", "p"])


def _among(design: Design, rows: np.ndarray) -> Design:
    intercept = np.full((rows.sum(), 1), rows.sum() ** -0.5)
    rest = design.basis[rows, 1:] - design.basis[rows, 1:].mean(axis=0)
    rest = rest[:, np.abs(rest).max(axis=0) > 1e-9]
    return replace(
        design,
        label=design.label[rows],
        basis=np.hstack([intercept, orth(rest, 1e-8)]) if rest.size else intercept,
        pairs=(np.cumsum(rows) - 1)[design.pairs[rows[design.pairs].all(axis=1)]],
    )

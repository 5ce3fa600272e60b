"""Ranks and correlations of many columns at once."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr

_BLOCK_CELLS = 1_000_000


def column_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices that keep the temporary copies of a wide table small. There is always one."""
    width = max(1, _BLOCK_CELLS // max(rows, 1))
    return (slice(start, start + width) for start in range(0, max(columns, 1), width))


def ranks_of(values: np.ndarray) -> np.ndarray:
    """The mid-ranks of a vector or of each column, which are all NaN where one value is.

    `scipy.stats` has the same, and takes longer to import than most analyses take to run.

    >>> ranks_of(np.array([5, 0, 9, 0])).tolist()
    [3.0, 1.5, 4.0, 1.5]
    """
    rows = np.ascontiguousarray(values.T)
    # The stable sort is the slower one, but for long runs of zeros.
    is_sparse = bool(np.count_nonzero(rows) < rows.size / 10)
    order, ordered = np.argsort(rows, stable=is_sparse), np.sort(rows)
    is_first, ranks = np.ones(rows.shape, bool), np.empty(rows.shape)
    is_first[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    starts = np.flatnonzero(is_first)
    ties = np.diff(starts, append=rows.size)
    middles = np.repeat(starts % max(len(values), 1) + (ties + 1) / 2, ties)
    np.put_along_axis(ranks, order, middles.reshape(rows.shape), axis=-1)
    ranks[np.isnan(ordered[..., -1:]).any(axis=-1)] = np.nan
    return ranks.T


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Each column's mid-ranks minus their mean, so that a constant column is exactly 0."""
    ranks = np.empty(values.shape)
    for block in column_blocks(*values.shape):
        ranks[:, block] = ranks_of(values[:, block]) - (len(values) + 1) / 2
    return ranks


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and length 1, whose dot products are Pearson's r. Constant ones are 0."""
    centred = values - values.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    centred /= np.where(np.ptp(values, axis=0) > 0, lengths, np.inf)
    return centred


def correlate(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Pearson's r of each column of `left` (rows) with each of `right`; 0 for a constant one."""
    return np.clip(unit_columns(left).T @ unit_columns(right), -1, 1)


def correlation_p(r: np.ndarray, degrees_of_freedom: int) -> np.ndarray:
    """The two-sided p of Student's t for a correlation."""
    if degrees_of_freedom < 1:
        return np.ones_like(r)
    with np.errstate(divide="ignore"):
        t = np.abs(r) * np.sqrt(degrees_of_freedom / (1 - r**2))
    return 2 * stdtr(degrees_of_freedom, -t)

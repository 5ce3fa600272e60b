"""Recognising a training sample, whatever its id, scale or rounding, by its most abundant taxa."""

import numpy as np

_MARKS, _FEWEST_MARKS = 12, 4
_TOLERANCE = 0.02
# Half a step of whole percentages, the coarsest rounding that leaves a profile to recognise.
_MOST_ROUNDING = 0.006


def fingerprints_of(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's most abundant taxa by position, and their shares. No id or order is kept."""
    marks = np.empty((len(shares), min(_MARKS, shares.shape[1])), int)
    for own, row in zip(marks, shares, strict=True):
        own[:] = np.argsort(-row, kind="stable")[:_MARKS]
    values = np.take_along_axis(shares, marks, axis=1).astype(np.float32)
    telling = np.flatnonzero((values > 0).sum(axis=1) >= _FEWEST_MARKS)
    telling = telling[np.lexsort(values[telling].T)] if len(telling) else telling
    return marks[telling].astype(np.int32), values[telling]


def has_fingerprint(shares: np.ndarray, marks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which samples, given on the training taxa, match one of the fingerprints."""
    found = np.zeros(len(shares), dtype=bool)
    for at, row in enumerate(shares if len(marks) else []):
        if np.count_nonzero(row) < _FEWEST_MARKS:
            continue
        row = row / row.sum()
        # Rounding drops the rarest taxa, which lifts all others by a common factor.
        rounding = min(0.6 * row[row > 0].min(), _MOST_ROUNDING)
        near = abs(row[marks[:, 0]] / values[:, 0] - 1) < 0.2
        own, stored = row[marks[near]], values[near]
        lift = own.sum(axis=1, keepdims=True) / stored.sum(axis=1, keepdims=True)
        agrees = abs(own / lift - stored) <= _TOLERANCE * stored + rounding
        telling = (stored > 4 * rounding).sum(axis=1) >= _FEWEST_MARKS
        exact = (abs(own - stored) <= 1e-3 * stored).all(axis=1)
        found[at] = (agrees.all(axis=1) & telling | exact).any()
    return found

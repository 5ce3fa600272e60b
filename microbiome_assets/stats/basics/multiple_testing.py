"""Control of the false discovery rate."""

import numpy as np
from numpy.typing import ArrayLike

# What every analysis calls significant.
FALSE_DISCOVERY_RATE = 0.05


def bh(p: ArrayLike) -> np.ndarray:
    """Benjamini and Hochberg's (1995) q-values. A missing p stays missing and is not a test.

    >>> bh([0.01, np.nan, 0.04]).tolist()
    [0.02, nan, 0.04]
    """
    values = np.asarray(p, dtype=float)
    tests = np.count_nonzero(~np.isnan(values))
    largest_first = np.argsort(values, axis=None)[:tests][::-1]
    q = np.full(values.shape, np.nan)
    scaled = values.flat[largest_first] * (tests / np.arange(tests, 0, -1))
    q.flat[largest_first] = np.minimum.accumulate(scaled)
    return q

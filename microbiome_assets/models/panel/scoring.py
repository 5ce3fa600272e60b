"""A panel's score, as one would work it by hand."""

from collections.abc import Collection

import numpy as np
import pandas as pd

SIZES = (3, 5, 10, 20, 40)
# Fixed, and never the best-scoring size, whose score would be partly luck.
FINAL_SIZE = 20


def final_size(sizes: Collection[int]) -> int:
    """The one to recommend, of the sizes that there were enough taxa for."""
    return max((size for size in sizes if size <= FINAL_SIZE), default=min(sizes))


def levels(shares: np.ndarray, floor: float | np.ndarray) -> np.ndarray:
    """Tenfold steps above the limit of detection, and 0 for an absent taxon."""
    return np.log10(1 + shares / floor)


def panel_scores(panel: pd.DataFrame, shares: np.ndarray) -> np.ndarray:
    """The log-odds of a case, from each sample's fractions of the panel's taxa, in its order.

    >>> panel = pd.DataFrame({"weight": [0.5, -1.0], "floor": 0.001, "intercept": 0.25})
    >>> panel_scores(panel, np.array([[0.099, 0.0], [0.0, 0.009]])).round(6).tolist()
    [1.25, -0.75]
    """
    terms = levels(shares, panel["floor"].to_numpy()) * panel["weight"].to_numpy()
    return terms.sum(axis=1) + panel["intercept"].iloc[0]

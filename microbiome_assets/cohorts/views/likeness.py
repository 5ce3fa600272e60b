"""How alike samples are in a further view, whatever its scale."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.samples import View
from microbiome_assets.cohorts.views import COMPOSITIONAL

_FEWEST_FEATURES, _MOST_FEATURES, _ROWS_AT_ONCE = 20, 2000, 1000
# The cosines of a measurement that was entered twice, with some noise and with none.
_NEAR, _SAME = 0.98, 1 - 1e-5


def unit_ranks(view: View) -> np.ndarray:
    """Each sample's centred ranks among the samples, at unit length. Without the view, zeros."""
    table = view.table.iloc[:, :: 1 + view.table.shape[1] // _MOST_FEATURES]
    if view.scale == COMPOSITIONAL:
        table = table.div(view.table.sum(axis=1), axis=0).astype(np.float32)
    ranks = table.rank(pct=True)
    centred = np.nan_to_num((ranks - ranks.mean()).to_numpy(dtype=float))
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def repeated_rows(view: View, exactly: bool = False) -> np.ndarray:
    """The pairs of positions of samples that have all but the same values.

    Args:
        exactly: Whether only rounding may part them. The offset between two cohorts makes all
            samples of each alike.
    """
    if view.table.shape[1] < _FEWEST_FEATURES or len(view.table) < 4:
        return np.empty((0, 2), int)
    rows = unit_ranks(view)
    # Samples in which next to nothing was found are alike for that reason.
    rows[(np.abs(view.table.to_numpy()) > 0).sum(axis=1) < _FEWEST_FEATURES / 2] = 0
    found = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        cosines = rows[start : start + _ROWS_AT_ONCE] @ rows.T
        first, second = np.nonzero(np.triu(cosines > _NEAR, start + 1))
        found.append(pd.DataFrame({"a": first + start, "b": second, "r": cosines[first, second]}))
    pairs = pd.concat(found)
    # Where one trend rules a view, strangers come close too, and each to many others.
    partners = np.bincount(pairs[["a", "b"]].to_numpy().ravel(), minlength=len(rows))
    is_crowded = (partners > 2).mean() > 0.05
    return pairs.loc[
        pairs["r"] > (_SAME if exactly or is_crowded else _NEAR), ["a", "b"]
    ].to_numpy()

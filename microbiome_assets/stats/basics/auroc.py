"""The area under the ROC curve, cheap enough for inner loops."""

import numpy as np
from numpy.typing import ArrayLike


def auroc(y: ArrayLike, score: ArrayLike) -> float:
    """The chance that a case outscores a control, ties counting half. NaN without both.

    >>> auroc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    0.875
    """
    is_case, scores = np.asarray(y) == 1, np.asarray(score, dtype=float)
    cases, controls = scores[is_case], np.sort(scores[~is_case])
    if not len(cases) or not len(controls) or np.isnan(scores).any():
        return np.nan
    beaten = np.searchsorted(controls, cases, "left") + np.searchsorted(controls, cases, "right")
    return float(beaten.sum() / (2 * len(cases) * len(controls)))

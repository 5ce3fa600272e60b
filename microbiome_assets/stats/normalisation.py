"""Normalisations of abundances that give a sample the same values alone as in a batch."""

from __future__ import annotations

from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from microbiome_assets.cohorts.settings import Normalisation
from microbiome_assets.errors import UserError
from microbiome_assets.stats.basics.correlation import ranks_of

_CSS_SCALE = 1000
_CSS_INSTABILITY = 0.1
_TMM_RATIO_TRIM = 0.3
_TMM_ABUNDANCE_TRIM = 0.05


class Normaliser(TransformerMixin, BaseEstimator):
    """Learn what a normalisation needs from training samples, and apply it one row at a time.

    Rows are relative abundances, as `Samples.relative` gives them, so counts, fractions and
    percent agree. They may sum to less than 1, as they do once taxa have been left out.

    - ``relative``: unchanged.
    - ``log``: log10 after adding half of the training samples' smallest positive value.
    - ``clr``: the centred log-ratio (Aitchison 1982), with the same pseudocount.
    - ``css``: cumulative sum scaling (Paulson et al. 2013), log2(1 + 1000 x / s), where s sums
      the sample's values up to a quantile that is chosen on the training samples.
    - ``tmm``: division by the weighted trimmed mean of M-values (Robinson and Oshlack 2010). The
      reference is the mean training profile, which shares more taxa with a sparse sample than
      any one sample does.

    >>> Normaliser("log").fit([[0.2, 0.8]]).transform([[0.0, 0.9]]).round(6).tolist()
    [[-1.0, 0.0]]
    """

    def __init__(self, method: str = "relative") -> None:
        self.method = method

    def fit(self, X: ArrayLike, y: object = None) -> Normaliser:
        if self.method not in get_args(Normalisation):
            known = ", ".join(get_args(Normalisation))
            raise UserError(f"There is no normalisation '{self.method}'. Use one of: {known}.")
        values = np.asarray(X, dtype=float)
        self.n_features_in_ = values.shape[1]
        if self.method in ("log", "clr"):
            self.pseudocount_ = float(values.min(where=values > 0, initial=1.0)) / 2
        elif self.method == "css":
            self.quantile_ = _css_quantile(values)
        elif self.method == "tmm":
            self.reference_ = values.mean(axis=0)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        # Row order in memory fixes the order of a row's sums, whatever the size of the batch.
        values = np.ascontiguousarray(X, dtype=float)
        if self.method == "relative" or not values.size:
            return values
        if self.method == "log":
            return np.log10(values + self.pseudocount_)
        if self.method == "clr":
            logs = np.log(values + self.pseudocount_)
            logs -= logs.mean(axis=1, keepdims=True)
            return logs
        if self.method == "css":
            sums = np.array([[_cumulative_sum(row, self.quantile_)] for row in values])
            return np.log2(1 + values * (_CSS_SCALE / sums))
        return values / np.array([[_tmm_factor(row, self.reference_)] for row in values])


def _css_quantile(values: np.ndarray) -> float:
    """The first quantile, from the median up, at which the samples' distributions part."""
    rows = [row[row > 0] for row in values if row.any()]
    width = max(map(len, rows), default=0)
    if width < 2:
        return 0.5
    levels = np.linspace(0, 1, width)
    quantiles = np.array(
        [np.interp(levels, np.linspace(0, 1, len(row)), np.sort(row)) for row in rows]
    )
    spread = np.median(np.abs(quantiles - quantiles.mean(axis=0)), axis=0)
    unstable = np.flatnonzero(np.abs(np.diff(spread)) > _CSS_INSTABILITY * spread[1:])
    return max(0.5, float(unstable[0] + 1) / width) if unstable.size else 0.5


def _cumulative_sum(row: np.ndarray, quantile: float) -> float:
    present = row[row > 0]
    if not present.size:
        return 1.0
    return float(present[present <= np.quantile(present, quantile, method="lower")].sum())


def _tmm_factor(row: np.ndarray, reference: np.ndarray) -> float:
    both = (row > 0) & (reference > 0)
    own, other = row[both], reference[both]
    ratios = np.log2(own / other)
    kept = _central(ratios, _TMM_RATIO_TRIM) & _central(np.log2(own * other), _TMM_ABUNDANCE_TRIM)
    # Binomial variances at equal depths, since a relative abundance does not tell its depth.
    variances = ((1 - own) / own + (1 - other) / other)[kept]
    if not kept.any() or variances.min() <= 0:
        return 1.0
    return float(2 ** np.average(ratios[kept], weights=1 / variances))


def _central(values: np.ndarray, trim: float) -> np.ndarray:
    # Rounded, so that values which are tied in counts stay tied in percent.
    ranks, cut = ranks_of(values.round(9)), int(len(values) * trim)
    return (ranks >= cut + 1) & (ranks <= len(values) - cut)

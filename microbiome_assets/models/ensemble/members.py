"""The ensemble's two learners besides the forest."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from microbiome_assets.models.logistic import ridge_logistic


class WeightedLogistic(BaseEstimator):
    """Ridge logistic regression that penalises a feature less the more it follows the label.

    Features are standardised and multiplied by the size of their correlation with the label: a
    soft screen, where a cut would lose the many weak signals (compare Zou 2006).

    Args:
        strength: Inverse penalty for 100 samples, with rows scaled to unit mean length.
        damping: The quantile of the features' spreads that is added to each before dividing, so
            that a taxon of three samples does not count like one of thirty. None adds nothing.
    """

    def __init__(self, strength: float = 1.0, damping: float | None = None) -> None:
        self.strength = strength
        self.damping = damping

    def fit(self, x: np.ndarray, label: np.ndarray, balance: np.ndarray | None = None) -> Self:
        """Fit to labels of 0 and 1, with the samples' weights from `site_balance`."""
        self.coef_, self.intercept_ = np.zeros(x.shape[1]), 0.0
        mean, design = x.mean(axis=0, dtype=float), np.ones((len(x), x.shape[1] + 1), x.dtype)
        centred = np.subtract(x, mean.astype(x.dtype), out=design[:, 1:])
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(x), dtype=float)
        spread[(x == x[0]).all(axis=0)] = 0
        damped = spread + (0 if self.damping is None else np.quantile(spread, self.damping))
        correlation = _correlation(_contrast(label, balance).astype(x.dtype) @ centred, spread)
        scale = np.abs(correlation) / np.where(spread, damped, 1)
        length = np.linalg.norm(scale * spread)
        if length > 0:
            scale /= length
            centred *= scale.astype(x.dtype)
            penalties = np.append(0, np.full(len(scale), np.sqrt(len(x) / 100) / self.strength))
            weights = np.ones(len(x)) if balance is None else balance
            self.coef_ = ridge_logistic(design, label, weights, penalties)[1:] * scale
            self.intercept_ = -float(self.coef_ @ mean)
        return self

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        """Log-odds, less those of the mean training sample."""
        return _row_sums(x, self.coef_) + self.intercept_


class ExcessScore(BaseEstimator):
    """How many case-enriched taxa a sample holds beyond what nearly all controls do.

    Several diseases show as one or two of many rare taxa, such as oral species in the gut. Each
    is too rare for trees or a linear model to weigh, but their count is not.
    """

    def __init__(self, quantiles: tuple[float, ...] = (0.8, 0.9, 0.97)) -> None:
        self.quantiles = quantiles

    def fit(self, x: np.ndarray, label: np.ndarray, balance: np.ndarray | None = None) -> Self:
        """Fit to labels of 0 and 1, with the samples' weights from `site_balance`."""
        counts = np.ones(len(x)) if balance is None else balance
        self.limits_ = _quantiles(x[label == 0], self.quantiles)
        self.weights_ = np.zeros(self.limits_.shape)
        classes = np.array([counts * (1 - label), counts * label])
        summing = np.array([*classes, np.ones(len(x)), _contrast(label, balance)], x.dtype)
        sums, last = np.zeros((len(summing), x.shape[1])), np.nan
        for limits, weights in zip(self.limits_, self.weights_, strict=True):
            # A rare taxon's limits are all zero.
            new, last = limits != last, limits
            passed = x > limits if new.all() else x.compress(new, axis=1) > limits[new]
            sums[:, new] = summing @ passed.astype(x.dtype)
            in_controls, in_cases = (sums[:2] + 0.5) / (classes.sum(axis=1, keepdims=True) + 1)
            share = sums[2] / len(x)
            evidence = _correlation(sums[3], np.sqrt(share * (1 - share)))
            weights += np.log(in_cases / in_controls).clip(0) * evidence.clip(0) ** 2
        self.weights_ /= self.weights_.sum() or 1
        return self

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        """The root of the weighted share of limits that a sample passes."""
        used = np.flatnonzero(self.weights_.any(axis=0))
        x = x.take(used, axis=1)
        parts = zip(self.limits_[:, used], self.weights_[:, used], strict=True)
        return np.sqrt(sum(_row_sums(x > limits, weights) for limits, weights in parts))


def _quantiles(x: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Each column's nearest values. Those of a rare taxon are zero, without any sorting."""
    places = np.rint(np.multiply(shares, len(x) - 1)).astype(int)
    held = (x != 0).sum(axis=0, dtype=np.int32)
    columns = np.flatnonzero(held >= min(len(x) - places.max(), places.min() + 1))
    quantiles = np.zeros((len(places), x.shape[1]), x.dtype)
    quantiles[:, columns] = np.sort(x.take(columns, axis=1), axis=0)[places]
    return quantiles


def _contrast(label: np.ndarray, balance: np.ndarray | None) -> np.ndarray:
    """What takes a column to its covariance with the standardised label."""
    contrast = (label - np.average(label, weights=balance)) / (label.std() * len(label) or np.inf)
    return contrast if balance is None else contrast * balance / balance.mean()


def _correlation(covariance: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return covariance / np.where(spread > 0, spread, np.inf)


def _row_sums(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Not a matrix product, whose rounding depends on the size of the batch.
    return np.multiply(x, weights, order="C").sum(axis=1)

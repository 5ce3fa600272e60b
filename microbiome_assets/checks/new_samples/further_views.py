"""Whether a further view of new samples has the names, scale and unit that it had in training."""

from itertools import permutations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.samples import View
from microbiome_assets.cohorts.views import COMPOSITIONAL, TRANSFORMED
from microbiome_assets.cohorts.views.values import values_of
from microbiome_assets.errors import UserError

# Of the features that the sparser training samples had, a table must list the first share, and
# a sample must have the second.
_LEAST_LISTED, _LEAST_MEASURED = 0.8, 0.5
# However alike the training samples were, a new one may differ this much in each of `_measures`.
_ALWAYS_TOLERATED = np.array([0.7, np.log(1.6), 0.25])
# A factor common to all of a table's amounts that is taken for another unit. Among transformed
# values, whose base is unknown, the shift in standard deviations. Either must be beyond chance.
_LEAST_FACTOR, _LEAST_SHIFT, _STANDARD_ERRORS = 1.5, 0.35, 3.0
_FEWEST_VALUES, _MARKS = 5, 12
_REMEDY = "Give it as the training cohorts had it, or leave the view out."


class ViewScreening(NamedTuple):
    """For each sample, the share of the model's features that it has, and any fault."""

    coverage: np.ndarray
    is_usable: np.ndarray
    faults: list[str]


class ViewSummary(BaseEstimator):
    """What a saved model remembers of one further view. Arrays by feature follow `features_`.

    Attributes:
        weights_: How much it matters that a table has each feature. They add up to 1.
        centre_, spread_: Of each feature's values, as logarithms unless they are transformed.
        usual_, variation_: The median and the spread of the training samples' `_measures`.
        class_heights_: The lower and the higher of the two classes' median heights.
        marks_, mark_values_: A few features, by whose values a training sample is recognised.
    """

    class_heights_: np.ndarray | None = None

    def __init__(self, view: str) -> None:
        self.view = view

    def fit(self, X: View, y: np.ndarray) -> Self:
        self.scale_, self.features_ = X.scale, X.table.columns.tolist()
        values = self._aligned(X.table)[X.present]
        known = ~np.isnan(values)
        # A table of shares need not list what none of its samples holds.
        counts = (values > 0 if self.scale_ == COMPOSITIONAL else known).sum(axis=0)
        self.weights_ = counts**2 / max((counts**2).sum(), 1)
        self.least_coverage_ = float(np.quantile(known @ self.weights_, 0.05))
        levels = pd.DataFrame(self._levels(values), copy=False)
        spread = levels.std().where(levels.count() >= _FEWEST_VALUES)
        self.centre_, self.spread_ = (
            levels.median().to_numpy(),
            spread.where(spread > 1e-9).to_numpy(),
        )
        measures = self._measures(values)
        self.usual_ = measures.median().to_numpy()
        self.variation_ = (measures.quantile(0.95) - measures.quantile(0.05)).to_numpy() / 3.3
        heights = measures["height"].groupby(y[X.present]).median()
        self.class_heights_ = np.array([heights.min(), heights.max()])
        self.marks_ = np.argsort(-levels.nunique().to_numpy(), kind="stable")[:_MARKS]
        self.mark_values_ = self.marks_of(X)
        return self

    def screen(self, view: View) -> ViewScreening:
        """Compare new samples with these. Raises `UserError` if the table is at fault."""
        values, present = self._aligned(view.table), view.present
        listed = self.weights_[view.table.columns.get_indexer(self.features_) >= 0].sum()
        if listed < _LEAST_LISTED * self.least_coverage_:
            self._refuse_names(view.table.columns)
        coverage = np.where(present, ~np.isnan(values) @ self.weights_, 0).round(4)
        is_usable = coverage >= _LEAST_MEASURED * self.least_coverage_
        if present.any() and not is_usable.any():
            raise self._refusal("most of its cells are empty. Write 0 for what was not found")
        faults, measures = [""] * len(values), self._measures(values)
        is_negative = np.asarray((values < 0).any(axis=1)) & (self.scale_ != TRANSFORMED)
        if 2 * is_negative.sum() > is_usable.sum():
            raise self._refusal(
                "it has negative values, and training had none, so it is transformed"
            )
        fault = self._fault(measures[is_usable].median().to_numpy(), is_usable.sum())
        if fault := fault or self._common_shift(values[is_usable], measures["height"][is_usable]):
            raise self._refusal(fault)
        for at in np.flatnonzero(is_usable):
            fault = (
                "it has negative values"
                if is_negative[at]
                else self._fault(measures.iloc[at].to_numpy(), 1)
            )
            faults[at] = fault and f"in {self.view}, {fault}"
        return ViewScreening(coverage, is_usable, faults)

    def _aligned(self, table: pd.DataFrame) -> np.ndarray:
        return values_of(table, self.features_, self.scale_ == COMPOSITIONAL)

    def _levels(self, values: np.ndarray) -> np.ndarray:
        if self.scale_ == TRANSFORMED:
            return values
        return np.log(values, out=np.full_like(values, np.nan), where=values > 0)

    def _standardised(self, values: np.ndarray) -> pd.DataFrame:
        """Features by samples."""
        return pd.DataFrame(((self._levels(values) - self.centre_) / self.spread_).T, copy=False)

    def _measures(self, values: np.ndarray) -> pd.DataFrame:
        """How high each sample's values lie, how widely they scatter, and its share of zeros."""
        standard = self._standardised(values)
        height = standard.median()
        scatter = (standard - height).abs().mean()
        zeros = (values == 0).sum(axis=1) / (~np.isnan(values)).sum(axis=1).clip(1)
        is_telling = standard.count() >= _FEWEST_VALUES
        scatter = np.log(scatter.clip(lower=1e-3)).where(is_telling)
        return pd.DataFrame({"height": height, "scatter": scatter, "zeros": zeros})

    def _fault(self, measures: np.ndarray, samples: int) -> str:
        """What sets the median of so many samples apart from training, or ""."""
        tolerated = np.fmax((1.5 + 4 / max(samples, 1) ** 0.5) * self.variation_, _ALWAYS_TOLERATED)
        height, scatter, _ = gaps = measures - self.usual_
        faults = (
            f"the values are far {'higher' if height > 0 else 'lower'} than in training, as in "
            "another unit or on another scale",
            f"the values vary far {'more' if scatter > 0 else 'less'} than in training, as on "
            "another scale or from another assay",
            f"{measures[2]:.0%} of the values are zero, against {self.usual_[2]:.0%} in training",
        )
        return next(
            (f for f, is_far in zip(faults, abs(gaps) > tolerated, strict=True) if is_far), ""
        )

    def _common_shift(self, values: np.ndarray, heights: pd.Series) -> str:
        """How a table lies beyond both classes in all its features alike, or "".

        Another site moves each feature its own way, and another unit moves all by one factor.
        """
        if self.scale_ == COMPOSITIONAL or not heights.count():
            return ""
        height, variation = heights.median(), self.variation_[0]
        classes = self.class_heights_
        low, high = self.usual_[0] + np.array([-1, 1]) * variation if classes is None else classes
        gap = height - np.clip(height, low, high)
        moved = self._standardised(values[:: 1 + len(values) // 200]).median(axis=1).dropna()
        scatter = 1.48 * (moved - moved.median()).abs().median()
        of_samples = variation**2 * (1 / heights.count() + 1 / len(self.mark_values_))
        # A median's standard error is 1.25 times that of a mean.
        error = 1.25 * np.sqrt(max(of_samples, scatter**2 / max(len(moved), 1)))
        spread, is_logged = np.nanmedian(self.spread_), self.scale_ == TRANSFORMED
        least = _LEAST_SHIFT if is_logged else np.log(_LEAST_FACTOR) / spread
        if not abs(gap) > max(least, _STANDARD_ERRORS * error):
            return ""
        shift = (height - self.usual_[0]) * spread
        size = f"{abs(shift):.2g}" if is_logged else f"{np.exp(abs(shift)):.1f} times"
        return (
            f"all its values are about {size} {'higher' if gap > 0 else 'lower'} than in "
            "training, as in another unit or dilution"
        )

    def marks_of(self, view: View) -> np.ndarray:
        """The samples' values of `marks_`, in an order that says nothing of who they are."""
        marked = self._aligned(view.table)[np.ix_(view.present, self.marks_)]
        return marked[np.lexsort(marked.T)]

    def recognises(self, view: View, marks: np.ndarray) -> np.ndarray:
        """Which samples have the values of one of `marks`."""
        marks = marks[(np.nan_to_num(marks) != 0).sum(axis=1) >= _FEWEST_VALUES]
        rows = self._aligned(view.table)[:, self.marks_]
        return np.array([np.isclose(row, marks, 1e-3, 0, True).all(axis=1).any() for row in rows])

    def _refuse_names(self, names: pd.Index) -> None:
        lacking, strange = (
            a.difference(b, sort=False) for a, b in permutations([pd.Index(self.features_), names])
        )
        text = (
            f"it lacks {len(lacking):,} of the model's {len(self.features_):,} features, such as "
        )
        text += listing(lacking, 3) + f", and has {listing(strange, 3)}" * bool(len(strange))
        raise self._refusal(text)

    def _refusal(self, fault: str) -> UserError:
        return UserError(f"The model cannot score the table of {self.view}: {fault}. {_REMEDY}")

"""Further views as learners take them: normal scores of ranks, whatever their unit or scale."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.gaps import MISSING_GAP
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import COMPOSITIONAL
from microbiome_assets.cohorts.views.values import values_of
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.stats.giveaways import find_giveaways

# Ranks are interpolated between so many quantiles, which keeps a wide view's model small.
_KNOTS = 65


class ViewRanker(BaseEstimator):
    """Place each value of one view among those of the training samples.

    An unmeasured cell gets its feature's mean score, which is 0. Features that hardly vary are
    dropped, and so are those whose gaps give the label away.

    Attributes:
        features_: The names of the columns of `transform`.
        knots_, scores_: Quantiles of each of them, and the normal scores of these.
        left_out_: Why each give-away was left out.

    >>> table = pd.DataFrame({"a": [1.0, 10, 100, 1000, np.nan], "b": 3.0})
    >>> samples = Samples.of(np.ones((5, 1))).with_view("acids", table, "concentration")
    >>> ranker = ViewRanker("acids").fit(samples, np.array([0, 0, 1, 1, 1]))
    >>> ranker.features_, [round(score, 1) for score in ranker.transform(samples)[:, 0].tolist()]
    (['a'], [-1.2, -0.3, 0.3, 1.2, 0.0])
    """

    def __init__(self, view: str) -> None:
        self.view = view

    def fit(self, X: Samples, y: np.ndarray) -> Self:
        """Fit. The labels of 0 and 1 serve only to find give-aways."""
        view = X.views[self.view]
        self.is_compositional_ = view.scale == COMPOSITIONAL
        names = view.table.columns
        values = values_of(view.table, names, self.is_compositional_)[view.present]
        uneven = _uneven_gaps(values, names, y[view.present])
        self.left_out_ = {f"{name} ({self.view})": why for name, why in uneven.items()}
        self.features_: list[str] = []
        knots, shares = [], []
        for name, column in zip(names, np.sort(values.T), strict=True):
            known = column[: column.searchsorted(np.nan)]
            if len(known) > 3 and known[1] < known[-2] and name not in uneven:
                own = known[np.arange(_KNOTS) * (len(known) - 1) // (_KNOTS - 1)]
                twice_below = known.searchsorted(own) + known.searchsorted(own, "right")
                self.features_.append(name)
                knots.append(own)
                shares.append(twice_below / (2 * len(known)))
        self.knots_ = np.reshape(knots, (-1, _KNOTS)).astype(np.float32)
        self.scores_ = ndtri(np.reshape(shares, (-1, _KNOTS))).astype(np.float32)
        if self.features_:
            scores = self._scores(values[:, names.get_indexer(self.features_)])
            self.scores_ -= np.nanmean(scores, axis=0)[:, None]
        return self

    def transform(self, X: Samples) -> np.ndarray:
        """Samples by `features_`. A sample that lacks the view has a row of zeros."""
        values = values_of(X.table(self.view), self.features_, self.is_compositional_)
        return np.nan_to_num(self._scores(values), copy=False)

    @property
    def medians(self) -> np.ndarray:
        return self.knots_[:, _KNOTS // 2]

    def _scores(self, values: np.ndarray) -> np.ndarray:
        for column, knots, scores in zip(values.T, self.knots_, self.scores_, strict=True):
            column[:] = np.interp(column, knots, scores)
        return np.ascontiguousarray(values)


def fit_rankers(samples: Samples, label: np.ndarray) -> list[ViewRanker]:
    """One for each further view that has a feature to learn from."""
    rankers = [fit_shared(ViewRanker(v), samples.view(v), label) for v in samples.further_views]
    return [ranker for ranker in rankers if ranker.features_]


def _uneven_gaps(values: np.ndarray, names: pd.Index, label: np.ndarray) -> dict[str, str]:
    missing = np.isnan(values)
    if len(set(label)) < 2 or not missing.any():
        return {}
    gap = np.abs(missing[label == 1].mean(axis=0) - missing[label == 0].mean(axis=0))
    suspects = pd.DataFrame(values[:, gap >= MISSING_GAP], columns=names[gap >= MISSING_GAP])
    return find_giveaways(suspects, label, are_tests=True)

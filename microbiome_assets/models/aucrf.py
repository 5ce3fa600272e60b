"""AUCRF: backward elimination of features by a forest's out-of-bag AUC."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.random_forest import group_codes, out_of_bag_forest
from microbiome_assets.models.two_classes import TwoClassEstimator
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.auroc import auroc


class AUCRF(SelectorMixin, TwoClassEstimator):
    """Rank features once by Gini importance, and keep the best top k (Calle et al. 2011).

    The defaults are the published ones. The best AUC of the curve is optimistic, since the ranking
    and k were chosen on the same samples; cross-validate the whole selector to estimate accuracy.

    Args:
        n_estimators: Trees of the forest that ranks the features.
        step_estimators: Trees of each later forest, or None for as many.
        drop_share: Each step drops this share of the features, rounded down, and one more.
        tolerance: With 0, k has the best AUC and is the smallest on ties. Otherwise it is the
            largest whose AUC is within this much of the best.
        max_size: The largest k that may be chosen.
        max_samples: The size of each tree's bootstrap, as in `ForestClassifier`.

    Attributes:
        importances_: Each feature's share of the first forest's decrease in impurity.
        order_: The features' positions, most important first.
        sizes_: Each k that was tried, largest first.
        aucs_: Their out-of-bag AUCs.
        size_: The chosen k.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(60, 8))
        >>> AUCRF().fit(x, x[:, 3] > 0).get_support(indices=True).tolist()
        [3]
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        step_estimators: int | None = None,
        drop_share: float = 0.2,
        tolerance: float = 0.0,
        max_size: int | None = None,
        max_samples: int | float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.step_estimators = step_estimators
        self.drop_share = drop_share
        self.tolerance = tolerance
        self.max_size = max_size
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Samples with one value of `groups` are out of bag together."""
        check_scalar(self.drop_share, "drop_share", Real, min_val=0, max_val=1)
        check_scalar(self.tolerance, "tolerance", Real, min_val=0)
        x, label = self._validated(X, y)
        groups = None if groups is None else group_codes(by_sample_id(X, groups, "groups"))
        size = width = x.shape[1]
        largest = width if self.max_size is None else self.max_size
        check_scalar(largest, "max_size", Integral, min_val=1)
        sizes = []
        while size >= 1:
            sizes += [size] * (size <= largest)
            size -= int(self.drop_share * size) + 1
        self.sizes_ = np.array(sizes or [largest])

        def auc(forest: ForestClassifier) -> float:
            votes = forest.oob_decision_function_[:, 1]
            return auroc(label[~np.isnan(votes)], votes[~np.isnan(votes)])

        def narrowed(size: int) -> ForestClassifier:
            trees = self.step_estimators or self.n_estimators
            forest = ForestClassifier(trees, max_samples=draws, oob_score=True, random_state=seed)
            return forest.fit(x.take(self.order_[:size], axis=1), label, groups)

        draws, seed = self.max_samples, self.random_state
        full = out_of_bag_forest(x, label, groups, self.n_estimators, seed, draws)
        self.importances_ = full.feature_importances_
        self.order_ = np.argsort(-self.importances_, kind="stable")
        aucs = parallel_map(
            lambda size: auc(full if size == width else narrowed(size)), self.sizes_
        )
        self.aucs_ = np.nan_to_num(aucs, nan=0.5)
        good = self.sizes_[self.aucs_ >= self.aucs_.max() - self.tolerance]
        self.size_ = int(good.max() if self.tolerance else good.min())
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_[: self.size_])

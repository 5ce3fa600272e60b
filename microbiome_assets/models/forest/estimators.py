"""A random forest (Breiman 2001) for tables of cohort size, where a fit takes milliseconds."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_scalar
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.models.forest.search import Room
from microbiome_assets.models.forest.trees import (
    NONE_SKIPPED,
    Rules,
    Trees,
    add_leaves,
    grade_features,
    grow,
    rank_features,
)
from microbiome_assets.models.labels import ClassifierById
from microbiome_assets.parallel import parallel_map

# Trees are grown in batches of a fixed size, so threads cannot change any draw or rounding.
BATCH = 128
# One memory layout means one compilation.
_LAYOUT = {"dtype": np.float64, "order": "C", "force_writeable": True}


class _Forest(BaseEstimator):
    n_estimators: int
    splitter: str
    max_features: int | float | str | None
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_samples: int | float | None
    oob_score: bool
    random_state: Any
    n_jobs: int | None

    def _grow(
        self,
        x: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        groups: Any,
        chances: np.ndarray | None = None,
    ) -> np.ndarray:
        """Fit the trees. With `oob_score`, return each sample's mean out-of-bag leaf."""
        for name, least in (("n_estimators", 1), ("min_samples_split", 2), ("min_samples_leaf", 1)):
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        n, width = x.shape
        group = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
        if group.shape != (n,):
            raise ValueError(f"groups must have one value for each of the {n} samples.")
        n_groups = int(group.max()) + 1
        draws = _count(self.max_samples, "max_samples", n_groups)
        rule = {"sqrt": np.sqrt, "log2": np.log2}.get(str(self.max_features))
        tried = (
            max(1, int(rule(width))) if rule else _count(self.max_features, "max_features", width)
        )
        min_leaf = int(self.min_samples_leaf)
        min_split = max(int(self.min_samples_split), 2 * min_leaf)
        if self.splitter not in ("best", "random"):
            raise ValueError(f"splitter must be 'best' or 'random', not {self.splitter!r}.")
        lightest = self.min_weight_fraction_leaf
        check_scalar(lightest, "min_weight_fraction_leaf", Real, min_val=0, max_val=0.5)
        random_cuts = self.splitter == "random"
        rules = Rules(draws, tried, min_split, min_leaf, float(lightest), random_cuts)
        ranks = grade_features(x) if random_cuts else rank_features(x)

        def grow_batch(seeds: np.ndarray, room: Room) -> tuple[Any, ...]:
            kept = 1 if chances is None else np.random.default_rng(seeds).random(n) < chances
            return grow(x, ranks, targets, weights * kept, group, seeds, rules, room)

        def grow_share(share: list[np.ndarray]) -> list[tuple[Any, ...]]:
            room = Room.of(ranks)
            return [grow_batch(seeds, room) for seeds in share]

        generator = np.random.default_rng(self.random_state)
        seeds = generator.integers(2**63, size=self.n_estimators, dtype=np.uint64)
        # The trees of a batch share their draw of `chances`.
        size = BATCH if chances is None else BATCH // 8
        batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
        threads = len(batches) if (self.n_jobs or 1) < 0 else self.n_jobs or 1
        step = -(-len(batches) // threads)
        shares = [batches[start : start + step] for start in range(0, len(batches), step)]
        grown = parallel_map(grow_share, shares)
        trees, drawn, gains = zip(*(batch for share in grown for batch in share), strict=True)
        self.trees_ = {
            name: np.concatenate([getattr(batch, name) for batch in trees])
            for name in Trees._fields
        }
        gain = np.sum(gains, axis=0)
        self.feature_importances_ = gain / (gain.sum() or 1)
        if not self.oob_score:
            return np.full(targets.shape, np.nan)
        in_bag, sums = np.vstack(drawn).take(group, axis=1), np.zeros(targets.shape)
        add_leaves(x, Trees(**self.trees_), in_bag, sums)
        voters = len(seeds) - np.count_nonzero(in_bag, axis=0)[:, None]
        return sums / np.where(voters > 0, voters, np.nan)

    def _mean_leaf(self, X: Any) -> np.ndarray:
        fitted = vars(self)
        is_alike = _is_plain(X) and X.shape[1] == fitted.get("n_features_in_")
        if is_alike and "trees_" in fitted and "feature_names_in_" not in fitted:
            x = np.require(X, float, ("C", "W"))
        else:
            check_is_fitted(self, "trees_")
            x = validate_data(self, X, reset=False, **_LAYOUT)
        trees = Trees(**self.trees_)
        sums = np.zeros((len(x), trees.value.shape[1]))
        add_leaves(x, trees, NONE_SKIPPED, sums)
        return sums / len(trees.sizes)

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        if _is_plain(X) and _is_finite_array(y, "biuf") and y.shape == X.shape[:1]:
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return np.require(X, float, ("C", "W")), y
        return validate_data(self, X, y, **_LAYOUT)


class ForestClassifier(ClassifierById, _Forest):
    """A random forest of Gini trees, with the parameters of scikit-learn's.

    Args:
        splitter: "best", or "random" to try one uniform cut a feature, as extremely randomised
            trees do (Geurts, Ernst and Wehenkel 2006).
        max_features: Features tried at a node: "sqrt", "log2", a count, a share, or None for all.
        class_weight: None, "balanced", or a positive weight for each class.
        max_samples: Size of each bootstrap: a count, a share, or None for all.
        oob_score: Keep `oob_decision_function_` (NaN for a sample that was never out of bag) and
            its accuracy `oob_score_`.
        n_jobs: Threads, or -1 for every free core. The result does not depend on them.

    Example:
        >>> x, y = [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]
        >>> ForestClassifier(random_state=0).fit(x, y).predict([[1.5], [7.5]]).tolist()
        [0, 1]
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        splitter: str = "best",
        max_features: int | float | str | None = "sqrt",
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: str | dict[Any, float] | None = None,
        max_samples: int | float | None = None,
        oob_score: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.splitter = splitter
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.class_weight = class_weight
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, chances: np.ndarray | None = None) -> Self:
        """Fit. Samples with one value of `groups` enter and leave each bootstrap together.

        Args:
            chances: That each row is open to a tree. A weight would not do: a grown tree gives
                even a light sample a leaf of its own.
        """
        x, y = self._validated(X, by_sample_id(X, y))
        groups = by_sample_id(X, groups, "groups")
        if y.dtype.kind not in "biu":
            check_classification_targets(y)
        self.classes_, label = np.unique(y, return_inverse=True)
        weights = np.ones(len(self.classes_))
        if self.class_weight == "balanced":
            weights /= np.bincount(label, chances)
        elif self.class_weight is not None:
            weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            if not (weights > 0).all():
                raise ValueError("Every class_weight must be positive.")
        indicators = np.eye(len(self.classes_))[:, int(len(self.classes_) == 2) :]
        out_of_bag = self._grow(
            x, np.array(indicators[label], order="C"), weights[label], groups, chances
        )
        if self.oob_score:
            self.oob_decision_function_ = self._by_class(out_of_bag)
            scored = ~np.isnan(out_of_bag[:, 0])
            right = self.oob_decision_function_[scored].argmax(axis=1) == label[scored]
            self.oob_score_ = float(right.mean()) if scored.any() else float("nan")
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The classes' shares of a sample's leaves, averaged over the trees."""
        return self._by_class(self._mean_leaf(X))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def _by_class(self, leaves: np.ndarray) -> np.ndarray:
        return np.hstack([1 - leaves, leaves]) if len(self.classes_) == 2 else leaves


class ForestRegressor(RegressorMixin, _Forest):
    """A random forest of least-squares trees, with the parameters of `ForestClassifier`.

    With `oob_score` it keeps `oob_prediction_` and its R squared, `oob_score_`.
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        splitter: str = "best",
        max_features: int | float | str | None = 1.0,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_samples: int | float | None = None,
        oob_score: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.splitter = splitter
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Samples with one value of `groups` enter and leave each bootstrap together."""
        x, y = self._validated(X, by_sample_id(X, y))
        groups = by_sample_id(X, groups, "groups")
        targets = np.array(y, dtype=float).reshape(-1, 1)
        out_of_bag = self._grow(x, targets, np.ones(len(x)), groups)[:, 0]
        if self.oob_score:
            # Here, as it brings scipy.stats, which is a quarter of the time of `predict`.
            from sklearn.metrics import r2_score

            self.oob_prediction_ = out_of_bag
            scored = ~np.isnan(out_of_bag)
            enough = scored.sum() > 1
            self.oob_score_ = r2_score(y[scored], out_of_bag[scored]) if enough else float("nan")
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The mean of a sample's leaves."""
        return self._mean_leaf(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, with pandas targets matched by sample id."""
        return super().score(X, by_sample_id(X, y), by_sample_id(X, sample_weight, "weights"))


def _is_plain(table: Any) -> bool:
    """Whether scikit-learn's checks, which cost as much as a small forest, can be skipped."""
    return _is_finite_array(table, "f") and table.ndim == 2


def _is_finite_array(value: Any, kinds: str) -> bool:
    is_array = type(value) is np.ndarray and value.dtype.kind in kinds
    return is_array and value.size > 0 and bool(np.isfinite(value).all())


def _count(value: Any, name: str, whole: int) -> int:
    """A parameter that is a count, a share of `whole`, or None for all of it."""
    if value is None:
        return whole
    if isinstance(value, Integral):
        return min(int(check_scalar(value, name, Integral, min_val=1)), whole)
    check_scalar(value, name, Real, min_val=0, max_val=1, include_boundaries="right")
    return max(1, int(value * whole))

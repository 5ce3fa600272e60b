"""Bayesian additive regression trees, sampled by stochtree and kept as plain arrays."""

import json
from typing import Any, Self

import numpy as np
from scipy.special import ndtr
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from microbiome_assets.models.forest.trees import CUT_SHARE, LEAF, NONE_SKIPPED, Trees, add_leaves
from microbiome_assets.models.labels import ClassifierById
from microbiome_assets.models.two_classes import TwoClassEstimator

# The sum of the trees has a prior standard deviation of 3 / k probits, with the usual k = 2.
_PRIOR_VARIANCE = 1.5**2
_LEAF_SAMPLES = 5


class BartClassifier(ClassifierById, TwoClassEstimator):
    """Probit BART (Chipman, George and McCulloch 2010). Prediction does not need stochtree.

    The sampler proposes cuts evenly over a feature's range, which for an abundance is mostly
    empty. It is given ranks instead, and the cuts are mapped back.

    Args:
        burn_in: Sweeps that are discarded.
        draws: Forests that are kept, one from every `thinning` later sweeps.

    Example:
        >>> x = np.arange(40.0)[:, None]
        >>> BartClassifier(draws=20).fit(x, x[:, 0] >= 20).predict([[3], [36]]).tolist()
        [False, True]
    """

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        burn_in: int = 100,
        draws: int = 100,
        thinning: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.burn_in = burn_in
        self.draws = draws
        self.thinning = thinning
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # ClassifierMixin, which has to come first, replaces the base's classifier tags.
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        from stochtree import BARTModel, OutcomeModel

        x, label = self._validated(X, y)
        levels, ranks = zip(
            *(np.unique(column, return_inverse=True) for column in x.T), strict=True
        )
        model = BARTModel()
        model.sample(
            np.column_stack(ranks).astype(float),
            label.astype(float),
            num_gfr=0,
            num_burnin=self.burn_in,
            num_mcmc=self.draws,
            general_params={
                "outcome_model": OutcomeModel(outcome="binary", link="probit"),
                "sample_sigma2_global": False,
                "keep_every": self.thinning,
                "random_seed": int(np.random.default_rng(self.random_state).integers(2**31)),
            },
            mean_forest_params={
                "num_trees": self.n_estimators,
                "min_samples_leaf": min(_LEAF_SAMPLES, len(x) // 4),
                "sample_sigma2_leaf": False,
                "sigma2_leaf_init": _PRIOR_VARIANCE / self.n_estimators,
            },
        )
        self.offset_ = float(model.y_bar)
        forests = json.loads(model.forest_container_mean.dump_json_string())
        trees = [
            forests[f"forest_{draw}"][f"tree_{tree}"]
            for draw in range(self.draws)
            for tree in range(self.n_estimators)
        ]
        self.trees_ = _flatten(trees, levels)._asdict()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The posterior mean probability of each class."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=np.float64, order="C", force_writeable=True)
        sizes, *nodes = Trees(**self.trees_)
        forests, total, start = sizes.reshape(-1, self.n_estimators), np.zeros(len(x)), 0
        for forest in forests:
            probits = np.full((len(x), 1), self.offset_)
            add_leaves(x, Trees(forest, *(part[start:] for part in nodes)), NONE_SKIPPED, probits)
            total += ndtr(probits[:, 0])
            start += forest.sum()
        probability = total / len(forests)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class."""
        more_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[more_probable]


def _flatten(trees: list[dict[str, Any]], levels: tuple[np.ndarray, ...]) -> Trees:
    """stochtree's trees as our forest's `Trees`, each cut between two training values."""
    sizes: list[int] = []
    nodes: list[tuple[int, float, int, float]] = []
    for tree in trees:
        order = [0]
        for node in order:
            if tree["left"][node] < 0:
                nodes.append((LEAF, 0.0, 0, tree["leaf_value"][node]))
                continue
            feature, below = tree["split_index"][node], int(tree["threshold"][node])
            lower, upper = levels[feature][below : below + 2][[0, -1]]
            nodes.append((feature, lower + CUT_SHARE * (upper - lower), len(order), 0.0))
            order += [tree["left"][node], tree["right"][node]]
        sizes.append(len(order))
    features, thresholds, lefts, values = zip(*nodes, strict=True)
    return Trees(
        np.array(sizes, np.int32),
        np.array(features, np.int32),
        np.array(thresholds),
        np.array(lefts, np.int32),
        np.array(values)[:, None],
    )

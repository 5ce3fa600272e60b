"""Bayesian additive regression trees, sampled by stochtree and kept as plain arrays."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from microbiome_assets.models.forest.trees import CUT_SHARE, LEAF, NONE_SKIPPED, Trees, add_leaves
from microbiome_assets.models.labels import ClassifierById
from microbiome_assets.models.two_classes import TwoClassEstimator

# The sum of the trees has a prior standard deviation of 3 / k probits, with the usual k = 2.
_PRIOR_VARIANCE = 1.5**2
_LEAF_SAMPLES, _DEEPEST = 5, 10
# A node's feature, threshold, left child and value.
_Node = tuple[int, float, int, float]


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
        x, label = self._validated(X, y)
        levels, ranks = zip(
            *(np.unique(column, return_inverse=True) for column in x.T), strict=True
        )
        self.offset_ = float(ndtri(label.mean()))
        chain = _sweeps(
            np.column_stack(ranks).astype(float),
            label,
            self.offset_,
            self.n_estimators,
            np.random.default_rng(self.random_state),
        )
        kept = islice(chain, self.burn_in + self.thinning - 1, None, self.thinning)
        trees = [
            _nodes(forest, tree, levels)
            for forest in islice(kept, self.draws)
            for tree in range(self.n_estimators)
        ]
        features, thresholds, lefts, values = np.array([n for nodes in trees for n in nodes]).T
        self.trees_ = Trees(
            np.array(list(map(len, trees)), np.int32),
            features.astype(np.int32),
            thresholds.copy(),
            lefts.astype(np.int32),
            values[:, None].copy(),
        )._asdict()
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


def _sweeps(
    x: np.ndarray, label: np.ndarray, offset: float, trees: int, generator: np.random.Generator
) -> Iterator[Any]:
    """stochtree's forest after each sweep of Albert and Chib's (1993) Gibbs sampler, without end.

    Its `BARTModel` runs the same chain, and spends two thirds of its time outside the trees.
    """
    import stochtree

    data, residual = stochtree.Dataset(), stochtree.Residual(np.zeros(len(x)))
    data.add_covariates(x)
    noise = stochtree.GlobalModelConfig(global_error_variance=1.0)
    prior = stochtree.ForestModelConfig(
        num_trees=trees,
        num_features=x.shape[1],
        num_observations=len(x),
        feature_types=np.zeros(x.shape[1], np.int32),
        sweep_update_indices=np.arange(trees),
        variable_weights=np.full(x.shape[1], 1 / x.shape[1]),
        min_samples_leaf=min(_LEAF_SAMPLES, len(x) // 4),
        max_depth=_DEEPEST,
        leaf_model_scale=_PRIOR_VARIANCE / trees,
    )
    forest, unused = stochtree.Forest(trees), stochtree.ForestContainer(trees)
    sampler = stochtree.ForestSampler(data, noise, prior)
    sampler.prepare_for_sampler(data, residual, forest, 0, np.zeros(1))
    rng = stochtree.RNG(int(generator.integers(2**31)))
    side, probits = 2.0 * label - 1, np.full(len(x), offset)
    while True:
        # A latent normal less its mean, given that its sign is the label's.
        residual.update_data(-side * ndtri((1 - generator.random(len(x))) * ndtr(side * probits)))
        sampler.sample_one_iteration(
            unused, forest, data, residual, rng, noise, prior, keep_forest=False, gfr=False
        )
        probits = offset + sampler.get_cached_forest_predictions()
        yield forest


def _nodes(forest: Any, tree: int, levels: tuple[np.ndarray, ...]) -> list[_Node]:
    """One of stochtree's trees in the order of `Trees`, each cut between two training values."""
    nodes: list[_Node] = []
    order = [0]
    for node in order:
        if forest.is_leaf_node(tree, node):
            nodes.append((LEAF, 0.0, 0, forest.node_leaf_values(tree, node)[0]))
            continue
        feature = forest.node_split_index(tree, node)
        values, below = levels[feature], int(forest.node_split_threshold(tree, node))
        lower, upper = values[below], values[min(below + 1, len(values) - 1)]
        nodes.append((feature, lower + CUT_SHARE * (upper - lower), len(order), 0.0))
        order += [forest.left_child_node(tree, node), forest.right_child_node(tree, node)]
    return nodes

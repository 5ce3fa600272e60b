"""The compiled loops of the forest: ranking features, growing trees and walking them.

One routine grows every kind of tree, because the Gini impurity of two classes is twice the
variance of their indicator.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from microbiome_assets.compiled import compiled
from microbiome_assets.models.forest.nodes import Node, describe, draw, pack, partition, project
from microbiome_assets.models.forest.search import MAX_RANKS, Room, find_cut

LEAF = -1
# Where a cut lies in the gap between two values. Counts often land exactly halfway, and rounding
# would then send the same sample one way as counts and the other as percent.
CUT_SHARE = 0.499731
NONE_SKIPPED = np.zeros((0, 0), bool)

# These loops allocate nothing, and so need not count references to their arrays.
_compiled = compiled(error_model="numpy", _nrt=False)


class Trees(NamedTuple):
    """Trees as flat arrays over their nodes. A node's right child follows its left child."""

    sizes: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray  # counted from the tree's root
    value: np.ndarray  # nodes by outputs


class Rules(NamedTuple):
    """How a tree is grown."""

    draws: int
    max_features: int
    min_split: int
    min_leaf: int
    min_weight_share: float
    random_cuts: bool


def grade_features(x: np.ndarray) -> np.ndarray:
    """Features by samples: even steps from 1 for the highest value down to the lowest."""
    grades = np.empty(x.shape[::-1], np.uint16)
    for start in range(0, x.shape[1], 512):
        halves = x[:, start : start + 512] / 2
        drop = halves.max(axis=0) - halves
        span = drop.max(axis=0)
        grades[start : start + 512] = (drop / np.where(span > 0, span, 1) * 65534 + 1).T
    return grades


def rank_features(x: np.ndarray) -> np.ndarray:
    """Features by samples: 0 for the lowest value, then 1, 2, ... from the highest downwards."""
    ranks = np.empty(x.shape[::-1], np.uint16)
    for start in range(0, x.shape[1], 512):
        block = np.array(x[:, start : start + 512].T, order="C")
        _rank_block(block, np.argsort(block, axis=1), ranks[start : start + 512])
    return ranks


@_compiled
def _rank_block(block: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    for feature in range(len(block)):
        values, rows = block[feature], order[feature]
        steps = 0
        for k in range(1, len(rows)):
            steps += values[rows[k]] != values[rows[k - 1]]
        merged = steps // MAX_RANKS + 1
        ranks[feature, rows[0]] = step = 0
        for k in range(1, len(rows)):
            step += values[rows[k]] != values[rows[k - 1]]
            rank = steps - step + 1
            if merged > 1:
                rank = max(1, rank // merged)
            ranks[feature, rows[k]] = rank * (step > 0)


def grow(
    x: np.ndarray,
    ranks: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    seeds: np.ndarray,
    rules: Rules,
    room: Room,
) -> tuple[Trees, np.ndarray, np.ndarray]:
    """A tree for each seed, whether each tree drew each group, and each feature's gains."""
    (n, width), outputs, most = x.shape, targets.shape[1], len(seeds) * 2 * len(x)
    trees = Trees(
        np.empty(len(seeds), np.int32),
        np.empty(most, np.int32),
        np.empty(most),
        np.empty(most, np.int32),
        np.empty((most, outputs)),
    )
    drawn, gains = np.zeros((len(seeds), groups.max() + 1), np.int32), np.zeros(width)
    room.features[:] = np.arange(width)
    scratch: tuple[Any, ...] = (
        np.zeros(1, np.uint64),
        np.zeros(n, np.uint32),
        *(np.zeros(size) for size in (n, n, outputs)),
        *(np.zeros(size, np.int64) for size in (n, 4 * n)),
    )
    nodes = _grow(
        x, ranks, targets, weights, groups, seeds, rules, trees, drawn, gains, room, scratch
    )
    return Trees(trees.sizes, *(part[:nodes] for part in trees[1:])), drawn > 0, gains


@_compiled
def _grow(
    x: np.ndarray,
    ranks: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    seeds: np.ndarray,
    rules: Rules,
    trees: Trees,
    drawn: np.ndarray,
    importances: np.ndarray,
    room: Room,
    scratch: tuple[np.ndarray, ...],
) -> int:
    sizes, split_feature, threshold, left, value = trees
    draws, max_features, min_split, min_leaf, min_weight_share, random_cuts = rules
    state, rows, weight, target, projection, packed, bounds = scratch
    root = 0
    for tree in range(len(seeds)):
        state[0] = seeds[tree]
        for _ in range(draws):
            drawn[tree, draw(state, drawn.shape[1])] += 1
        size = 0
        for i in range(len(x)):
            weight[i], target[i] = drawn[tree, groups[i]] * weights[i], targets[i, 0]
            rows[size] = i
            size += weight[i] > 0
        bounds[0], bounds[1] = 0, size
        node, nodes, min_weight = -1, 1, 0.0
        while node + 1 < nodes:
            node += 1
            at, start, stop = root + node, bounds[2 * node], bounds[2 * node + 1]
            inside = rows[start:stop]
            split_feature[at], threshold[at], left[at] = LEAF, 0.0, 0
            if len(projection) > 1:
                project(inside, weight, targets, state, projection, target, value[at])
            total, mean, span = describe(inside, weight, target)
            if len(projection) == 1:
                value[at, 0] = mean
            if node == 0:
                min_weight = min_weight_share * total
            if span == 0 or len(inside) < min_split or total < 2 * min_weight:
                continue
            whole, perfect = pack(inside, weight, target, total, mean, span, packed)
            lightest = max(1.0, min_weight / total * whole)
            limits = Node(inside, packed, whole, min_leaf, lightest * (whole - lightest))
            best, best_feature, best_rank = find_cut(
                limits, ranks, max_features, random_cuts, perfect, state, room
            )
            if best < 0:
                continue
            lefts, below, above = partition(inside, x, ranks, best_feature, best_rank, room.rows)
            # Given its partition, a random cut lies anywhere in the gap with equal chance.
            along = draw(state, 1 << 30) / (1 << 30) if random_cuts else CUT_SHARE
            between = below * (1 - along) + above * along
            threshold[at] = between if below <= between < above else below
            split_feature[at], left[at] = best_feature, nodes
            importances[best_feature] += best * total * span * span
            bounds[2 * nodes], bounds[2 * nodes + 1] = start, start + lefts
            bounds[2 * nodes + 2], bounds[2 * nodes + 3] = start + lefts, stop
            nodes += 2
        sizes[tree] = nodes
        root += nodes
    return root


def add_leaves(x: np.ndarray, trees: Trees, skipped: np.ndarray, sums: np.ndarray) -> None:
    """Add each tree's leaf to its sample's sum, but not where `skipped` (trees by samples)."""
    _add_leaves(x, trees, skipped, sums, *np.zeros((3, len(x)), np.uint32))


@_compiled
def _add_leaves(
    x: np.ndarray,
    trees: Trees,
    skipped: np.ndarray,
    sums: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    reached: np.ndarray,
) -> None:
    sizes, feature, threshold, left, value = trees
    root = uint64(0)
    for tree in range(len(sizes)):
        walking = uint64(0)
        for i in range(len(x)):
            rows[walking], nodes[i] = i, 0
            reached[walking] = i
            walking += uint64(len(skipped) == 0 or not skipped[tree, i])
        scored = walking
        if sizes[tree] == 1:
            walking = uint64(0)
        # All samples descend a level at a time, which leaves no branch to mispredict.
        while walking:
            remaining = uint64(0)
            for k in range(walking):
                i = rows[k]
                at = root + nodes[i]
                child = uint64(left[at]) + uint64(x[i, uint64(feature[at])] > threshold[at])
                rows[remaining], nodes[i] = i, child
                remaining += uint64(feature[root + child] != LEAF)
            walking = remaining
        for c in range(value.shape[1]):
            for k in range(scored):
                sums[reached[k], c] += value[root + nodes[reached[k]], c]
        root += uint64(sizes[tree])

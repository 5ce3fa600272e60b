"""Drawing a node's features, and choosing the best of their cuts."""

from typing import NamedTuple, Self

import numpy as np
from numba import uint64

from microbiome_assets.models.forest.cuts import (
    MOST_SORTED,
    ROW_BITS,
    best_cut,
    best_cuts,
    binary_cut,
    random_cuts,
    sorting_networks,
)
from microbiome_assets.models.forest.lanes import LANES, load, store, table
from microbiome_assets.models.forest.nodes import Node, draw, inlined

# What two levels of 64-bit sets can index. A feature with more values has neighbours merged.
MAX_RANKS = 64 * 64
# The rows of `Room.drawn`, and of `Room.found`.
_START, _PLACE, _LUCK, _STATE = range(4)
_GAIN, _RANK = range(2)


class Room(NamedTuple):
    """The memory that a search works in, so that it allocates none."""

    features: np.ndarray
    is_binary: np.ndarray
    drawn: np.ndarray
    found: np.ndarray
    block: np.ndarray
    rows: np.ndarray
    histogram: np.ndarray
    counts: np.ndarray
    occupied: np.ndarray
    pairs: np.ndarray
    first_pairs: np.ndarray

    @classmethod
    def of(cls, ranks: np.ndarray) -> Self:
        width, n = ranks.shape
        return cls(
            np.empty(width, np.uint32),
            ranks.max(axis=1) <= 1,
            np.zeros((4, LANES), np.int64),
            np.zeros((2, LANES)),
            table(n, np.int32),
            np.zeros(n, np.uint32),
            np.zeros(MAX_RANKS, np.int64),
            np.zeros(MAX_RANKS, np.int64),
            np.zeros(64, np.uint64),
            *sorting_networks(),
        )


@inlined
def find_cut(
    node: Node,
    ranks: np.ndarray,
    wanted: int,
    is_random: bool,
    perfect: float,
    state: np.ndarray,
    room: Room,
) -> tuple[float, np.uint64, np.uint64]:
    """The best gain of `wanted` features, or of more until one has a cut; its feature and rank.

    The gain is -1 if none has. The search ends at a `perfect` one, and takes back the draws that
    it did not need, so the trees do not depend on the number of lanes.
    """
    features, drawn, found = room.features, room.drawn, room.found
    width, n = ranks.shape
    is_small = len(node.rows) <= MOST_SORTED and n <= 1 << ROW_BITS
    best, best_feature, best_rank, tried = -1.0, uint64(0), uint64(0), 0
    while tried < width:
        count, graded = min(LANES, (wanted if tried < wanted else width) - tried), 0
        for lane in range(count):
            place = uint64(tried + lane) + draw(state, width - tried - lane)
            feature = _swap(features, uint64(tried + lane), place)
            graded += not room.is_binary[feature]
            drawn[_START, lane], drawn[_PLACE, lane] = feature * uint64(n), place
            if is_random:
                drawn[_LUCK, lane] = draw(state, 1 << 32)
            drawn[_STATE, lane] = state[0]
        # The larger the node, the more features of over two values it takes for a sort to pay.
        in_lanes = is_random or (is_small and len(node.rows) <= 8 * graded * graded)
        if in_lanes:
            starts = load(drawn, _START)
            if is_random:
                gains, cuts = random_cuts(node, ranks, starts, load(drawn, _LUCK), room.block)
            else:
                gains, cuts = best_cuts(node, ranks, starts, best, room)
            store(found, _GAIN, gains)
            store(found, _RANK, cuts)
        for lane in range(count):
            feature = uint64(features[uint64(tried + lane)])
            if in_lanes:
                gain, rank = found[_GAIN, lane], uint64(found[_RANK, lane])
            elif room.is_binary[feature]:
                gain, rank = binary_cut(node, ranks[feature])
            else:
                gain, rank = best_cut(node, ranks[feature], best, room)
            if gain > best:
                best, best_feature, best_rank = gain, feature, rank
            if best >= perfect or (tried + lane + 1 >= wanted and best >= 0):
                state[0] = drawn[_STATE, lane]
                for unused in range(count - 1, lane, -1):
                    _swap(features, uint64(tried + unused), uint64(drawn[_PLACE, unused]))
                return best, best_feature, best_rank
        tried += count
    return best, best_feature, best_rank


@inlined
def _swap(features: np.ndarray, here: int, there: int) -> np.uint64:
    """Returns the feature that is now `here`."""
    feature = features[there]
    features[there], features[here] = features[here], feature
    return uint64(feature)

"""The gains of a node's cuts: on one feature, or on eight at once.

Both ways give the same cut. One `column` of ranks is quicker in a large node, where it skips the
zeros. In a small one the time goes on mispredicted branches, of which `lanes` have none. There,
`starts` holds where each feature's ranks begin, and `block` is room for the node's ranks.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import float64, int32, int64, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from microbiome_assets.models.forest.lanes import as_lanes, gather, load, store, where
from microbiome_assets.models.forest.nodes import Node, inlined

# The largest node that is sorted, in which a place fits a byte.
MOST_SORTED = 256
# A sort key is 13 bits of rank above these of the row.
ROW_BITS = 18

_lowest_bit: Any = trailing_zeros


@inlined
def binary_cut(node: Node, column: np.ndarray) -> tuple[float, np.uint64]:
    """The gain and rank of a two-valued feature's cut. The gain is -1 if a side is too small."""
    sums = count = 0
    for i in node.rows:
        sums += node.packed[i] & -int64(column[i])
        count += int64(column[i])
    share = sums & 0xFFFFFFFF
    balance = float(share * (node.whole - share))
    allowed = min(count, len(node.rows) - count) >= node.min_leaf and balance >= node.least
    return float(sums >> 32) ** 2 / balance if allowed else -1.0, uint64(1)


@inlined
def best_cut(node: Node, column: np.ndarray, best: float, room: Any) -> tuple[float, np.uint64]:
    """The gain and rank of the best cut, if it beats `best`.

    Nothing is sorted: samples go into a histogram over the ranks, and two levels of bit sets give
    the occupied ranks in order. The histogram, the counts and the bits are left as zeros again.
    """
    rows, packed, whole, min_leaf, least = node
    kept, histogram, counts, occupied = room.rows, room.histogram, room.counts, room.occupied
    one, six, words, present = uint64(1), uint64(6), uint64(0), uint64(0)
    # Those above the feature's lowest value, which are few for a sparse taxon.
    for i in rows:
        kept[present] = i
        present += uint64(column[i] != 0)
    for i in kept[:present]:
        rank = uint64(column[i])
        histogram[rank] += packed[i]
        occupied[rank >> six] |= one << (rank & uint64(63))
        words |= one << (rank >> six)
        if min_leaf > 1:
            counts[rank] += 1
    sums, count, best_rank = 0, 0, uint64(0)
    while words:
        word = _lowest_bit(words)
        words &= words - one
        bits, occupied[word] = occupied[word], 0
        while bits:
            rank = (word << six) + _lowest_bit(bits)
            bits &= bits - one
            sums += histogram[rank]
            histogram[rank] = 0
            if min_leaf > 1:
                count += counts[rank]
                counts[rank] = 0
                if min(count, len(rows) - count) < min_leaf:
                    continue
            share = sums & 0xFFFFFFFF
            squared, balance = float(sums >> 32) ** 2, float(share * (whole - share))
            # The product settles ties. The quotient is compared too, or the compiled loop would
            # start to divide only once the last cut was judged.
            gain = squared / balance
            if (balance >= least) & (gain >= best) & (squared > best * balance):
                best, best_rank = gain, rank
    return best, best_rank


@inlined
def best_cuts(
    node: Node, ranks: np.ndarray, starts: Any, best: float, room: Any
) -> tuple[Any, Any]:
    """`best_cut` in lanes, for a node of at most `MOST_SORTED` samples."""
    block, size = room.block, len(node.rows)
    for k, i in enumerate(node.rows):
        # Rank 0 wraps round to the end.
        store(block, k, ((gather(ranks, starts, i) - 1 & 0x1FFF) << ROW_BITS) + i)
    for pair in range(room.first_pairs[size], room.first_pairs[size + 1]):
        above, below = room.pairs[uint64(pair), 0], room.pairs[uint64(pair), 1]
        one, other = load(block, above), load(block, below)
        store(block, above, where(one > other, other, one))
        store(block, below, where(one > other, one, other))
    sums, gain, cut = as_lanes(0, int64), as_lanes(best, float64), as_lanes(0, int32)
    for k in range(size - node.min_leaf):
        key = load(block, k)
        sums = sums + gather(node.packed, key & (1 << ROW_BITS) - 1, 0)
        if k + 1 >= node.min_leaf:
            squared, balance = _gain_parts(sums, node.whole)
            is_gap = load(block, k + 1) >> ROW_BITS > key >> ROW_BITS
            own = squared / balance
            better = is_gap & (balance >= node.least) & (own >= gain) & (squared > gain * balance)
            gain, cut = where(better, own, gain), where(better, key, cut)
    return gain, (cut >> ROW_BITS) + 1


@inlined
def random_cuts(
    node: Node, ranks: np.ndarray, starts: Any, luck: Any, block: np.ndarray
) -> tuple[Any, Any]:
    """The gains and ranks of uniform cuts between the node's extremes. `luck` is below 2**32."""
    rows, packed, whole, min_leaf, least = node
    first, last = as_lanes(65535, int32), as_lanes(0, int32)
    for k, i in enumerate(rows):
        rank = gather(ranks, starts, i)
        first, last = where(first > rank, rank, first), where(rank > last, rank, last)
        store(block, k, rank)
    cut = first + (luck * (last - first) >> 32)
    sums, count = as_lanes(0, int64), as_lanes(0, int32)
    for k, i in enumerate(rows):
        is_right = cut >= load(block, k)
        sums, count = where(is_right, sums + packed[i], sums), where(is_right, count + 1, count)
    squared, balance = _gain_parts(sums, whole)
    allowed = (count >= min_leaf) & (len(rows) - min_leaf >= count) & (balance >= least)
    return where(allowed, squared / balance, -1), cut


@inlined
def _gain_parts(sums: Any, whole: int) -> tuple[Any, Any]:
    """A gain is the first over the second, which is the cut's balance."""
    centred, share = as_lanes(sums >> 32, float64), as_lanes(sums & 0xFFFFFFFF, float64)
    return centred * centred, share * (whole - share)


@cache
def sorting_networks() -> tuple[np.ndarray, np.ndarray]:
    """Pairs of places, and for each size where the pairs begin whose ordering sorts so many.

    This is Batcher's merge exchange (Knuth, The Art of Computer Programming, 5.2.2 M).
    """
    networks = [np.zeros((0, 2), np.uint8)] * 2
    for bits in range(MOST_SORTED.bit_length() - 1):
        places, passes = np.arange(2 << bits), []
        for p in 1 << np.arange(bits, -1, -1):
            for gap, side in [(p, 0), *((q - p, p) for q in 1 << np.arange(bits, 0, -1) if q > p)]:
                first = places[:-gap][places[:-gap] & p == side]
                passes.append(np.column_stack([first, first + gap]))
        pairs = np.vstack(passes).astype(np.uint8)
        sizes = range(len(networks), len(places) + 1)
        networks += [pairs.compress(pairs[:, 1] <= size - 1, axis=0) for size in sizes]
    return np.vstack(networks), np.cumsum([0, *map(len, networks)])

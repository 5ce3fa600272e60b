"""The work at one node of a tree. `rows` are its samples.

A cut at rank r sends the ranks 1 to r right. A gain is the variance between the two sides, as a
share of the target's squared range. A cut's balance is the product of its sides' weights.
Unsigned indices spare Numba its check for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, njit, uint64

# Only compiled code calls these, so they need no wrappers, which would take time to compile.
_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined: Any = njit(error_model="numpy", forceinline=True, **_OPTIONS)


class Node(NamedTuple):
    """What the search for a cut needs to know of a node.

    Attributes:
        packed, whole: From `pack`.
        least: The lowest balance that a cut may have.
    """

    rows: np.ndarray
    packed: np.ndarray
    whole: int
    min_leaf: int
    least: float


@inlined
def draw(state: np.ndarray, below: int) -> int:
    """A uniform integer from SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return ((bits >> uint64(32)) * uint64(below)) >> uint64(32)


@inlined
def project(
    rows: np.ndarray,
    weight: np.ndarray,
    targets: np.ndarray,
    state: np.ndarray,
    projection: np.ndarray,
    target: np.ndarray,
    means: np.ndarray,
) -> None:
    """Turn several classes into one `target`, and write their shares to `means`.

    A random projection of the indicators has an expected gain in proportion to the Gini gain.
    """
    for c in range(len(projection)):
        projection[c], means[c] = draw(state, 1 << 30) / (1 << 29) - 1, 0.0
    total = 0.0
    for i in rows:
        total += weight[i]
        target[i] = 0.0
        for c in range(len(projection)):
            target[i] += projection[c] * targets[i, c]
            means[c] += weight[i] * targets[i, c]
    for c in range(len(projection)):
        means[c] /= total


@inlined
def describe(
    rows: np.ndarray, weight: np.ndarray, target: np.ndarray
) -> tuple[float, float, float]:
    """The total weight, and the target's mean and range."""
    total, weighted, low, high = 0.0, 0.0, np.inf, -np.inf
    for i in rows:
        total += weight[i]
        weighted += weight[i] * target[i]
        low, high = min(low, target[i]), max(high, target[i])
    return total, weighted / total, high - low


@inlined
def pack(
    rows: np.ndarray,
    weight: np.ndarray,
    target: np.ndarray,
    total: float,
    mean: float,
    span: float,
    packed: np.ndarray,
) -> tuple[int, float]:
    """Put each sample's centred target (high half) and weight (low half) into one integer.

    A side of a cut then takes one exact addition a sample. Returns the weights' sum, and the gain
    of a perfect cut, at which the search can stop.
    """
    scale, per_span, whole, variance = (1 << 30) / total, 1 / span, 0, 0.0
    for i in rows:
        share, centred = weight[i] * scale, (target[i] - mean) * per_span
        packed[i] = (int64(share * centred) << 32) + int64(share) + 1
        whole += int64(share) + 1
        variance += share * centred * centred
    return whole, variance / whole * (1 - 1e-6)


@inlined
def partition(
    rows: np.ndarray, x: np.ndarray, ranks: np.ndarray, feature: int, rank: int, spare: np.ndarray
) -> tuple[np.int64, float, float]:
    """Put the left side first. Returns its size, and the two values next to the cut."""
    lefts = rights = uint64(0)
    for i in rows:
        is_right = uint64(uint64(ranks[feature, i]) - uint64(1) < rank)
        rows[lefts], spare[rights] = i, i
        lefts += uint64(1) - is_right
        rights += is_right
    below, above = -np.inf, np.inf
    for k in range(lefts):
        below = max(below, x[rows[k], feature])
    for k in range(rights):
        rows[lefts + k] = spare[k]
        above = min(above, x[spare[k], feature])
    return int64(lefts), below, above

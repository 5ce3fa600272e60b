"""The cosine similarity graph of MOCO-GCN (Zhang et al. 2024, equations 1 to 4)."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

# Similarities closer than this are one tied value: they differ by rounding alone.
TIE = 1e-6
NO_EDGES = 2.0
# The most similarities in memory at once.
BLOCK_CELLS = 4_000_000


class Graph(NamedTuple):
    """A graph of the training samples.

    Attributes:
        adjacency: ``D^-1/2 (A + I) D^-1/2``, which is symmetric.
        degrees: The row sums of ``A + I``.
        threshold: The least similarity that makes an edge.
    """

    adjacency: sparse.csr_array
    degrees: np.ndarray
    threshold: float


def build_graph(features: np.ndarray, k: int) -> Graph:
    """Link the most similar samples, so that a node has `k` edges on average, its own included.

    With ``k=1`` no two samples are linked. Nor is a sample whose features are all zero.

    >>> build_graph(np.array([[1.0, 0.0], [2.0, 0.1], [0.0, 1.0], [0.1, 3.0]]), k=2).adjacency.nnz
    8
    """
    count = len(features)
    if k <= 1:
        return Graph(sparse.eye_array(count, format="csr"), np.ones(count), NO_EDGES)
    directions = unit_rows(features)
    blocks, edges = row_blocks(count, count), (k - 1) * count

    @lru_cache(maxsize=1)
    def similarity(block: int) -> np.ndarray:
        values = directions[blocks[block]] @ directions.T
        np.fill_diagonal(values[:, blocks[block]], 0)
        return values

    # A tie that reaches past twice the edges is dropped, so no lower value can matter.
    highest = [_highest(similarity(block), 2 * edges + 1) for block in range(len(blocks))]
    threshold = _threshold(np.concatenate(highest), edges)
    weights = sparse.vstack([links(similarity(block), threshold) for block in range(len(blocks))])
    weights = weights + sparse.eye_array(count)
    degrees = weights.sum(axis=1)
    scale = sparse.diags_array(degrees**-0.5)
    return Graph(sparse.csr_array(scale @ weights @ scale), degrees, threshold)


def links(similarity: np.ndarray, threshold: float) -> sparse.csr_array:
    """The similarities that pass the threshold, as edge weights."""
    rows, columns = np.nonzero(similarity >= threshold)
    starts = np.searchsorted(rows, np.arange(len(similarity) + 1))
    return sparse.csr_array((similarity[rows, columns], columns, starts), shape=similarity.shape)


def row_blocks(rows: int, nodes: int) -> list[slice]:
    """Runs of rows whose similarities to all nodes fit in memory. There is always one."""
    size = max(BLOCK_CELLS // nodes, 1)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def unit_rows(features: np.ndarray) -> np.ndarray:
    """Rows of length one. A row of zeros stays zero, so its cosine with any other is zero."""
    features = np.asarray(features, dtype=float)
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return features / np.where(lengths > 0, lengths, 1)


def _highest(similarity: np.ndarray, count: int) -> np.ndarray:
    """The `count` highest positive similarities, in any order."""
    values = similarity[similarity > TIE]
    if len(values) > count:
        values.partition(-count)
    return values[-count:].copy()


def _threshold(values: np.ndarray, edges: int) -> float:
    """The cut that keeps the number of these similarities nearest to `edges`.

    Ties are kept or dropped together, so the order of the samples does not matter and binary
    views cannot make the graph dense. The cut lies midway between two values, where rounding
    cannot move a tied pair across it.
    """
    if not len(values):
        return NO_EDGES
    last = np.sort(values)[-min(edges, len(values))]
    above, below = values[values > last + TIE], values[values < last - TIE]
    if len(values) - len(below) - edges <= edges - len(above):
        return float(last + below.max(initial=0)) / 2
    return float(last + above.min()) / 2 if len(above) else NO_EDGES

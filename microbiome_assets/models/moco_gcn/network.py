"""The trained networks of MOCO-GCN as NumPy arrays, which score samples without torch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from microbiome_assets.models.moco_gcn.graph import Graph, links, row_blocks, unit_rows

WIDTHS = (200, 200, 100)
LEAK = 0.25


class ViewNetwork(BaseEstimator):
    """One view's graph convolutions and output layer, with what the training samples send.

    A scored sample receives the messages of the training samples that it resembles. It sends none
    and changes no degree, so its score does not depend on who else is scored.
    """

    def freeze(self, features: np.ndarray, graph: Graph, parameters: list[np.ndarray]) -> Self:
        """Keep trained `parameters` (weight, bias, weight, ...) and the messages they give."""
        self.weights_, self.biases_ = parameters[::2], parameters[1::2]
        self.threshold_ = graph.threshold
        self.nodes_ = features
        self.messages_ = []
        hidden = features
        for weight, bias in zip(self.weights_[:-1], self.biases_[:-1], strict=True):
            projected = hidden @ weight
            self.messages_.append((projected / np.sqrt(graph.degrees)[:, None]).astype(np.float32))
            hidden = _leaky(graph.adjacency @ projected + bias).astype(np.float32)
        return self

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """The two class probabilities of new samples."""
        nodes = unit_rows(self.nodes_)
        blocks = (features[rows].astype(float) for rows in row_blocks(len(features), len(nodes)))
        return np.vstack(
            [self._convolve(x @ self.weights_[0], unit_rows(x) @ nodes.T) for x in blocks]
        )

    def ablated_probabilities(self, features: np.ndarray) -> Iterator[np.ndarray]:
        """`probabilities` with each column in turn set to zero, links to the graph included.

        Zeroing a column takes one outer product from each matrix product, so none is redone.
        """
        features, nodes = features.astype(float), unit_rows(self.nodes_)
        projected, products = features @ self.weights_[0], features @ nodes.T
        squares = np.square(features).sum(axis=1, keepdims=True)
        for column, weight, node in zip(features.T, self.weights_[0], nodes.T, strict=True):
            value = column[:, None]
            rest = squares - value**2
            lengths = np.sqrt(np.where(rest > 1e-12 * squares, rest, np.inf))
            yield self._convolve(projected - value * weight, (products - value * node) / lengths)

    def _convolve(self, projected: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        edges = links(similarity, self.threshold_)
        scale = (1 + edges.sum(axis=1, dtype=float))[:, None] ** -0.5
        layers = zip(self.messages_, self.biases_[:-1], self.weights_[1:], strict=True)
        for messages, bias, next_weight in layers:
            projected = _leaky((edges @ messages + projected * scale) * scale + bias) @ next_weight
        return softmax(projected + self.biases_[-1], axis=1)


def fuse(probabilities: Sequence[np.ndarray], vcdn: list[np.ndarray]) -> np.ndarray:
    """The VCDN's probability of a case, from the views' probabilities."""
    hidden = _leaky(outer_product(probabilities) @ vcdn[0] + vcdn[1])
    return softmax(hidden @ vcdn[2] + vcdn[3], axis=1)[:, 1]


def outer_product(probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """Samples by every combination of the views' classes."""
    joint = probabilities[0]
    for other in probabilities[1:]:
        joint = (joint[:, :, None] * other[:, None, :]).reshape(len(joint), 2 * joint.shape[1])
    return joint


def _leaky(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, LEAK * values)

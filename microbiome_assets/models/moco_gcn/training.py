"""Training of MOCO-GCN, the only code that imports torch.

The matrices are small, so the overheads decide the speed: see the comments on the gradients, the
optimiser, the dropout masks and denormal numbers. All randomness comes from the caller's
generator.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import leaky_relu
from torch.optim.adam import adam

from microbiome_assets.models.moco_gcn.cotraining import (
    UNLABELLED,
    balanced_targets,
    exchange_labels,
    hide_labels,
)
from microbiome_assets.models.moco_gcn.graph import Graph
from microbiome_assets.models.moco_gcn.network import LEAK, WIDTHS, outer_product
from microbiome_assets.models.moco_gcn.schedules import Schedule

# Log-odds with which the untrained VCDN answers views that are all sure.
VCDN_START = 3.0


class Checkpoint(NamedTuple):
    """The parameters of each view and of the VCDN after an epoch: weight, bias, weight, ..."""

    views: list[list[np.ndarray]]
    vcdn: list[np.ndarray]


def train(
    features: Sequence[np.ndarray],
    graphs: Sequence[Graph],
    labels: np.ndarray,
    *,
    schedule: Schedule,
    co_training: bool,
    rng: np.random.Generator,
    keep_epochs: Collection[int],
    lacking: Sequence[np.ndarray] | None = None,
) -> list[Checkpoint]:
    """Train one GCN a view and the VCDN, and return the state after each of `keep_epochs`.

    Epochs count from 1. `labels` holds 0, 1 or `cotraining.UNLABELLED` for each node. `lacking`
    marks the nodes that lack each view, which neither judges them nor learns from them.
    """
    with _one_fast_thread(), torch.inference_mode():
        lacking = lacking or [np.zeros(len(labels), dtype=bool)] * len(features)
        views = [_View(*own, rng) for own in zip(features, graphs, lacking, strict=True)]
        vcdn = _averaging_vcdn(len(views))
        known = torch.from_numpy(balanced_targets(labels))
        targets = [view.targets(labels) for view in views]
        checkpoints = []
        for epoch in range(schedule.epochs):
            joint_epoch = epoch - schedule.warm_epochs
            if co_training and joint_epoch >= 0 and joint_epoch % schedule.round_epochs == 0:
                share = (joint_epoch + schedule.round_epochs) / schedule.joint_epochs
                opinions = [view.probabilities(dropout=None).numpy() for view in views]
                taught = exchange_labels(hide_labels(labels, rng), opinions, share)
                targets = [view.targets(own) for view, own in zip(views, taught, strict=True)]
            outputs = []
            for view, own in zip(views, targets, strict=True):
                if joint_epoch == 0:
                    view.restart_adam()
                outputs.append(view.probabilities(dropout=rng))
                rate = schedule.warm_rate if joint_epoch < 0 else schedule.joint_rate
                view.learn(outputs[-1], own, rate)
            if joint_epoch >= 0:
                joint = torch.from_numpy(outer_product([output.numpy() for output in outputs]))
                vcdn.learn(vcdn.forward(joint), known, schedule.vcdn_rate)
            if epoch + 1 in keep_epochs:
                checkpoints.append(Checkpoint([view.state() for view in views], vcdn.state()))
    return checkpoints


class _Network:
    """Leaky layers and a softmax. Those between the first and the last are graph convolutions.

    The gradients are written out, since autograd's bookkeeping takes as long as they do.
    """

    def __init__(
        self, weights: list[np.ndarray], adjacency: sparse.csr_array | None = None
    ) -> None:
        self.adjacency = adjacency
        start = [part for weight in weights for part in (weight, np.zeros(weight.shape[1]))]
        # All in one vector, which Adam updates in one call.
        self.vector = torch.from_numpy(np.concatenate(start, axis=None, dtype=np.float32))
        self.gradient = torch.zeros_like(self.vector)

        def parts(whole: Tensor) -> list[Tensor]:
            pieces = whole.split([part.size for part in start])
            return [piece.view(part.shape) for piece, part in zip(pieces, start, strict=True)]

        self.parameters, self.gradients = parts(self.vector), parts(self.gradient)
        self.restart_adam()

    def restart_adam(self) -> None:
        self.means, self.squares = torch.zeros_like(self.vector), torch.zeros_like(self.vector)
        self.steps = torch.zeros(())

    def forward(self, inputs: Tensor, dropout: np.random.Generator | None = None) -> Tensor:
        """The two classes' probabilities. It keeps each layer's input and mask for `learn`."""
        first, first_bias, *middle, last, last_bias = self.parameters
        self.passed: list[tuple[Tensor, Tensor | None]] = [(inputs, None)]
        hidden = leaky_relu(torch.mm(inputs, first).add_(first_bias), LEAK, inplace=True)
        for weight, bias in zip(middle[::2], middle[1::2], strict=True):
            mask = None if dropout is None else _dropout_mask(hidden.shape, dropout)
            self.passed.append((hidden if mask is None else hidden.mul_(mask), mask))
            hidden = leaky_relu(self._spread(hidden @ weight).add_(bias), LEAK, inplace=True)
        self.passed.append((hidden, None))
        return torch.addmm(last_bias, hidden, last).softmax(dim=1)

    def learn(self, probabilities: Tensor, targets: Tensor, rate: float) -> None:
        """One step of Adam on the weighted cross-entropy of the last `forward`."""
        error = (probabilities * targets.sum(dim=1, keepdim=True)).sub_(targets)
        for layer, (inputs, mask) in reversed(list(enumerate(self.passed))):
            torch.sum(error, dim=0, out=self.gradients[2 * layer + 1])
            if 0 < layer < len(self.passed) - 1:
                error = self._spread(error)
            torch.mm(inputs.T, error, out=self.gradients[2 * layer])
            if layer > 0:
                error = error @ self.parameters[2 * layer].T
                error = error if mask is None else error.mul_(mask)
                error = torch.ops.aten.leaky_relu_backward(error, inputs, LEAK, True)
        # The functional form: the class imports a compiler, which is slow.
        adam(
            [self.vector],
            [self.gradient],
            [self.means],
            [self.squares],
            [],
            [self.steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )

    def state(self) -> list[np.ndarray]:
        return [parameter.numpy().copy() for parameter in self.parameters]

    def _spread(self, values: Tensor) -> Tensor:
        """The product with the symmetric adjacency, which SciPy takes faster than torch does."""
        return torch.from_numpy(self.adjacency @ values.numpy())


class _View(_Network):
    """Three graph convolutions and a linear layer."""

    def __init__(
        self, features: np.ndarray, graph: Graph, lacks: np.ndarray, rng: np.random.Generator
    ) -> None:
        xavier = [
            rng.standard_normal(shape, np.float32) * (2 / sum(shape)) ** 0.5
            for shape in pairwise((features.shape[1], *WIDTHS, 2))
        ]
        super().__init__(xavier, graph.adjacency.astype(np.float32))
        self.lacks = lacks
        # The inputs never change, so the first layer's neighbourhood sums are taken once.
        self.inputs = torch.from_numpy(self.adjacency @ features)

    def targets(self, labels: np.ndarray) -> Tensor:
        return torch.from_numpy(balanced_targets(np.where(self.lacks, UNLABELLED, labels)))

    def probabilities(self, dropout: np.random.Generator | None) -> Tensor:
        probabilities = self.forward(self.inputs, dropout)
        probabilities.numpy()[self.lacks] = 0.5
        return probabilities


def _averaging_vcdn(views: int) -> _Network:
    """A VCDN that starts as the mean of the views.

    Four randomly started units can rank patients backwards, and a short schedule leaves them so.
    """
    cells = 2**views
    votes = np.array([cell.bit_count() / views - 0.5 for cell in range(cells)]) * VCDN_START
    return _Network([np.eye(cells), np.column_stack([-votes, votes])])


def _dropout_mask(shape: torch.Size, rng: np.random.Generator) -> Tensor:
    """Dropout of one half needs one random bit a unit, where torch draws a whole number."""
    words = rng.bit_generator.random_raw(shape.numel() // 64 + 1)
    bits = np.unpackbits(words.view(np.uint8), count=shape.numel()).reshape(shape)
    return torch.from_numpy((bits + bits).astype(np.float32))


@contextmanager
def _one_fast_thread() -> Iterator[None]:
    """Use one core, and round denormal numbers to zero, in the calling thread.

    The gradients of a fitted network fade into denormals, on which many processors are slow.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)

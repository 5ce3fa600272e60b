"""Training of MOCO-GCN, the only code that imports torch.

The matrices are small, so the overheads decide the speed: see the comments on the optimiser, the
dropout masks and denormal numbers. All randomness comes from the caller's generator.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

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
from microbiome_assets.models.moco_gcn.network import LEAK, WIDTHS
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
    with _one_fast_thread(), torch.enable_grad():
        lacking = lacking or [np.zeros(len(labels), dtype=bool)] * len(features)
        views = [_View(*own, rng) for own in zip(features, graphs, lacking, strict=True)]
        vcdn = _averaging_vcdn(len(views))
        parameters = [parameter for view in views for parameter in view.parameters]
        known = torch.tensor(balanced_targets(labels))
        targets = [view.targets(labels) for view in views]
        view_optimiser = _Adam(parameters, schedule.warm_rate)
        vcdn_optimiser = _Adam(vcdn, schedule.vcdn_rate)
        checkpoints = []
        for epoch in range(schedule.epochs):
            joint_epoch = epoch - schedule.warm_epochs
            if joint_epoch == 0:
                view_optimiser = _Adam(parameters, schedule.joint_rate)
            if co_training and joint_epoch >= 0 and joint_epoch % schedule.round_epochs == 0:
                share = (joint_epoch + schedule.round_epochs) / schedule.joint_epochs
                targets = _co_training_targets(views, hide_labels(labels, rng), share)
            outputs = [view.log_probabilities(dropout=rng) for view in views]
            view_optimiser.ascend(torch.sum(torch.stack(outputs) * torch.stack(targets)))
            if joint_epoch >= 0:
                vcdn_optimiser.ascend(torch.sum(_fuse(outputs, vcdn) * known))
            if epoch + 1 in keep_epochs:
                checkpoints.append(Checkpoint([_copy(v.parameters) for v in views], _copy(vcdn)))
    return checkpoints


class _View:
    """Three graph convolutions and a linear layer."""

    def __init__(
        self, features: np.ndarray, graph: Graph, lacks: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.lacks = torch.tensor(lacks[:, None]) if lacks.any() else None
        self.adjacency = graph.adjacency.astype(np.float32)
        # The inputs never change, so the first layer's neighbourhood sums are taken once.
        self.inputs = torch.tensor(self.adjacency @ features)
        self.parameters: list[Tensor] = []
        for rows, columns in pairwise((features.shape[1], *WIDTHS, 2)):
            xavier = (
                rng.standard_normal((rows, columns), np.float32) * (2 / (rows + columns)) ** 0.5
            )
            self.parameters += [_parameter(xavier), _parameter(np.zeros(columns))]

    def targets(self, labels: np.ndarray) -> Tensor:
        if self.lacks is not None:
            labels = np.where(self.lacks.numpy()[:, 0], UNLABELLED, labels)
        return torch.tensor(balanced_targets(labels))

    def log_probabilities(self, dropout: np.random.Generator | None) -> Tensor:
        first, first_bias, *middle, last, last_bias = self.parameters
        hidden = leaky_relu(torch.addmm(first_bias, self.inputs, first), LEAK, inplace=True)
        for weight, bias in zip(middle[::2], middle[1::2], strict=True):
            if dropout is not None:
                hidden = hidden * _dropout_mask(hidden.shape, dropout)
            summed = _Propagate.apply(hidden @ weight, self.adjacency)
            hidden = leaky_relu(summed + bias, LEAK, inplace=True)
        logits = torch.addmm(last_bias, hidden, last)
        if self.lacks is not None:
            logits = logits.masked_fill(self.lacks, 0)
        return logits.log_softmax(dim=1)


class _Propagate(torch.autograd.Function):
    """The product with a symmetric sparse matrix, which SciPy takes faster than torch does."""

    @staticmethod
    def forward(context: Any, values: Tensor, adjacency: sparse.csr_array) -> Tensor:
        context.adjacency = adjacency
        return torch.from_numpy(adjacency @ values.detach().numpy())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(context.adjacency @ gradients[0].numpy()), None


class _Adam:
    """Torch's fused Adam in its functional form: the class imports a compiler, which is slow."""

    def __init__(self, parameters: list[Tensor], rate: float) -> None:
        self.parameters, self.rate = parameters, rate
        self.means = [torch.zeros_like(parameter) for parameter in parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in parameters]
        self.steps = [torch.zeros(()) for _ in parameters]

    def ascend(self, log_likelihood: Tensor) -> None:
        gradients = list(torch.autograd.grad(log_likelihood, self.parameters))
        with torch.no_grad():
            adam(
                self.parameters,
                gradients,
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=True,
            )


def _co_training_targets(views: list[_View], visible: np.ndarray, share: float) -> list[Tensor]:
    with torch.no_grad():
        opinions = [view.log_probabilities(dropout=None).exp().numpy() for view in views]
    taught = exchange_labels(visible, opinions, share)
    return [view.targets(labels) for view, labels in zip(views, taught, strict=True)]


def _averaging_vcdn(views: int) -> list[Tensor]:
    """A VCDN that starts as the mean of the views.

    Four randomly started units can rank patients backwards, and a short schedule leaves them so.
    """
    cells = 2**views
    votes = np.array([cell.bit_count() / views - 0.5 for cell in range(cells)]) * VCDN_START
    start = [np.eye(cells), np.zeros(cells), np.column_stack([-votes, votes]), np.zeros(2)]
    return [_parameter(values) for values in start]


def _fuse(log_probabilities: list[Tensor], vcdn: list[Tensor]) -> Tensor:
    """The VCDN's log-probabilities. The views are detached, so its loss updates it alone."""
    joint = log_probabilities[0].detach()
    for other in log_probabilities[1:]:
        joint = (joint[:, :, None] + other.detach()[:, None, :]).flatten(1)
    hidden = leaky_relu(torch.addmm(vcdn[1], joint.exp(), vcdn[0]), LEAK)
    return torch.addmm(vcdn[3], hidden, vcdn[2]).log_softmax(dim=1)


def _dropout_mask(shape: torch.Size, rng: np.random.Generator) -> Tensor:
    """Dropout of one half needs one random bit a unit, where torch draws a whole number."""
    words = rng.bit_generator.random_raw(shape.numel() // 64 + 1)
    bits = np.unpackbits(words.view(np.uint8), count=shape.numel()).reshape(shape)
    return torch.from_numpy((bits + bits).astype(np.float32))


def _parameter(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, requires_grad=True)


def _copy(parameters: list[Tensor]) -> list[np.ndarray]:
    return [parameter.detach().numpy().copy() for parameter in parameters]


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

"""Training, co-training, and the NumPy copy of the network, on bare arrays."""

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from microbiome_assets.models.moco_gcn.cotraining import (
    UNLABELLED,
    balanced_targets,
    exchange_labels,
    hide_labels,
)
from microbiome_assets.models.moco_gcn.graph import build_graph, unit_rows
from microbiome_assets.models.moco_gcn.network import ViewNetwork, fuse
from microbiome_assets.models.moco_gcn.schedules import Schedule
from microbiome_assets.models.moco_gcn.training import train

LABELS = np.arange(30) % 2


def trained(features, labels=LABELS, k=4, schedule=None, co_training=True, keep=None):
    schedule = schedule or Schedule(10, 1e-3, 10, 1e-3, 1e-2, round_epochs=5)
    graphs = [build_graph(x, k) for x in features]
    checkpoints = train(
        features,
        graphs,
        labels,
        schedule=schedule,
        co_training=co_training,
        rng=np.random.default_rng(0),
        keep_epochs=keep or [schedule.epochs],
    )
    return graphs, checkpoints


def noise(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns)).astype(np.float32)


def dense_forward(adjacency, features, parameters):
    """Equation 4, written out with dense matrices."""
    adjacency, hidden = torch.tensor(adjacency), torch.tensor(features, dtype=torch.float64)
    for weight, bias in zip(parameters[:6:2], parameters[1:6:2], strict=True):
        hidden = leaky_relu(adjacency @ hidden @ weight + bias, 0.25)
    return (hidden @ parameters[6] + parameters[7]).softmax(dim=1)


def test_scoring_equals_a_graph_in_which_messages_flow_to_new_samples_only():
    old, new = noise(30, 5), noise(6, 5, seed=1)
    (graph,), (state,) = trained([old])
    similarity = unit_rows(new) @ unit_rows(old).T
    edges = similarity * (similarity >= graph.threshold)
    degrees = 1 + edges.sum(axis=1)
    whole = np.block(
        [
            [graph.adjacency.toarray(), np.zeros((30, 6))],
            [edges / np.sqrt(np.outer(degrees, graph.degrees)), np.diag(1 / degrees)],
        ]
    )
    parameters = [torch.tensor(p, dtype=torch.float64) for p in state.views[0]]
    expected = dense_forward(whole, np.vstack([old, new]), parameters)[30:]
    network = ViewNetwork().freeze(old, graph, state.views[0])
    assert edges.any()
    np.testing.assert_allclose(network.probabilities(new), expected, atol=1e-6)


def test_training_takes_the_steps_of_plain_autograd_and_adam(monkeypatch):
    monkeypatch.setattr(
        "microbiome_assets.models.moco_gcn.training._dropout_mask",
        lambda shape, _: torch.ones(shape),
    )
    features, labels = noise(30, 5), (np.arange(30) < 10).astype(int)
    # The first epoch has rate 0, so it shows the starting weights.
    schedule = Schedule(1, 0.0, 3, 1e-3, 1e-3, round_epochs=1)
    (graph,), (start, end) = trained([features], labels, 4, schedule, False, keep=[1, 4])
    parameters = [torch.tensor(p, dtype=torch.float64, requires_grad=True) for p in start.views[0]]
    optimiser = torch.optim.Adam(parameters, lr=1e-3)
    loss = torch.nn.NLLLoss(weight=torch.tensor([1 / 20, 1 / 10], dtype=torch.float64))
    for _ in range(3):
        optimiser.zero_grad()
        output = dense_forward(graph.adjacency.toarray(), features, parameters)
        loss(output.log(), torch.tensor(labels)).backward()
        optimiser.step()
    for ours, plain in zip(end.views[0], parameters, strict=True):
        assert np.abs(ours - plain.detach().numpy()).mean() < 1e-6


def test_the_vcdn_learns_which_view_to_trust():
    telling = (2 * LABELS[:, None] - 1).astype(np.float32)
    schedule = Schedule(10, 1e-3, 40, 1e-3, 5e-2, round_epochs=5)
    _, (untrained, state) = trained([telling, 0 * telling], schedule=schedule, keep=[10, 50])
    sure, doubtful = np.array([[0.1, 0.9]]), np.array([[0.5, 0.5]])
    assert fuse([sure, doubtful], untrained.vcdn) == pytest.approx(
        fuse([doubtful, sure], untrained.vcdn)
    )
    assert fuse([sure, doubtful], state.vcdn) > fuse([doubtful, sure], state.vcdn) + 0.2


@pytest.mark.parametrize("verdict", [1, -1])
@pytest.mark.parametrize("pupil", [0, 1])
def test_a_view_learns_from_the_other_what_only_unlabelled_samples_show(pupil, verdict):
    # The pupil's second column is zero in every labelled sample, so only a pseudo-label can give
    # it a meaning. The teacher sees the unlabelled samples as cases or as controls by `verdict`.
    sign = np.tile([-1.0, 1.0], 15)
    labels = np.concatenate([LABELS, np.full(30, UNLABELLED)])
    views = [np.kron(np.eye(2), sign[:, None]), np.concatenate([sign, verdict * sign])[:, None]]
    views = [x.astype(np.float32) for x in (views[::-1] if pupil else views)]
    graphs, (state,) = trained(views, labels, 1, Schedule(30, 1e-3, 40, 1e-3, 1e-3, 5))
    network = ViewNetwork().freeze(views[pupil], graphs[pupil], state.views[pupil])
    case, control = network.probabilities(verdict * np.array([[0.0, 1.0], [0.0, -1.0]]))[:, 1]
    assert case > 0.9 > 0.1 > control


def test_each_view_gets_the_others_surest_samples_and_keeps_the_true_labels():
    visible = np.array([0, 1] + [UNLABELLED] * 4)
    first, second = np.array([[0.99, 0.01, 0.9, 0.95, 0.5, 0.1], [0.5, 0.5, 0.05, 0.6, 0.7, 0.5]])
    opinions = [np.column_stack([1 - p, p]) for p in (first, second)]
    for_first, for_second = exchange_labels(visible, opinions, share=0.5)
    assert for_first.tolist() == [0, 1, 0, -1, -1, -1]
    assert for_second.tolist() == [0, 1, -1, 1, -1, 0]


@pytest.mark.parametrize("views", [3, 4, 5])
def test_no_view_of_several_teaches_itself(views):
    visible, sure = np.array([0, 1, UNLABELLED, UNLABELLED]), np.eye(2)[[0, 1, 0, 1]]
    for pupil in range(views):
        opinions = [1 - sure if view == pupil else sure for view in range(views)]
        assert exchange_labels(visible, opinions, share=1)[pupil].tolist() == [0, 1, 0, 1]


def test_labels_are_hidden_only_where_there_is_no_pool():
    rng = np.random.default_rng(0)
    hidden = hide_labels(LABELS, rng) == UNLABELLED
    assert np.bincount(LABELS[hidden]).tolist() == [3, 3]
    with_pool = np.append(LABELS, UNLABELLED)
    assert hide_labels(with_pool, rng).tolist() == with_pool.tolist()


def test_both_classes_weigh_the_same():
    targets = balanced_targets(np.array([0, 0, 0, 0, 1, UNLABELLED]))
    assert targets.tolist() == [[0.125, 0]] * 4 + [[0, 0.5], [0, 0]]


def test_training_leaves_the_callers_torch_and_arithmetic_as_they_were():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        trained([noise(30, 2)])
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    assert np.float32(1e-38) / np.float32(100) > 0

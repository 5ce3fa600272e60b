import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from microbiome_assets.models.moco_gcn.graph import build_graph


def test_three_samples_give_the_papers_equation_4():
    # The cosines are 0.6 (first pair), 0.8 (second pair) and 0.
    graph = build_graph(np.array([[1.0, 0.0], [3.0, 4.0], [0.0, 2.0]]), k=3)
    weights = np.array([[1, 0.6, 0], [0.6, 1, 0.8], [0, 0.8, 1]])
    degrees = np.array([1.6, 2.4, 1.8])
    np.testing.assert_allclose(graph.degrees, degrees)
    np.testing.assert_allclose(
        graph.adjacency.toarray(), weights / np.sqrt(np.outer(degrees, degrees))
    )


@pytest.mark.parametrize("k", [1, 2, 8, 10])
def test_a_node_has_k_edges_on_average_with_its_own(k):
    features = np.random.default_rng(0).normal(size=(60, 12))
    assert build_graph(features, k).adjacency.nnz == 60 * k


def test_a_sample_of_zeros_is_linked_to_itself_alone():
    features = np.random.default_rng(0).integers(2, size=(30, 6)).astype(float)
    features[3] = 0
    assert build_graph(features, 8).adjacency.toarray()[3].tolist() == np.eye(30)[3].tolist()


def test_one_binary_variable_does_not_link_half_of_a_large_cohort():
    assert build_graph(np.repeat([[-1.0], [1.0]], 200, axis=0), 8).adjacency.nnz == 400


@pytest.mark.parametrize("levels", [2, 1000])
def test_a_graph_built_in_blocks_is_the_same(monkeypatch, levels):
    features = np.random.default_rng(0).integers(levels, size=(50, 4))
    whole = build_graph(features, 3)
    monkeypatch.setattr("microbiome_assets.models.moco_gcn.graph.BLOCK_CELLS", 50 * 7)
    np.testing.assert_allclose(
        build_graph(features, 3).adjacency.toarray(), whole.adjacency.toarray()
    )


@given(arrays(float, (14, 3), elements=st.sampled_from([0.0, 1.0, -0.3])), st.integers(1, 20))
def test_ties_leave_the_graph_sparse_symmetric_and_blind_to_sample_order(features, k):
    adjacency = build_graph(features, k).adjacency.toarray()
    order = np.random.default_rng(k).permutation(14)
    reordered = build_graph(features[order], k).adjacency.toarray()
    np.testing.assert_allclose(reordered, adjacency[np.ix_(order, order)])
    np.testing.assert_allclose(adjacency, adjacency.T)
    assert np.count_nonzero(adjacency) <= 14 * (2 * k - 1)

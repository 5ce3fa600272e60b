import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import false_discovery_control, hypergeom, mannwhitneyu, rankdata, spearmanr

from microbiome_assets.stats.basics.association import associate
from microbiome_assets.stats.basics.correlation import centred_ranks, ranks_of
from microbiome_assets.stats.basics.multiple_testing import bh


def p_value(variable, taxon):
    return associate(variable, centred_ranks(taxon[:, None]), np.empty((len(taxon), 0))).p[0]


@pytest.mark.parametrize(
    ("exposed", "present", "both"), [(5, 1, 1), (5, 2, 2), (9, 2, 2), (15, 20, 9), (34, 20, 16)]
)
def test_sparse_pairs_are_near_the_exact_tail(exposed, present, both):
    rows = np.arange(107)
    taxon = np.roll(rows < present, exposed - both)
    exact = hypergeom.sf(both - 1, 107, exposed, present)
    assert 0.7 * exact < p_value(rows < exposed, taxon) < 4 * exact


@pytest.mark.parametrize("shift", [0.5, 1.0, 1.4])
def test_dense_pairs_are_near_the_exact_rank_sum_test(shift):
    exposed = np.arange(100) < 30
    taxon = np.random.default_rng(1).normal(size=100) + shift * exposed
    exact = mannwhitneyu(taxon[exposed], taxon[~exposed], method="exact").pvalue
    # It errs on the safe side, and more so the farther out: eightfold at 2e-11.
    assert 0.7 * exact < p_value(exposed, taxon) < exact**0.9


def test_a_continuous_variable_takes_spearmans_test():
    variable, noise = np.random.default_rng(0).normal(size=(2, 40))
    taxon = variable + 2 * noise
    assert p_value(variable, taxon) == pytest.approx(spearmanr(variable, taxon).pvalue)


@pytest.mark.parametrize("kind", ["rare", "mostly_zero", "ordinal", "continuous"])
def test_the_level_holds_far_into_the_tail_for_sparse_taxa(kind):
    generator, rows, tests = np.random.default_rng(0), np.arange(100), 20_000
    variable = {
        "rare": rows < 6,
        "mostly_zero": np.maximum(rows - 92, 0),
        "ordinal": np.digitize(rows, [50, 85, 96]),
        "continuous": np.exp(rows / 10),
    }[kind]
    taxa = generator.random((100, tests)) * (generator.random((100, tests)) < 0.06)
    p = associate(variable, centred_ranks(taxa), np.empty((100, 0))).p
    for level in (0.05, 0.01, 0.001):
        assert (p < level).sum() <= level * tests + 3 * np.sqrt(level * tests)


def test_a_covariate_explains_an_association_away():
    generator = np.random.default_rng(0)
    age = generator.normal(size=(300, 1))
    variable = age[:, 0] + generator.logistic(size=300) > 0
    taxa = 2 * age + generator.normal(size=(300, 1000))
    assert (associate(variable, taxa, age[:, :0]).p < 0.05).all()
    assert (associate(variable, taxa, np.hstack([age, 2 * age])).p < 0.05).mean() < 0.07


def test_nothing_is_left_to_test_when_a_covariate_determines_either_side():
    variable, scores = np.arange(30) < 12, np.arange(30.0)[:, None]
    assert associate(variable, scores, variable[:, None].astype(float)).p == 1
    assert associate(np.arange(30) % 3 == 0, scores, scores).p == 1
    assert 0 < p_value(variable, variable.astype(float)) < 1e-7


@given(st.integers(0, 12), st.integers(0, 3), st.integers(0, 99))
def test_ranks_and_q_values_are_scipys(rows, columns, seed):
    values = np.random.default_rng(seed).integers(5, size=(rows, columns)) / 4
    if values.size:
        assert_allclose(bh(values).ravel(), false_discovery_control(values.ravel()))
        values[0, 0] = np.nan if seed % 2 else 0
    assert_array_equal(ranks_of(values), rankdata(values, axis=0).reshape(rows, columns))

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from microbiome_assets.stats.mcc import mcc, quantile_strata
from tests.real_cohorts import real_cohort
from tests.shared_files import shared_file
from tests.stats.spanish_study import reference


@pytest.fixture(scope="module")
def zeller():
    expected = reference("zeller_mcc")
    table = pd.read_csv(shared_file("public-data/feat_crc_zeller_msb_mocat_specI.tsv"), sep="\t").T
    label = reference("zeller_wgcna_eigengenes").set_index("sample")["label"]
    return mcc(table.loc[label.index, expected["feature"]], label), expected


def test_moments_match_r(zeller):
    result, expected = zeller
    ours = result[["statistic", "variance", "skewness", "kurtosis"]]
    assert_allclose(ours, expected[["A", "var", "skew", "ex_kurt"]], rtol=1e-9)


def test_p_values_match_r_where_no_tail_is_zero(zeller):
    result, expected = zeller
    fitted = ~result["permuted"]
    assert fitted.sum() > 250
    ours, theirs = result[["p", "left", "right"]], expected[["twosidedp", "leftp", "rightp"]]
    assert_allclose(ours[fitted], theirs[fitted], rtol=1e-6, atol=1e-12)


def test_a_zero_tail_gets_the_p_of_real_permutations(zeller):
    result, expected = zeller
    assert result["permuted"][expected["twosidedp"] == 0].tolist() == [True] * 26
    permuted = result["permuted"]
    assert (result["p"] > 0).all()
    # Four standard errors, after 100 hits or 10,000 shuffles, whichever comes first.
    theirs = expected["perm_p"][permuted]
    allowed = 4 * np.maximum(theirs / 10, np.sqrt(theirs / 10_000)) + 2e-4
    assert ((result["p"][permuted] - theirs).abs() < allowed).all()


def test_strata_match_r():
    cohort = real_cohort("crc_16s.baxter")
    counts = cohort.samples.abundance
    result = mcc(counts, cohort.label, quantile_strata(counts.sum(axis=1)), permutations=1)
    fitted = ~result["permuted"]
    assert fitted.sum() > 300
    expected = reference("baxter_zibb_free")["p_mcc_stratified"]
    assert_allclose(result["p"][fitted], expected[fitted], rtol=1e-6, atol=1e-12)


@given(st.lists(st.integers(1, 4), max_size=2), st.integers(2, 5), st.integers(0, 99))
def test_moments_are_those_of_all_permutations_within_strata(sizes, last, seed):
    strata = np.repeat(np.arange(len(sizes) + 1), [*sizes, last])
    x, y = np.random.default_rng(seed).exponential(size=(2, len(strata)))
    sums = [
        [x[strata == stratum] @ order for order in permutations(y[strata == stratum])]
        for stratum in np.unique(strata)
    ]
    every = np.array(list(product(*sums))).sum(axis=1)
    z = (every - every.mean()) / every.std()
    result = mcc(x[:, None], y, strata, permutations=1).iloc[0]
    exact = [x @ y - every.mean(), every.var(), np.mean(z**3), np.mean(z**4) - 3]
    assert_allclose(result.iloc[:4].astype(float), exact, rtol=1e-6, atol=1e-6)


def test_a_constant_has_p_one_and_a_singleton_its_class_share():
    label = np.repeat([1, 0], [6, 24])
    result = mcc(np.column_stack([np.full(30, 0.1), np.eye(30)[0], np.eye(30)[-1]]), label)
    assert_allclose(result["p"], [1, 0.2, 1], atol=0.04)
    assert_array_equal(result["permuted"], [False, True, True])


def test_permutations_stay_within_strata():
    label, strata = np.array([1, 0] + [0] * 28), np.repeat([0, 1], [2, 28])
    assert mcc(np.eye(30)[:, :1], label)["p"][0] < 0.06
    assert mcc(np.eye(30)[:, :1], label, strata)["p"][0] == 1


def test_the_doubled_tail_finds_a_taxon_of_the_larger_class_that_one_sample_dominates():
    label = np.repeat([1, 0], [70, 50])
    taxon = np.where(np.arange(120) < 20, 1.0, 0.0)[:, None]
    taxon[0] = 1000
    assert mcc(taxon, label)["p"][0] > 0.3
    assert mcc(taxon, label, doubled=True)["p"][0] < 0.001
    assert mcc(np.ones((120, 1)), label, doubled=True)["p"][0] == 1


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 99))
def test_the_doubled_tail_is_no_smaller_than_permutations_allow(seed):
    label = np.arange(12) % 2
    table = label[:, None] + np.random.default_rng(seed).exponential(0.3, (12, 20))
    assert mcc(table, label, permutations=100, doubled=True)["p"].min() > 0.999 * 2 / 924


def test_a_rare_feature_is_no_more_significant_than_its_few_samples_allow():
    label, table = np.arange(500) % 2, np.zeros((500, 2000))
    table[1:10:2] = np.random.default_rng(0).lognormal(size=(5, 2000))
    exact = np.prod((250 - np.arange(5)) / (500 - np.arange(5)))
    for doubled in (False, True):
        result = mcc(table, label, doubled=doubled)
        fitted = result[~result["permuted"]]
        assert fitted["right"].min() < exact / 10
        assert fitted["p"].min() == pytest.approx(exact * (1 + doubled))


def test_later_batches_of_shuffles_estimate_a_small_p():
    label, table = np.arange(100) % 2, np.zeros((100, 1))
    table[1:18:2, 0] = 10.0 ** -np.arange(9)
    exact = 2 * np.prod((50 - np.arange(9)) / (100 - np.arange(9)))
    results = pd.concat(mcc(table, label, permutations=10**6, seed=seed) for seed in range(25))
    assert results["permuted"].all()
    assert results["p"].mean() == pytest.approx(exact, rel=0.08)
    assert results["p"].std() < 0.15 * exact

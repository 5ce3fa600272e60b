import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import betabinom

from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.stats.mcc import mcc, quantile_strata
from microbiome_assets.stats.zibb import zibb
from microbiome_assets.stats.zibb.fit import log_binomials, make_design
from microbiome_assets.stats.zibb.likelihood import minimise
from microbiome_assets.stats.zibb.special import exp, log
from tests.real_cohorts import real_cohort
from tests.stats.spanish_study import reference

STRONGEST = {"Otu000105", "Otu000310", "Otu000281"}


@pytest.fixture(scope="module")
def baxter():
    cohort = real_cohort("crc_16s.baxter")
    return cohort.samples.abundance, cohort.label.to_numpy(dtype=float)


@pytest.fixture(scope="module")
def fits(baxter):
    return zibb(*baxter)


def likelihood(theta, counts, design):
    """The negative log-likelihood, its gradient and Hessian, from a search that cannot move."""
    at = minimise(theta[None], np.array([theta, theta]), counts[None], design, 1.0)
    return (at.nll - log_binomials(counts[None], design.depth))[0], at.gradient[0], at.hessian[0]


def small_problem(seed):
    rng = np.random.default_rng(seed)
    depth = rng.integers(5, 3000, 30).astype(float)
    counts = rng.binomial(depth.astype(int), rng.beta(0.3, 4, 30)).astype(float)
    design = make_design(depth, np.arange(30.0) % 2, rng.normal(size=(30, 1)))
    return rng.normal([-3, 0, 0, -3, -1, 0], 0.8), counts, design


@pytest.mark.parametrize("name", ["free", "constrained", "free_reoptimised"])
def test_the_likelihood_matches_r(baxter, name):
    (counts, label), expected = baxter, reference(f"baxter_zibb_{name}")
    depth = counts.sum(axis=1).to_numpy()
    design = make_design(depth, label, np.empty((len(label), 0)))
    if name != "free_reoptimised":
        design.terms[-1] = np.log(depth)
    if name == "constrained":
        design = design._replace(trend=np.array(reference("baxter_zibb_gamma")["gamma"]))
        expected = expected.assign(psi=0.0)
    thetas = expected.filter(regex="^(beta|psi|eta)").to_numpy()
    ours = [
        likelihood(theta.copy(), np.array(counts[otu]), design)[0]
        for theta, otu in zip(thetas, expected["otu"], strict=True)
    ]
    assert_allclose(ours, expected["nll"], rtol=0, atol=1e-6)


def test_every_fit_converges_and_is_no_worse_than_r(fits):
    assert all(fit["converged"].all() and not fit["fallback"].any() for fit in fits.values())
    assert (fits["free"]["nll"] <= reference("baxter_zibb_free")["nll"]).all()
    # R's best of three starts sometimes ends on a step in depth, where we keep a smooth fit.
    reoptimised = reference("baxter_zibb_free_reoptimised")
    worse = fits["free"]["nll"] > reoptimised["nll"] + 1e-3
    assert worse.sum() <= 20 and (reoptimised["eta1_std"][worse].abs() > 2).all()


def test_well_identified_taxa_match_the_reoptimised_fit(fits):
    expected = reference("baxter_zibb_free_reoptimised").query("well_identified == 1")
    ours = fits["free"].loc[expected.index]
    assert len(ours) == 83
    assert_allclose(ours[["nll", "effect"]], expected[["nll", "beta1"]], rtol=0, atol=1e-3)
    assert_allclose(ours["variance"], expected["var_beta1"], rtol=0.02)
    assert_allclose(ours["wald_p"], expected["p"], rtol=0.02)


def test_the_three_strongest_taxa_are_those_of_r(baxter, fits):
    for p in (fits["free"]["p"], fits["free"]["wald_p"], fits["constrained"]["wald_p"]):
        assert set(baxter[0].columns[p.nsmallest(3).index]) == STRONGEST


def test_constrained_dispersions_lie_on_the_cubic_of_the_free_ones(fits):
    free, constrained = fits.values()
    trend = np.polyfit(free["mean_logit"], free["psi"], 3)
    assert_allclose(constrained["psi"], np.polyval(trend, constrained["mean_logit"]), atol=1e-6)


def test_p_holds_its_level_on_shuffled_labels_where_the_wald_test_does_not(baxter):
    counts, label = baxter[0][::5], baxter[1][::5]
    rng = np.random.default_rng(0)
    runs = [zibb(counts, rng.permutation(label)) for _ in range(4)]
    free, constrained = (pd.concat(run[name] for run in runs) for name in runs[0])
    for fit in (free, constrained):
        assert 0.01 < (fit["p"] < 0.05).mean() < 0.06
        assert (fit["p"] < 0.01).mean() < 0.015
    assert (constrained["wald_p"] < 0.01).mean() > 0.03


@given(st.integers(0, 999))
def test_the_likelihood_is_scipys_beta_binomial_with_extra_zeros(seed):
    theta, counts, design = small_problem(seed)
    mean, extra = expit(theta[:3] @ design.terms[:3]), expit(theta[4:] @ design.terms[4:])
    size = np.exp(-theta[3])
    sampled = betabinom.pmf(counts, design.depth, mean * size, (1 - mean) * size)
    expected = -np.log(extra * (counts == 0) + (1 - extra) * sampled).sum()
    assert likelihood(theta, counts, design)[0] == pytest.approx(expected, rel=1e-9)


@given(st.integers(0, 999), st.sampled_from([(0.0,) * 4, (0.5, 0.4, -0.05, 0.002)]))
def test_derivatives_match_finite_differences(seed, trend):
    theta, counts, design = small_problem(seed)
    design = design._replace(trend=np.array(trend))
    _, gradient, hessian = likelihood(theta, counts, design)
    for j, step in enumerate(np.eye(len(theta)) * 1e-5):
        up, down = (likelihood(theta + side * step, counts, design) for side in (1, -1))
        assert gradient[j] == pytest.approx((up[0] - down[0]) / 2e-5, rel=1e-4, abs=1e-4)
        assert_allclose(hessian[j], (up[1] - down[1]) / 2e-5, rtol=1e-4, atol=1e-4)


def test_a_taxon_that_one_class_lacks_gets_mccs_p():
    cohort = simulate_cohort(taxa=6, effect=0).cohort
    counts, label = cohort.samples.abundance.to_numpy().copy(), cohort.label.to_numpy()
    counts[:, 0], counts[:, 1] = label * (1 + np.arange(100) % 7), 0
    expected = mcc(counts[:, :2], label, quantile_strata(counts.sum(axis=1)))["p"]
    for fit in zibb(counts, label).values():
        assert fit["fallback"].tolist() == [True, True, False, False, False, False]
        assert_allclose(fit["p"][:2], expected)
        assert fit["p"][0] < 0.001 and fit["p"][1] == 1


def test_a_taxon_of_under_five_samples_gets_mccs_p_and_leaves_the_trend_alone():
    cohort = simulate_cohort(taxa=30).cohort
    counts, label = cohort.samples.abundance.to_numpy(), cohort.label.to_numpy()
    depth, rare = counts.sum(axis=1), np.zeros((100, 5))
    for column, carriers in enumerate(range(1, 6)):
        rare[np.argsort(label)[[0, -1, 1, -2, 2][:carriers]], column] = 9
    alone, beside = (zibb(np.hstack([counts, rare[:, :n]]), label, depth) for n in (0, 4))
    expected = mcc(rare[:, :4], label, quantile_strata(depth))["p"]
    for name, fit in beside.items():
        assert fit["fallback"][30:].all() and fit["effect"][30:].isna().all()
        assert_allclose(fit["p"][30:], expected)
        assert_allclose(fit["wald_p"][:30], alone[name]["wald_p"])
    assert zibb(rare, label, depth)["free"]["converged"].tolist() == [False] * 4 + [True]


@given(st.floats(-690, 690))
def test_exp_and_log_are_numpys(x):
    assert exp(x) == pytest.approx(np.exp(x), rel=1e-15)
    assert log(np.exp(x)) == pytest.approx(np.log(np.exp(x)), rel=1e-15, abs=0)
    assert np.isnan([exp(np.nan), log(np.nan), log(0.0), log(np.inf)]).all()


@given(st.integers(2, 9), st.integers(1, 4), st.sampled_from([2, 50, 10**9]), st.integers(0, 99))
def test_any_small_table_gives_p_values(samples, taxa, most, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(most, size=(samples, taxa)) * (rng.random((samples, taxa)) < 0.6)
    for fit in zibb(counts, np.arange(samples) % 2).values():
        assert len(fit) == taxa and fit["p"].between(0, 1, inclusive="right").all()

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel

from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.samples import Samples, View
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.stats.adjusted import adjusted_abundance, adjusted_effects
from microbiome_assets.stats.adjusted.agreement import method_agreement
from microbiome_assets.stats.adjusted.ancombc import ancombc
from microbiome_assets.stats.adjusted.design import design_of
from microbiome_assets.stats.adjusted.linear import guarded_fit, linear_fit
from microbiome_assets.stats.differential import differential_abundance
from microbiome_assets.stats.meta_analysis import cohort_effects, meta_analysis
from tests.real_cohorts import real_cohort

seeded = settings(max_examples=12, derandomize=True, deadline=None)
seeds = st.integers(0, 10_000)


def design(label, people=None, **covariates):
    people = range(len(label)) if people is None else people
    table = pd.DataFrame(covariates, index=range(len(label)))
    return design_of(pd.Series(label), pd.Series(people), table)


def study(amounts, label, people=None, **covariates):
    samples = Samples.of(amounts, groups=None if people is None else pd.Series(people))
    records = Records(covariates=pd.DataFrame(covariates))
    return Cohort("study", samples, pd.Series(label), records=records)


def confounded(seed=0, size=160):
    """Taxon 0 follows age, which goes with the label, and taxon 1 is four times higher in cases."""
    rng = np.random.default_rng(seed)
    label = np.arange(size) % 2
    age, logs = rng.normal(1.5 * label), rng.normal(size=(size, 30))
    logs[:, :2] += np.column_stack([2 * age, 2 * label])
    return 2**logs, label, age


def found(table):
    return set(table.query("q < 0.05")["taxon"])


@seeded
@given(seeds, st.integers(15, 60))
def test_effects_and_errors_are_those_of_statsmodels(seed, size):
    rng = np.random.default_rng(seed)
    label, age = np.arange(size) % 3 == 0, rng.normal(50, 10, size)
    site, values = np.array(["a", "b"])[np.arange(size) % 2], rng.exponential(size=(size, 3))
    ours = linear_fit(values, design(label, age=age, site=site))
    terms = np.column_stack([label, np.ones(size), age, site == "a"])
    fits = [sm.OLS(column, terms).fit(cov_type="HC2") for column in values.T]
    assert_allclose(ours.effect, [fit.params[0] for fit in fits])
    assert_allclose(ours.standard_error, [fit.bse[0] for fit in fits])


def test_people_in_both_classes_get_the_paired_t_test_and_its_power():
    rng = np.random.default_rng(0)
    people, label = np.repeat(np.arange(20), 2), np.arange(40) % 2
    values = rng.normal(0, 10, (20, 5))[people] + rng.normal(label[:, None] * 2, 1, (40, 5))
    paired = design(label, people)
    assert_allclose(linear_fit(values, paired).p, ttest_rel(values[1::2], values[::2]).pvalue)
    assert (guarded_fit(values, paired)["p"] < 0.01).all()


def test_repeated_samples_add_precision_but_are_not_more_people():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(40), rng.integers(1, 8, 40))
    values = rng.normal(size=(40, 2000))[people] + rng.normal(0, 2, (len(people), 2000))
    every = design(people % 2, people)
    repeated = guarded_fit(every.means @ values, every)
    first = guarded_fit(values[np.unique(people, return_index=True)[1]], design(np.arange(40) % 2))
    assert 0.03 < (repeated["p"] < 0.05).mean() < 0.06
    assert repeated.eval("high - low").mean() < 0.8 * first.eval("high - low").mean()


@pytest.mark.parametrize("share", [0.03, 0.1, 0.3])
def test_sparse_features_hold_their_level_in_unequal_classes(share):
    values = (np.random.default_rng(0).random((100, 4000)) < share).astype(float)
    fit = guarded_fit(values, design(np.arange(100) < 15))
    assert (fit["p"] < 0.05).mean() < 0.06 and (fit["p"] < 0.002).mean() < 0.004
    assert ((fit["low"] > 0) | (fit["high"] < 0)).equals(fit["p"] < 0.05)


@pytest.mark.parametrize(("fold", "depth"), [(6, 5000), (2, 500)])
def test_a_bloom_or_shallow_cases_are_not_a_fall_in_every_other_taxon(fold, depth):
    rng = np.random.default_rng(0)
    label = np.arange(120) % 2
    amounts = rng.lognormal(np.linspace(0, -6, 80), 1, (120, 80))
    amounts[:, 0] *= 2.0 ** (fold * label)
    counts = rng.multinomial(np.where(label, depth, 5000), amounts / amounts.sum(axis=1)[:, None])
    table = adjusted_abundance(study(counts, label)).adjusted_abundance
    assert found(table) == {"0"} and table["low"][0] < fold < table["high"][0]
    assert not (table["presence_q"] < 0.05).any()


@seeded
@given(seeds)
def test_units_do_not_matter_and_swapped_classes_flip_the_sign(seed):
    rng = np.random.default_rng(seed)
    counts = pd.DataFrame(rng.negative_binomial(0.7, 0.02, (30, 25)) * (rng.random((30, 25)) < 0.7))
    label = np.arange(30) % 2
    percent = 100 * counts.div(counts.sum(axis=1), axis=0)
    one, other = (
        adjusted_abundance(cohort).adjusted_abundance.set_index("taxon").sort_index()
        for cohort in (study(counts, label), study(percent, 1 - label))
    )
    assert_allclose(one["effect"], -other["effect"], atol=1e-8)
    assert_allclose(one[["p", "presence_p"]], other[["p", "presence_p"]], rtol=1e-3)


def test_a_covariate_removes_its_confounding_even_with_gaps_and_copies():
    amounts, label, age = confounded()
    assert found(adjusted_abundance(study(amounts, label)).adjusted_abundance) == {"0", "1"}
    age[:30] = np.nan
    result = adjusted_abundance(study(amounts, label, age=age, months=12 * age, site="one"))
    assert found(result.adjusted_abundance) == {"1"}
    assert result.adjusted_for == ["age"] and result.adjusted_design["samples"][0] == 130
    assert (result.adjusted_covariates["note"] != "").all()


def test_many_levels_are_adjusted_for_but_an_id_or_a_stage_is_not():
    amounts, label, _ = confounded()
    family, stage = (np.arange(160) // 2).astype(str), np.where(label, np.arange(160) % 3, np.nan)
    cohort = study(amounts, label, family=family, id=np.arange(160).astype(str), stage=stage)
    result = adjusted_abundance(cohort)
    assert result.adjusted_for == ["family"] and "1" in found(result.adjusted_abundance)


@pytest.mark.parametrize("exceptions", [0, 1, 2])
def test_a_covariate_that_all_but_equals_the_label_leaves_no_finding(exceptions):
    amounts, label, _ = confounded()
    batch = np.where(np.arange(160) < exceptions, 1 - label, label)
    result = adjusted_abundance(study(amounts, label, batch=batch))
    assert len(result.adjusted_abundance) == 30 and not found(result.adjusted_abundance)
    assert "all but equals the label" in result.adjusted_covariates["note"][0]


def test_concentrations_and_transformed_values_are_not_closed():
    amounts, label, _ = confounded()
    amounts = pd.DataFrame(amounts[:, 2:] * 8.0 ** label[:, None])
    raw, logged = (
        adjusted_effects(View(table, "other"), design(label))
        for table in (amounts, np.log2(amounts))
    )
    assert_allclose(raw["effect"], 3, atol=0.6)
    assert_allclose(raw["effect"], logged["effect"])


def test_the_setting_names_exposures_and_refuses_others():
    cohort = simulate_cohort(taxa=10).cohort
    assert adjusted_abundance(cohort, Settings(covariates=("age",))).adjusted_for == ["age"]
    with pytest.raises(UserError, match="'agee' is not an exposure"):
        adjusted_abundance(cohort, Settings(covariates=("agee",)))


def test_methods_agree_on_a_real_effect_and_only_wilcoxon_finds_the_confounded_one():
    amounts, label, age = confounded()
    cohort = study(amounts, label, age=age)
    adjusted, corrected = adjusted_abundance(cohort), ancombc(cohort)
    others = differential_abundance(cohort, cohort.samples.exposures, Settings())
    table = method_agreement(adjusted, others, corrected).method_agreement.set_index("taxon")
    assert table["found_by"]["1"] == "linear, wilcoxon, mcc, ancombc"
    assert table["found_by"]["0"] == "wilcoxon"
    assert corrected["low"][0] < 2 < corrected["high"][0]


def test_the_meta_analysis_pools_adjusted_effects_on_the_scale_of_hedges_g():
    parts = [confounded(seed) for seed in range(3)]
    cohorts = [replace(study(x, y, age=age), name=str(age[0])) for x, y, age in parts]
    result = meta_analysis(cohorts)
    pooled = result.meta_analysis.set_index("taxon")
    assert pooled["q"]["1"] < 1e-6 and abs(pooled["effect"]["0"]) < 0.15
    assert set(result.cohort_effects["adjusted_for"]) == {"age"}
    plain, idle = (cohort_effects(study(*parts[0][:2], **c)) for c in ({}, {"site": ["a"] * 160}))
    assert_allclose(idle["effect"], plain["effect"])


def test_age_explains_the_german_differences():
    cohort = real_cohort("pdac.germany")
    raw, adjusted = (adjusted_abundance(cohort, Settings(covariates=c)) for c in ((), ("age",)))
    assert len(found(raw.adjusted_abundance)) > 50 and len(found(adjusted.adjusted_abundance)) <= 1

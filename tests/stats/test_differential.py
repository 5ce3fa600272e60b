import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.stats import mannwhitneyu

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.stats.basics.multiple_testing import bh
from microbiome_assets.stats.differential import compare_taxa, differential_abundance, wilcoxon
from tests.stats.spanish_study import reference, spain


def test_spain_matches_r_and_the_paper():
    expected = reference("spain_species_vs_label")
    table = compare_taxa(spain())
    assert len(table) == 1672
    assert table["p"].is_monotonic_increasing
    table = table.set_index("taxon").loc[expected["species"]]
    assert_allclose(table[["p", "q"]], expected[["wilcox_p", "wilcox_q"]], rtol=1e-8)
    spearman = ["spearman_p", "spearman_q"]
    assert_allclose(table[spearman], expected[spearman], rtol=1e-8)
    effects = table[["fold_change", "spearman_rho"]]
    assert_allclose(effects, expected[["gfc", "spearman_rho"]], atol=1e-10)
    present = 57 * table["prevalence_case"] + 50 * table["prevalence_control"]
    assert_allclose(present, expected["n_present"])
    assert (table[["p", "q", "spearman_q"]] < 0.05).sum().tolist() == [125, 7, 9]


@pytest.mark.parametrize(("part", "counts"), [("unmatched", [5, 31, 88]), ("matched", [0, 12, 83])])
def test_the_authors_subcohorts_give_their_counts(part, counts):
    p = compare_taxa(spain(part))["p"]
    assert [(p < level).sum() for level in (0.001, 0.01, 0.05)] == counts


@given(arrays(int, 11, elements=st.integers(0, 4)), st.integers(1, 10))
def test_wilcoxon_agrees_with_scipy_under_ties(values, cases):
    row = wilcoxon(pd.DataFrame({"taxon": values}), np.arange(11) < cases).iloc[0]
    if len(set(values)) == 1:
        assert (row["p"], row["spearman_p"], row["auroc"]) == (1, 1, 0.5)
        return
    expected = mannwhitneyu(values[:cases], values[cases:], method="asymptotic")
    assert row["p"] == pytest.approx(expected.pvalue)
    assert row["auroc"] == pytest.approx(expected.statistic / cases / (11 - cases))


def test_a_missing_p_is_not_counted_as_a_test():
    assert_allclose(bh([[0.01, np.nan], [0.04, 0.03]]), [[0.03, np.nan], [0.04, 0.04]])
    assert np.isnan(bh([np.nan])).all()
    assert bh([]).size == 0


def test_rank_and_count_tests_are_joined_by_taxon():
    simulation = simulate_cohort(taxa=30, effect=2)
    cohort = simulation.cohort
    tables = differential_abundance(cohort, cohort.samples.exposures, Settings())
    table = tables["differential_abundance"]
    assert table["taxon"][0] in simulation.planted_taxa
    assert table.loc[0, ["q", "zibb_q", "mcc_q"]].max() < 0.05


def test_an_unknown_covariate_is_named():
    cohort = simulate_cohort(taxa=10).cohort
    with pytest.raises(UserError, match="'agee' is not an exposure"):
        differential_abundance(cohort, cohort.samples.exposures, Settings(covariates=("agee",)))


def test_a_covariate_adjusts_alike_as_text_and_as_a_number():
    cohort = simulate_cohort(cases=20, controls=20, taxa=5).cohort
    smokes = cohort.samples.exposures["smoker"].fillna(0)
    as_number, as_text = (
        differential_abundance(cohort, column.to_frame(), Settings(covariates=("smoker",)))
        for column in (smokes, smokes.map({0: "never", 1: "daily"}))
    )
    tests = [t["differential_abundance"][["zibb_p", "mcc_p"]] for t in (as_number, as_text)]
    assert_allclose(*tests, rtol=0.02)

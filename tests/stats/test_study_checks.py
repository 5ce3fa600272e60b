import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.overlap.taxa import shared_taxa_findings
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.stats.study_checks import study_findings
from tests.real_cohorts import real_cohort

LABEL = np.arange(80) % 2


def findings(label=LABEL, markers=None, groups=None, **covariables):
    samples = Samples.of(np.ones((len(label), 2)), markers=markers, groups=groups)
    cohort = Cohort("study", samples, pd.Series(label))
    return {f.check: f for f in study_findings(cohort, pd.DataFrame(covariables, samples.ids))}


def failed(**arguments):
    return [check for check, finding in findings(**arguments).items() if not finding.passed]


def test_germany_has_giveaways_and_older_cases():
    cohort = real_cohort("pdac.germany")
    age = cohort.samples.exposures.filter(like="age").iloc[:, 0]
    found = {f.check: f for f in study_findings(cohort, age.to_frame("age"))}
    assert (found["label_giveaways"].passed, found["label_giveaways"].severity) == (False, "acted")
    assert "bmi (missing for" in found["label_giveaways"].message
    assert not found["age_confounding"].passed


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("depth", 10_000 + 100 * np.arange(80) - 4000 * LABEL),
        ("age", np.where(np.arange(80) < 6, np.nan, 50 + np.arange(80) / 4 + 10 * LABEL)),
        ("age", np.where(LABEL, "60-69", "40-49")),
        ("batch", np.where(np.arange(80) < 60, LABEL, 2)),
    ],
)
def test_only_what_goes_with_the_label_is_reported(name, values):
    assert failed(**{name: values}) == [f"{name}_confounding"]
    assert failed(**{name: np.random.default_rng(0).permutation(values)}) == []


def test_the_message_gives_the_figures():
    message = findings(depth=np.where(LABEL, 12_000_000, 9_500))["depth_confounding"].message
    assert "12,000,000 in cases and 9,500 in controls (AUROC 1.00" in message


def test_a_slight_imbalance_in_a_large_cohort_passes():
    label = np.arange(6000) % 2
    age = np.random.default_rng(0).normal(60, 10, 6000) + 2 * label
    assert failed(label=label, age=age, batch=age > 60) == []


def test_a_batch_for_each_sample_is_no_evidence():
    assert failed(batch=[f"run{number}" for number in range(80)]) == []


def test_repeated_samples_are_no_evidence():
    subject = np.arange(80) % 4
    age = 50 + subject + 10 * LABEL
    assert failed(age=age) == ["age_confounding"]
    assert failed(age=age, groups=pd.Series(subject)) == []


def test_what_is_unknown_is_said_not_to_be_checked():
    found = findings(age=np.where(LABEL, 60, np.nan))
    for check in ("depth_confounding", "batch_confounding", "age_confounding"):
        assert found[check].passed
        assert found[check].message.startswith("Not checked")


def test_a_marker_may_be_accurate_but_not_measured_in_cases_only():
    assert failed(markers=pd.DataFrame({"test": LABEL})) == []
    assert failed(markers=pd.DataFrame({"test": np.where(LABEL, 1, np.nan)})) == ["label_giveaways"]


def test_a_cohort_with_other_names_for_its_taxa_is_reported():
    def cohort(name, taxa):
        return Cohort(name, Samples.of(pd.DataFrame(1, [0, 1], list(taxa))), pd.Series([0, 1]))

    found = shared_taxa_findings([cohort("a", "abcd"), cohort("b", "dcba"), cohort("new", "aXYZ")])
    assert {name: f.passed for name, f in found.items()} == {"a": True, "b": True, "new": False}
    assert found["new"].message.startswith("1 of 4 taxa, with 25% of the abundance")
    assert shared_taxa_findings([cohort("alone", "ab")])["alone"].passed

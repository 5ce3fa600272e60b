from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import microbiome_assets as ma
from microbiome_assets.checks.columns.depth import inferred_depth
from microbiome_assets.checks.design import design_findings
from microbiome_assets.checks.signal import signal_tests
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.evaluation.verdicts import cohort_verdict
from microbiome_assets.reports.cohort_report import cohort_report
from microbiome_assets.reports.sections.verdicts import verdict_points
from tests.checks.studies import LABEL, SIZE, by_class, judged, mostly_label, people, shifted, study
from tests.real_cohorts import real_cohort
from tests.shared_files import CHECKOUT, shared_file

DIFFERENT = shifted(people(), LABEL)


@cache
def scores_of_different_classes():
    return judged(study(DIFFERENT))


def verdict_given(columns, **keys):
    """The profiles are the same each time, so only the metadata can tell a flaw from a disease."""
    cohort = study(DIFFERENT, columns, **keys)
    return cohort_verdict(scores_of_different_classes(), cohort), cohort


@pytest.mark.parametrize(
    ("name", "cases", "controls"),
    [
        ("hospital", ["A"], ["B"]),
        ("ExtractionKit", [1], [0]),
        ("Klinik", ["Nord", "Ost"], ["West"]),
        ("x1", ["MiSeq"], ["NovaSeq"]),
        ("study_name", ["YuJ_2015"], ["ZhuF_2020"]),
        ("seq_run", [1, 2, 3], [4, 5]),
        ("sampled", pd.date_range("2020", periods=40).strftime("%d/%m/%Y"), ["01/06/2023"]),
        ("zq", ["Lyon"], ["Lille"]),
        ("sex", ["M"], ["F"]),
        ("treatment_centre", ["x"], ["y"]),
        ("research_group", ["Li"], ["Wu"]),
        ("sample_type", ["tissue"], ["stool"]),
        ("transport_condition", ["cold"], ["warm"]),
        ("kit", ["Zymo"], [""]),
        ("k4", [1], [2]),
        ("host_pct", np.arange(50, 90), np.arange(40) / 10),
        ("run_order", np.arange(40), np.arange(40, 80)),
        ("plate_well", [f"P1_A{n}" for n in range(40)], [f"P2_A{n}" for n in range(40)]),
        (
            "collected",
            *(pd.date_range(y, periods=40).strftime("%d %b %Y") for y in ("2015", "2021")),
        ),
    ],
)
def test_an_origin_that_equals_the_label_is_confounded_and_named(name, cases, controls):
    columns = {"plate": np.arange(SIZE) // 2 % 2, name: by_class(cases, controls)}
    verdict, cohort = verdict_given(columns)
    assert verdict.word == "confounded"
    assert repr(name) in verdict.reason
    assert "'plate'" not in verdict.reason
    assert not verdict.inputs_with_signal
    assert verdict_given(columns, consequences=[name])[0].word == "signal"
    assert repr(name) in {f.check: f.message for f in design_findings(cohort)}["label_copies"]


@pytest.mark.parametrize(
    ("name", "cases", "controls"),
    [
        ("stage", ["I", "II", "III"], [""]),
        ("UICC", [1, 2, 3, 4], [0]),
        ("q7", [1, 2, 3, 4], [0]),
        ("tumour_site", ["colon", "rectum"], ["-"]),
        ("site", ["colon", "rectum"], ["none"]),
        ("Study.Group", ["K"], ["G"]),
        ("col3", ["cancer"], ["normal"]),
        ("b", [1], [0]),
        ("operated", ["yes"], ["no"]),
        ("recruitment_group", ["CRC"], ["healthy"]),
        ("age_at_diagnosis", np.arange(40, 80), [0]),
        ("hospital_stay", np.arange(1, 21), ["not admitted"]),
        ("Kohorte", ["Fall"], ["Kontrolle"]),
        ("zz", np.arange(40) + 100.5, np.arange(40) / 10),
        ("row", np.arange(40), np.arange(40, 80)),
    ],
)
def test_a_copy_of_the_diagnosis_turns_nothing_away_unless_the_manifest_says_so(
    name, cases, controls
):
    columns = {name: by_class(cases, controls)}
    verdict, cohort = verdict_given(columns)
    assert verdict.word == "signal"
    listed = {f.check: f.message for f in design_findings(cohort)}["label_copies"]
    assert repr(name) in listed or name == "row"
    if controls[0] not in ("", "-") and name != "row":
        assert verdict_given(columns, batch=[name])[0].word == "confounded"


@pytest.mark.parametrize("name", ["centre", "w9", "sample_condition"])
@pytest.mark.parametrize(("disease", "expected"), [(0, "confounded"), (1.2, "signal")])
def test_a_signal_must_survive_within_a_batch_that_goes_with_the_label(name, disease, expected):
    site = mostly_label(12)
    table = shifted(shifted(people(), site, seed=2), LABEL, disease)
    result = judged(study(table, {"lane": np.arange(SIZE) % 3, name: np.where(site, "a", "B")}))
    assert result.validation_metrics["low"].iloc[0] > 0.5
    assert result.word == expected
    assert (repr(name) in result.reason) == (expected == "confounded")


def test_a_blank_beside_a_tick_is_a_no():
    treated = LABEL * (np.arange(SIZE) < 56)
    cohort = study(shifted(people(), treated), {"antibiotics": np.where(treated, "yes", "")})
    assert judged(cohort).word == "confounded"


def test_a_batch_of_later_visits_is_seen():
    person = 2 * (np.arange(SIZE) // 8) + LABEL
    kit = LABEL * (np.arange(SIZE) // 2 % 4 > 0)
    table = shifted(people() * people(5)[person] ** 0.3, kit, 2)
    result = judged(study(table, {"patient": person, "kit": kit}))
    assert result.validation_metrics["low"].iloc[0] > 0.5
    assert result.word != "signal"


@pytest.mark.parametrize("seed", range(4))
def test_a_strong_disease_is_not_taken_for_depth(seed):
    assert inferred_depth(study(shifted(people(seed), LABEL, 2, seed)).samples) is None


def test_a_batch_that_changes_no_profile_costs_nothing():
    assert verdict_given({"run": np.where(mostly_label(6), "a", "b")})[0].word == "signal"


def test_an_exposure_that_mediates_is_no_flaw():
    cohort = ma.load_cohort(CHECKOUT / "data/demo/south")
    result = judged(replace(cohort, samples=cohort.samples.view("microbiome")))
    assert result.word == "signal"


@pytest.mark.parametrize("ratio", [4, 20])
def test_depth_is_seen_in_a_table_of_percentages(ratio):
    rng, table = np.random.default_rng(0), people()
    reads = (300 * ratio**LABEL * rng.lognormal(0, 0.4, SIZE)).astype(int)
    cohort = study(rng.multinomial(reads, table / table.sum(axis=1, keepdims=True)))
    assert np.median(np.abs(inferred_depth(cohort.samples) / reads - 1)) < 0.01
    result = judged(cohort)
    assert result.validation_metrics["low"].iloc[0] > 0.5
    assert (result.word, "depth" in result.reason) == ("confounded", True)


def test_shares_without_zeros_or_steps_tell_no_depth():
    assert inferred_depth(Samples.of(np.random.default_rng(0).dirichlet([1] * 50, 9))) is None


def test_host_share_is_checked_like_depth():
    host = np.random.default_rng(0).normal(0.4 + 0.25 * LABEL, 0.12)
    cohort = study(shifted(people(), 5 * host), {"h": host})
    cohort = replace(cohort, records=replace(cohort.records, roles=pd.Series({"h": "host"})))
    assert judged(cohort).word == "confounded"
    assert not {f.check: f.passed for f in design_findings(cohort)}["host_confounding"]


def test_a_confounded_report_claims_nothing():
    verdict, _ = verdict_given({"hospital": by_class(["A"], ["B"])})
    page = cohort_report("a.b", scores_of_different_classes() | verdict, ma.Settings())
    assert "Confounded: the scores in this cohort" in page
    assert "tells cases from controls" not in page


@given(st.floats(0.3, 0.99), st.floats(0.01, 0.29))
def test_the_microbiomes_test_agrees_with_its_interval_and_the_others_are_stricter(value, width):
    def passes(*inputs):
        rows = [(name, value, value - width) for name in inputs]
        rows += [("microbiome", 0.5, 0.4)] * ("microbiome" not in inputs)
        tests = signal_tests(pd.DataFrame(rows, columns=["inputs", "value", "low"]))
        assert tests["level"].sum() <= 0.035 + 1e-9
        return tests["signal"].any()

    if abs(value - width - 0.5) > 1e-3:
        assert passes("microbiome") == (value - width > 0.5)
    assert passes("exposome", "microbiome+exposome") <= passes("microbiome")


@pytest.mark.parametrize(
    ("trap", "allowed"),
    [
        ("subject-column", {"no_signal"}),
        ("subject-case", {"no_signal"}),
        ("batch-two-columns", {"confounded"}),
        ("depth-in-percent", {"confounded", "no_signal"}),
        ("label-among-taxa", {"no_signal"}),
    ],
)
def test_the_traps(trap, allowed, tmp_path):
    assert judged(ma.load_cohort(shared_file(f"cases/traps/{trap}"), tmp_path)).word in allowed


@pytest.mark.parametrize(
    ("key", "remains"),
    [("pdac.germany", "age"), ("crc.WirbelJ_2018", "sequencing depth")],
)
def test_real_cohorts_keep_their_signal_and_say_what_remains(key, remains):
    cohort = real_cohort(key)
    cohort = replace(cohort, samples=cohort.samples.view("microbiome"))
    result = ma.validate(cohort, models=["ensemble"])
    assert result.word == "signal"
    (point,) = verdict_points(result)
    assert (point.lead, f"in {remains}" in point.text) == ("What remains.", True)


def test_cases_of_one_real_study_against_controls_of_another(tmp_path):
    table = shared_file("public-data/usable_all_species_with_condition.tsv.bz2")
    (tmp_path / "cohort.yaml").write_text(
        f"version: 1\nabundance: {table}\nfilter: {{study_name: [YuJ_2015, ZhuF_2020]}}\n"
        "label: {column: study_condition, case: CRC, control: control}\n"
    )
    both = ma.load_cohort(tmp_path)
    cohort = both[(both.metadata["study_name"] == "YuJ_2015") == (both.label == 1)]
    result = judged(cohort)
    assert (result.word, "'study_name'" in result.reason) == ("confounded", True)

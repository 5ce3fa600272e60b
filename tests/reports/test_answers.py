import pandas as pd
import pytest

from microbiome_assets.checks.results import NO_SIGNAL, SIGNAL
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.frozen.results import Evaluation
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.evaluation.verdicts import cohort_verdict
from microbiome_assets.reports import wording
from microbiome_assets.reports.frozen.opening import _claim
from microbiome_assets.reports.opening.answer import answer
from microbiome_assets.reports.page import Point
from microbiome_assets.reports.scores import inputs_of

BOTH = "microbiome+exposome"


def opening(both, microbiome, clinical, gain=(0.0, -0.1, 0.1), alone=(0.6, 0.55), **changes):
    def scores(inputs, metric, value):
        return "ensemble", inputs, metric, value, value - 0.1, value + 0.1

    areas = {BOTH: both, "microbiome": microbiome, "exposome": clinical}
    rows = [scores(inputs, "auroc", value) for inputs, value in areas.items()]
    rows += [
        scores(BOTH, "sensitivity", 0.6),
        scores(BOTH, "specificity", changes.get("cleared", 0.9)),
    ]
    rows.insert(0, ("random_forest", BOTH, "auroc", 0.99, 0.98, 1.0))
    columns = ["model", "inputs", "metric", "value", "low", "high"]
    added = pd.DataFrame([("ensemble", BOTH, "auroc", *gain)], columns=columns)
    variables = {"variable": ["jaundice", "age"], "kind": "exposure", "auroc": alone}
    tables = {
        "validation_metrics": pd.DataFrame(rows, columns=columns),
        "added_value": added.assign(reference_inputs="exposome"),
        "single_variables": pd.DataFrame(variables),
        "left_out": pd.DataFrame({"variable": changes.get("left_out", []), "folds": 1}),
        "predictions": pd.DataFrame({"repeat": [0], "fold": [0]}),
    }
    scores = Validation.of(tables)
    return answer(
        scores, cohort_verdict(scores), Settings(), "here", "", on_rates=changes.get("on_rates", ())
    )


def said(result):
    return " ".join(f"{point.lead} {point.text}" for point in result.points)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ((0.84, 0.8, 0.7, (0.14, 0.05, 0.2)), "tell cases from controls well here."),
        ((0.84, 0.8, 0.8), "well here, but the microbiome adds no clear gain"),
        ((0.65, 0.65, 0.5), "only weakly"),
        ((0.58, 0.55, 0.5), "No signal:"),
        ((0.8, 0.52, 0.8), "No signal in the microbiome"),
        ((0.58, 0.5, 0.7), "No signal in the microbiome"),
        # Its own interval clears chance, but not once it is one of several tests.
        ((0.58, 0.5, 0.61), "No signal:"),
        ((0.58, 0.7, 0.5), "The evidence is mixed"),
    ],
)
def test_the_headline_follows_the_intervals_of_the_default_model_not_the_best(scores, words):
    assert words in opening(*scores).headline


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        ((0.1, 0.02, 0.18), "+0.10 (+0.02 to +0.18) on the same samples, a clear gain"),
        ((0.1, -0.001, 0.2), f"({wording.MINUS}0.001 to +0.200) on the same samples, so no gain"),
        ((-0.1, -0.2, -0.01), "a clear loss"),
    ],
)
def test_a_gain_is_claimed_only_where_its_interval_excludes_zero(gain, words):
    assert words in said(opening(0.8, 0.8, 0.7, gain))


def test_beating_a_clinical_model_that_is_worse_than_chance_is_no_gain():
    assert "a clear gain" not in said(opening(0.55, 0.55, 0.3, gain=(0.25, 0.05, 0.45)))


def test_a_variable_that_carries_the_exposome_is_named_unless_the_models_never_had_it():
    assert "jaundice alone gives an AUROC of 0.76" in said(
        opening(0.85, 0.8, 0.78, alone=(0.76, 0.6))
    )
    assert "jaundice alone" not in said(opening(0.85, 0.8, 0.78, alone=(0.62, 0.6)))
    without = said(opening(0.85, 0.8, 0.78, alone=(0.99, 0.6), left_out=["jaundice"]))
    assert "did not use jaundice" in without
    assert "jaundice alone" not in without


def test_alarms_are_counted_at_the_prevalence_but_not_for_a_model_without_signal():
    assert "about 60 of those 100, and 990 people" in said(opening(0.8, 0.8, 0.7))
    assert "In practice" not in said(opening(0.55, 0.5, 0.5))


def test_a_threshold_that_misses_its_specificity_is_pointed_out():
    assert "does not carry over" in said(opening(0.8, 0.8, 0.7, cleared=0.7))
    assert "does not carry over" not in said(opening(0.8, 0.8, 0.7, cleared=0.85))


def test_no_mean_rate_is_given_once_the_threshold_has_failed_somewhere():
    failed = Point("The threshold fails in 2 of 2 cohorts.", "", warning=True)
    assert "finds 60% of the cases" in said(opening(0.8, 0.8, 0.7))
    without = said(opening(0.8, 0.8, 0.7, on_rates=[failed]))
    assert failed.lead in without
    assert "60" not in without


def test_the_clinical_score_names_the_variables_behind_it():
    assert "Clinical variables (only age) alone" in said(
        opening(0.8, 0.8, 0.7, left_out=["jaundice"])
    )


def test_rounding_never_makes_a_share_all_or_nothing():
    shares = [wording.percent(share) for share in (0, 0.0004, 0.074, 0.5, 0.9999, 1)]
    assert shares == ["0%", "0.04%", "7.4%", "50%", "99.9%", "100%"]


def test_inputs_with_a_new_view_are_named_and_ordered_like_the_others():
    inputs = ["microbiome", "exposome", "microbiome+metabolites", BOTH]
    assert inputs_of(pd.DataFrame({"inputs": inputs[::-1]})) == inputs
    assert wording.inputs_name("microbiome+metabolites") == "Microbiome + metabolites"


def test_only_nameless_taxa_gain_their_lineage():
    lineages = {
        "Otu7": "k__Bacteria;g__Parvimonas;s__",
        "Parvimonas_micra": "g__Parvimonas",
        "X": "",
    }
    tables = {"lineages": pd.DataFrame(lineages.items(), columns=["taxon", "lineage"])}
    labels = wording.taxon_labels(tables, [*lineages, "unlisted"])
    assert labels == ["Parvimonas (Otu7)", "Parvimonas_micra", "X", "unlisted"]


@pytest.mark.parametrize(
    ("word", "inputs", "passed", "words"),
    [
        (SIGNAL, "microbiome+acids", "acids", "mixed in these samples: the acids view alone"),
        (NO_SIGNAL, "acids+exposome", "exposome", "No signal in the acids view"),
    ],
)
def test_an_external_validation_names_the_view_that_it_is_about(word, inputs, passed, words):
    tables = {
        "evaluated": {"inputs": inputs},
        "metrics": {"metric": "auroc", "value": 0.6},
        "verdict": {"verdict": word},
        "signal_tests": {"inputs": passed, "signal": True},
    }
    assert words in _claim(Evaluation.of({n: pd.DataFrame([row]) for n, row in tables.items()}))

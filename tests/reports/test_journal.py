import io
import re

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.reports.charts.biomarkers import heat_map_chart
from microbiome_assets.reports.charts.decisions import (
    EVERYONE,
    decision_curve,
    decision_curve_chart,
)
from microbiome_assets.reports.dataset_report import dataset_report
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.journal.flow import sample_flow
from microbiome_assets.reports.journal.participants import who_they_are
from microbiome_assets.reports.opening.fitting import fitted
from microbiome_assets.reports.page import Answer, Point
from microbiome_assets.reports.scores import where
from tests.reports.analysed import SETTINGS, cohort_tables, dataset_tables
from tests.reports.test_reports import report, words


def test_net_benefit_is_vickers_and_elkins_at_the_studys_own_prevalence():
    generator = np.random.default_rng(0)
    label = np.tile([1, 0, 0, 0], 50)
    risk = np.clip(generator.normal(0.2 + 0.3 * label, 0.15), 0.01, 0.99)
    rows = {"inputs": "microbiome", "repeat": 0, "fold": np.arange(200) // 100, "label": label}
    table = decision_curve(pd.DataFrame(rows | {"probability": risk, "group": range(200)}), 0.25)
    for strategy, risks in (("microbiome", risk), (EVERYONE, np.ones(200))):
        for row in where(table, strategy=strategy).itertuples():
            called, odds = risks >= row.threshold, row.threshold / (1 - row.threshold)
            expected = (called @ label - called @ (1 - label) * odds) / 200
            assert row.net_benefit == pytest.approx(expected)


def test_a_decision_curve_is_paired_with_the_clinical_one_and_claims_nothing_without_signal():
    table = decision_curve_chart(cohort_tables("awkward")).numbers["decision_curve"]
    own, clinical = (where(table, strategy=name) for name in ("microbiome+exposome", "exposome"))
    difference = own["net_benefit"].to_numpy() - clinical["net_benefit"].to_numpy()
    np.testing.assert_allclose(own["gain"], difference, atol=1e-12)
    assert "clearly better" not in words(report("null"), "performance")


def test_the_flow_accounts_for_every_sample():
    tables, cohorts = dataset_tables(3)
    reasons = ["no profile", "no label", "neither case nor control (polyp)", "no label"]
    excluded = pd.DataFrame({"sample_id": list("abcd"), "reason": reasons})
    cohorts = {name: own | {"excluded_samples": excluded} for name, own in cohorts.items()}
    scored = where(tables["held_out_predictions"], test="site0")
    flow = sample_flow(cohorts, ["site0", "site1"], scored)
    kept, lost = flow["samples"][~flow["left_out"]], (flow["samples"] * flow["left_out"]).cumsum()
    assert kept.tolist() == [132, 129, 120, 40]
    assert set(kept + lost[kept.index]) == {132}


def test_the_classes_are_told_in_the_manifests_words():
    ids = {"sample_id": list("abcd")}
    tables = {
        "checked_cohort": pd.DataFrame(ids | {"label": [1, 0, 0, 0]}),
        "diagnoses": pd.DataFrame(ids | {"diagnosis": ["5", "0", "0", "1.0"]}),
    }
    said = who_they_are({"x": tables}, {"x": {"0": "healthy", "1": "small adenoma"}})
    assert said == "Cases: “5”. Controls: healthy (2) and small adenoma (1)."


def test_a_dataset_names_its_clinical_variables_and_all_its_links_lead_somewhere():
    page = dataset_report("demo", *dataset_tables(3), SETTINGS)
    assert re.search(r"Clinical variables \(.+?\) alone", words(page, "answer"))
    assert re.search(r"The clinical model used [^.]*\bage\b", words(page, "methods"))
    assert 'href="cohorts/site1/report.html"' in page
    assert set(re.findall('href="#([^"]+)"', page)) <= set(re.findall(' id="([^"]+)"', page))
    assert {"participants.csv", "sample_flow.svg", "decision_curve.csv"} <= page.files.keys()


def test_the_checklist_leaves_to_the_author_what_the_report_lacks():
    items = pd.read_csv(io.StringIO(report("awkward").files["tripod_ai.csv"]), index_col="Item")
    left = items["Left to the author"].rename(lambda item: item.partition(".")[0])
    assert len(left) == 52
    assert (left["23a"], left["23b"], left["17"]) == ("Nothing.", "All of it.", "All of it.")


def test_a_crowded_opening_folds_lesser_points_first_and_loses_nothing():
    text = "This comes first. " + "Then there is much more to say. " * 10
    points = [Point("Main.", text), Point("Aside.", text, rank=2), Point("Useful.", text, rank=1)]
    for count in range(12):
        warnings = [Point(f"Warning {n}.", text, warning=True) for n in range(count)]
        shown, folded = fitted(Answer("It works.", True, (), points + warnings), [], False)
        leads = [point.lead for point in shown]
        assert {"Main.", *(point.lead for point in warnings)} <= set(leads)
        assert "Aside." not in leads or "Useful." in leads
        assert set(points + warnings) <= {*shown, *folded}
        assert count or not folded
    assert shown[-1].text.startswith("This comes first.")
    assert len(folded) > 2


def test_mcc_is_only_the_test_of_abundance():
    assert "MCC" not in words(report("awkward"), "performance")
    assert "Matthews correlation" in words(report("awkward"), "performance")


def test_a_heat_maps_numbers_are_its_shades():
    chart = heat_map_chart(cohort_tables("awkward"))
    shades = chart.numbers["heat_map"].filter(regex=r"\((case|control)\)$").to_numpy()
    shapes = [patch.get_path() for patch in chart.figure().axes[0].patches]
    places = [(column, row) for row, column in np.ndindex(shades.shape)]
    for shade, shape in zip(np.unique(shades), shapes, strict=True):
        assert (shape.contains_points(places) == (shades == shade).ravel()).all()


@pytest.mark.parametrize("name", ["Clostridiales species incertae sedis " * 3, "ACGT" * 60])
def test_a_long_name_is_wrapped_and_never_cut(name):
    lines = canvas.wrapped(name)
    assert canvas.text_width(lines) <= canvas.LONGEST_LABEL
    assert "".join(lines.split()) == "".join(name.split())

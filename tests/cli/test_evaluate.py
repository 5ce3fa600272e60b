import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import microbiome_assets as ma
from microbiome_assets.cli.main import app
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.frozen.thresholds import specificity_range
from microbiome_assets.models.calibration import threshold_at
from microbiome_assets.models.versions import CARD, ModelVersions
from microbiome_assets.reports.frozen.card import Training, card_of, model_card
from microbiome_assets.reports.frozen.opening import opening
from tests.projects import released_project

OLD, NEW = (simulate_cohort(taxa=60, effect=0.9, seed=seed).cohort for seed in (0, 1))
LABEL = ("--label", "dx", "--case", "ill", "--control", "well")
FILES = ("--abundance", "taxa.tsv", "--metadata", "people.tsv")
EVALUATE = ("evaluate", "model", *FILES, *LABEL)


@pytest.fixture(scope="module")
def model():
    fitted = ma.make_model("ensemble").fit(OLD.samples.view("microbiome+exposome"), OLD.label)
    return ma.Predictor.of(fitted, OLD)


@pytest.fixture(autouse=True)
def elsewhere(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model")


def tables(cohort, prefix="n"):
    ids = pd.Index([f"{prefix}{row}" for row in range(len(cohort))], name="sample_id")
    people = cohort.samples.exposures.assign(dx=cohort.label.map({1: "ill", 0: "well"}))
    return cohort.samples.abundance.set_axis(ids), people.set_axis(ids)


def write(taxa, people):
    taxa.to_csv("taxa.tsv", sep="\t")
    people.to_csv("people.tsv", sep="\t")


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout), index_col=0)


def evaluated(model, taxa, people, **keys):
    classes = {"label": "dx", "case": "ill", "control": "well", "role": "external"}
    return ma.evaluate(model, ma.Cohort.from_frames(taxa, people, **classes, **keys))


def test_the_metrics_are_those_of_predict_without_the_training_samples(model, tmp_path):
    (taxa, people), (seen, their) = tables(NEW), tables(OLD[:4], "other-name-")
    people.loc[people.index[:3], "dx"] = "<b>polyp</b>"
    write(pd.concat([taxa, seen]), pd.concat([people, their]))
    result = invoke(*EVALUATE, "-o", "out")
    scores, is_case = model.predict(taxa[3:], people, drivers=0), people["dx"][3:] == "ill"
    assert result.stdout.startswith("metric,value,low,high\n")
    values = printed(result)["value"]
    assert values["auroc"] == pytest.approx(roc_auc_score(is_case, scores["probability"]))
    assert values["sensitivity"] == pytest.approx((scores["call"][is_case.values] == "case").mean())
    assert "4 left out, one of the model's training samples" in result.stderr
    page = (tmp_path / "out" / "report.html").read_text()
    assert "in these new samples" in page
    assert "&lt;b&gt;polyp" in page
    assert "<b>polyp" not in page

    (tmp_path / "out" / "report.html").write_text("my notes")
    with pytest.raises(UserError, match="would be overwritten"):
        invoke(*EVALUATE, "-o", "out")
    with pytest.raises(UserError, match="inside a saved model"):
        invoke(*EVALUATE, "-o", "model/out")


def test_one_class_gives_its_rate_and_no_claim(tmp_path):
    write(*tables(NEW[NEW.label == 0]))
    for _ in range(2):
        result = invoke(*EVALUATE, "-o", "out")
    row = printed(result).dropna()
    assert list(row.index) == ["specificity"]
    assert (row["high"] - row["low"]).item() < 0.3
    assert "cannot show that the model finds" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_confounded_cohort_gets_no_confident_headline(model):
    taxa, people = tables(NEW)
    people["hospital"] = people["dx"].map({"ill": "Lyon", "well": "Oslo"})
    answer = opening(evaluated(model, taxa, people))
    assert answer.headline.startswith("Confounded")
    assert not answer.tiles


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_more_samples_of_the_same_people_add_no_certainty(model):
    taxa, people = tables(NEW)
    people["patient"] = people.index
    again = [pd.concat([t, t.rename(index="{}b".format)]) for t in (taxa, people)]
    once, twice = (evaluated(model, *t, subject="patient").metrics for t in ((taxa, people), again))
    pd.testing.assert_frame_equal(once, twice, atol=0.01)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_variables_that_only_cases_have_are_kept_from_the_model(model):
    taxa, people = tables(NEW)
    variables = list(NEW.samples.exposures)
    people[variables] = people[variables].where(people["dx"] == "ill")
    assert set(evaluated(model, taxa, people).scores["inputs"]) == {"microbiome"}


def test_a_local_threshold_is_a_new_model_that_knows_its_controls(model, tmp_path):
    taxa, people = tables(NEW)
    controls = taxa[people["dx"] == "well"][:30]
    controls.to_csv("controls.tsv", sep="\t")
    setting = ("threshold", "model", "--abundance", "controls.tsv", "-o", "lyon")
    invoke(*setting, "--specificity", 0.8)
    before, after = (m.predict(controls, drivers=0) for m in (model, ma.Predictor.load("lyon")))
    assert after["probability"].equals(before["probability"])
    assert (after["call"] == "control").sum() == 24
    record = json.loads((tmp_path / "lyon" / "threshold.json").read_text())
    assert [(row["inputs"], row["controls"]) for row in record["thresholds"]] == [
        ("microbiome", 30)
    ]
    assert "a threshold for lyon" in invoke("card", "lyon").stdout
    write(taxa, people)
    remarks = invoke("evaluate", "lyon", *FILES, *LABEL).stderr
    assert "30 left out, one of the controls that set" in remarks
    assert "50 cases and 20 controls" in remarks
    with pytest.raises(UserError, match="inside a saved model"):
        invoke(*setting)


def test_too_few_controls_and_training_controls_set_no_threshold(model):
    with pytest.raises(UserError, match="needs at least 9"):
        ma.local_threshold(model, NEW[NEW.label == 0][:8])
    with pytest.raises(UserError, match="training samples"):
        ma.local_threshold(model, OLD)


def test_the_stated_range_of_specificity_holds():
    draws = np.random.default_rng(0).random((2000, 30))
    true = np.array([threshold_at(0.9, controls) for controls in draws])
    low, high = specificity_range(0.9, 30)
    assert true.mean() == pytest.approx(0.9, abs=0.005)
    assert np.mean((low < true) & (true < high)) == pytest.approx(0.95, abs=0.02)


def test_a_version_carries_its_card_in_which_names_stay_text(model, tmp_path):
    rows = pd.DataFrame({"metric": ["auroc", "specificity"], "value": 0.6, "low": 0.4, "high": 0.7})
    rows = rows.assign(model="ensemble", inputs=model.main_inputs, train="others", test="[a](b)")
    version = ModelVersions(tmp_path / "models").publish(
        model, {"a": ""}, rows, card=lambda *made: model_card(model, *made, Training("gut"))
    )
    card = (version.folder.rename(tmp_path / "copy") / CARD).read_text()
    assert card == card_of("copy")
    assert card.startswith("# Model card: gut, version 1")
    assert r"specificity of only 60% in \[a\](b)" in card


def test_a_model_of_format_1_gets_a_card_and_is_not_tested_on_its_training(tmp_path):
    project = released_project(tmp_path / "released")
    folder, north = project.models_of("demo") / "v0001", project.data / "demo" / "north"
    assert "The cohorts were north and south" in invoke("card", folder).stdout
    assert not (folder / CARD).exists()
    files = ("--abundance", north / "abundance.tsv", "--metadata", north / "metadata.tsv")
    command = ("evaluate", folder, *files, "--label", "status", "--case", "case")
    with pytest.raises(UserError, match="too old to tell which"):
        invoke(*command, "--control", "control")
    with pytest.raises(UserError, match="100 left out, one of the model's training samples"):
        invoke(*command, "--control", "control", "--trained-on", north / "abundance.tsv")


def test_a_file_of_a_model_is_not_a_saved_model():
    with pytest.raises(UserError, match="is not a saved model"):
        ma.Predictor.load("model/model.json")

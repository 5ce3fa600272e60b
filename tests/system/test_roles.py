"""External and background cohorts in a project, found by really running."""

import pytest

from microbiome_assets.errors import UserError
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.storage.reading import stored_table
from tests.projects import add_simulated, bring_up_to_date

OWN = {"raw_abundance", "raw_metadata", "checked_cohort", "cohort_report"}
SCORING = {"external_links", "external_metrics", "dataset_other_diagnoses", "dataset_report"}


def add_with_role(project, key, role, case="case"):
    add_simulated(project, key)
    edit(project, key, "case: [case]", f"case: [{case}]")
    edit(project, key, "version: 1", f"version: 1\nrole: {role}")


def edit(project, key, old, new):
    path = project.data_of(key) / "cohort.yaml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def table(project, name, key="gut"):
    return stored_table(project, name, key)[0]


def test_an_external_cohort_is_scored_as_predict_would_and_refits_nothing(project):
    add_with_role(project, "gut.far", "external")
    assert bring_up_to_date(project, ["gut"]) == OWN | SCORING
    files = [project.data_of("gut.far") / f"{n}.tsv" for n in ("abundance", "metadata", "taxonomy")]
    expected = Predictor.load(project.models_of("gut")).predict(*files).set_index("sample_id")
    found = table(project, "external_predictions").set_index(["inputs", "sample_id"])
    found = found["probability"]["microbiome+exposome+markers"]
    assert found[expected.index].tolist() == pytest.approx(expected["probability"].tolist())
    assert table(project, "external_outcomes")["outcome"].tolist() == ["signal"]
    with pytest.raises(UserError, match="has the role external"):
        table(project, "verdict", "gut.far")

    # Its cases become another diagnosis, which leaves it one class.
    edit(project, "gut.far", "case: [case]", "case: []")
    assert bring_up_to_date(project, ["gut"]) == OWN | SCORING
    assert len(ModelVersions(project.models_of("gut")).all()) == 1
    assert set(table(project, "external_metrics")["metric"]) == {"specificity", "others_called"}
    assert table(project, "dataset_other_diagnoses")["samples"].tolist() == [16]
    assert "Of 16 samples with case" in project.report_of("gut").read_text()


def test_background_makes_a_version_that_a_stuck_external_cohort_does_not_hold_up(project):
    add_with_role(project, "solo.more", "background", case="none")
    add_with_role(project, "solo.far", "external")
    assert "validation_metrics" not in bring_up_to_date(project, ["solo.more"])
    edit(project, "solo.far", "column: status", "column: nowhere")
    with pytest.raises(UserError, match="nowhere"):
        bring_up_to_date(project, ["solo.far"])
    steps = set(plan(project, ["solo"])[-1].steps)
    assert "dataset_model" in steps
    assert not steps & SCORING

    edit(project, "solo.far", "column: nowhere", "column: status")
    assert not bring_up_to_date(project, ["solo"]) & {"validation_metrics", "trained_models"}
    assert table(project, "model_versions", "solo")["cohorts"].tolist() == ["only", "more, only"]
    assert table(project, "external_outcomes", "solo")["version"].tolist() == [1, 2]
    assert table(project, "dataset_other_diagnoses", "solo")["samples"].tolist() == [16]


def test_a_dataset_needs_a_cohort_to_train_on(project):
    add_with_role(project, "new.far", "external")
    assert "no cohort to train on" in plan(project, ["new"])[-1].reason

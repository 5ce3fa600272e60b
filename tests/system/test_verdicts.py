"""What follows from a verdict, in a real project."""

import shutil

import dagster as dg
import pandas as pd

from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.definitions import build_defs
from microbiome_assets.pipeline.storage.reading import stored_table
from tests.projects import bring_up_to_date, command


def edit_metadata(project, key, change):
    path = project.data_of(key) / "metadata.tsv"
    change(pd.read_csv(path, sep="\t")).to_csv(path, sep="\t", index=False)


def by_hospital(table):
    return table.assign(hospital=table["status"].map({"case": "North", "control": "South"}))


def verdict(project, key):
    (row,) = stored_table(project, "verdict", key)[0].itertuples()
    return row


def test_a_confounded_cohort_keeps_its_report_and_is_neither_pooled_nor_current(project):
    for key in ("gut.a", "solo.only"):
        edit_metadata(project, key, by_hospital)
    assert "validation_metrics" not in bring_up_to_date(project)
    for key in ("gut.a", "solo.only", "solo"):
        assert verdict(project, key).verdict == "confounded"
        assert "Confounded: the scores" in project.report_of(key).read_text()
    assert verdict(project, "gut").verdict == verdict(project, "gut.b").verdict
    assert "a is not pooled" in project.report_of("gut").read_text()
    assert list(ModelVersions(project.models_of("gut")).current().cohorts) == ["b"]
    assert set(stored_table(project, "cohort_effects", "gut")[0]["cohort"]) == {"b"}
    assert ModelVersions(project.models_of("solo")).current() is None

    assert command(project, "status").count("Verdict: confounded.") == 3
    assert "Verdict: confounded." in command(project, "run", "solo").splitlines()[-1]
    job = build_defs(project).resolve_job_def("cohorts")
    run = job.execute_in_process(partition_key="gut.a", asset_selection=[dg.AssetKey("verdict")])
    (check,) = (c for c in run.get_asset_check_evaluations() if c.check_name == "verdict")
    assert (check.passed, "'hospital'" in check.metadata["finding"].value) == (False, True)


def test_swapped_labels_are_named(project):
    swap = {"status": {"case": "control", "control": "case"}}
    edit_metadata(project, "gut.b", lambda table: table.replace(swap))
    bring_up_to_date(project)
    assert verdict(project, "gut").verdict == "no_signal"
    assert "probably swapped" in verdict(project, "gut").reason
    assert "probably swapped" in project.report_of("gut").read_text()


def test_unpin_works_when_the_pinned_version_is_gone(project):
    ModelVersions(project.models_of("gut")).pin(1)
    shutil.rmtree(project.models_of("gut") / "v0001")
    assert "not pinned" in command(project, "unpin", "gut")
    assert ModelVersions(project.models_of("gut")).pinned() is None

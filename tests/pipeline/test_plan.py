import json
import shutil

import pytest

from microbiome_assets.errors import UserError
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.steps.catalogue import steps_of
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.projects import add_simulated, make_project, states

FROM_THE_MODEL_ON = (
    "dataset_model",
    "external_metrics",
    "dataset_other_diagnoses",
    "dataset_report",
)


def pending(project, **options):
    return {t.key: t for t in plan(project, **options) if t.state != "current"}


def test_a_copy_without_history_is_current(project):
    shutil.rmtree(project.dagster_home)
    assert set(states(project).values()) == {"current"}


def test_touching_a_file_or_commenting_a_manifest_changes_nothing(project):
    folder = project.data_of("gut.a")
    (folder / "abundance.tsv").touch()
    (folder / "cohort.yaml").write_text("# A note.\n" + (folder / "cohort.yaml").read_text())
    assert not pending(project)


def test_an_edit_outdates_its_cohort_and_then_its_dataset(project):
    path = project.data_of("gut.a") / "metadata.tsv"
    path.write_text(path.read_text().replace("\tcase\t", "\tcontrol\t", 1))
    targets = pending(project)
    assert list(targets) == ["gut.a", "gut"]
    assert targets["gut.a"].reason == "files changed"
    assert "validation_metrics" in targets["gut.a"].steps
    assert not targets["gut"].steps


def test_a_removal_outdates_the_dataset_alone(project):
    shutil.rmtree(project.data_of("gut.b"))
    targets = pending(project)
    assert list(targets) == ["gut"]
    assert targets["gut"].reason == "gut.b removed"
    assert "dataset_model" in targets["gut"].steps


def test_a_new_seed_does_not_read_the_files_again(project):
    (project.data_of("solo") / "dataset.yaml").write_text("folds: 2\nrepeats: 1\nseed: 3\n")
    steps = pending(project)["solo.only"].steps
    assert "validation_metrics" in steps
    assert "raw_abundance" not in steps


def test_a_setting_of_the_report_retrains_nothing(project):
    settings = "folds: 2\nrepeats: 1\ndisease_prevalence: 0.2\n"
    (project.data_of("solo") / "dataset.yaml").write_text(settings)
    assert pending(project)["solo.only"].steps == ("cohort_report",)


def test_deep_adds_the_long_analyses_and_the_report(project):
    (target,) = plan(project, ["gut.a"], deep=True)
    deep = {step.name for step in steps_of("gut.a") if step.when == "deep" and not step.needed_by}
    assert "leakage_audit" in deep
    assert set(target.steps) == {*deep, "cohort_report"}


def test_a_damaged_result_or_a_deleted_report_is_made_again(project):
    (Shelf(project, "gut.a", "diversity").folder() / "diversity.parquet").write_bytes(b"PAR1")
    project.report_of("gut.b").unlink()
    targets = pending(project)
    assert targets["gut.a"].steps == ("diversity", "cohort_report")
    assert targets["gut.b"].steps == ("cohort_report",)


def test_a_broken_manifest_fails_its_cohort_and_holds_only_its_dataset(project):
    (project.data_of("gut.a") / "cohort.yaml").write_text("version: [")
    assert {key: t.state for key, t in pending(project).items()} == {
        "gut.a": "failed",
        "gut": "waiting",
    }


def test_a_dataset_waits_for_a_busy_cohort(project):
    shutil.rmtree(project.data_of("gut.b"))
    assert not pending(project, busy={"gut.a"})["gut"].steps


def test_dot_folders_and_badly_named_folders_are_not_cohorts(project):
    for name in (".copying", "has space"):
        shutil.copytree(project.data_of("gut.a"), project.data / "gut" / name)
    assert not pending(project)
    with pytest.raises(UserError, match="folder names"):
        plan(project, ["gut.has space"])


def test_results_of_a_newer_format_are_refused_and_kept(project):
    path = Shelf(project, "gut.a", "diversity").path / "record.json"
    path.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="newer"):
        plan(project)


def test_120_cohorts_plan(tmp_path):
    project = make_project(tmp_path, "many.c0")
    for number in range(1, 119):
        shutil.copytree(project.data_of("many.c0"), project.data_of(f"many.c{number}"))
    add_simulated(project, "many.last")
    assert [bool(target.steps) for target in plan(project)] == [True] * 120 + [False]


def test_a_deleted_model_is_published_again(project):
    shutil.rmtree(project.models_of("gut"))
    assert pending(project)["gut"].steps == FROM_THE_MODEL_ON


def test_a_pin_reaches_the_list_of_versions_and_the_report(project):
    ModelVersions(project.models_of("gut")).pin(1)
    assert pending(project)["gut"].steps == FROM_THE_MODEL_ON

"""Which results an edit remakes, found by really running."""

import shutil
import subprocess
import sys
from multiprocessing import get_context
from pathlib import Path
from time import sleep

import pytest

import microbiome_assets
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.running import runner
from microbiome_assets.pipeline.steps.catalogue import STEPS, steps_of
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.projects import bring_up_to_date, command, states

REPORTS = {"cohort_report", "dataset_report"}
READ_RECORDS = {"verdict", "dataset_verdict", "cohort_links", "dataset_model"}
READ_RECORDS |= {"other_diagnoses", "external_links", "dataset_other_diagnoses"}


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("file", "line", "expected"),
    [
        ("a/cohort.yaml", "citation: A study.", REPORTS),
        ("dataset.yaml", "mediation_interaction: true", {"mediation_results", "cohort_report"}),
    ],
)
def test_an_edit_remakes_only_what_reads_it_and_no_model(project, file, line, expected):
    append(project.data_of("gut") / file, line + "\n")
    assert bring_up_to_date(project) == expected
    assert len(ModelVersions(project.models_of("gut")).all()) == 1


def test_a_new_subgroup_is_reported_and_refits_no_model(project):
    append(project.data_of("gut.a") / "cohort.yaml", "subgroups: [diet]\n")
    remade = bring_up_to_date(project)
    assert not remade & {"trained_models", "validation_metrics", "cross_cohort_metrics"}
    assert not remade & {"pooled_model", "biomarkers", "panel", "dataset_panel"}
    assert len(ModelVersions(project.models_of("gut")).all()) == 1
    for key, name in (("gut.a", "subgroup_metrics"), ("gut", "dataset_subgroup_metrics")):
        assert "diet" in Shelf(project, key, name).part(name)["variable"].tolist()
        assert "diet: omnivore" in project.report_of(key).read_text()


def test_a_file_that_is_saved_again_in_another_form_stops_at_its_raw_table(project):
    path = project.data_of("gut.a") / "abundance.tsv"
    path.write_text(path.read_text().replace("\t", ","))
    assert bring_up_to_date(project) == {"raw_abundance"}


def test_a_pin_and_a_deleted_version_refit_nothing(project):
    ModelVersions(project.models_of("gut")).pin(1)
    shutil.rmtree(project.models_of("solo"))
    assert bring_up_to_date(project) <= {"dataset_model", "external_metrics", "dataset_report"}
    assert Shelf(project, "gut", "dataset_model").part("model_versions")["pinned"].all()


def test_pin_remakes_the_report_and_a_deleted_journal_file_comes_back(project):
    command(project, "pin", "gut", "1")
    assert "1 (pinned)" in project.report_of("gut").read_text()
    assert set(states(project).values()) == {"current"}
    table = project.results_of("gut") / "journal" / "participants.csv"
    table.unlink()
    assert bring_up_to_date(project) == {"dataset_report"}
    assert table.exists()


def test_the_deep_analyses_run_and_join_the_report(project):
    deep = {
        step.name for step in steps_of("solo.only") if step.when == "deep" and not step.needed_by
    }
    before = project.report_of("solo.only").read_text()
    assert bring_up_to_date(project, ["solo.only"], deep=True) == {*deep, "cohort_report"}
    after = project.report_of("solo.only").read_text()
    for title in ("Confounding", "Other methods", "Leakage audit"):
        assert f"<h2>{title}</h2>" in after
        assert f"<h2>{title}</h2>" not in before
    for name in deep:
        record = Shelf(project, "solo.only", name).record()
        assert record.rows
        assert "figure.png" in record.file_sizes


def stale_steps_after(project, tmp_path, file, old, new):
    """What is stale by a copy of the package in which one file is edited."""
    package = Path(microbiome_assets.__file__).parent
    copy = shutil.copytree(package, tmp_path / "copy" / package.name)
    text = (copy / file).read_text()
    assert old in text
    (copy / file).write_text(text.replace(old, new, 1))
    code = (
        "import pathlib, sys; from microbiome_assets.pipeline.planning.plan import Project, plan;"
        "print(*plan(Project(pathlib.Path(sys.argv[1])), ['gut.a'])[0].steps)"
    )
    command = [sys.executable, "-c", code, project.root]
    return set(subprocess.check_output(command, cwd=copy.parent, text=True).split())


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("models/forest/nodes.py", "\nimport numpy", "\n# A comment.\n\nimport numpy", set()),
        ("models/forest/nodes.py", '"""A uniform', '"""One uniform', set()),
        ("pipeline/steps/statistics.py", "Shannon diversity", "Shannon's diversity", set()),
        ("stats/wgcna/tree_cut.py", "\ndef ", "\nX = 1\ndef ", {"cooccurrence_network"}),
        ("pipeline/steps/statistics.py", "columns[1:]", "columns[2:]", {"cooccurrence_network"}),
        ("reports/templates/report.css", "{", "{ color: red;", {"cohort_report"}),
    ],
)
def test_our_code_outdates_the_steps_that_run_it(project, tmp_path, file, old, new, expected):
    stale = stale_steps_after(project, tmp_path, file, old, new)
    assert stale == (expected and expected | {"cohort_report"})


def test_a_kernel_outdates_the_models_that_the_registry_only_names(project, tmp_path):
    stale = stale_steps_after(project, tmp_path, "models/forest/nodes.py", "(30)", "(29)")
    assert {"validation_metrics", "trained_models"} <= stale
    assert not stale & {"raw_abundance", "diversity"}


def test_a_run_from_python_leaves_its_hosts_other_children_alone(project):
    bystander = get_context("spawn").Process(target=sleep, args=[120])
    bystander.start()
    project.report_of("gut").unlink()
    assert plan(project, ["gut"])[-1].steps == (STEPS["dataset_report"].name,)
    try:
        runner.run(project, [], deep=False, progress=runner.Progress(print, print, print))
        assert bystander.is_alive()
    finally:
        bystander.kill()
    assert set(states(project).values()) == {"current"}

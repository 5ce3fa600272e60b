import subprocess
import sys

import dagster as dg
import pytest

from microbiome_assets.cohorts.findings import CHECKS
from microbiome_assets.pipeline.definitions import ProjectResource, build_defs
from microbiome_assets.pipeline.definitions.history import open_history
from microbiome_assets.pipeline.definitions.uncomputed import NOT_COMPUTED
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.scaffold import template
from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of, steps_of
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.projects import make_project
from tests.shared_files import CHECKOUT
from tests.test_docs import blocks


@pytest.mark.parametrize("cohorts", [[], ["a.b"], [f"many.c{n}" for n in range(120)]])
def test_definitions_load(tmp_path, cohorts):
    definitions = build_defs(Project(tmp_path), cohorts)
    dg.Definitions.validate_loadable(definitions)
    assert {spec.key.path[0] for spec in definitions.resolve_all_asset_specs()} == {
        *STEPS,
        "data_folder",
        "cohort_edits",
        "dataset_edits",
    }


def test_loading_opens_no_file_of_the_project(project):
    code = """
import sys, pathlib
opened = []
sys.addaudithook(lambda event, about: event == "open" and opened.append(str(about[0])))
from microbiome_assets.pipeline.definitions import defs
job = defs().get_repository_def().get_job("cohorts")
print(job.partitions_def.get_partition_keys())
pathlib.Path("workspace.yaml").resolve().read_text()
print([pathlib.Path(path).name for path in opened if path.startswith(str(pathlib.Path.cwd()))])
"""
    output = subprocess.check_output([sys.executable, "-BPc", code], cwd=project.root, text=True)
    assert output.splitlines() == [str(project.cohort_keys()), "['workspace.yaml']"]


def test_a_users_own_asset_takes_a_result_as_its_argument(project, monkeypatch):
    monkeypatch.chdir(project.root)
    example = {"__name__": "my_assets"}
    exec(
        next(code for code in blocks(CHECKOUT / "docs/extending.md") if "dg.asset" in code), example
    )
    job = example["defs"].resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(
        partition_key="gut.b", asset_selection=[dg.AssetKey("worst_fold")]
    )
    predictions = Shelf(project, "gut.b", "validation_metrics").part("predictions")
    assert result.output_for_node("worst_fold") in set(predictions["fold"])


def test_an_asset_without_partitions_gets_every_cohorts_result_and_the_project(project):
    @dg.asset
    def sizes(checked_cohort, project: ProjectResource):
        return project.root, {key: len(own.checked_cohort) for key, own in checked_cohort.items()}

    definitions = dg.Definitions.merge(build_defs(project), dg.Definitions([sizes]))
    job = definitions.resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(asset_selection=[sizes.key])
    expected = dict.fromkeys(project.cohort_keys(), 32)
    assert result.output_for_node("sizes") == (str(project.root), expected)


def test_a_broken_manifest_does_not_break_the_load(tmp_path):
    project = make_project(tmp_path, "a.b")
    (project.data_of("a.b") / "cohort.yaml").write_bytes(b"\xff[")
    job = build_defs(project).resolve_job_def("cohorts")
    assert job.partitions_def.get_partition_keys() == ["a.b"]


def test_models_never_descend_from_whole_cohort_imputation_or_filtering():
    def ancestors(name):
        return {
            a
            for parent in {e.step.name for e in edges_of(STEPS[name]).values()}
            for a in {parent} | ancestors(parent)
        }

    for name in ("validation_metrics", "trained_models", "method_comparison", "dataset_model"):
        assert "checked_cohort" in ancestors(name)
        assert not ancestors(name) & {"imputed_metadata", "filtered_features", "leakage_audit"}


def test_ena_is_upstream_of_the_raw_tables(tmp_path):
    specs = build_defs(Project(tmp_path), ["a.b"]).resolve_all_asset_specs()
    parents = {s.key.path[0]: {dep.asset_key.path[0] for dep in s.deps} for s in specs}
    assert parents["raw_metadata"] == {
        "raw_ena_runs",
        "raw_ena_samples",
        "raw_abundance",
        "raw_views",
        "cohort_edits",
    }


def not_computed(result):
    """By asset, the reason on its page, or None if that shows a result."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    reasons = {e.asset_key.path[0]: e.metadata.get(NOT_COMPUTED) for e in events}
    return {asset: reason and reason.value for asset, reason in reasons.items()}


def test_materialize_all_says_what_it_did_not_compute_and_still_makes_the_report(project):
    job = build_defs(project).resolve_implicit_global_asset_job_def()
    names = "raw_ena_runs", "raw_views", "raw_metadata", "ablation", "cohort_report"
    selection = list(map(dg.AssetKey, names))
    result = job.execute_in_process(partition_key="gut.a", asset_selection=selection)
    assert not_computed(result) == {
        "raw_ena_runs": "Not used by gut.a, because its metadata is not from ENA.",
        "raw_views": "Not used by gut.a, because it has no further view.",
        "raw_metadata": None,
        "ablation": "It is slow, and was left out. The job slow_analyses or `run --deep` makes it.",
        "cohort_report": None,
    }
    checks = {(c.asset_key.path[0], c.check_name): c for c in result.get_asset_check_evaluations()}
    assert [at for at, check in checks.items() if not check.passed] == [("ablation", "up_to_date")]
    assert ("raw_views", "unique_ids") not in checks
    assert Shelf(project, "gut.a", "ablation").record() is None


@pytest.mark.parametrize(
    ("line", "key", "asset", "because"),
    [
        ("role: external", "solo.only", "panel", "its role is external"),
        ("skip: [panel]", "solo.only", "panel", "the settings leave it out"),
        ("skip: [panel]", "solo", "dataset_panel", "the settings leave it out"),
    ],
)
def test_an_unused_asset_says_why_and_not_its_earlier_result(project, line, key, asset, because):
    name = "cohort.yaml" if "role" in line else "../dataset.yaml"
    path = project.data_of("solo.only") / name
    path.write_text(f"{path.read_text()}{line}\n")
    job = build_defs(project).resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(partition_key=key, asset_selection=[dg.AssetKey(asset)])
    assert not_computed(result) == {asset: f"Not used by {key}, because {because}."}


def test_a_click_below_an_edit_names_all_that_is_to_be_made_first(project):
    path = project.data_of("gut.a") / "abundance.tsv"
    path.write_text(path.read_text().rstrip().rpartition("\t")[0] + "\t77\n")
    job = build_defs(project).resolve_job_def("cohorts")
    with pytest.raises(dg.Failure, match="order: raw_abundance, raw_metadata, checked_cohort of"):
        job.execute_in_process(partition_key="gut.a", asset_selection=[dg.AssetKey("diversity")])


def test_a_finished_cohort_has_no_missing_partition_in_its_job(project):
    assets = build_defs(project).resolve_job_def("cohorts").asset_layer.executable_asset_keys
    with open_history(project) as instance:
        assert [a for a in assets if "gut.a" not in instance.get_materialized_partitions(a)] == []


def test_every_check_belongs_to_an_asset():
    assert {check for step in STEPS.values() for check in step.checks} == set(CHECKS)


@pytest.mark.parametrize("key", ["gut.a", "gut", "solo"])
def test_each_materialization_of_a_command_shows_and_records_itself(project, key):
    with open_history(project) as instance:
        for step in (
            step for step in steps_of(key) if step.when == "always" and not step.needed_by
        ):
            where = dg.AssetRecordsFilter(dg.AssetKey(step.name), asset_partitions=[key])
            (event,) = instance.fetch_materializations(where, limit=5).records
            metadata = event.asset_materialization.metadata
            assert "base64" in metadata["figure"].value, step.name
            assert metadata["dagster/column_schema"].value.columns
            assert "|" in metadata["preview"].value
            assert metadata["settings"].value["folds"] == 2
            assert metadata["seed"].value == "0"
            assert "numpy" in metadata["versions"].value
            assert len(metadata["input fingerprints"].value) >= 2


@pytest.mark.parametrize("name", ["dagster.yaml", "workspace.yaml"])
def test_the_checkout_is_a_project_like_any_other(name):
    assert (CHECKOUT / name).read_text() == template(name)

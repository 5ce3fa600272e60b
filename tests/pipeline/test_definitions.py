import dagster as dg
import pytest

from microbiome_assets.cohorts.findings import CHECKS
from microbiome_assets.pipeline.definitions import build_defs
from microbiome_assets.pipeline.definitions.history import open_history
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.scaffold import template
from microbiome_assets.pipeline.steps.catalogue import STEPS, steps_of
from tests.projects import make_project
from tests.shared_files import CHECKOUT


@pytest.mark.parametrize("cohorts", [[], ["a.b"], [f"many.c{n}" for n in range(120)]])
def test_definitions_load_without_reading_any_file(tmp_path, cohorts):
    definitions = build_defs(Project(tmp_path), cohorts)
    dg.Definitions.validate_loadable(definitions)
    assert {spec.key.path[0] for spec in definitions.resolve_all_asset_specs()} == set(STEPS)


def test_a_broken_manifest_does_not_break_the_load(tmp_path):
    project = make_project(tmp_path, "a.b")
    (project.data_of("a.b") / "cohort.yaml").write_bytes(b"\xff[")
    job = build_defs(project).resolve_job_def("cohorts")
    assert job.partitions_def.get_partition_keys() == ["a.b"]


def test_models_never_descend_from_whole_cohort_imputation_or_filtering():
    def ancestors(name):
        return {a for parent in STEPS[name].needs for a in {parent} | ancestors(parent)}

    for name in ("validation_metrics", "trained_models", "method_comparison", "dataset_model"):
        assert "checked_cohort" in ancestors(name)
        assert not ancestors(name) & {"imputed_metadata", "filtered_features", "leakage_audit"}


def test_every_check_belongs_to_an_asset():
    assert {check for step in STEPS.values() for check in step.checks} == set(CHECKS)


@pytest.mark.parametrize("key", ["gut.a", "gut", "solo"])
def test_each_materialization_of_a_command_shows_and_records_itself(project, key):
    with open_history(project) as instance:
        for step in (step for step in steps_of(key) if step.when == "always"):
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

import shutil

import dagster as dg

from microbiome_assets.cohorts.remote import ena
from microbiome_assets.pipeline.definitions import build_defs
from microbiome_assets.pipeline.execution import make
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.cohorts.conftest import pauses as pauses
from tests.cohorts.local_server import closed_url
from tests.cohorts.test_ena import RUNS, STUDY, add_study, keep_half_a_study, sample_xml
from tests.cohorts.test_ena import archive as archive
from tests.pipeline.test_definitions import not_computed
from tests.projects import make_project

READING = ["raw_ena_runs", "raw_ena_samples", "raw_abundance", "raw_metadata", "checked_cohort"]


def read(project):
    """Bring the cohort's first assets up to date, and return those that were made."""
    made = []
    for name in READING:
        shelf = Shelf(project, "study.one", name)
        before = shelf.record()
        made += [name] * (shelf.store(make(project, shelf.key, STEPS[name], reuse=True)) != before)
    return made


def test_fetching_again_remakes_what_the_new_reply_changes(tmp_path, archive):
    project = make_project(tmp_path)
    add_study(tmp_path, exposures="age")
    assert read(project) == READING
    shutil.rmtree(project.cache / "ena")
    assert plan(project)[0].reason == "replies from ENA or MGnify changed"
    assert "checked_cohort" not in read(project)

    samples = "".join(map(sample_xml, RUNS["sample_accession"].unique())).replace(">40<", ">99<")
    (project.cache / "ena" / STUDY / "samples.xml").unlink()
    archive.overrides["/xml/SAMEA100"] = f"<SAMPLE_SET>{samples}</SAMPLE_SET>"
    archive.overrides["/xml/"] = 404, ""
    assert read(project) == READING[1:]
    assert (
        Shelf(project, "study.one", "checked_cohort").part("cohort").samples.exposures.age.max()
        == 99
    )


def test_a_kept_error_line_is_fetched_again(tmp_path, archive):
    project = make_project(tmp_path)
    add_study(tmp_path)
    read(project)
    keep_half_a_study(project.cache)
    assert plan(project)[0].reason == "replies from ENA or MGnify changed"
    read(project)
    assert len(Shelf(project, "study.one", "checked_cohort").part("cohort")) == 12
    assert read(project) == []


def test_a_run_table_that_nothing_needs_blocks_nothing(tmp_path, archive, monkeypatch):
    project = make_project(tmp_path, "own.files")
    manifest = project.data_of("own.files") / "cohort.yaml"
    manifest.write_text(manifest.read_text() + f"ena: {STUDY}\n")
    job = build_defs(project).resolve_job_def("cohorts")

    def run():
        selection = [dg.AssetKey(name) for name in READING]
        result = job.execute_in_process(partition_key="own.files", asset_selection=selection)
        shown = [name for name, reason in not_computed(result).items() if not reason]
        assert shown == [name for name in READING if Shelf(project, "own.files", name).record()]
        return shown

    with monkeypatch.context() as offline:
        offline.setenv(ena.ENA_URL_VARIABLE, closed_url())
        assert run() == READING[2:]
    assert plan(project)[0].steps[0] == "raw_ena_runs"
    assert run() == [READING[0], *READING[2:]]

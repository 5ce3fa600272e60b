"""The UI against `status`, through mistakes, their mending, schedules and terminated runs."""

import os
import shutil
import time

import dagster as dg
import pytest
from playwright.sync_api import expect

from microbiome_assets.cohorts.remote import ena, mgnify
from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE
from microbiome_assets.pipeline.definitions.history import RECORD_TAG, keys_in_flight, open_history
from microbiome_assets.pipeline.definitions.survey import SETTLE_SECONDS
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.steps.catalogue import steps_of
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.cohorts.test_ena import add_study
from tests.cohorts.test_ena import archive as archive
from tests.projects import states, stored, wait_for
from tests.system import pages
from tests.system.browser import PATIENCE, QUICK, browser_page, running_ui, use_definitions

# The real schedules, with a tick every minute.
EVERY_MINUTE = """
import dagster as dg
from microbiome_assets.pipeline.definitions import build_defs
from microbiome_assets.pipeline.project import Project

defs = build_defs(Project.from_environment())


def every_minute(real):
    @dg.schedule("* * * * *", name=real.name, job_name=real.job_name)
    def schedule(context):
        return real(context)

    return schedule


schedules = [every_minute(real) for real in defs.schedules]
defs = dg.Definitions(
    defs.assets, schedules, defs.sensors, defs.jobs, defs.resources, defs.executor
)
"""


def keep_only(project, dataset):
    for folder in project.data.iterdir():
        if folder.name != dataset:
            shutil.rmtree(folder)


def agrees(url, project, key):
    """Whether the pages show exactly the stored results, all current, with their checks."""
    if states(project)[key] != "current":
        return False
    shown = pages.partition(url, key)
    records = {a: Shelf(project, key, a).record() for k, a in stored(project) if k == key}
    flagged = {
        f"{a}.{f['check']}" for a, r in records.items() for f in r.findings if not f["passed"]
    }
    of_its_job = {step.name for step in steps_of(key) if step.when != "deep"}
    return (
        (shown.made, shown.failed) == (of_its_job, set())
        and pages.computed(url, key) == set(records)
        and shown.failed_checks <= flagged
        and shown.passed_checks >= {f"{asset}.up_to_date" for asset in of_its_job}
        and not pages.unsynced(url, key, of_its_job)
    )


def soon(condition):
    """Asked at leisure, since each answer takes the webserver a while."""
    return wait_for(lambda: condition() or time.sleep(2), 400)


def computing_runs(history, key):
    runs = history.get_runs(dg.RunsFilter(tags={"dagster/partition": key}))
    return [run for run in runs if RECORD_TAG not in run.tags]


def test_a_lost_history_a_bad_cell_a_typo_and_a_refused_folder(project):
    keep_only(project, "solo")
    shutil.rmtree(project.dagster_home)
    key, before = "solo.only", stored(project)
    table, manifest = (project.data_of(key) / name for name in ("abundance.tsv", "cohort.yaml"))
    with running_ui(project) as url, browser_page(project.root / "page.png") as page:
        soon(lambda: agrees(url, project, key) and agrees(url, project, "solo"))
        sound = pages.partition(url, key)
        assert "raw_abundance.valid_abundances" in sound.passed_checks

        good = table.read_text()
        table.write_text(good.rstrip().rpartition("\t")[0] + "\t-12\n")
        soon(lambda: "raw_abundance" in pages.partition(url, key).failed)
        red = pages.partition(url, key).failed_checks - sound.failed_checks
        assert red == {"raw_abundance.valid_abundances"}
        table.write_text(good)
        soon(lambda: agrees(url, project, key) and agrees(url, project, "solo"))

        good = manifest.read_text()
        manifest.write_text(good.replace("exposures:", "exposure:"))
        refused = shutil.copytree(manifest.parent, project.data / "solo" / "São Paulo")
        soon(lambda: pages.partition(url, key).failed == {"raw_abundance"})
        page.goto(f"{url}/assets/raw_abundance?view=checks&checkDetail=up_to_date")
        expect(page.get_by_text("exposures").first).to_be_visible(**PATIENCE)
        page.goto(f"{url}/assets/data_folder?view=checks")
        expect(page.get_by_text("São Paulo is ignored").first).to_be_visible(**PATIENCE)
        manifest.write_text(good)
        shutil.rmtree(refused)
        soon(lambda: agrees(url, project, key))
        page.reload()
        expect(page.get_by_text("Nothing found.").first).to_be_visible(**PATIENCE)
    assert stored(project) == before


def test_a_terminated_run_stays_stopped_until_an_edit(project):
    keep_only(project, "solo")
    key, settings = "solo.only", project.data_of("solo") / "dataset.yaml"
    with (
        running_ui(project) as url,
        browser_page(project.root / "page.png") as page,
        open_history(project) as history,
    ):
        settings.write_text("folds: 4\nrepeats: 200\n")
        wait_for(lambda: len(computing_runs(history, key)) == 2)
        run = computing_runs(history, key)[0]
        wait_for(lambda: history.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.STARTED)
        page.goto(f"{url}/runs/{run.run_id}")
        page.get_by_role("button", name="Terminate").click()
        page.get_by_role("button", name="Terminate 1 run").click()

        def refusals():
            reasons = [tick["skipReason"] or "" for tick in pages.ticks(url, "retrain_on_change")]
            return sum(f"{key} was terminated" in reason for reason in reasons)

        soon(lambda: refusals() >= 2)
        assert len(computing_runs(history, key)) == 2
        soon(lambda: "cohort_report.up_to_date" in pages.partition(url, key).failed_checks)

        settings.write_text(QUICK)
        wait_for(lambda: len(computing_runs(history, key)) == 3)


@pytest.fixture
def pauses(monkeypatch):
    """For `archive`. Unlike that of the readers' tests, it leaves the clock alone."""
    monkeypatch.delenv(MIRROR_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_schedules_alone_with_a_new_cohort_from_ena(project, archive):
    keep_only(project, "solo")
    use_definitions(project, EVERY_MINUTE)
    servers = {name: os.environ[name] for name in (ena.ENA_URL_VARIABLE, mgnify.URL_VARIABLE)}
    with (
        running_ui(project, env=servers) as url,
        browser_page(project.root / "page.png") as page,
        open_history(project) as history,
    ):
        pages.stop_sensor(url, "retrain_on_change")
        manifest = project.data_of("solo.only") / "cohort.yaml"
        original, watched = manifest.read_text(), {"raw_abundance", "verdict", "cohort_report"}

        def edit():
            manifest.write_text(original + "citation: A study.\n")
            soon(lambda: pages.unsynced(url, "solo.only", watched) == watched)
            soon(lambda: pages.unsynced(url, "solo", ["dataset_model"]))

        edit()
        manifest.write_text(original)
        soon(lambda: agrees(url, project, "solo.only") and agrees(url, project, "solo"))
        edit()
        soon(lambda: "cohort_report.up_to_date" in pages.partition(url, "solo.only").failed_checks)
        page.goto(f"{url}/assets/cohort_report?view=partitions&partition=solo.only")
        expect(page.get_by_text("Unsynced").first).to_be_visible(**PATIENCE)

        page.goto(f"{url}/locations/microbiome_assets/schedules/nightly_cohorts")
        page.get_by_role("button", name="Preview tick result").click()
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("button", name="Launch all").click()
        soon(lambda: agrees(url, project, "solo.only"))

        # With both sensors off, nothing reloads the definitions before the tick.
        pages.stop_sensor(url, "show_status")
        wait_for(lambda: not keys_in_flight(history))
        add_study(project.root, exposures="age")
        (project.data_of("study") / "dataset.yaml").write_text(QUICK)
        shutil.rmtree(project.cache / "ena")
        project.report_of("solo.only").unlink()
        wait_for(lambda: all(time.time() - t.changed > SETTLE_SECONDS for t in plan(project)))
        pages.start_schedule(url, "nightly_cohorts")
        soon(lambda: {states(project)[key] for key in ("solo.only", "study.one")} == {"current"})
        first = pages.ticks(url, "nightly_cohorts")[-1]
        launched = [history.get_run_by_id(run).tags["dagster/partition"] for run in first["runIds"]]
        assert sorted(launched) == ["solo.only", "study.one"]

        pages.reload(url)
        soon(lambda: agrees(url, project, "study.one"))
        assert {"raw_ena_runs", "raw_ena_samples"} <= pages.computed(url, "study.one")
        assert "raw_ena_runs" not in pages.computed(url, "solo.only")

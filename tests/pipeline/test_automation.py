import shutil

import dagster as dg
import pytest
from filelock import FileLock

from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.addresses import UI_URL_VARIABLE
from microbiome_assets.pipeline.definitions import build_defs, history, survey
from microbiome_assets.pipeline.definitions.edits import observe_edits
from microbiome_assets.pipeline.planning.plan import plan
from tests.projects import add_simulated, free_port, states


@pytest.fixture
def instance(project, monkeypatch):
    monkeypatch.setattr(survey, "SETTLE_SECONDS", 0)
    monkeypatch.setenv(UI_URL_VARIABLE, f"http://127.0.0.1:{free_port()}")
    with history.open_history(project) as instance:
        yield instance


def tick(definitions, instance, sensor="retrain_on_change"):
    context = dg.build_sensor_context(instance, definitions=definitions)
    return definitions.resolve_sensor_def(sensor).evaluate_tick(context)


def settle(project, instance):
    """Run what the sensor asks for until it asks for nothing. Returns the keys in order."""
    definitions, keys = build_defs(project), []
    while requests := tick(definitions, instance).run_requests:
        for request in requests:
            keys.append(request.partition_key)
            assert len(keys) < 5, f"the sensor loops: {keys}"
            execute(definitions, instance, request)
    return keys


def execute(definitions, instance, request):
    job = definitions.resolve_job_def(request.job_name).get_subset(
        asset_selection=set(request.asset_selection),
        asset_check_selection=set(request.asset_check_keys),
    )
    return job.execute_in_process(
        instance=instance,
        partition_key=request.partition_key,
        tags=request.tags,
        raise_on_error=False,
    )


def test_a_run_overtaken_by_an_edit_is_started_again_once_that_is_undone(project, instance):
    project.report_of("gut").unlink()
    definitions, path = build_defs(project), project.data_of("gut.a") / "metadata.tsv"
    (request,), original = tick(definitions, instance).run_requests, path.read_text()
    path.write_text(original.replace("\tcase\t", "\tcontrol\t", 1))
    assert not execute(definitions, instance, request).success
    path.write_text(original)
    assert settle(project, instance) == ["gut"]


def test_a_run_that_died_without_a_note_is_not_started_again(project, instance):
    project.report_of("gut").unlink()
    definitions = build_defs(project)
    (request,) = tick(definitions, instance).run_requests
    job = definitions.resolve_job_def(request.job_name)
    instance.report_run_failed(instance.create_run_for_job(job, tags=request.tags))
    assert "gut failed" in tick(definitions, instance).skip_message


def test_a_failed_cohort_is_tried_once_and_named_and_its_check_fails(project, instance):
    path = project.data_of("gut.a") / "metadata.tsv"
    path.write_text(path.read_text().replace("\tcase\t", "\tcontrol\t"))
    shutil.rmtree(project.results_of("solo") / "meta_analysis")
    assert settle(project, instance) == ["gut.a", "solo"]
    assert "gut.a failed" in tick(build_defs(project), instance).skip_message
    assert states(project)["gut"] == "waiting"
    assert ModelVersions(project.models_of("gut")).current().number == 1
    (run,) = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
    logs = instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [entry.dagster_event.event_specific_data for entry in logs]
    assert [(c.check_name, c.partition) for c in checks if not c.passed] == [
        ("both_classes", "gut.a")
    ]


def test_the_schedules_skip_unless_something_changed(project, instance):
    definitions = build_defs(project)
    context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
    cohorts, datasets = (
        definitions.resolve_schedule_def(f"nightly_{job}") for job in ("cohorts", "datasets")
    )
    assert cohorts.evaluate_tick(context).skip_message == "Nothing has changed."
    project.report_of("gut").unlink()
    assert [r.partition_key for r in datasets.evaluate_tick(context).run_requests] == ["gut"]
    assert "left to nightly_datasets" in cohorts.evaluate_tick(context).skip_message
    project.report_of("gut.a").unlink()
    (project.data_of("gut") / "dataset.yaml").write_text("folds: 3\nrepeats: 1\n")
    assert "gut out of date: follows gut.a" in datasets.evaluate_tick(context).skip_message
    add_simulated(project, "gut.new")
    keys = [r.tags[history.PARTITION_TAG] for r in cohorts.evaluate_tick(context).run_requests]
    assert keys == ["gut.a", "gut.b", "gut.new"]


def test_without_a_webserver_the_sensor_names_the_waiting_cohort(project, instance):
    definitions = build_defs(project)
    add_simulated(project, "gut.c")
    result = tick(definitions, instance)
    assert not result.run_requests
    assert "gut.c" in result.skip_message


def test_the_sensor_stands_back_for_a_command_and_for_a_copy(project, instance, monkeypatch):
    project.report_of("gut.a").unlink()
    definitions = build_defs(project)
    assert tick(definitions, instance).run_requests
    with FileLock(project.lock_path("run")):
        assert not tick(definitions, instance).run_requests
    monkeypatch.setattr(survey, "SETTLE_SECONDS", 3600)
    assert not tick(definitions, instance).run_requests


def test_a_hand_launched_run_that_was_terminated_stays_stopped(project, instance):
    project.report_of("gut.a").unlink()
    definitions = build_defs(project)
    job, tags = definitions.resolve_job_def("cohorts"), {history.PARTITION_TAG: "gut.a"}
    instance.report_run_canceled(instance.create_run_for_job(job, tags=tags))
    assert "gut.a was terminated" in tick(definitions, instance).skip_message
    manifest = project.data_of("gut.a") / "cohort.yaml"
    manifest.write_text(manifest.read_text() + "citation: A study.\n")
    assert [r.partition_key for r in tick(definitions, instance).run_requests] == ["gut.a"]


def test_a_run_that_ended_with_its_ui_is_started_again(project, instance):
    project.report_of("gut").unlink()
    definitions = build_defs(project)
    (request,) = tick(definitions, instance).run_requests
    job = definitions.resolve_job_def(request.job_name)
    instance.create_run_for_job(job, tags=request.tags, status=dg.DagsterRunStatus.STARTED)
    history.close_abandoned_ui_runs(instance)
    assert tick(definitions, instance).run_requests


def test_the_history_needs_no_correction_after_a_command_or_a_retraining(project, instance):
    definitions, manifest = build_defs(project), project.data_of("solo.only") / "cohort.yaml"
    assert not tick(definitions, instance, "show_status").run_requests
    manifest.write_text(manifest.read_text() + "citation: A study.\n")
    for target in plan(project, ["solo"]):
        observe_edits(instance, target)
    assert settle(project, instance) == ["solo.only", "solo"]
    assert not tick(definitions, instance, "show_status").run_requests


def test_checks_that_a_failed_click_never_ran_are_not_left_failed(project, instance):
    path = project.data_of("gut.a") / "abundance.tsv"
    path.write_text(path.read_text().rstrip().rpartition("\t")[0] + "\t-12\n")
    definitions = build_defs(project)
    assets = [dg.AssetKey(name) for name in ("raw_abundance", "raw_metadata")]
    definitions.resolve_implicit_global_asset_job_def().execute_in_process(
        instance=instance, partition_key="gut.a", asset_selection=assets, raise_on_error=False
    )

    def recordings():
        requests = tick(definitions, instance, "show_status").run_requests
        return [request for request in requests if request.partition_key == "gut.a"]

    (request,) = recordings()
    assert not request.asset_selection
    skipped = {key.to_user_string() for key in request.asset_check_keys}
    assert {"raw_abundance:unique_ids", "raw_metadata:unique_ids"} <= skipped
    assert "raw_abundance:valid_abundances" not in skipped
    assert execute(definitions, instance, request).success
    assert not recordings()

"""Our event log keeps Dagster's files, and Dagster's behaviour."""

import threading

import dagster as dg

from microbiome_assets.pipeline.definitions.event_log import EventLog
from microbiome_assets.pipeline.definitions.history import open_history
from tests.projects import make_project


@dg.asset
def counted():
    return 1


def test_dagsters_own_storage_and_ours_read_each_others_history(tmp_path):
    project = make_project(tmp_path)
    project.dagster_home.mkdir()
    quiet = {"telemetry": {"enabled": False}}
    with dg.DagsterInstance.local_temp(str(project.dagster_home), quiet) as plain:
        first = dg.materialize([counted], instance=plain).run_id
        with open_history(project) as ours:
            assert isinstance(ours.event_log_storage, EventLog)
            second = dg.materialize([counted], instance=ours).run_id
            for instance in (plain, ours):
                made = instance.fetch_materializations(counted.key, limit=5).records
                assert [record.run_id for record in made] == [second, first]
                ends = [instance.all_logs(run)[-1].dagster_event_type for run in (first, second)]
                assert ends == [dg.DagsterEventType.RUN_SUCCESS] * 2


def test_a_runs_page_hears_of_an_event_while_the_run_goes_on(tmp_path):
    project, heard = make_project(tmp_path), threading.Event()
    with open_history(project) as writer, open_history(project) as page:
        run = writer.get_run_by_id(dg.materialize([counted], instance=writer).run_id)

        def hear(event, _cursor):
            if event.message == "one more":
                heard.set()

        page.watch_event_logs(run.run_id, None, hear)
        writer.report_engine_event("one more", run)
        assert heard.wait(30)


def test_plain_dagster_finds_the_history_of_a_project_that_was_moved(tmp_path, monkeypatch):
    project = make_project(tmp_path / "old")
    with open_history(project) as instance:
        dg.materialize([counted], instance=instance)
    home = project.root.rename(tmp_path / "new") / ".dagster"
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    with dg.DagsterInstance.from_config(str(home)) as instance:
        assert instance.all_asset_keys() == [counted.key]
    assert not project.root.exists()


def test_a_users_own_storage_is_left_alone(tmp_path):
    project = make_project(tmp_path / "project")
    settings = f"storage: {{sqlite: {{base_dir: '{tmp_path / 'elsewhere'}'}}}}"
    (project.root / "dagster.yaml").write_text(settings)
    with open_history(project) as instance:
        run_id = dg.materialize([counted], instance=instance).run_id
    assert list((tmp_path / "elsewhere").rglob(f"{run_id}.db"))
    assert not list(project.dagster_home.rglob("*.db"))

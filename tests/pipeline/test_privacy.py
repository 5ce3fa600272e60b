"""Dagster obeys the project's settings, and sends nothing, whatever the project's path."""

import pytest

from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.definitions.history import open_history
from microbiome_assets.pipeline.privacy import plain_dagster_home
from tests.projects import make_project


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


@pytest.mark.parametrize("name", ["study [2]", "why?", "a*", "my%20study", "étude 研究 100%"])
def test_settings_are_read_and_history_stays_in_the_project(tmp_path, name):
    project = make_project(tmp_path / name)
    with open_history(project) as instance:
        assert not instance.telemetry_enabled
        assert instance.get_settings("concurrency")["runs"]["max_concurrent_runs"] == 2
    assert (project.dagster_home / "history/runs.db").stat().st_size
    assert list(tmp_path.iterdir()) == [project.root]


@pytest.mark.parametrize("text", ["", "run_retries: {enabled: true}", "telemetry: {enabled: true}"])
def test_telemetry_is_off_whatever_the_users_settings_say(tmp_path, text):
    project = make_project(tmp_path)
    (tmp_path / "dagster.yaml").write_text(text)
    with open_history(project) as instance:
        assert (instance.telemetry_enabled, instance.nux_enabled) == (False, False)
    assert (tmp_path / "dagster.yaml").read_text() == text


@pytest.mark.parametrize("text", ["a: [", "- a", "no_such_setting: 1"])
def test_bad_settings_are_refused_by_their_file(tmp_path, text):
    project = make_project(tmp_path)
    (tmp_path / "dagster.yaml").write_text(text)
    with pytest.raises(UserError, match=str(tmp_path / "dagster.yaml")):
        open_history(project)


def test_a_link_is_not_kept_where_others_can_write(tmp_path):
    project = make_project(tmp_path / "[a]")
    plain_dagster_home(project).parent.chmod(0o777)
    with pytest.raises(UserError, match="not yours alone"):
        plain_dagster_home(project)

"""The commands in an awkward path, with settings that do not mention telemetry."""

import httpx

from tests.projects import command, make_project
from tests.system.browser import running_ui


def test_run_and_ui_log_no_telemetry_and_leave_the_home_folder_empty(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR", "DAGSTER_HOME"):
        monkeypatch.delenv(variable, raising=False)
    project = make_project(tmp_path / "projects" / "étude [2] *? 100%41", "gut.a")
    (project.root / "dagster.yaml").write_text("")

    command(project, "run")
    assert project.report_of("gut").exists()
    assert "Version 1" in command(project, "versions", "gut")
    with running_ui(project) as url:
        query = {"query": "{ runsOrError { ... on Runs { count } } assetNodes { id } }"}
        answer = httpx.post(f"{url}/graphql", json=query, trust_env=False).json()["data"]
        assert answer["runsOrError"]["count"] >= 2
        assert answer["assetNodes"]
        assert '"telemetryEnabled": false' in httpx.get(url, trust_env=False).text

    assert list(home.iterdir()) == []
    assert list(project.root.parent.iterdir()) == [project.root]
    assert not list(project.dagster_home.glob(".telemetry"))
    assert not list(project.dagster_home.rglob("event.log"))

"""After any fault the user's files are untouched, the last good results open, and the next run
ends with the numbers of a clean one."""

import resource
import shutil
import signal
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread, Timer

import psutil
import pytest
import yaml
from filelock import FileLock

from microbiome_assets.digests import checksum
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.projects import (
    assert_same_numbers,
    command,
    start,
    states,
    stored,
    user_files,
    wait_for,
)

OTHER_SEED = "folds: 2\nrepeats: 1\nseed: 1\n"


@pytest.fixture(scope="module")
def reseeded(finished_project, tmp_path_factory):
    root = shutil.copytree(finished_project.root, tmp_path_factory.mktemp("reseeded") / "project")
    project = type(finished_project)(root)
    (project.data_of("solo") / "dataset.yaml").write_text(OTHER_SEED)
    command(project, "run")
    return project


@pytest.fixture
def outdated(project, reseeded):
    """A project with good results that a new seed has outdated. Must recover after the test."""
    (project.data_of("solo") / "dataset.yaml").write_text(OTHER_SEED)
    files, assets = user_files(project), set(stored(project))
    yield project
    assert user_files(project) == files
    assert set(stored(project)) == assets
    assert_usable(project)
    command(project, "run")
    assert_same_numbers(project, reseeded)
    assert ModelVersions(project.models_of("solo")).current().number == 2


def assert_usable(project):
    for key, asset in stored(project):
        assert Shelf(project, key, asset).tables()
    table = project.data_of("solo.only") / "abundance.tsv"
    assert "probability" in command(project, "predict", "solo", "--abundance", str(table))


def after_a_step(process):
    """Wait until the run has stored something. Returns its processes, or nothing if it ended."""
    for line in process.stdout:
        if line.rstrip().endswith(" s)"):
            return psutil.Process(process.pid).children(recursive=True)
    return []


def assert_gone(processes):
    wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in processes), 30)


def test_killed_again_and_again(outdated):
    assets, kills = set(stored(outdated)), 0
    while workers := after_a_step(process := start(outdated, "run")):
        process.kill()
        process.communicate()
        assert_gone(workers)
        assert set(stored(outdated)) == assets
        kills += 1
    process.communicate()
    assert kills >= 3


def test_a_killed_worker_is_named(outdated):
    process = start(outdated, "run")
    for worker in after_a_step(process):
        worker.kill()
    output = process.communicate()[0]
    assert process.returncode == 1
    assert "solo.only failed: its process was killed" in output


def test_ctrl_c(outdated):
    process = start(
        outdated, "run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    workers = after_a_step(process)
    for each in [process, *workers]:
        each.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[0]
    assert process.returncode == 130
    assert_gone(workers)


@pytest.mark.parametrize("room", [0, 300_000])
def test_no_room_to_write(outdated, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    output = command(outdated, "run", code=1, preexec_fn=limit)
    assert "File too large" in output or "I/O error" in output, output


def test_two_runs_at_once_do_the_work_once(outdated):
    processes = [start(outdated, "run") for _ in range(2)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert "".join(outputs).count("solo.only: validation_metrics") == 1


def test_a_file_edited_during_a_run(outdated):
    path = outdated.data_of("solo.only") / "metadata.tsv"
    original = path.read_text()
    path.write_text(original.replace("\tcase\t", "\tcontrol\t", 1))
    process = start(outdated, "run")
    after_a_step(process)
    path.write_text(original)
    process.communicate()
    assert process.returncode == 0
    assert set(states(outdated).values()) == {"current"}


def test_an_edit_while_dagster_lags_behind_the_steps(outdated):
    settings = outdated.data_of("solo") / "dataset.yaml"
    settings.write_text("folds: 2\nrepeats: 1\ndisease_prevalence: 0.2\n")
    with FileLock(outdated.lock_path("history")):
        process = start(outdated, "run")
        if_hung = Timer(300, process.kill)
        if_hung.daemon = True
        if_hung.start()
        assert any(line.startswith("solo: started") for line in process.stdout)
        settings.write_text(OTHER_SEED)
        assert any(line.startswith("solo.only: started") for line in process.stdout)
    output = process.communicate()[0]
    if_hung.cancel()
    assert process.returncode == 0, output
    assert "solo.only: Dagster's run failed: The inputs of solo.only changed" in output


def test_a_truncated_file(outdated):
    path = outdated.data_of("solo.only") / "abundance.tsv"
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"\t", len(whole) // 2 + 40)])
    assert "solo.only failed" in command(outdated, "run", code=1)
    assert ModelVersions(outdated.models_of("solo")).current().number == 1
    path.write_bytes(whole)


def test_a_corrupt_download(project, finished_project, tmp_path):
    manifest, whole = project.data_of("solo.only") / "cohort.yaml", tmp_path / "whole.tsv"
    shutil.copyfile(manifest.with_name("abundance.tsv"), whole)
    served = tmp_path / "abundance.tsv"
    served.write_bytes(whole.read_bytes()[:-200])
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{served.name}"
        remote = {"abundance": {"url": url, "sha256": checksum(whole)}}
        manifest.write_text(yaml.safe_dump(yaml.safe_load(manifest.read_text()) | remote))
        assert "checksum" in command(project, "run", code=1)
        assert_usable(project)
        whole.replace(served)
        command(project, "run")
        server.shutdown()
    for asset in ("raw_abundance", "validation_metrics"):
        found, clean = (
            Shelf(p, "solo.only", asset).part(asset) for p in (project, finished_project)
        )
        assert found.equals(clean)

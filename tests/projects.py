"""Small simulated projects, and the command run on them as a user runs it."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.examples.demo import write_simulation
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.pipeline.execution import make
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.project import Project, cohort_of
from microbiome_assets.pipeline.scaffold import template
from microbiome_assets.pipeline.steps.catalogue import STEPS, steps_of
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.shared_files import shared_file

COMMAND = str(Path(sys.executable).with_name("microbiome-assets"))


def make_project(root, *keys):
    project = Project(Path(root))
    project.data.mkdir(parents=True)
    for name in ("dagster.yaml", "workspace.yaml"):
        (project.root / name).write_text(template(name))
    for key in keys:
        add_simulated(project, key)
    return project


def released_project(folder):
    """The demo, with its results and its model, as release 0.1.0 stored it."""
    shutil.unpack_archive(
        shared_file("released/demo-project-5c036be.tar.xz"), folder, filter="data"
    )
    return Project(folder / "study")


def add_simulated(project, key):
    """Copy in under a dot-name and rename, as the manual advises."""
    folder = project.data_of(key)
    seed = int(hashlib.sha256(key.encode()).hexdigest()[:6], 16)
    simulation = simulate_cohort(
        cases=16, controls=16, taxa=20, effect=3, seed=seed, name=cohort_of(key)
    )
    write_simulation(simulation, folder.with_name(".incoming"))
    settings = folder.parent / "dataset.yaml"
    if not settings.exists():
        settings.write_text("folds: 2\nrepeats: 1\n")
    folder.with_name(".incoming").rename(folder)


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MICROBIOME_ASSETS_")}
    return inherited | variables


def start(project, *arguments, env=None, executable=COMMAND, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
    return subprocess.Popen(
        [executable, *arguments],
        cwd=project.root,
        env=environment(**env or {}),
        text=True,
        **options,
    )


def command(project, *arguments, env=None, code=0, **options):
    """Run to the end, check the exit code, and return what was printed."""
    process = start(project, *arguments, env=env, **options)
    output = process.communicate(timeout=900)[0]
    assert process.returncode == code, output
    assert "Traceback" not in output, output
    return output


def states(project, **options):
    return {target.key: target.state for target in plan(project, **options)}


def bring_up_to_date(project, names=(), deep=False):
    """Do what the plan asks, in this process. Returns the assets that were made again."""
    before = stored(project)
    for _ in ("cohorts", "datasets"):
        for target in plan(project, names, deep=deep):
            for name in target.steps:
                made = make(project, target.key, STEPS[name], reuse=True)
                Shelf(project, target.key, name).store(made)
    assert {target.state for target in plan(project, names, deep=deep)} == {"current"}
    return {at[1] for at, folder in stored(project).items() if before.get(at) != folder}


def stored(project):
    """The folder of each stored result, which is new whenever the result is made again."""
    return {
        (key, step.name): record.folder
        for key in project.all_keys()
        for step in steps_of(key)
        if (record := Shelf(project, key, step.name).record())
    }


def remade(project, before):
    return {
        key for (key, name), folder in stored(project).items() if before.get((key, name)) != folder
    }


def assert_same_numbers(project, reference):
    compared = [at for at in stored(reference) if at[1] != "dataset_model"]
    assert compared
    for key, asset in compared:
        found = Shelf(project, key, asset).tables()
        for name, table in Shelf(reference, key, asset).tables().items():
            pd.testing.assert_frame_equal(found[name], table, check_exact=True, obj=f"{key} {name}")


def user_files(project):
    return {path: path.read_bytes() for path in project.data.rglob("*") if path.is_file()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result

"""Whole commands on the public cohorts and the simulated demo, with the default analyses. Times are
wall time, unless they say CPU."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.timing import Row, yardstick
from microbiome_assets.cohorts.examples.demo import write_simulation
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.skipping import SKIPPABLE
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import steps_of
from microbiome_assets.pipeline.storage.shelf import Shelf

COMMAND = Path(sys.executable).with_name("microbiome-assets")
_UI_START_SECONDS = 30


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: int


def cost(project: Project, *arguments: str, weigh: bool = False) -> Cost:
    """Run a command. CPU and, with `weigh`, memory are summed over all its processes."""
    before, start, peak = os.times(), time.perf_counter(), 0
    process = psutil.Popen([COMMAND, *arguments], cwd=project.root, stdout=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(0.25 if weigh else None):
                raise RuntimeError(f"`{' '.join(arguments)}` failed")
            break
        except psutil.TimeoutExpired:
            peak = max(peak, _resident(process))
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Cost(time.perf_counter() - start, cpu, peak)


def _resident(process: psutil.Process) -> int:
    """A page that several processes share counts once."""
    try:
        return sum(p.memory_full_info().pss for p in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def within(work: str, seconds: float, most: float) -> Row:
    return Row(work, seconds, aim=f"at most {most} Y", met=seconds <= most * yardstick())


def asset_rows(project: Project, key: str) -> Iterator[Row]:
    for step in steps_of(key):
        if record := Shelf(project, key, step.name).record():
            yield Row(f"{key}: {step.name}", record.seconds, for_manual=False)


def seconds_in_the_ui(project: Project, dataset: Path) -> float:
    """From moving a dataset's folder into a project whose UI is up, until its report is there."""
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        ports = [str(server.getsockname()[1]) for server in (one, two)]
    command = [COMMAND, "ui", "--port", ports[0], "--reports-port", ports[1]]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL) as ui:
        try:
            time.sleep(_UI_START_SECONDS)
            start = time.perf_counter()
            dataset.rename(project.data_of(dataset.name))
            while not project.report_of(dataset.name).exists():
                if ui.poll() is not None or time.perf_counter() - start > 3600:
                    raise RuntimeError(f"The UI made no report on {dataset.name}.")
                time.sleep(0.1)
            return time.perf_counter() - start
        finally:
            ui.terminate()


def example_project(root: Path, example: str) -> Project:
    root.mkdir()
    project = Project(root)
    cost(project, "init")
    cost(project, "add", "--example", example)
    return project


def first_runs(folder: Path, whole: Project) -> Iterator[Row]:
    # Compiles the kernels, which is done once for each install.
    cost(example_project(folder / "first", "papers"), "run", "demo")
    yield within("`run`: the papers' four cohorts and the demo", cost(whole, "run").wall, 90)
    spain = example_project(folder / "spain", "papers")
    one = cost(spain, "run", "pdac.spain")
    yield within(f"`run pdac.spain`, on {one.cpu / one.wall:.1f} cores", one.wall, 20)
    yield from asset_rows(spain, "pdac.spain")
    yield within("`--deep` after that", cost(spain, "run", "pdac.spain", "--deep").wall, 150)
    bare = example_project(folder / "bare", "papers")
    (bare.data_of("pdac") / "dataset.yaml").write_text(f"skip: [{', '.join(SKIPPABLE)}]\n")
    yield Row("`run pdac.spain`, skipping all that can be", cost(bare, "run", "pdac.spain").wall)
    crc = example_project(folder / "crc", "crc")
    yield within("`run crc`, ten cohorts", cost(crc, "run", "crc").wall, 105)
    yield from asset_rows(crc, "crc")


def later_runs(project: Project) -> Iterator[Row]:
    yield within("`run` with nothing to do", cost(project, "run").wall, 5)
    manifest, settings = project.data / "pdac/spain/cohort.yaml", project.data / "pdac/dataset.yaml"
    manifest.write_text(manifest.read_text().replace("(2022), Gut.", "(2022), Gut 71."))
    yield within("`run pdac` after editing a citation, CPU", cost(project, "run", "pdac").cpu, 15)
    settings.write_text("mediation_interaction: true\n")
    yield within("`run pdac` after a mediation setting, CPU", cost(project, "run", "pdac").cpu, 22)
    if len(ModelVersions(project.models_of("pdac")).all()) > 1:
        raise RuntimeError("An edit that no model reads made a new version.")


def ui_runs(folder: Path) -> Iterator[Row]:
    project = example_project(folder / "ui", "papers")
    waiting = project.data.rename(folder / "waiting")
    project.data.mkdir()
    shutil.rmtree(waiting / "pdac/germany")
    seconds = seconds_in_the_ui(project, waiting / "pdac")
    yield Row("`ui`: from dropping in Spain to its dataset's report", seconds)


def short_commands(project: Project) -> Iterator[Row]:
    table = (project.data_of("demo") / "new_abundance.tsv").read_text().splitlines()
    first_sample = "".join("\t".join(line.split("\t")[:2]) + "\n" for line in table)
    (project.root / "one.tsv").write_text(first_sample)
    yield Row(
        "`predict`, one sample", cost(project, *["predict", "demo", "--abundance", "one.tsv"]).wall
    )
    labelled = simulated_files(project.root / "labelled", samples=100, seed=7, taxa=60)
    yield Row("`evaluate`, 100 samples", cost(project, "evaluate", "demo", *labelled).wall)
    for line in ("--help", "status", "show validation_metrics pdac.spain", "inspect one.tsv"):
        yield Row(f"`{line.split()[0]}`", cost(project, *line.split()).wall)


def simulated_files(folder: Path, samples: int, seed: int, **options: int) -> list[str]:
    """Write a new labelled cohort, and return the options that give it to `evaluate`."""
    half = samples // 2
    simulation = simulate_cohort(cases=half, controls=half, mediator=True, seed=seed, **options)
    write_simulation(simulation, folder)
    files = [f"--{name}={folder / name}.tsv" for name in ("abundance", "metadata")]
    return [*files, "--label=status", "--case=case", "--control=control", f"-o{folder / 'out'}"]


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole = example_project(folder / "whole", "papers")
        yield from first_runs(folder, whole)
        yield from later_runs(whole)
        yield from ui_runs(folder)
        yield from short_commands(whole)

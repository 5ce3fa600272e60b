"""Each command and asset, timed from outside, on the real cohorts and the demo."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.timing import Row, yardstick
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import steps_of
from microbiome_assets.pipeline.storage.shelf import Shelf

COMMAND = Path(sys.executable).with_name("microbiome-assets")


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: int


def cost(project: Project, *arguments: str) -> Cost:
    """Run a command. CPU and memory are summed over all its processes."""
    before, start, peak = os.times(), time.perf_counter(), 0
    process = psutil.Popen([COMMAND, *arguments], cwd=project.root, stdout=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(0.25):
                raise RuntimeError(f"`{' '.join(arguments)}` failed")
            break
        except psutil.TimeoutExpired:
            peak = max(peak, _resident(process))
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Cost(time.perf_counter() - start, cpu, peak)


def _resident(process: psutil.Process) -> int:
    try:
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def within(work: str, seconds: float, most: float) -> Row:
    return Row(work, seconds, aim=f"at most {most} Y", met=seconds <= most * yardstick())


def asset_rows(project: Project, key: str) -> Iterator[Row]:
    for step in steps_of(key):
        if record := Shelf(project, key, step.name).record():
            yield Row(f"{key}: {step.name}, wall", record.seconds)


def papers_project(root: Path) -> Project:
    root.mkdir()
    project = Project(root)
    cost(project, "init")
    cost(project, "add", "--example", "papers")
    return project


def edit_rows(project: Project) -> Iterator[Row]:
    manifest, settings = project.data / "pdac/spain/cohort.yaml", project.data / "pdac/dataset.yaml"
    manifest.write_text(manifest.read_text().replace("(2022), Gut.", "(2022), Gut 71."))
    yield within("`run pdac` after editing a citation, CPU", cost(project, "run", "pdac").cpu, 15)
    settings.write_text("mediation_interaction: true\n")
    yield within("`run pdac` after a mediation setting, CPU", cost(project, "run", "pdac").cpu, 22)
    if len(ModelVersions(project.models_of("pdac")).all()) > 1:
        raise RuntimeError("An edit that no model reads made a new version.")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        whole, spain = (papers_project(Path(folder) / name) for name in ("whole", "spain"))
        everything = cost(whole, "run")
        yield within("`run`, four cohorts and the demo, wall", everything.wall, 450)
        one = cost(spain, "run", "pdac.spain")
        yield within("`run pdac.spain`, CPU", one.cpu, 150)
        yield Row(f"`run pdac.spain`, wall ({one.cpu / one.wall:.1f} cores busy)", one.wall)
        yield Row("`run pdac.spain --deep`, wall", cost(spain, "run", "pdac.spain", "--deep").wall)
        yield within("`run` with nothing to do", cost(whole, "run").wall, 5)

        yield from edit_rows(whole)

        table = (whole.data_of("demo") / "new_abundance.tsv").read_text().splitlines()
        first_sample = "".join("\t".join(line.split("\t")[:2]) + "\n" for line in table)
        (whole.root / "one.tsv").write_text(first_sample)
        predicting = cost(whole, "predict", "demo", "--abundance", "one.tsv")
        yield within("`predict`, one sample", predicting.wall, 5)
        for line in ("--help", "status", "show validation_metrics pdac.spain", "inspect one.tsv"):
            yield Row(f"`{line}`", cost(whole, *line.split()).wall)
        yield from asset_rows(spain, "pdac.spain")
        for key in ("pdac", "demo.north"):
            yield from asset_rows(whole, key)

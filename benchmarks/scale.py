"""Simulated inputs far above the usual size: one huge cohort, and a dataset of very many."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import asset_rows, cost, simulated_files, within
from benchmarks.timing import Row
from microbiome_assets.cohorts.examples.demo import write_simulation
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.pipeline.project import Project


def add(project: Project, key: str, samples: int, taxa: int, seed: int = 0) -> None:
    name, half = key.partition(".")[2], samples // 2
    simulation = simulate_cohort(
        cases=half, controls=half, taxa=taxa, mediator=True, seed=seed, name=name
    )
    write_simulation(simulation, project.data_of(key))


def huge_cohort(project: Project) -> Iterator[Row]:
    add(project, "huge.cohort", 5000, 5000)
    # Further repeats take time in proportion, and no more memory than their predictions.
    (project.data_of("huge") / "dataset.yaml").write_text("repeats: 1\n")
    run = cost(project, "run", weigh=True)
    work = f"`run`, 5,000 x 5,000, one repeat, wall (peak {run.peak_bytes / 1e9:.2f} GB)"
    yield Row(work, run.wall, aim="under 4 GB", met=run.peak_bytes < 4e9)
    for key in project.all_keys():
        yield from asset_rows(project, key)
    labelled = simulated_files(project.root / "new", 5000, seed=1, taxa=5000)
    table = labelled[0].partition("=")[2]
    yield Row("`inspect`, 5,000 x 5,000", cost(project, "inspect", table).wall)
    yield Row("`predict`, 5,000 samples", cost(project, "predict", "huge", *labelled[:2]).wall)
    yield Row("`evaluate`, 5,000 samples", cost(project, "evaluate", "huge", *labelled).wall)


def many_cohorts(project: Project) -> Iterator[Row]:
    for number in range(119):
        add(project, f"many.c{number}", 32, 30, seed=number)
    (project.data_of("many") / "dataset.yaml").write_text("folds: 2\nrepeats: 1\n")
    yield Row("`run`, 119 small cohorts of two folds each, wall", cost(project, "run").wall)
    add(project, "many.last", 32, 30, seed=119)
    yield within("`run` after adding the 120th, wall", cost(project, "run").wall, 40)
    yield from asset_rows(project, "many")
    yield Row("`status`, 120 cohorts", cost(project, "status").wall)


def rows() -> Iterator[Row]:
    for case in (huge_cohort, many_cohorts):
        with tempfile.TemporaryDirectory() as folder:
            yield from case(Project(Path(folder)))

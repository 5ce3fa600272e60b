"""A simulated 16S study of 500 samples by 50,000 sequence variants, most of them hardly seen."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import asset_rows, cost, seconds_in_the_ui, within
from benchmarks.timing import Row, cpu_seconds
from microbiome_assets.cohorts.examples.demo import write_simulation
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.simulation import Simulation, simulate_cohort
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.pipeline.project import Project
from microbiome_assets.stats.zibb import zibb

KEY = "sparse.cohort"
SAMPLES, VARIANTS, CORE = 500, 50_000, 1000


def simulate_variants() -> Simulation:
    """A core that carries the signal, and a tail of noise whose prevalence follows a power law.

    Four variants in five are in three samples or fewer. Each has a hash for a name, as from DADA2,
    and the lineage of a core variant down to the genus.
    """
    half, rng = SAMPLES // 2, np.random.default_rng(0)
    core = simulate_cohort(cases=half, controls=half, taxa=CORE, mediator=True, name="cohort")
    samples = core.cohort.samples
    depth = samples.abundance.to_numpy().sum(axis=1)
    tail = np.zeros((SAMPLES, VARIANTS - CORE))
    for column, carriers in zip(tail.T, 1 + rng.pareto(1.22, tail.shape[1]), strict=True):
        rows = rng.choice(SAMPLES, min(int(carriers), half), replace=False, p=depth / depth.sum())
        column[rows] = 2 + rng.lognormal(rng.normal(1, 0.7), 1, len(rows)).round()
    names = [hashlib.md5(str(number).encode()).hexdigest() for number in range(VARIANTS)]
    genera = samples.lineages.str.partition(";s__")[0].to_numpy()
    variants = Samples.of(
        pd.DataFrame(np.hstack([samples.abundance, tail]), samples.ids, names),
        samples.exposures,
        samples.table(MARKERS),
        pd.Series([*genera, *rng.choice(genera, tail.shape[1])], names),
    )
    planted = [names[at] for at in samples.lineages.index.get_indexer(core.planted_taxa)]
    return Simulation(replace(core.cohort, samples=variants), planted, core.mediator)


def rows() -> Iterator[Row]:
    simulation = simulate_variants()
    counts, label = simulation.cohort.samples.abundance.to_numpy(), simulation.cohort.label
    zibb(counts[:, :10], label)
    seconds = cpu_seconds(lambda: zibb(counts, label), repeats=1)
    yield within("ZIBB, free and constrained, 500 x 50,000, CPU", seconds, 40)
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        write_simulation(simulation, project.data_of(KEY))
        run = cost(project, "run", weigh=True)
        yield within("`run`, 500 x 50,000, wall", run.wall, 170)
        work = f"The same, CPU (peak {run.peak_bytes / 1e9:.2f} GB)"
        yield Row(work, run.cpu, aim="under 2 GB", met=run.peak_bytes < 2e9)
        for key in project.all_keys():
            yield from asset_rows(project, key)
        waiting = project.data_of("sparse").rename(project.root / "sparse")
        cost(project, "init")
        for made in (project.results, project.dagster_home, *project.data.iterdir()):
            shutil.rmtree(made)
        yield Row("The same from the UI, to its report", seconds_in_the_ui(project, waiting))

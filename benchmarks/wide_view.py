"""A simulated view of 10,000 features by 1,000 samples beside 150 taxa, with one repeat."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import cost
from benchmarks.timing import Row
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.pipeline.project import Project

SAMPLES, FEATURES = 1000, 10_000
ADD = """add wide.one --abundance taxa.tsv --view compounds=wide.tsv --metadata metadata.tsv
--label status --case ill --control well"""


def rows() -> Iterator[Row]:
    cohort = simulate_cohort(cases=SAMPLES // 2, controls=SAMPLES // 2).cohort
    amounts = np.random.default_rng(0).lognormal(3, 1, (SAMPLES, FEATURES))
    amounts[:, :20] *= 1 + 0.5 * cohort.label.to_numpy()[:, None]
    tables = {
        "taxa.tsv": cohort.samples.abundance,
        "wide.tsv": pd.DataFrame(amounts, cohort.samples.ids).add_prefix("compound"),
        "metadata.tsv": cohort.label.map({1: "ill", 0: "well"}).to_frame("status"),
    }
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        for name, table in tables.items():
            table.to_csv(Path(folder, name), sep="\t", float_format="%.5g", index_label="sample")
        cost(project, "init")
        cost(project, *ADD.split())
        # Further repeats take time in proportion, and no more memory than their predictions.
        (project.data_of("wide") / "dataset.yaml").write_text("repeats: 1\n")
        run = cost(project, "run", "wide", weigh=True)
    work = f"`run`, CPU (peak {run.peak_bytes / 1e9:.1f} GB)"
    yield Row(work, run.cpu, aim="under 3 GB", met=run.peak_bytes < 3e9)

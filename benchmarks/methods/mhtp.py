"""MHTP's parts against the R packages."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.cohorts import example
from benchmarks.methods.peers import against, recorded, timed_in_r
from benchmarks.timing import Row, cpu_seconds
from microbiome_assets.models.aucrf import AUCRF
from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.stats.bayesian_mediation import bayesian_mediation
from microbiome_assets.stats.zibb import zibb


def rows() -> Iterator[Row]:
    baxter, zeller = example("crc_16s.baxter"), example("crc_speci.zeller")
    counts, label = baxter.samples.abundance.to_numpy(), baxter.label.to_numpy()
    work = partial(zibb, counts, label)
    yield against(
        "ZIBB, Baxter",
        cpu_seconds(work),
        recorded("R ZIBBSeqDiscovery", 27),
        aim=20,
    )

    for name, cohort, seconds in (("Baxter", baxter, 10), ("Zeller", zeller, 14)):
        work = partial(AUCRF().fit, cohort.samples.abundance.to_numpy(), cohort.label)
        yield against(f"AUCRF, {name}", cpu_seconds(work), recorded("R AUCRF", seconds), aim=12)

    # A sweep's cost depends on the number of mediators, not on their values.
    outcome, exposure, *mediators = np.random.default_rng(0).normal(size=(22, 300))
    work = partial(bayesian_mediation, outcome, exposure, np.transpose(mediators))
    yield against(
        "Bayesian mediation, 60,000 sweeps",
        cpu_seconds(work),
        recorded("R bama", 1.6),
        aim=4,
    )

    train = np.arange(len(baxter)) % 5 > 0
    work = partial(BartClassifier().fit, counts[train], label[train])
    table = pd.DataFrame(np.column_stack([label, counts])[train])
    bart = timed_in_r("BART", table, "x <- as.matrix(d[-1])", "pbart(x, d[[1]], ntree = 50)", 3)
    peer = bart or recorded("R BART", 0.65)
    yield against("BART, a Baxter fold", cpu_seconds(work), peer)

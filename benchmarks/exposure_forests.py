"""The forests that predict each Spanish exposure, against scikit-learn's on the same folds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.cohorts import example
from benchmarks.timing import Row, cpu_seconds
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import EXPOSOME
from microbiome_assets.evaluation.audits.abundance_forest import FOLDS, FOREST, MIN_MEAN_ABUNDANCE
from microbiome_assets.evaluation.audits.exposure_predictability import (
    REPEATS,
    exposure_predictability,
)
from microbiome_assets.evaluation.splits import Subjects

AIM = 20


def rows() -> Iterator[Row]:
    spain = example("pdac.spain")
    exposure_predictability(spain[np.arange(40)], Settings(), repeats=1)
    seconds = cpu_seconds(lambda: exposure_predictability(spain, Settings()), repeats=1)
    # The peer would take half an hour, so it fits one fold of each exposure, and is scaled up.
    each = 2 * REPEATS * FOLDS
    peer = each * cpu_seconds(lambda: _one_fold_each(spain), repeats=1)
    yield Row(
        f"Exposure forests and their null, Spain, {spain.samples.exposures.shape[1]} x {each}",
        seconds,
        "scikit-learn, scaled from one fold of each exposure",
        peer,
        f"{AIM}x",
        peer >= AIM * seconds,
    )


def _one_fold_each(cohort: Cohort) -> None:
    relative, subjects = cohort.samples.relative.to_numpy(), Subjects(cohort.samples.groups)
    for _, values in cohort.samples.exposures.items():
        label = values.to_numpy(dtype=int)
        fold = subjects.split(label, FOLDS, repeat=0, seed=0)[0]
        x = relative[:, relative[fold.train].mean(axis=0) > MIN_MEAN_ABUNDANCE]
        forest = RandomForestClassifier(**FOREST, random_state=0)
        forest.fit(x[fold.train], label[fold.train]).predict_proba(x[fold.test])


def main(exposures: int = 100) -> None:
    """Print how often an exposure that has nothing to do with the microbiome gets a small p."""
    cohort, generator = simulate_cohort(cases=20, controls=20).cohort, np.random.default_rng(0)
    noise = {
        f"noise {number}": generator.permutation(len(cohort)) < 2 + number % 19
        for number in range(exposures)
    }
    table = pd.DataFrame(noise, cohort.samples.ids, dtype=float)
    cohort = replace(cohort, samples=cohort.samples.with_tables({EXPOSOME: table}))
    found = exposure_predictability(cohort, Settings()).exposure_predictability
    print(
        f"Of {exposures} random exposures, each held by 2 to 20 of 40 simulated subjects, "
        f"{(found['p'] < 0.05).sum()} have p < 0.05 and {(found['q'] < 0.05).sum()} have q < 0.05."
    )


if __name__ == "__main__":
    main()

"""The forests that predict each Spanish exposure, against scikit-learn's on the same folds."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.cohorts import example
from benchmarks.timing import Row, cpu_seconds
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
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
        f"{spain.samples.exposures.shape[1] * each:,} exposure forests, Spain",
        seconds,
        "scikit-learn, scaled",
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

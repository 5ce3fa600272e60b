"""The MOCO-GCN paper's probe of how much the microbiome says about any yes-or-no variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from microbiome_assets.evaluation.resampling import METRICS, Resamples, Scored
from microbiome_assets.evaluation.splits import Fold
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.parallel import parallel_map

FOLDS = 4
FOREST: dict[str, Any] = {"n_estimators": 512, "class_weight": "balanced", "max_samples": 0.7}
MIN_MEAN_ABUNDANCE = 1e-4


def forest_probability(
    relative: np.ndarray, label: np.ndarray, fold: Fold, seed: int
) -> np.ndarray:
    """The test rows' probabilities, from the taxa that are abundant in the training rows."""
    training = relative[fold.train]
    abundant = training.mean(axis=0) > MIN_MEAN_ABUNDANCE
    # A table of more than 10,000 taxa may have none.
    abundant |= not abundant.any()
    forest = ForestClassifier(**FOREST, random_state=[seed, fold.repeat, fold.number])
    forest.fit(training.compress(abundant, axis=1), label[fold.train])
    return forest.predict_proba(relative[fold.test].compress(abundant, axis=1))[:, 1]


def forest_auroc(
    relative: np.ndarray, label: np.ndarray, groups: Sequence[str], folds: Sequence[Fold], seed: int
) -> dict[str, float]:
    """The mean `auroc` over folds, with its `low` and `high` from resampling subjects."""
    resamples = Resamples(groups, label, seed)
    subject = resamples.positions(groups)

    def score(fold: Fold) -> Scored:
        probability = forest_probability(relative, label, fold, seed)
        return Scored(subject[fold.test], label[fold.test], probability, probability >= 0.5)

    value, low, high = resamples.estimate(parallel_map(score, folds)).interval()[
        METRICS.index("auroc")
    ]
    return {"auroc": value, "low": low, "high": high}

"""Percentages of 500 simulated cohorts a row, of 50 cases and 50 controls unless stated, with a
learner whose true score is known.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from microbiome_assets.evaluation.resampling import METRICS, Estimate, Resamples, Scored
from microbiome_assets.evaluation.splits import Fold, Subjects

_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)


@dataclass(frozen=True)
class Design:
    """`distance` is between the class means, and `visits` is the samples of each subject."""

    cases: int = 50
    controls: int = 50
    distance: float = 0.0
    features: int = 50
    visits: int = 1
    folds: int = 4
    repeats: int = 5
    frozen: bool = False


DESIGNS = {
    "No signal": Design(),
    "No signal, 10 + 10 people": Design(10, 10),
    "No signal, 25 + 25 with 3 samples each": Design(25, 25, visits=3),
    "Weak signal": Design(distance=1.0),
    "Clear signal, 15 + 85 people": Design(15, 85, distance=2.0),
    "Frozen model, scored on 25 + 25": Design(distance=1.7, frozen=True),
}
COHORTS = 500


def coverage(design: Design, cohorts: int) -> dict[str, float]:
    """Shares of simulated cohorts whose interval holds the truth, or claims a signal.

    Features are normal and the learner is the difference of the class means, so each fitted model's
    score on the population has a closed form. The truth is its mean over the folds' models.
    """
    studies = [_study(design, seed) for seed in range(cohorts)]
    return pd.DataFrame(studies).mean().to_dict()


def _study(design: Design, seed: int) -> dict[str, float]:
    generator = np.random.default_rng(seed)
    status = np.repeat([1, 0], [design.cases, design.controls])
    subject = np.repeat(np.arange(len(status)), design.visits)
    label, groups = status[subject], pd.Series(subject.astype(str))
    shift = np.full(design.features, design.distance / np.sqrt(design.features))
    personal = generator.normal(size=(len(status), design.features))[subject]
    x = 0.8 * personal + 0.6 * generator.normal(size=personal.shape) + np.outer(label - 0.5, shift)
    if design.frozen:
        folds = [Fold(0, 0, np.arange(0, len(x), 2), np.arange(1, len(x), 2))]
    else:
        subjects = Subjects(groups)
        folds = [
            fold
            for repeat in range(design.repeats)
            for fold in subjects.split(label, design.folds, repeat, seed)
        ]
    resamples = Resamples(groups, label, seed)
    positions = resamples.positions(groups)

    def learn(width: int) -> tuple[Estimate, np.ndarray]:
        scored, truths = [], []
        for fold in folds:
            training, is_case = x[fold.train, :width], label[fold.train] == 1
            weights = training[is_case].mean(axis=0) - training[~is_case].mean(axis=0)
            weights /= np.linalg.norm(weights)
            score = x[fold.test, :width] @ weights
            scored.append(Scored(positions[fold.test], label[fold.test], expit(score), score >= 0))
            truths.append(_population_metrics(weights @ shift[:width], label.mean()))
        return resamples.estimate(scored), np.mean(truths, axis=0)

    (whole, truth), (half, half_truth) = learn(design.features), learn(design.features // 2)
    interval, plain = whole.interval(), replace(whole, cross_validated=False).interval()
    return {
        "signal": interval[0, 1] > 0.5,
        "plain_auroc": _holds(plain, truth)[0],
        "difference": _holds(whole.difference(half), truth - half_truth)[0],
        **dict(zip(METRICS, _holds(interval, truth), strict=True)),
    }


def _holds(interval: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (interval[:, 1] <= truth) & (truth <= interval[:, 2])


def _population_metrics(gap: float, prevalence: float) -> list[float]:
    """The metrics of a score that is normal around gap / 2 in cases and -gap / 2 in controls."""
    right = ndtr(gap / 2)
    called = prevalence * right + (1 - prevalence) * (1 - right)
    found, alarms = ndtr(-_QUANTILES), ndtr(-_QUANTILES - gap)
    values = {
        "auroc": ndtr(gap / np.sqrt(2)),
        "auprc": np.mean(prevalence * found / (prevalence * found + (1 - prevalence) * alarms)),
        "accuracy": right,
        "f1": 2 * prevalence * right / (prevalence + called),
        "sensitivity": right,
        "specificity": right,
        "mcc": (2 * right - 1) * np.sqrt(prevalence * (1 - prevalence) / (called * (1 - called))),
        "brier": np.mean(expit(-_QUANTILES - gap / 2) ** 2),
        "sensitivity_at_90_specificity": ndtr(gap - ndtri(0.9)),
    }
    return [values[metric] for metric in METRICS]


def table() -> pd.DataFrame:
    found = 100 * pd.DataFrame({name: coverage(one, COHORTS) for name, one in DESIGNS.items()}).T
    columns = {
        "Signal claimed": found["signal"],
        "AUROC covered": found["auroc"],
        "Worst metric covered": found[list(METRICS)].min(axis=1),
    }
    return pd.DataFrame(columns).map("{:.1f}".format).reset_index(names="Design")

"""Every metric of a set of folds, as observed and under resamples of the subjects.

A resample is a weight for each subject, which that subject carries into every fold and repeat.
So the predictions are sorted once, and nothing is refitted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from microbiome_assets.compiled import compiled

METRICS = (
    "auroc",
    "auprc",
    "accuracy",
    "f1",
    "sensitivity",
    "specificity",
    "mcc",
    "brier",
    "sensitivity_at_90_specificity",
)
RESAMPLES = 1000
# Each sample is scored by models that the others trained, and trains the models that score them.
# A resample of fixed predictions sees one of these two roles, which with no signal is half of the
# variance. `benchmarks.interval_coverage` measures what follows from ignoring the other.
CROSS_VALIDATION_VARIANCE = 2.0
_LOWEST = np.array([-1.0 if metric == "mcc" else 0.0 for metric in METRICS])
# These read the top of a ranking, and are too high on average in a small fold.
_FLATTERED = np.isin(METRICS, ["auprc", "sensitivity_at_90_specificity"])


class Scored(NamedTuple):
    """The predictions for one test fold. `subject` comes from `Resamples.positions`."""

    subject: np.ndarray
    label: np.ndarray
    probability: np.ndarray
    call: np.ndarray


@dataclass(frozen=True)
class Estimate:
    """Metrics by resamples; the first column is the observed value.

    Attributes:
        subjects: The number of subjects in the smaller class.
        cross_validated: Whether the scored samples also trained the models of other folds.
        optimism: What each metric gains from the folds being small. It lowers the interval's end.
    """

    draws: np.ndarray
    subjects: int
    cross_validated: bool
    optimism: np.ndarray

    def interval(self) -> np.ndarray:
        """Value, low and high of each metric: a 95% Wilson interval.

        Its sample size is the one at which a proportion would have the resampled variance. It
        leans away from the ends of the scale, and does not vanish at a perfect score.
        """
        span = 1 - _LOWEST
        share = np.clip((self.draws[:, 0] - _LOWEST) / span, 0, 1)
        variance, most = self._variance() / span**2, share * (1 - share)
        varies = (variance > 1e-20) & (most > 0)
        size = np.where(varies, _ratio(most, variance), max(self.subjects, 1))
        low, high = _LOWEST + span * np.array(wilson_interval(share, size, self._quantile()))
        value = self.draws[:, 0]
        low, high = np.clip(low - self.optimism, _LOWEST, value), np.clip(high, value, 1)
        return np.column_stack([value, low, high])

    def difference(self, reference: Estimate) -> np.ndarray:
        """Value, low and high of this less `reference`, which has the same resamples and folds."""
        paired = replace(self, draws=self.draws - reference.draws)
        value, span = paired.draws[:, 0], 1 - _LOWEST
        half = paired._quantile() * np.sqrt(paired._variance())
        return np.column_stack(
            [value, np.maximum(value - half, -span), np.minimum(value + half, span)]
        )

    def _variance(self) -> np.ndarray:
        draws = self.draws[:, 1:]
        defined = np.isfinite(draws).sum(axis=1)
        mean = _ratio(np.nansum(draws, axis=1), defined)
        variance = _ratio(np.nansum((draws - mean[:, None]) ** 2, axis=1), defined)
        return variance * (CROSS_VALIDATION_VARIANCE if self.cross_validated else 1)

    def _quantile(self) -> float:
        return float(stdtrit(max(self.subjects - 1, 1), 0.975))


class Resamples:
    """Bootstrap draws of subjects within cases, within controls and within those with both.

    Attributes:
        weights: Resamples by subjects: how often each was drawn. The first row is all ones.
    """

    def __init__(self, groups: Sequence[str] | pd.Series, label: np.ndarray, seed: int) -> None:
        subject, self._names = pd.factorize(pd.Index(groups), sort=True)
        share = np.bincount(subject, label) / np.bincount(subject)
        kinds = (share > 0).astype(int) + (share == 1)
        generator = np.random.default_rng(seed)
        self.weights = np.ones((1 + RESAMPLES, len(share)), np.uint8)
        for kind in np.unique(kinds):
            members = np.flatnonzero(kinds == kind)
            chances = np.full(len(members), 1 / len(members))
            self.weights[1:, members] = generator.multinomial(len(members), chances, RESAMPLES)

    def positions(self, groups: Sequence[str] | pd.Series) -> np.ndarray:
        return self._names.get_indexer(pd.Index(groups))

    def estimate(self, folds: Sequence[Scored]) -> Estimate:
        """The mean over folds. A fold that lacks a class is left out of metrics that need it."""
        totals, masses = np.zeros((2, len(METRICS), 1 + RESAMPLES))
        for fold in folds:
            values, mass = _fold_metrics(self.weights, fold)
            totals += np.where(mass > 0, values * mass, 0)
            masses += mass
        draws, optimism = _ratio(totals, masses), np.zeros(len(METRICS))
        joined = Scored(*map(np.concatenate, zip(*folds, strict=True)))
        if len(folds) > 1:
            as_one_fold = _fold_metrics(self.weights[:1], joined)[0]
            optimism = np.fmax(draws[:, 0] - as_one_fold[:, 0], 0) * _FLATTERED
        smaller = min(len(np.unique(joined.subject[joined.label == status])) for status in (0, 1))
        return Estimate(draws, smaller, len(folds) > 1, optimism)


def wilson_interval(
    share: np.ndarray, size: np.ndarray | float, quantile: float = 1.96
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval for a proportion that was seen in `size` trials."""
    pull = quantile**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return centre - half, centre + half


def _fold_metrics(weights: np.ndarray, fold: Scored) -> tuple[np.ndarray, np.ndarray]:
    """A fold's metrics, and how much each counts in each resample (1 as observed, 0 if undefined).

    A fold counts for as much of it as was drawn. Otherwise a fold with one case would be the same
    in every resample, and the differences between cases would be lost.
    """
    if not np.isfinite(fold.probability).all():
        raise ValueError("Probabilities must be finite.")
    order = np.argsort(-fold.probability, kind="stable")
    cases, controls, hits, alarms, area, precision, found, error = _weighted_sums(
        weights,
        fold.subject[order].astype(np.int64),
        fold.label[order].astype(np.float64),
        fold.probability[order].astype(np.float64),
        fold.call[order].astype(np.float64),
    )
    size, called = cases + controls, hits + alarms
    of_cases, of_controls = cases / max(cases[0], 1), controls / max(controls[0], 1)
    of_both, of_all = of_cases * of_controls, size / size[0]
    margins = np.sqrt(cases * controls * called * (size - called))
    fractions = {
        "auroc": (area, cases * controls, of_both),
        "auprc": (precision, cases, of_both),
        "accuracy": (hits + controls - alarms, size, of_all),
        "f1": (2 * hits, cases + called, of_both),
        "sensitivity": (hits, cases, of_cases),
        "specificity": (controls - alarms, controls, of_controls),
        # With one call for everybody, the numerator is 0 too, and so is the coefficient.
        "mcc": (hits * controls - alarms * cases, np.maximum(margins, 1), of_both),
        "brier": (error, size, of_all),
        "sensitivity_at_90_specificity": (found, cases, of_both),
    }
    above, below, mass = np.array([fractions[metric] for metric in METRICS]).swapaxes(0, 1)
    return _ratio(above, below), mass


@compiled()
def _weighted_sums(
    weights: np.ndarray,
    subject: np.ndarray,
    label: np.ndarray,
    probability: np.ndarray,
    call: np.ndarray,
) -> np.ndarray:
    """Walk down the ROC curve once for each resample. Samples come by falling probability."""
    sums = np.empty((8, len(weights)))
    last = len(subject) - 1
    for resample in range(len(weights)):
        cases = controls = hits = alarms = error = 0.0
        for i in range(last + 1):
            weight = weights[resample, subject[i]]
            case, control = weight * label[i], weight * (1 - label[i])
            cases += case
            controls += control
            hits += case * call[i]
            alarms += control * call[i]
            error += weight * (probability[i] - label[i]) ** 2
        true = false = tied_true = tied_false = area = precision = found = 0.0
        for i in range(last + 1):
            weight = weights[resample, subject[i]]
            tied_true += weight * label[i]
            tied_false += weight * (1 - label[i])
            if i < last and probability[i + 1] == probability[i]:
                continue
            area += tied_false * (true + tied_true / 2)
            true += tied_true
            false += tied_false
            precision += tied_true * true / (true + false + 1e-300)
            if 10 * false <= controls:
                found = true
            tied_true = tied_false = 0.0
        for row, total in enumerate((cases, controls, hits, alarms, area, precision, found, error)):
            sums[row, resample] = total
    return sums


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 0)

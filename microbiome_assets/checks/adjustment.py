"""What is left of a model's held-out scores when like is compared with like."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import fdtrc, ndtri, stdtr, stdtrit

from microbiome_assets.checks.columns import Column
from microbiome_assets.checks.columns.codings import residuals
from microbiome_assets.stats.basics.auroc import auroc

# Scored samples also train each other's models, which adds to the variance of any comparison.
_VARIANCE_FACTOR = 2.0


@dataclass(frozen=True, eq=False)
class ScoredCohort:
    """Each sample's label, held-out score and person (as a number), and the columns by name."""

    label: np.ndarray
    score: np.ndarray
    person: np.ndarray
    columns: dict[str, Column]
    # Whether one saved model made the scores, so that no scored sample trained it.
    is_frozen: bool = False
    name: str = ""


class Adjusted(NamedTuple):
    """The effect of adjusting for some columns.

    Attributes:
        change: Of the AUROC, with the ends of its 95% interval in `low` and `high`.
        p: One-sided, of the hypothesis that cases score no higher than like controls.
        profile_p: Of the hypothesis that the columns do not move the score within a class.
    """

    change: float
    low: float
    high: float
    p: float
    profile_p: float


def adjust(cohorts: Sequence[ScoredCohort], names: Sequence[str]) -> Adjusted:
    """Regress the scores' normal scores on the label and the named columns, cohort by cohort."""
    scores = [ndtri(pd.Series(c.score).rank().to_numpy() / (len(c.score) + 1)) for c in cohorts]
    bases = [_basis(cohort, names) for cohort in cohorts]
    plain = _fit(cohorts, scores, [_basis(cohort, []) for cohort in cohorts])
    fit = _fit(cohorts, scores, bases)
    used, noise = max(plain.spare - fit.spare, 1), fit.unexplained / fit.spare
    factor = 1 if all(cohort.is_frozen for cohort in cohorts) else _VARIANCE_FACTOR
    error = np.sqrt(factor * max(noise / fit.information, fit.clustered_variance))

    def change_at(effect: float) -> float:
        changes = []
        for cohort, score, basis in zip(cohorts, scores, bases, strict=True):
            rest = residuals(basis, score - fit.effect * cohort.label)
            within = auroc(cohort.label, rest + effect * cohort.label)
            changes.append(within - auroc(cohort.label, score))
        return float(np.nanmean(changes))

    half = stdtrit(fit.spare, 0.975) * error
    gained = max(plain.unexplained - fit.unexplained, 0)
    return Adjusted(
        change_at(fit.effect),
        change_at(fit.effect - half),
        change_at(fit.effect + half),
        float(stdtr(fit.spare, -fit.effect / error)),
        float(fdtrc(used, fit.spare, gained / used / noise)),
    )


class _Fit(NamedTuple):
    effect: float
    information: float
    unexplained: float
    spare: int
    clustered_variance: float


def _basis(cohort: ScoredCohort, names: Sequence[str]) -> np.ndarray:
    bases = [cohort.columns[name].basis for name in names if name in cohort.columns]
    return orth(np.column_stack([np.ones(len(cohort.label)), *bases]), 1e-8)


def _fit(
    cohorts: Sequence[ScoredCohort], scores: list[np.ndarray], bases: list[np.ndarray]
) -> _Fit:
    label = np.concatenate([residuals(b, c.label) for b, c in zip(bases, cohorts, strict=True)])
    score = np.concatenate([residuals(b, s) for b, s in zip(bases, scores, strict=True)])
    information = max(float(label @ label), 1e-9)
    effect = float(label @ score) / information
    spare = max(len(label) - sum(basis.shape[1] for basis in bases) - 1, 1)
    errors, clustered = score - effect * label, 0.0
    starts = np.cumsum([0, *(cohort.person.max() + 1 for cohort in cohorts)])
    if starts[-1] < len(label):
        # A person's samples err together.
        person = np.concatenate(
            [c.person + start for c, start in zip(cohorts, starts, strict=False)]
        )
        sums = np.bincount(person, label * errors)
        clustered = float(sums @ sums) / information**2 * len(label) / spare
    return _Fit(effect, information, max(float(errors @ errors), 1e-9), spare, clustered)

"""Whether a frozen model's probabilities can be taken at their word in a new cohort."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.models.logistic import ridge_logistic
from microbiome_assets.stats.basics.auroc import auroc

_LEAST_PROBABILITY = 1e-6


def calibration_rows(rows: pd.DataFrame) -> list[tuple[str, float, float, float]]:
    """The calibration intercept and slope, which are 0 and 1 for true probabilities.

    Both are logistic regressions of the label on the log-odds, the first with the slope held at 1.
    Their errors are clustered by person.
    """
    label, people = rows["label"].to_numpy(float), pd.factorize(rows["group"])[0]
    if min(len(set(people[label == status])) for status in (0, 1)) < FEWEST_PEOPLE_PER_CLASS:
        return []
    log_odds = logit(
        rows["probability"].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY).to_numpy()
    )
    ones = np.ones((len(label), 1))
    found = [("intercept", *_last_coefficient(label, ones, log_odds, people))]
    # The slope is infinite where the scores part the classes, and undefined where all are equal.
    if 0 < auroc(label, log_odds) < 1 and np.ptp(log_odds) > 1e-9:
        design = np.column_stack([ones, log_odds])
        found.append(("slope", *_last_coefficient(label, design, 0 * log_odds, people)))
    return found


def _last_coefficient(
    label: np.ndarray, design: np.ndarray, offset: np.ndarray, people: np.ndarray
) -> tuple[float, float, float]:
    """With its sandwich interval. Importing statsmodels for it is a third of a small `evaluate`."""
    (samples, terms), clusters = design.shape, people.max() + 1
    slopes = ridge_logistic(design, label, np.ones(samples), np.zeros(terms), offset)
    chance = expit(offset + design @ slopes)
    information = (design.T * chance * (1 - chance)) @ design
    pulls = np.bincount(people, (label - chance) * (design @ np.linalg.pinv(information)[-1]))
    correction = clusters / (clusters - 1) * (samples - 1) / (samples - terms)
    margin = ndtri(0.975) * np.sqrt(correction * pulls @ pulls)
    return slopes[-1], slopes[-1] - margin, slopes[-1] + margin

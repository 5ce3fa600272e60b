"""From a table on any scale to the values that the linear model compares."""

import numpy as np

from microbiome_assets.stats.adjusted.design import Design
from microbiome_assets.stats.adjusted.detection import detect_alike, detection_limits
from microbiome_assets.stats.adjusted.linear import linear_fit

# The reference is the features in half of the samples, within these bounds on their number.
_FEWEST_REFERENCES, _MOST_REFERENCES = 20, 500
# With fewer features than this, none can be taken for unchanged.
_FEWEST_FEATURES = 5
# The first rounds use every reference, so that none is judged by a level that is still far off.
_FIRST_ROUNDS, _ROUNDS = 4, 8
# Lenient, because many weak changes in one direction move the reference as a few strong ones do.
_MAY_DIFFER = 0.2


def floored_logs(values: np.ndarray) -> np.ndarray:
    """log2, with a zero at half of its column's smallest positive value."""
    floors = values.min(axis=0, where=values > 0, initial=np.inf) / 2
    logs = np.maximum(values, floors)
    return np.log2(logs, out=logs)


def comparable_amounts(parts: np.ndarray, design: Design, seed: int) -> np.ndarray:
    """Counts or shares, relative to each sample's level of the common features that do not differ.

    When one taxon blooms, every other share falls. Dividing by that level undoes this and leaves
    zeros as they are, where a centred log-ratio would pass the shift on to every sparse taxon.
    """
    totals = parts.sum(axis=1, keepdims=True)
    shares = parts / np.where(totals > 0, totals, 1)
    if shares.shape[1] < _FEWEST_FEATURES or not design.is_estimable:
        return shares
    limits, prevalence = detection_limits(shares), (shares > 0).mean(axis=0)
    count = np.clip((prevalence >= 0.5).sum(), _FEWEST_REFERENCES, _MOST_REFERENCES)
    # Ties go by abundance, so that the order of the columns does not matter.
    common = shares[:, np.lexsort((-shares.mean(axis=0), -prevalence))[:count]]
    levels = np.ones((len(shares), 1))
    for round_ in range(_ROUNDS):
        amounts = common / levels
        detect_alike(amounts, limits / levels[:, 0], design, seed)
        amounts = amounts[:, amounts.any(axis=0)]
        if round_ >= _FIRST_ROUNDS and amounts.size:
            p = linear_fit(design.means @ floored_logs(amounts), design).p
            amounts = amounts[:, p >= min(_MAY_DIFFER, np.median(p))]
        if amounts.size:
            logs = np.ma.log(amounts)
            levels *= np.exp(np.ma.median(logs - logs.mean(axis=0), axis=1).filled(0))[:, None]
    shares /= levels
    detect_alike(shares, limits / levels[:, 0], design, seed)
    return shares

"""From a table on any scale to the values that the linear model compares."""

import numpy as np

from microbiome_assets.stats.adjusted.design import Design
from microbiome_assets.stats.adjusted.linear import linear_fit

# The reference is the features in half of the samples, within these bounds on their number.
_FEWEST_REFERENCES, _MOST_REFERENCES = 20, 500
# With fewer features than this, none can be taken for unchanged.
_FEWEST_FEATURES = 5
_ROUNDS = 4


def floored_logs(values: np.ndarray) -> np.ndarray:
    """log2, with a zero at half of its column's smallest positive value."""
    floors = values.min(axis=0, where=values > 0, initial=np.inf) / 2
    logs = np.maximum(values, floors)
    return np.log2(logs, out=logs)


def reference_levels(shares: np.ndarray, design: Design) -> np.ndarray:
    """Each sample's level of the common features that do not differ, as a column to divide by.

    When one taxon blooms, every other share falls. Dividing by this undoes that, and leaves zeros
    as they are, where a centred log-ratio would pass the shift on to every sparse taxon.
    """
    if shares.shape[1] < _FEWEST_FEATURES:
        return np.ones((len(shares), 1))
    prevalence = (shares > 0).mean(axis=0)
    count = np.clip((prevalence >= 0.5).sum(), _FEWEST_REFERENCES, _MOST_REFERENCES)
    common = shares[:, np.argsort(-prevalence, kind="stable")[:count]]
    ratios = np.ma.log(np.ma.masked_equal(common, 0))
    ratios -= ratios.mean(axis=0)

    def levels_of(reference: np.ndarray | slice) -> np.ndarray:
        return np.exp(np.ma.median(ratios[:, reference], axis=1).filled(0))[:, None]

    levels = levels_of(slice(None))
    for _ in range(_ROUNDS * design.is_estimable):
        p = linear_fit(design.means @ floored_logs(common / levels), design).p
        levels = levels_of(p >= min(0.05, np.median(p)))
    return levels

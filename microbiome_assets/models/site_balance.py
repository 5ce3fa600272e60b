"""Keeping a model of several cohorts from learning a site by its share of cases."""

import numpy as np
import pandas as pd

# With fewer samples left, a tree could draw none of them.
_FEWEST_LEFT = 20


def in_foreground(origin: pd.Series, label: np.ndarray) -> np.ndarray:
    """The samples of the cohorts that have cases, or all samples if those have no controls.

    The rest are background: a model learns from them, but its share of cases and its threshold
    are those of the people among whom it looks for the disease.
    """
    site = origin.array.factorize()[0]
    inside = np.bincount(site, label)[site] > 0
    return inside if (label[inside] == 0).any() else np.ones(len(label), dtype=bool)


def site_balance(origin: pd.Series, label: np.ndarray) -> np.ndarray | None:
    """A weight up to 1 for each sample, which gives every cohort the overall share of cases.

    The class that a cohort has too much of is weighted down. The background together weighs no
    more than the other controls. None where there is one cohort.

    >>> label = np.repeat([1, 0, 1, 0], [30, 10, 10, 30])
    >>> site_balance(pd.Series(["a"] * 40 + ["b"] * 40), label)[[0, 30, 40, 50]].round(2).tolist()
    [0.33, 1.0, 1.0, 0.33]
    """
    site = origin.array.factorize()[0]
    if not site.any():
        return None
    own = in_foreground(origin, label)
    counts = np.column_stack([np.bincount(site, label == kind) for kind in (0, 1)])
    excess = counts / np.bincount(label[own].astype(int), minlength=2).clip(1)
    # A cohort of one class has nothing to be balanced against.
    excess[(counts == 0).any(axis=1)] = 1
    weights = (excess.min(axis=1, keepdims=True) / excess)[site, label.astype(int)]
    if (background := ~own).any():
        weights[background] = min(1, weights[own & (label == 0)].sum() / background.sum())
    return weights if weights.sum() >= _FEWEST_LEFT else None

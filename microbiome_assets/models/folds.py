"""Dealing groups of samples into folds, and scoring each sample without its own fold."""

from collections.abc import Callable

import numpy as np
import pandas as pd

INNER_FOLDS = 5


def deal(label: np.ndarray, groups: np.ndarray, folds: int, *ties: np.ndarray) -> np.ndarray:
    """Each sample's fold. Groups, numbered from 0, stay whole.

    Dealt like cards by share of cases, every fold gets both classes: the groups with a case are
    one unbroken run, and so are those with a control. `ties` order the groups of equal share.
    """
    case_share = np.bincount(groups, label) / np.bincount(groups)
    deck = np.lexsort((*reversed(ties), case_share))
    return (np.argsort(deck) % folds)[groups]


def inner_folds(label: np.ndarray, groups: pd.Series, seed: int | None) -> np.ndarray:
    """The folds within a model's own training samples."""
    codes, names = pd.factorize(groups)
    luck = np.argsort(np.random.default_rng(seed).permutation(len(names)))
    return deal(label, codes, INNER_FOLDS, luck)


def left_out_scores(
    score: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
    x: np.ndarray,
    label: np.ndarray,
    folds: np.ndarray,
) -> np.ndarray:
    """Each sample's score from a fit without its fold, or NaN if that fit would lack a class.

    Args:
        score: Learns from rows and their labels, and scores the other rows that it is given.
    """
    scores = np.full(len(x), np.nan)
    for fold in np.unique(folds):
        train = folds != fold
        if 0 < label[train].sum() < train.sum():
            scores[~train] = score(x[train], label[train], x[~train])
    return scores

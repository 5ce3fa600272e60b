"""Which labels each view of MOCO-GCN learns from, true or passed on by the other views."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

UNLABELLED = -1
# Where a cohort has no unlabelled samples, this share of each class stands in for them.
HIDDEN_SHARE = 0.2
MIN_CONFIDENCE = 0.8


def hide_labels(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The labels of one round: as they are if some are unknown, otherwise with a share hidden."""
    if (labels == UNLABELLED).any():
        return labels
    visible = labels.copy()
    for label in (0, 1):
        members = np.flatnonzero(labels == label)
        visible[rng.permutation(members)[: int(HIDDEN_SHARE * len(members))]] = UNLABELLED
    return visible


def exchange_labels(
    visible: np.ndarray, probabilities: Sequence[np.ndarray], share: float
) -> list[np.ndarray]:
    """Each view's labels, after the others have passed it their most confident unlabelled samples.

    The others speak as their mean. They pass on at most `share` of the pool, and the same number
    at most of either class, so that the class they favour cannot take over. A lone view teaches
    itself.
    """
    pool = np.flatnonzero(visible == UNLABELLED)
    most = int(np.ceil(share * len(pool) / 2))
    taught = []
    for pupil, own in enumerate(probabilities):
        teacher = np.mean([*probabilities[:pupil], *probabilities[pupil + 1 :]] or [own], axis=0)
        labels = visible.copy()
        for label in (0, 1):
            surest = pool[np.argsort(-teacher[pool, label], kind="stable")[:most]]
            labels[surest[teacher[surest, label] >= MIN_CONFIDENCE]] = label
        taught.append(labels)
    return taught


def balanced_targets(labels: np.ndarray) -> np.ndarray:
    """One-hot rows scaled so that each class weighs a half. Unlabelled rows are zero."""
    targets = (labels[:, None] == np.arange(2)).astype(np.float32)
    return targets / (2 * np.maximum(targets.sum(axis=0), 1))

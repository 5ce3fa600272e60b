"""Choosing a panel's taxa, weights and threshold, from training samples alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.calibration import platt_line, threshold_at
from microbiome_assets.models.folds import inner_folds
from microbiome_assets.models.panel.scoring import SIZES, levels

_FEWEST_CARRIERS = 3
# The search among taxa is cut to those that follow the label best on their own.
_CANDIDATES = 200
# The quantile of the taxa's spreads that is added to each, so that a rare one needs more evidence.
_DAMPING = 0.4


class _Line(NamedTuple):
    columns: np.ndarray
    weights: np.ndarray
    intercept: float

    def scores(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.columns] @ self.weights + self.intercept


def possible_sizes(samples: Samples) -> list[int]:
    """Those that there are enough taxa for."""
    taxa = int(_is_usable(samples.abundance.to_numpy()).sum())
    return [size for size in SIZES if size <= taxa] or [taxa] * bool(taxa)


def choose_panels(
    samples: Samples, label: np.ndarray, sizes: Sequence[int], specificity: float, seed: int
) -> dict[int, pd.DataFrame]:
    """A panel of each size, each within the next, with its taxa in the order of their choice.

    Calibration and threshold come from inner folds, each of which chooses its taxa again. Numbers
    are rounded here, so the printed table is exactly the model that is validated.
    """
    taxa = samples.abundance.columns[_is_usable(samples.abundance.to_numpy())]
    if taxa.empty:
        return {}
    shares = samples.shares_of(list(taxa))
    floor = float(f"{np.quantile(shares[shares > 0], 0.01):.1g}")
    x, origin = levels(shares, floor), samples.origin.to_numpy()
    folds = inner_folds(label, samples.groups, seed)
    held_out = np.full((len(sizes), len(x)), np.nan)
    for fold in np.unique(folds):
        train = folds != fold
        if 0 < label[train].sum() < train.sum():
            lines = _forward(x[train], label[train], origin[train], sizes)
            held_out[:, ~train] = [line.scores(x[~train]) for line in lines]
    usual_taxa = int(np.median((samples.abundance.to_numpy() > 0).sum(axis=1)))
    panels = {}
    for size, line, scores in zip(sizes, _forward(x, label, origin, sizes), held_out, strict=True):
        slope, intercept = platt_line(scores, label)
        threshold = threshold_at(specificity, slope * scores[label == 0] + intercept)
        chosen = shares[:, line.columns]
        panels[size] = pd.DataFrame(
            {
                "size": size,
                "feature": taxa[line.columns],
                "weight": [float(f"{weight:.3g}") for weight in slope * line.weights],
                "floor": floor,
                "intercept": round(slope * line.intercept + intercept, 3),
                "threshold": math.ceil(1000 * threshold) / 1000,
                "usual_share": [float(f"{np.median(own[own > 0]):.2g}") for own in chosen.T],
                "usual_taxa": usual_taxa,
            }
        )
    return panels


def _is_usable(abundance: np.ndarray) -> np.ndarray:
    return (abundance > 0).sum(axis=0) >= _FEWEST_CARRIERS


def _forward(
    x: np.ndarray, label: np.ndarray, origin: np.ndarray, sizes: Sequence[int]
) -> list[_Line]:
    """Ridge logistic regression that adds the taxon with the highest score statistic in turn.

    Samples are compared within their own cohort, so no taxon is chosen for marking a study, and a
    cohort counts by the root of its size.
    """
    cohort = pd.factorize(origin)[0]
    members, counts = np.eye(cohort.max() + 1)[cohort], np.bincount(cohort)
    weight = counts[cohort] ** -0.5 / np.sqrt(counts).sum()
    offset = logit((label @ members + 0.5) / (counts + 1))[cohort]
    z = x - (members.T @ x / counts[:, None])[cohort]
    spread = np.sqrt(weight @ z**2)
    scale = spread + np.quantile(spread, _DAMPING) + 1e-9
    chance, penalty = expit(offset), np.sqrt(100 / len(x))
    alone = np.abs((weight * (label - chance)) @ z) / scale
    candidates = np.argsort(-alone, kind="stable")[:_CANDIDATES]
    z = z[:, candidates] / scale[candidates]
    squares, mean, prior = z**2, weight @ x, weight @ offset
    variance, overlap = weight @ squares + 1e-12, np.zeros(len(candidates))
    chosen: list[int] = []
    slopes, lines = np.zeros(0), []
    for _ in range(min(max(sizes), len(candidates))):
        gain = ((weight * (label - chance)) @ z) ** 2
        gain /= (weight * chance * (1 - chance)) @ squares + penalty
        # Under so strong a penalty, a copy of a chosen taxon would otherwise seem to add as much.
        gain *= 1 - overlap
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        shared = ((weight * z[:, best]) @ z) ** 2 / (variance * variance[best])
        overlap = np.maximum(overlap, shared)
        design, slopes = z[:, chosen], np.append(slopes, 0)
        # From the last panel's weights, two of Newton's steps are enough under this penalty.
        for _ in range(2):
            curvature = (design.T * (weight * chance * (1 - chance))) @ design
            gradient = (weight * (label - chance)) @ design - penalty * slopes
            slopes = slopes + np.linalg.solve(curvature + penalty * np.eye(len(chosen)), gradient)
            chance = expit(offset + design @ slopes)
        columns = candidates[chosen]
        weights = slopes / scale[columns]
        lines.append(_Line(columns, weights, float(prior - mean[columns] @ weights)))
    return [lines[min(size, len(lines)) - 1] for size in sizes]

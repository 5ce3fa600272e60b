"""Choosing a panel's taxa, weights and threshold, from training samples alone."""

import math
import statistics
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
    shares = samples.shares_of(taxa.tolist())
    floor = float(f"{np.quantile(shares[shares > 0], 0.01):.1g}")
    x, origin = levels(shares, floor), pd.factorize(samples.origin)[0]
    folds = inner_folds(label, samples.groups, seed)
    parts = [folds != fold for fold in np.unique(folds)]
    parts = [train for train in parts if 0 < label[train].sum() < train.sum()]
    *inner, lines = _forward(x, label, origin, np.array([*parts, np.ones(len(x), bool)]), sizes)
    held_out = np.full((len(sizes), len(x)), np.nan)
    for train, own in zip(parts, inner, strict=True):
        held_out[:, ~train] = [line.scores(x)[~train] for line in own]
    carried = [own[own > 0].tolist() for own in shares[:, lines[-1].columns].T]
    usual = [float(f"{statistics.median(own):.2g}") for own in carried]
    usual_taxa = int(np.median((samples.abundance.to_numpy() > 0).sum(axis=1)))
    panels = {}
    for size, line, scores in zip(sizes, lines, held_out, strict=True):
        slope, intercept = platt_line(scores, label)
        threshold = threshold_at(specificity, slope * scores[label == 0] + intercept)
        panels[size] = pd.DataFrame(
            {
                "size": size,
                "feature": taxa[line.columns],
                "weight": [float(f"{weight:.3g}") for weight in slope * line.weights],
                "floor": floor,
                "intercept": round(slope * line.intercept + intercept, 3),
                "threshold": math.ceil(1000 * threshold) / 1000,
                "usual_share": usual[: len(line.columns)],
                "usual_taxa": usual_taxa,
            }
        )
    return panels


def _is_usable(abundance: np.ndarray) -> np.ndarray:
    return (abundance > 0).sum(axis=0) >= _FEWEST_CARRIERS


class _Start(NamedTuple):
    """One fit's candidates, as `z`. A sample that is not its own has no weight."""

    z: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    candidates: np.ndarray
    scale: np.ndarray


def _start(x: np.ndarray, label: np.ndarray, cohort: np.ndarray, own: np.ndarray) -> _Start:
    """Samples are compared within their own cohort, so no taxon is chosen for marking a study.

    A cohort counts by the root of its size.
    """
    members = np.eye(cohort.max() + 1)[cohort] * own[:, None]
    counts = members.sum(axis=0)
    weight = members @ counts.clip(1) ** -0.5 / np.sqrt(counts).sum()
    offset = logit((label @ members + 0.5) / (counts + 1))[cohort]
    z = x - (members.T @ x / counts.clip(1)[:, None])[cohort]
    spread = np.sqrt(weight @ z**2)
    scale = spread + np.quantile(spread, _DAMPING) + 1e-9
    alone = np.abs((weight * (label - expit(offset))) @ z) / scale
    candidates = np.argsort(-alone, kind="stable")[:_CANDIDATES]
    return _Start(z.T[candidates] / scale[candidates, None], weight, offset, candidates, scale)


def _forward(
    x: np.ndarray, label: np.ndarray, cohort: np.ndarray, parts: np.ndarray, sizes: Sequence[int]
) -> list[list[_Line]]:
    """Ridge logistic regression that adds the taxon with the highest score statistic in turn.

    There is a fit for each mask of rows in `parts`. All take their steps together, along the
    arrays' first axis, since a step is too small to be worth its calls.
    """
    starts = [_start(x, label, cohort, own) for own in parts]
    z, weight, offset, candidates, scale = map(np.array, zip(*starts, strict=True))
    fits, penalty = np.arange(len(parts))[:, None], np.sqrt(100 / parts.sum(axis=1, keepdims=True))
    squares, chance, most = z**2, expit(offset), min(max(sizes), z.shape[1])
    variance, overlap = _times(squares, weight) + 1e-12, np.zeros(candidates.shape)
    chosen, slopes = np.zeros((len(parts), 0), int), np.zeros((len(parts), 0))
    by_size = {}
    for size in range(1, most + 1):
        gain = _times(z, weight * (label - chance)) ** 2
        gain /= _times(squares, weight * chance * (1 - chance)) + penalty
        # Under so strong a penalty, a copy of a chosen taxon would otherwise seem to add as much.
        gain *= 1 - overlap
        gain[fits, chosen] = -1
        best = gain.argmax(axis=1, keepdims=True)
        shared = _times(z, weight * z[fits, best][:, 0]) ** 2 / (variance * variance[fits, best])
        overlap = np.maximum(overlap, shared)
        chosen, slopes = np.hstack([chosen, best]), np.hstack([slopes, np.zeros(best.shape)])
        design, ridge = z[fits, chosen], penalty[:, None] * np.eye(size)
        across = design.swapaxes(1, 2)
        # From the last panel's weights, two of Newton's steps are enough under this penalty.
        for _ in range(2):
            curvature = design * (weight * chance * (1 - chance))[:, None] @ across + ridge
            gradient = _times(design, weight * (label - chance)) - penalty * slopes
            slopes = slopes + np.linalg.solve(curvature, gradient[..., None])[..., 0]
            chance = expit(offset + _times(across, slopes))
        by_size[size] = slopes

    def line(fit: int, size: int) -> _Line:
        columns = candidates[fit, chosen[fit, :size]]
        weights = by_size[size][fit] / scale[fit, columns]
        return _Line(columns, weights, float(weight[fit] @ (offset[fit] - x[:, columns] @ weights)))

    return [[line(fit, min(size, most)) for size in sizes] for fit in range(len(parts))]


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]

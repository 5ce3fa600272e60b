"""Choosing a panel's taxa, weights and threshold, from training samples alone."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.calibration import platt_line, threshold_at
from microbiome_assets.models.folds import inner_folds
from microbiome_assets.models.panel.scoring import SIZES, levels
from microbiome_assets.models.panel.stepwise import forward

_FEWEST_CARRIERS = 3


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
    held_out = np.full((len(sizes), len(x)), np.nan)
    for fold in np.unique(folds):
        train = folds != fold
        if 0 < label[train].sum() < train.sum():
            lines, new = forward(x[train], label[train], origin[train], sizes), x[~train]
            held_out[:, ~train] = [line.scores(new) for line in lines]
    lines = forward(x, label, origin, sizes)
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

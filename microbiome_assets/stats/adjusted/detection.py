"""One limit of detection for both classes.

A class that is sequenced less deeply, or whose reads a bloom takes, seems to lack rare taxa.
"""

import numpy as np

from microbiome_assets.stats.adjusted.design import Design
from microbiome_assets.stats.adjusted.linear import linear_fit
from microbiome_assets.stats.basics.correlation import ranks_of

_LEVEL = 0.05


def detection_limits(shares: np.ndarray) -> np.ndarray:
    """Each sample's smallest share, or 0 if it holds every feature and so has not met its limit."""
    seen = shares > 0
    return np.where(seen.all(axis=1), 0, shares.min(axis=1, where=seen, initial=1))


def detect_alike(amounts: np.ndarray, limits: np.ndarray, design: Design, seed: int) -> None:
    """If the classes' limits differ, coarsen each sample to that of its rank in the other class.

    Whole reads, also if given as shares, are thinned at random, as sequencing would have done.
    Other amounts become zero below the limit. `amounts` is changed in place.
    """
    # Single precision, so that limits which tie in counts tie in percent too.
    own = (design.means @ limits).astype(np.float32)
    if linear_fit(ranks_of(own)[:, None], design).p[0] >= _LEVEL:
        return
    matched = np.empty(len(own))
    for members in (design.label == 0, design.label == 1):
        matched[members] = np.quantile(
            own[~members], (ranks_of(own[members]) - 0.5) / members.sum()
        )
    targets, generator = (design.means > 0).T @ matched, np.random.default_rng(seed)
    for sample in np.flatnonzero(targets > limits * (1 + 1e-5)):
        row, limit, target = amounts[sample], limits[sample], targets[sample]
        reads = row / (limit or np.nan)
        if np.allclose(reads, reads.round(), rtol=0, atol=1e-3):
            row[:] = target * generator.binomial(reads.round().astype(int), limit / target)
        else:
            row[row < target * (1 - 1e-5)] = 0

"""Sequencing depth, as far as a table of abundances shows it."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.scales import size_of_a_read
from microbiome_assets.cohorts.views import COMPOSITIONAL, MICROBIOME

_LEAST_CORRELATION = 0.4


def inferred_depth(samples: Samples) -> pd.Series | None:
    """The total of the counts. For shares, the reads that would give each sample's finest step.

    >>> shares = pd.DataFrame([[4, 6, 7, 83], [0.5, 0.7, 0.8, 98]])
    >>> inferred_depth(Samples.of(shares)).round().tolist()
    [100.0, 1000.0]
    """
    if not (has_taxa := samples.has(MICROBIOME)).all():
        depth = inferred_depth(samples[has_taxa]) if has_taxa.any() else None
        return None if depth is None else depth.reindex(samples.ids)
    totals = samples.abundance.sum(axis=1)
    # Counts that were scaled to one total have lost their depth, as shares have.
    if samples.is_counts and totals.max() > 1.01 * totals.min():
        return totals
    shares = samples.relative.to_numpy()
    steps = np.array([size_of_a_read(row) for row in shares])
    limits = shares.min(axis=1, where=shares > 0, initial=1)
    # One step for all samples is only the file's rounding.
    if np.isfinite(steps).mean() > 0.8 and np.nanmax(steps) > 1.5 * np.nanmin(steps):
        return pd.Series(1 / np.where(np.isnan(steps), limits, steps), samples.ids)
    # The smallest share also falls where other taxa bloom. Only depth brings more taxa with it.
    depth = pd.Series(1 / limits, samples.ids)
    richness = pd.Series(np.count_nonzero(shares, axis=1), samples.ids)
    varies = min(depth.nunique(), richness.nunique()) > 1
    return depth if varies and depth.rank().corr(richness.rank()) > _LEAST_CORRELATION else None


def view_depths(samples: Samples) -> dict[str, pd.Series]:
    """The totals of each compositional view that still has them, as counts and RPK do."""
    totals = {
        name: view.table.sum(axis=1).where(view.present)
        for name, view in samples.further_views.items()
        if view.scale == COMPOSITIONAL
    }
    # Shares that lack their unmapped part differ in their totals too, but stay within a whole.
    return {name: own for name, own in totals.items() if own.max() > max(1.5 * own.min(), 102)}

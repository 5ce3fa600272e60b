"""Whether a table of abundances holds counts or shares."""

import numpy as np

from microbiome_assets.cohorts.views import Scale

# Percentages that were rounded to whole numbers miss 100 by up to about this much.
_ROUNDING = 5


def scale_of(values: np.ndarray, totals: np.ndarray | None = None) -> Scale:
    """The scale of a samples-by-taxa table. `totals` may include what no taxon was given.

    >>> [scale_of(np.array(rows)) for rows in ([[60, 40], [33, 66]], [[60, 40], [330, 660]])]
    ['percent', 'counts']
    """
    totals = values.sum(axis=1) if totals is None else totals
    if totals.max(initial=0) <= 1.02:
        return "fractions"
    if all((row == np.rint(row)).all() for row in values):
        return "percent" if (abs(totals[totals > 0] - 100) <= _ROUNDING).all() else "counts"
    return "percent" if totals.max() <= 102 else "other"

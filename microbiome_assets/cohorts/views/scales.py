"""Whether a further view holds parts of a whole, concentrations, or transformed values."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.views import (
    COMPOSITIONAL,
    CONCENTRATION,
    TRANSFORMED,
    VIEW_SCALES,
    ViewScale,
)

_SAMPLES_JUDGED, _FEATURES_JUDGED, _FEWEST_VALUES = 300, 500, 10
_MOST_CODES, _USUAL_NEAR_CODE = 3, -9
# A whole number above this may be the logarithm of a pseudocount, which stands for zero.
_HIGHEST_FAR_CODE = -50
# The log2 of the largest peak areas stays below this.
_GREATEST_LOGARITHM = 45
# Amounts have a long upper tail, with a skewness of 2 or more. Their logarithms have none.
_SKEWNESS_OF_LOGARITHMS = 0.6


def view_scale_of(
    values: np.ndarray, is_sequenced: bool = False, are_compounds: bool = False
) -> tuple[ViewScale, str]:
    """The scale of a samples-by-features table, and what shows it.

    >>> amounts = np.random.default_rng(0).lognormal(3, 1, (40, 20))
    >>> shares = amounts / amounts.sum(axis=1, keepdims=True)
    >>> [view_scale_of(table)[0] for table in (shares, amounts, np.log1p(amounts))]
    ['compositional', 'concentration', 'transformed']
    """
    if (values < 0).any():
        return TRANSFORMED, "it has negative values"
    rows = values[:: 1 + len(values) // _SAMPLES_JUDGED]
    totals = np.nansum(rows, axis=1)
    rows, totals = rows[totals > 0], totals[totals > 0]
    if len(rows) >= 3 and rows.shape[1] > 1 and np.ptp(totals) < 0.005 * totals.max():
        return COMPOSITIONAL, "every sample adds up to the same total"
    if len(rows) and totals.max() <= 1.02 and (is_sequenced or np.median(totals) > 0.5):
        return COMPOSITIONAL, "it holds fractions of a whole"
    known = rows[~np.isnan(rows)]
    are_whole = not (known % 1).any()
    if not are_whole and _looks_logged(rows):
        return TRANSFORMED, "its values are small and lack the long tail of amounts, as logs do"
    if is_sequenced:
        return COMPOSITIONAL, "it comes from reads, whose total is arbitrary"
    # Peak areas are whole numbers too, but hardly ever as small as a count of 1.
    are_counts = are_whole and (known == 1).sum() > 0.005 * known.size and known.max() > 1
    if are_counts and not are_compounds and (known == 0).any():
        return COMPOSITIONAL, "it holds counts"
    return CONCENTRATION, "its values are not negative, and add up to no common total"


def missing_codes(values: np.ndarray, scale: ViewScale | None = None) -> list[float]:
    """The negative numbers that stand for a missing value, and that no transformation gives.

    >>> amounts = np.random.default_rng(0).lognormal(3, 1, (40, 20))
    >>> logs, gaps = np.log(amounts / 20), np.eye(40, 20, dtype=bool)
    >>> [missing_codes(x) for x in (np.where(gaps, -1, amounts), np.where(gaps, -99, logs), logs)]
    [[-1.0], [-99.0], []]
    """
    negative = np.unique(values[values < 0])
    whole = negative[negative % 1 == 0][:_MOST_CODES]
    if not len(whole):
        return []
    rest = np.where(np.isin(values, whole), np.nan, values)
    if len(whole) == len(negative):
        # A few small whole numbers may be levels, or the floor of some logarithms.
        is_varied = len(np.unique(rest[rest >= 0])) > _FEWEST_VALUES
        scale = scale or (view_scale_of(rest)[0] if is_varied else TRANSFORMED)
        is_no_floor = (whole <= _HIGHEST_FAR_CODE) | (whole == _USUAL_NEAR_CODE)
        return whole[is_no_floor | (scale != TRANSFORMED)].tolist()
    low, high = np.nanmin(rest), np.nanmax(rest)
    return whole[whole <= min(low - 2 * (high - low), _HIGHEST_FAR_CODE)].tolist()


def as_view_scale(scale: str) -> ViewScale:
    """Every scale of a table of taxa or functions is one of parts of a whole."""
    return next((own for own in VIEW_SCALES if own == scale), COMPOSITIONAL)


def _looks_logged(rows: np.ndarray) -> bool:
    if not 1 < np.nanmax(rows) <= _GREATEST_LOGARITHM:
        return False
    found = pd.DataFrame(rows[:, :: 1 + rows.shape[1] // _FEATURES_JUDGED]).where(lambda x: x > 0)
    found = found.loc[:, found.count() >= _FEWEST_VALUES]
    return bool(found.shape[1]) and bool(found.skew().median() < _SKEWNESS_OF_LOGARITHMS)

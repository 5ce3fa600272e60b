"""Cutting a variable into a few levels that can be named."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from microbiome_assets.evaluation.participants.results import UNKNOWN
from microbiome_assets.evaluation.participants.traits import as_words

_AGE_CUTS = (50, 60, 70)
_MOST_CODES, _MOST_LEVELS = 8, 30
_REST = "all the rest"


def is_measured(values: pd.Series) -> bool:
    """Whether these are numbers of too many sizes to be codes or stages."""
    return pd.api.types.is_numeric_dtype(values) and values.nunique() > _MOST_CODES


def levels_of(values: pd.Series, is_age: bool = False) -> pd.Series:
    """Ordered categories, of which the last is `UNKNOWN`.

    Ages fall into decades, unless one of those would hold nearly everybody. Then they are cut
    into thirds, as other measurements are.

    >>> levels_of(pd.Series(range(45, 75, 3)), is_age=True).cat.categories.tolist()
    ['under 50', '50 to under 60', '60 to under 70', '70 and over', 'unknown']
    """
    levels = _bands(values, is_age) if is_measured(values) else _categories(values)
    if UNKNOWN not in levels.cat.categories:
        levels = levels.cat.add_categories(UNKNOWN)
    return levels.fillna(UNKNOWN)


def _bands(values: pd.Series, is_age: bool) -> pd.Series:
    decades = _cut(values, list(_AGE_CUTS))
    if is_age and decades.value_counts(normalize=True).max() < 0.8:
        return decades
    above_least = values[values > values.min()]
    thirds = values.quantile([1 / 3, 2 / 3], interpolation="higher").clip(lower=above_least.min())
    return _cut(values, sorted({float(f"{cut:.6g}") for cut in thirds}))


def _cut(values: pd.Series, cuts: list[float]) -> pd.Series:
    between = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
    names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} and over"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=names)


def _categories(values: pd.Series) -> pd.Series:
    words = as_words(values)
    counts = words.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(counts) > _MOST_LEVELS:
        words = words.mask(words.isin(counts.index[_MOST_LEVELS - 1 :]), _REST)
    order = sorted(words.dropna().unique(), key=_reading_order)
    return words.astype(pd.CategoricalDtype(order, ordered=True))


def _reading_order(level: str) -> tuple[bool, float, bool, str]:
    """By a level's first number, so that 2 precedes 10, and <50 precedes 50-59."""
    number = re.search(r"^-?[\d.]*\d|\d+", level)
    size = float(pd.to_numeric(number[0], errors="coerce")) if number else np.inf
    return level in (_REST, UNKNOWN), size, not level.startswith("<"), level

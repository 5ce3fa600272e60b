"""One variable as numbers: a number as it is, and text as an indicator for each common level."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.errors import UserError

# Only a text column's commonest values count, which bounds the cost of free text.
MAX_LEVELS = 32


def as_floats(column: pd.Series) -> np.ndarray:
    """A numeric variable, with NaN for what is missing or infinite."""
    try:
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise UserError(
            f"'{column.name}' held numbers when the model was trained, but holds text here. "
            "Give it as numbers, and leave unknown values empty."
        ) from None
    return np.where(np.isfinite(numbers), numbers, np.nan)


def categories(column: pd.Series) -> list[Any] | None:
    """A variable's values, commonest first, or None if it is a number of over two values."""
    is_number = pd.api.types.is_numeric_dtype(column)
    cells = as_floats(column) if is_number else column.to_numpy(dtype=object)
    counts = Counter(cells[~pd.isna(cells)].tolist())
    if is_number and len(counts) > 2:
        return None
    return sorted(counts, key=lambda level: (-counts[level], str(level)))[:MAX_LEVELS]


def encoded_levels(column: pd.Series, of_two: Callable[[list[Any]], Any]) -> dict[str, Any]:
    """By the name of each encoded column, the level that it indicates, or None for a number.

    Text with two levels needs only one column: `of_two` picks its level from the `categories`.
    """
    if pd.api.types.is_numeric_dtype(column):
        return {str(column.name): None}
    levels = categories(column) or []
    levels = [of_two(levels)] if len(levels) == 2 else levels
    return {f"{column.name}={level}": level for level in levels}


def encode(column: pd.Series, level: Any) -> np.ndarray:
    """One of the columns of `encoded_levels`, with NaN where the variable is missing."""
    if level is None:
        return as_floats(column)
    return np.where(column.isna(), np.nan, column.isin([level]))

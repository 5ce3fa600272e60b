"""Matching what pandas holds of some samples to those samples, by sample id."""

import warnings
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.errors import UserError


def by_sample_id(X: Any, values: Any, what: str = "labels", *, gaps: bool = False) -> Any:
    """A Series or data frame in the order of the rows of `X`. An array keeps its own order.

    Args:
        X: `Samples`, a data frame, or an array, which has no ids to match.
        gaps: Whether some samples may be absent from `values`, and so get missing values.

    >>> by_sample_id(pd.DataFrame(index=["b", "a"]), pd.Series({"a": 0, "b": 1})).tolist()
    [1, 0]
    """
    ids = X.index if isinstance(X, pd.DataFrame) else getattr(X, "ids", None)
    if ids is None or not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(ids):
        return values
    # As text, since one reader gives the id 7 as a number and another as a word.
    wanted, given = ids.astype(str), values.index.astype(str)
    found = wanted.isin(given)
    unnamed = counts_rows(ids) or counts_rows(values.index)
    if unnamed and not found.all() and not gaps and len(values) == len(ids):
        warnings.warn(
            f"The samples or their {what} have row numbers for ids, so they are paired in row "
            "order. Index both by sample id, or pass `.to_numpy()` if the order is right.",
            stacklevel=3,
        )
        return values.set_axis(ids)
    if not found.all() and (not gaps or unnamed or not found.any()):
        raise UserError(
            f"The {what} are matched by sample id, and lack {listing(wanted[~found], 3)}: their "
            f"index has {listing(given, 3)}. Index them by sample id, as `set_index` does."
        )
    if not given.is_unique:
        raise UserError(f"The {what} have {listing(given[given.duplicated()], 3)} twice. Keep one.")
    return values.set_axis(given).reindex(wanted).set_axis(ids)


def counts_rows(index: pd.Index) -> bool:
    """Whether an index is pandas' default, which names no sample."""
    return index.equals(pd.RangeIndex(len(index)))

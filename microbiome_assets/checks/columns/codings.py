"""A metadata column's text as numbers that a regression can adjust for."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.linalg import orth

from microbiome_assets.cohorts.manifest import Variable
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.values import is_missing
from microbiome_assets.errors import UserError

_SAMPLES_PER_BIN, _MOST_BINS = 15, 10
_DATE = r"\w{1,9}[-./ ]\w{1,9},?[-./ ]\d{2,4}\b"


def measurements(cells: pd.Series) -> pd.Series | None:
    """The column as numbers, or as days if it holds dates."""
    with suppress(UserError):
        values = make_variable(cells, Variable(name="?", column="?"))
        if pd.api.types.is_numeric_dtype(values):
            return values
    known = cells.mask(cells.map(is_missing).astype(bool))
    # A stray word among measurements must not hide them.
    values = pd.to_numeric(known.str.replace(",", "."), errors="coerce")
    if known.dropna().str.match(_DATE).mean() > 0.9:
        day_first = known.dropna().str.match(r"(1[3-9]|[23]\d)[-./]\w+[-./]\d").any()
        dates = pd.to_datetime(known, errors="coerce", format="mixed", dayfirst=day_first, utc=True)
        values = (dates - dates.min()).dt.days.astype(float) if dates.count() else values
    return values if values.count() > 0.8 * known.count() else None


def bases(
    codes: np.ndarray, numbers: pd.Series | None, gap_is_level: bool
) -> Iterator[tuple[bool, np.ndarray]]:
    """Orthonormal columns for it as levels, and as a measurement (True) if it can be one."""
    sizes, known = np.bincount(codes + 1)[codes + 1], codes >= 0

    def spanning(*parts: np.ndarray) -> np.ndarray:
        table = np.column_stack(parts)
        if known.any() and not gap_is_level:
            table[~known] = table[known].mean(axis=0)
        return orth(table, 1e-8)

    is_measured = numbers is not None and numbers.nunique() > _MOST_BINS
    if not is_measured or np.median(sizes) >= 4:
        yield False, spanning(indicators(np.where(sizes > 1, codes, -2)))
    if numbers is not None and is_measured:
        ranks = numbers.rank(pct=True)
        count = np.clip(numbers.count() // _SAMPLES_PER_BIN, 2, _MOST_BINS)
        # The trends follow what a bin still holds, such as a jump between two depths.
        level = np.log(numbers) if numbers.min() > 0 else numbers
        trends = [((v - v.mean()) / v.std()).fillna(0) for v in (ranks, level)]
        yield True, spanning(indicators(np.ceil(ranks * count).fillna(-1).to_numpy()), *trends)


def indicators(codes: np.ndarray) -> np.ndarray:
    levels, sizes = np.unique(codes, return_counts=True)
    return (codes[:, None] == levels) / np.sqrt(sizes)


def residuals(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)

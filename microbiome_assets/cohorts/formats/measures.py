"""Which of a table's columns holds the abundance, where several describe one sample."""

import re
from collections.abc import Sequence

import numpy as np

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.values import squashed
from microbiome_assets.errors import UserError

_DERIVED = re.compile("log|clr|sqrt|total|depth|mean|cumul|zscore|added|assigned")


def choose_measure(grid: Grid, columns: Sequence[int], must: bool = False) -> int | None:
    """The column of reads, or else of shares. With `must`, a doubt is refused."""
    numeric = [c for c in columns if np.isnan(grid.numbers[1:, c]).mean() < 0.9]
    # An export's own row numbers are no measurement.
    numeric = [c for c in numeric if len(grid) < 5 or (np.diff(grid.numbers[1:, c]) != 1).any()]
    headers = {c: squashed(grid.header[c]) for c in numeric}
    named = [c for c in numeric if names.is_measure(headers[c])]
    named = [c for c in named if not _DERIVED.search(headers[c])] or named
    if len(numeric) == 1 or len(named) == 1:
        return (named or numeric)[0]
    whole = [c for c in named or numeric if not (np.nan_to_num(grid.numbers[1:, c]) % 1).any()]
    if named or (numeric and are_proportional(np.nan_to_num(grid.numbers[1:, numeric]).T)):
        return (whole or named or numeric)[0]
    if must and numeric:
        raise UserError(
            f"{grid.name} has a row for each sample and taxon, and any of "
            f"{listing(grid.header[c] for c in numeric)} could be the abundance. Call that "
            "column `abundance`."
        )
    return None


def are_proportional(rows: np.ndarray) -> bool:
    """Whether some rows are one profile in several units, but for rounding."""
    totals = rows.sum(axis=1, keepdims=True)
    return bool(totals.all()) and bool(np.ptp(rows / totals, axis=0).sum() < 0.02)

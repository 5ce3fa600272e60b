"""How large and how small an input may be. A size is checked before the memory is spent."""

from microbiome_assets.errors import UserError

LIMITS = {
    "samples": 100_000,
    "features": 1_000_000,
    "cells": 200_000_000,
    # The most that the workbook library loads.
    "cells in a sheet": 100_000_000,
    "lines": 2_000_000,
    "bytes": 2**30,
    "bytes of XML": 2**26,
    "bytes of YAML": 2**22,
    "aliases": 50,
    "archive members": 10_000,
}
FEWEST_PEOPLE_PER_CLASS = 5
# The least share of a sample's abundance that must lie in taxa which the training cohorts had.
MIN_COVERAGE = 0.5


def check_limit(name: str, what: str, amount: int) -> None:
    """Refuse the input called `name` if `amount` is past the limit for `what`."""
    if amount > LIMITS[what]:
        raise UserError(
            f"{name} is too large: it holds more than the limit of {LIMITS[what]:,} {what}. "
            "Split it, or leave out what the analysis does not need."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large whichever way round it is."""
    check_limit(name, "features", max(rows, columns) - 1)
    check_limit(name, "cells", rows * columns)

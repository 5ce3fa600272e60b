"""Checks of a table that is given to a model as it is, and has passed none of the readers."""

from typing import Any

import numpy as np

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.limits import MIN_COVERAGE
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError


def checked_samples(X: Any) -> Samples:
    """As `Samples.of`, but a table must hold abundances, in one column for each taxon."""
    samples = Samples.of(X)
    if samples is X:
        return samples
    table, values = samples.abundance, samples.abundance.to_numpy(dtype=float)
    if len(repeated := table.columns[table.columns.duplicated()]):
        raise UserError(f"Several columns are named {listing(repeated.unique())}. Add them up.")
    if (is_wrong := ~np.isfinite(values) | (values < 0)).any():
        row, column = np.argwhere(is_wrong)[0]
        raise UserError(
            f"Sample {table.index[row]} has {values[row, column]:g} for {table.columns[column]!r}, "
            "which is no abundance. Give counts, fractions or percent, with 0 for an absent taxon "
            "and without a transformation such as CLR."
        )
    return samples


def refuse_other_columns(samples: Samples, taxa: list[str]) -> None:
    """Absent taxa count as zero, so such a table would get one probability for every row."""
    if (columns := samples.abundance.columns.tolist()) == taxa:
        return
    if not taxa:
        raise UserError("The model was fitted without taxa. Give it a cohort's `samples`.")
    # An array's columns are named by their positions, which match only at the same width.
    are_arrays = all(own == list(map(str, range(len(own)))) for own in (columns, taxa))
    coverage = samples.shares_of(taxa).sum(axis=1)
    if (coverage < MIN_COVERAGE).mean() > 0.5 or (are_arrays and len(columns) != len(taxa)):
        raise UserError(
            f"The table's {len(columns):,} columns ({listing(columns, 2)}) are not the model's "
            f"{len(taxa):,} taxa ({listing(taxa, 2)}). Give samples in rows, and name the columns "
            "as in the table that it was fitted on."
        )

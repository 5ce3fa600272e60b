"""A further view's values under a model's feature names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def values_of(
    table: pd.DataFrame, features: Sequence[str] | pd.Index, as_shares: bool
) -> np.ndarray:
    """Samples by these features. One that the table lacks is unmeasured, or as a share zero."""
    values, positions = table.to_numpy(dtype=float), table.columns.get_indexer(pd.Index(features))
    if not values.size:
        return np.full((len(table), len(positions)), np.nan, dtype=np.float32)
    chosen = values[:, positions]
    chosen[:, positions < 0] = 0 if as_shares else np.nan
    if as_shares:
        totals = np.nansum(values, axis=1, keepdims=True)
        chosen /= np.where(totals > 0, totals, 1)
        chosen[np.isnan(values).all(axis=1)] = np.nan
    # Single precision halves the memory, and hides the rounding between counts and percent.
    return chosen.astype(np.float32)

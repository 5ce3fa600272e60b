"""Joining the further views of several cohorts, by the names of their features."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.samples import Samples, View
from microbiome_assets.cohorts.views import COMPOSITIONAL

# Of the features of the cohort that has the fewest.
LEAST_SHARED = 0.25


class SharedView(NamedTuple):
    """What some cohorts have in common of one view.

    Attributes:
        holders: The view of each cohort that has it.
        features: Those that all of them have.
        why_not: Why it cannot be pooled, or "".
    """

    holders: dict[str, View]
    features: pd.Index
    why_not: str

    def stacked(self, cohorts: Mapping[str, Samples], ids: pd.Index) -> View:
        """One table, with rows of NaN for a cohort that lacks the view."""
        scale = next(iter(self.holders.values())).scale
        columns = self.features
        if scale == COMPOSITIONAL:
            # As with taxa, what a cohort does not list was not found in it.
            columns = pd.Index(sorted({c for v in self.holders.values() for c in v.table.columns}))
        values, start = np.full((len(ids), len(columns)), np.nan), 0
        for name, samples in cohorts.items():
            if view := self.holders.get(name):
                own = view.table.reindex(columns=columns, fill_value=0.0).to_numpy(dtype=float)
                if scale == COMPOSITIONAL:
                    totals = np.nansum(own, axis=1, keepdims=True)
                    own = own / np.where(totals > 0, totals, np.nan)
                values[start : start + len(samples)] = own
            start += len(samples)
        return View(pd.DataFrame(values, ids, columns, copy=False), scale)


def shared_views(cohorts: Mapping[str, Samples]) -> dict[str, SharedView]:
    """Every further view that any of the cohorts has."""
    names = dict.fromkeys(view for samples in cohorts.values() for view in samples.further_views)
    return {
        view: _shared({name: s.views[view] for name, s in cohorts.items() if view in s.views})
        for view in names
    }


def _shared(holders: dict[str, View]) -> SharedView:
    tables = [view.table for view in holders.values()]
    features = pd.Index(sorted(set.intersection(*(set(table.columns) for table in tables))))
    fewest = min(table.shape[1] for table in tables)
    scales = {view.scale: name for name, view in holders.items()}
    why_not = ""
    if len(holders) == 1:
        why_not = f"only {listing(holders)} has it"
    elif len(features) < LEAST_SHARED * fewest:
        why_not = (
            f"the cohorts share only {len(features):,} of at least {fewest:,} features by name. "
            "Give the same feature the same name in every cohort"
        )
    elif len(scales) > 1:
        found = " and ".join(f"{scale} in {name!r}" for scale, name in scales.items())
        why_not = f"its scale is {found}. Prepare it in one way in every cohort"
    return SharedView(holders, features, why_not)

"""The views, samples and features that the statistics of further views look at."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import View
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import COMPOSITIONAL, MICROBIOME, TRANSFORMED
from microbiome_assets.stats.giveaways import giveaways_of
from microbiome_assets.stats.inputs.exposures import as_numbers, split_covariates
from microbiome_assets.stats.inputs.subjects import one_per_subject

# A class must have this many people with a view, and a feature must vary in as many.
FEWEST = 5
_MOST_GAPS = 0.5


def usable_views(cohort: Cohort) -> dict[str, View]:
    """The further views that both classes have, and whose absence does not tell the label."""
    views = cohort.samples.further_views
    hidden = giveaways_of(cohort.samples, cohort.label) if views else {}
    return {
        name: view
        for name, view in views.items()
        if name not in hidden and _has_both_classes(cohort.label[view.present])
    }


def people_with(cohort: Cohort, views: list[str]) -> Cohort | None:
    """One sample of each person who has all these views, or None if they are too few."""
    rows = np.all([cohort.samples.views[name].present for name in views], axis=0)
    people = one_per_subject(cohort[rows])
    return people if _has_both_classes(people.label) else None


def _has_both_classes(label: pd.Series) -> bool:
    return bool(min(label.sum(), (1 - label).sum()) >= FEWEST)


def covariate_numbers(cohort: Cohort, exposures: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The variables to adjust for, in all of the cohort's samples."""
    return as_numbers(split_covariates(cohort, exposures, settings)[1])


def common_features(cohort: Cohort, name: str, min_prevalence: float) -> pd.DataFrame:
    """A view's features that vary enough to be tested, the most widespread first.

    Parts of a whole become shares. A gap takes its feature's median, which weakens an association.
    """
    view = cohort.samples.views[name]
    table = cohort.samples.relative if name == MICROBIOME else view.table
    if view.scale == COMPOSITIONAL:
        table = table.div(table.sum(axis=1), axis=0)
    found = (table.notna() if view.scale == TRANSFORMED else table > 0).sum()
    is_common = (found >= max(FEWEST, min_prevalence * len(table))) & (table.max() > table.min())
    kept = pd.DataFrame({"found": found, "spread": table.std()})
    kept = kept[is_common & (table.isna().mean() <= _MOST_GAPS)].sort_index()
    table = table[kept.sort_values(["found", "spread"], ascending=False, kind="stable").index]
    values = table.to_numpy()
    if np.isnan(values).any():
        values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    return pd.DataFrame(values, table.index, table.columns, copy=False)

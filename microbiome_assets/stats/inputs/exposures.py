"""The exposures that an analysis may use, as numbers."""

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.covariates import require_covariates
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.giveaways import find_giveaways
from microbiome_assets.stats.inputs.categories import encode, encoded_levels

# Text with more values than this is closer to an identifier than to a category.
_MOST_LEVELS = 10


def usable_exposures(cohort: Cohort, exposures: pd.DataFrame) -> pd.DataFrame:
    """The cohort's rows of the imputed `exposures`, without give-aways and constant columns.

    Give-aways are looked for before imputation, which hides who was missing.
    """
    return _usable(exposures.reindex(cohort.samples.ids), cohort.samples.exposures, cohort)


def as_numbers(variables: pd.DataFrame) -> pd.DataFrame:
    """Numbers as they are, and text as a ``name=level`` column for each of its common levels.

    Text with two levels needs only one column. A gap that is left takes the column's median.
    """
    columns = {}
    for _, values in variables.items():
        levels = encoded_levels(values, of_two=lambda commonest_first: commonest_first[1])
        for name, level in list(levels.items())[:_MOST_LEVELS]:
            column = pd.Series(encode(values, level), variables.index)
            columns[name] = column.fillna(column.median() if level is None else 0)
    return pd.DataFrame(columns, index=variables.index, dtype=float)


def split_covariates(
    cohort: Cohort, exposures: pd.DataFrame, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The usable exposures that are to be tested, and the variables to adjust for.

    These are the cohort's covariates, and the exposures that the settings name.
    """
    own = cohort.covariates
    known = [*cohort.samples.exposures, *exposures, *own]
    require_covariates(settings.covariates, known, cohort.name)
    usable = usable_exposures(cohort, exposures)
    adjusted = usable.columns.isin([*settings.covariates, *own])
    own = own.loc[:, ~own.columns.isin(exposures.columns)]
    covariates = pd.concat([usable.loc[:, adjusted], _usable(own, own, cohort)], axis=1)
    return usable.loc[:, ~adjusted], covariates


def _usable(table: pd.DataFrame, unimputed: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    giveaways = find_giveaways(unimputed, cohort.label)
    return table[[name for name in table if name not in giveaways and table[name].nunique() > 1]]

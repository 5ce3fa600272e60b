"""The names and values of the features that models are explained by, whatever their view."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME, VARIABLE_KINDS
from microbiome_assets.evaluation.results import TAXON
from microbiome_assets.models.ensemble.importances import IDENTITY
from microbiome_assets.stats.basics.correlation import ranks_of
from microbiome_assets.stats.inputs.categories import categories, encode


def described(features: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Add `feature`, `kind` and `direction` to a table of `view`, `source` and `level`.

    Classes are compared within each of the pooled cohorts. `cohorts` counts those in which the
    feature varies, and `consistency` is the share of these that agree on its direction.
    """
    samples, label = cohort.samples, cohort.label.to_numpy()
    values, origin = feature_values(samples, features), samples.origin.to_numpy()
    leads, varies = np.array(
        [_lead(values[origin == name], label[origin == name]) for name in np.unique(origin)]
    ).swapaxes(0, 1)
    in_cases, cohorts = leads.sum(axis=0) > 0, varies.sum(axis=0)
    rows = features[IDENTITY].to_numpy().tolist()
    return features.assign(
        feature=[_name(samples, *row) for row in rows],
        kind=[_kind(view) for view, _, _ in rows],
        level=[level or _higher_of_two(samples, view, name) for view, name, level in rows],
        direction=np.where(in_cases, "cases", "controls"),
        cohorts=cohorts,
        consistency=np.where(in_cases, leads > 0, leads < 0).sum(axis=0) / np.maximum(cohorts, 1),
    )


def feature_values(samples: Samples, features: pd.DataFrame) -> np.ndarray:
    """Samples by features: taxa as relative abundances, and the rest as given."""
    values = np.full((len(samples), len(features)), np.nan)
    is_taxon = (features["view"] == MICROBIOME).to_numpy()
    values[:, is_taxon] = samples.shares_of(list(features["source"][is_taxon]))
    for column in np.flatnonzero(~is_taxon):
        view, source, level = features[IDENTITY].iloc[column]
        given = samples.table(view)[source]
        values[:, column] = encode(given, None if pd.api.types.is_numeric_dtype(given) else level)
    return values


def _lead(values: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's AUROC above 0.5, times the root of the sample size, and whether it varies."""
    known = ~np.isnan(values)
    ranks = np.where(known, ranks_of(np.where(known, values, np.inf)), 0)
    cases, total = label @ known, known.sum(axis=0)
    pairs = cases * (total - cases)
    lead = (label @ ranks - cases * (total + 1) / 2) / np.maximum(pairs, 1)
    varies = (known & (ranks != (total + 1) / 2)).any(axis=0)
    return lead * np.sqrt(total), varies & (pairs > 0)


def _kind(view: str) -> str:
    if view in VARIABLE_KINDS:
        return VARIABLE_KINDS[view].role
    return TAXON if view == MICROBIOME else view


def _name(samples: Samples, view: str, source: str, level: str) -> str:
    name = f"{source}={level}" if level else source
    return f"{name} ({_kind(view)})" if view != MICROBIOME and name in samples.abundance else name


def _higher_of_two(samples: Samples, view: str, source: str) -> str:
    """A category may be coded as two numbers, and its direction is then that of the higher."""
    if view not in VARIABLE_KINDS:
        return ""
    codes = categories(samples.table(view)[source])
    return f"{max(codes):g}" if codes else ""

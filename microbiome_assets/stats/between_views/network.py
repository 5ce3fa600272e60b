"""Correlations between the features of two views, among people with the same label."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import orth

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.association import associate
from microbiome_assets.stats.basics.correlation import centred_ranks, correlate, unit_columns
from microbiome_assets.stats.basics.multiple_testing import FALSE_DISCOVERY_RATE, bh
from microbiome_assets.stats.between_views.features import (
    common_features,
    covariate_numbers,
    people_with,
    usable_views,
)
from microbiome_assets.stats.results import ViewNetwork

# Of each view, which bounds the pairs of two views at a million.
MOST_FEATURES = 1000


def view_network(cohort: Cohort, exposures: pd.DataFrame, settings: Settings) -> ViewNetwork:
    """Spearman's partial rho of each pair, given the label and the covariates, smallest p first.

    Two features that both differ in the disease are correlated for that reason alone, so the label
    is held equal. Each pair of views has a false discovery rate of its own.
    """
    views = [MICROBIOME] * cohort.has_taxa + list(usable_views(cohort))
    covariates, parts = covariate_numbers(cohort, exposures, settings), []
    for pair in combinations(views, 2):
        if (people := people_with(cohort, list(pair))) is None:
            continue
        left, right = (
            common_features(people, name, settings.min_prevalence).iloc[:, :MOST_FEATURES]
            for name in pair
        )
        if left.shape[1] and right.shape[1]:
            held = np.column_stack([people.label, covariates.loc[people.label.index]])
            table = _correlations(left, right, held.astype(float))
            parts.append(ViewNetwork(view_network=table.assign(view_a=pair[0], view_b=pair[1])))
    table = ViewNetwork.stacked(parts).view_network
    return ViewNetwork(view_network=table.sort_values("p", kind="stable", ignore_index=True))


def _correlations(left: pd.DataFrame, right: pd.DataFrame, held: np.ndarray) -> pd.DataFrame:
    ranks = [centred_ranks(table.to_numpy()) for table in (left, right)]
    basis = orth(unit_columns(held), 1e-8)
    rho = correlate(*(own - basis @ (basis.T @ own) for own in ranks))
    tests = parallel_map(lambda values: associate(values, ranks[1], held).p, left.to_numpy().T)
    p = np.concatenate(tests)
    q = bh(p)
    return pd.DataFrame(
        {
            "feature_a": left.columns.repeat(right.shape[1]),
            "feature_b": np.tile(right.columns, left.shape[1]),
            "samples": len(left),
            "rho": rho.ravel(),
            "p": p,
            "q": q,
            "significant": q < FALSE_DISCOVERY_RATE,
        }
    )

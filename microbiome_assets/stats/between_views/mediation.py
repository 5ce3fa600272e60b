"""Mediation with a further view: taxon -> metabolite -> disease, and the other way round."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME, TRANSFORMED
from microbiome_assets.stats.basics.multiple_testing import FALSE_DISCOVERY_RATE
from microbiome_assets.stats.between_views.features import (
    common_features,
    covariate_numbers,
    people_with,
    usable_views,
)
from microbiome_assets.stats.differential import wilcoxon
from microbiome_assets.stats.mediation.links import DIRECTIONS, screen
from microbiome_assets.stats.results import ViewMediation

MOST_TAXA, MOST_MEDIATORS = 30, 50
FORWARDS, BACKWARDS = "taxon_to_feature", "feature_to_taxon"
# Lenient, since a taxon that acts through a metabolite shows less than the metabolite does.
_TAXON_LEVEL = 0.05
_NAMES = {"exposure": "taxon", "taxon": "feature"}
_NAMES |= {"exposure_taxon_r": "pair_r", "exposure_taxon_p": "pair_p"}


def view_mediation(cohort: Cohort, exposures: pd.DataFrame, settings: Settings) -> ViewMediation:
    """The screen of `mediation_results`, with taxa as exposures and a view's features as mediators.

    It takes the taxa that go with the label at p < 0.05, and the features that do at q < 0.05.
    """
    covariates, parts = covariate_numbers(cohort, exposures, settings), []
    for name, view in usable_views(cohort).items():
        if not cohort.has_taxa or (people := people_with(cohort, [MICROBIOME, name])) is None:
            continue
        taxa, features = (
            common_features(people, own, settings.min_prevalence) for own in (MICROBIOME, name)
        )
        taxa = _strongest(taxa, people.label, "spearman_p", _TAXON_LEVEL, MOST_TAXA)
        features = _strongest(
            features, people.label, "spearman_q", FALSE_DISCOVERY_RATE, MOST_MEDIATORS
        )
        if not (taxa.shape[1] and features.shape[1]):
            continue
        if view.scale != TRANSFORMED:
            # The effects come from linear models, which a few huge amounts would decide.
            features = np.log1p(features / features.where(features > 0).min())
        table = screen(taxa, features, people.label, covariates.loc[taxa.index], settings)
        direction = table["direction"].map(
            dict(zip(DIRECTIONS, (FORWARDS, BACKWARDS), strict=True))
        )
        table = table.rename(columns=_NAMES).assign(view=name, direction=direction)
        parts.append(ViewMediation(view_mediation=table))
    return ViewMediation.stacked(parts)


def _strongest(
    table: pd.DataFrame, label: pd.Series, test: str, level: float, most: int
) -> pd.DataFrame:
    tests = wilcoxon(table, label)
    return table.iloc[:, tests["spearman_rho"][tests[test] < level].abs().nlargest(most).index]

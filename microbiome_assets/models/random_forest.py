"""The baseline that every other model is set against."""

from numbers import Integral
from typing import Any

import numpy as np

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.calibration import threshold_at
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.preparation import (
    fit_encoder,
    fit_filter,
)
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.models.site_balance import in_foreground, site_balance
from microbiome_assets.models.view_ranks import fit_rankers

TREES = 512


class RandomForest(CohortModel):
    """One untuned random forest (Breiman 2001) on the common taxa and all other views side by side.

    The threshold reaches `specificity` on the out-of-bag scores of the training controls.

    Example:
        >>> from microbiome_assets.cohorts.simulation import simulate_cohort
        >>> cohort = simulate_cohort().cohort
        >>> RandomForest().fit(cohort.samples, cohort.label).predict_proba(cohort.samples).shape
        (100, 2)
    """

    def __init__(
        self,
        n_estimators: int = TREES,
        min_prevalence: float = 0.1,
        normalisation: str = "relative",
        specificity: float = 0.9,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_prevalence = min_prevalence
        self.normalisation = normalisation
        self.specificity = specificity
        self.random_state = random_state

    def _fit(self, samples: Samples, label: np.ndarray, unlabelled: Samples | None) -> None:
        self.taxon_filter_ = fit_filter(samples, self.min_prevalence, self.normalisation)
        self.encoder_ = fit_encoder(samples, label, self.random_state)
        self.rankers_ = fit_rankers(samples, label)
        self.left_out_ = dict(self.encoder_.left_out_)
        x, groups = self._features(samples), group_codes(samples.groups)
        balance = site_balance(samples.origin, label)
        self.forest_ = out_of_bag_forest(
            x, label, groups, self.n_estimators, self.random_state, chances=balance
        )
        out_of_bag = self.forest_.oob_decision_function_[:, 1]
        controls = (label == 0) & in_foreground(samples.origin, label)
        self.threshold_ = threshold_at(self.specificity, out_of_bag[controls])

    def _probability(self, samples: Samples) -> np.ndarray:
        return self.forest_.predict_proba(self._features(samples))[:, 1]

    def _features(self, samples: Samples) -> np.ndarray:
        taxa, variables = self.taxon_filter_.transform(samples), self.encoder_.transform(samples)
        table = np.hstack([taxa, *self._ranked_views(samples), variables])
        return table if table.shape[1] else np.zeros((len(samples), 1))


def out_of_bag_forest(
    x: np.ndarray,
    label: np.ndarray,
    groups: np.ndarray | None,
    trees: int,
    seed: int | None,
    max_samples: int | float | None = None,
    chances: np.ndarray | None = None,
) -> ForestClassifier:
    """An ordinary forest. On a fold's common taxa, one serves the baseline and both of MHTP's."""
    if isinstance(max_samples, Integral) and max_samples >= len(x):
        max_samples = None
    forest = ForestClassifier(
        trees, max_samples=max_samples, oob_score=True, random_state=seed, n_jobs=-1
    )
    return fit_shared(forest, x, label, groups, chances)


def group_codes(groups: Any) -> np.ndarray:
    """The numbers that a forest would give these groups."""
    return np.unique(groups, return_inverse=True)[1]

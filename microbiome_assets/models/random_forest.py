"""The baseline that every other model is set against."""

import numpy as np

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.calibration import threshold_at
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.preparation import TaxonFilter, VariableEncoder
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.models.site_balance import in_foreground, site_balance
from microbiome_assets.models.view_ranks import fit_rankers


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
        n_estimators: int = 512,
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
        self.taxon_filter_ = TaxonFilter(self.min_prevalence, self.normalisation).fit(samples)
        self.encoder_ = fit_shared(VariableEncoder(self.random_state), samples, label)
        self.rankers_ = fit_rankers(samples, label)
        self.left_out_ = dict(self.encoder_.left_out_)
        forest = ForestClassifier(
            self.n_estimators, oob_score=True, random_state=self.random_state, n_jobs=-1
        )
        balance = site_balance(samples.origin, label)
        self.forest_ = forest.fit(self._features(samples), label, samples.groups, balance)
        out_of_bag = forest.oob_decision_function_[:, 1]
        controls = (label == 0) & in_foreground(samples.origin, label)
        self.threshold_ = threshold_at(self.specificity, out_of_bag[controls])

    def _probability(self, samples: Samples) -> np.ndarray:
        return self.forest_.predict_proba(self._features(samples))[:, 1]

    def _features(self, samples: Samples) -> np.ndarray:
        taxa, variables = self.taxon_filter_.transform(samples), self.encoder_.transform(samples)
        table = np.hstack([taxa, *self._ranked_views(samples), variables])
        return table if table.shape[1] else np.zeros((len(samples), 1))

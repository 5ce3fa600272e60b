"""The default model: the microbiome and the host variables, judged apart and then added."""

import numpy as np
from scipy.special import expit

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME, joined
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.calibration import platt_line, threshold_at
from microbiome_assets.models.ensemble.committees import (
    ClinicalCommittee,
    Committee,
    MicrobiomeCommittee,
)
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.models.site_balance import site_balance


class Ensemble(CohortModel):
    """Late fusion: the sum of each view's calibrated log-odds, calibrated once more.

    Weights, calibration and threshold all come from scores that training samples got from members
    that had not seen their group. Probabilities hold for the training samples' share of cases.
    Where they come from several cohorts, each is weighted to that share.

    Args:
        specificity: The share of controls that the threshold is chosen to clear.

    Example:
        >>> from microbiome_assets.cohorts.simulation import simulate_cohort
        >>> old, new = (simulate_cohort(seed=seed).cohort for seed in (0, 1))
        >>> Ensemble().fit(old.samples, old.label).score(new.samples, new.label) > 0.8
        True
    """

    def __init__(self, specificity: float = 0.9, random_state: int | None = 0) -> None:
        self.specificity = specificity
        self.random_state = random_state

    def _fit(self, samples: Samples, label: np.ndarray, unlabelled: Samples | None) -> None:
        self.views_: list[Committee] = []
        if MICROBIOME in samples.views:
            microbiome = MicrobiomeCommittee(self.random_state)
            self.views_.append(fit_shared(microbiome, samples.view(MICROBIOME), label))
        if samples.variable_tables:
            variables = samples.view(joined(*samples.variable_tables))
            clinical = fit_shared(ClinicalCommittee(self.random_state), variables, label)
            self.views_.append(clinical)
            self.left_out_ = dict(clinical.encoder_.left_out_)
        held_out = sum((view.held_out_ for view in self.views_), np.zeros(len(samples)))
        self.slope_, self.intercept_ = platt_line(
            held_out, label, site_balance(samples.origin, label)
        )
        self.threshold_ = threshold_at(self.specificity, self._calibrated(held_out[label == 0]))

    def _probability(self, samples: Samples) -> np.ndarray:
        log_odds = (view.decision_function(samples) for view in self.views_)
        return self._calibrated(sum(log_odds, np.zeros(len(samples))))

    def _calibrated(self, log_odds: np.ndarray) -> np.ndarray:
        return expit(self.slope_ * log_odds + self.intercept_)

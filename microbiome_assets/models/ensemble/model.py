"""The default model: each measured view and the host variables, judged apart and then added."""

from collections.abc import Collection
from copy import copy
from typing import Self

import numpy as np
from scipy.special import expit

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME, joined, views_of
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.calibration import platt_line, threshold_at
from microbiome_assets.models.ensemble.committees import (
    ClinicalCommittee,
    Committee,
    FurtherCommittee,
    MicrobiomeCommittee,
)
from microbiome_assets.models.preparation import variables_of
from microbiome_assets.models.sharing import fit_shared, shared
from microbiome_assets.models.site_balance import in_foreground, site_balance


class Ensemble(CohortModel):
    """Late fusion: the sum of each view's calibrated log-odds, calibrated once more.

    Weights, calibration and threshold all come from scores that training samples got from members
    that had not seen their group. Probabilities hold for the training samples' share of cases.
    Where they come from several cohorts, each is weighted to that share. Cohorts without cases
    teach only the microbiome's committee.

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
        own = in_foreground(samples.origin, label)
        self.held_out_: list[np.ndarray] = []
        if MICROBIOME in samples.views:
            microbiome = MicrobiomeCommittee(self.random_state)
            self.views_.append(fit_shared(microbiome, samples.view(MICROBIOME), label))
            self.held_out_.append(self.views_[-1].held_out_[own])
        # A background cohort's ages or habits say whom it recruited, and nothing of the disease.
        samples, label = samples if own.all() else samples[own], label[own]
        further = [
            fit_shared(FurtherCommittee(view, self.random_state), samples.view(view), label)
            for view in samples.further_views
        ]
        self.views_ += further
        self.held_out_ += [committee.held_out_ for committee in further]
        self.rankers_ = [committee.ranker_ for committee in further]
        if samples.variable_tables:
            variables = variables_of(samples)
            clinical = fit_shared(ClinicalCommittee(self.random_state), variables, label)
            self.views_.append(clinical)
            self.held_out_.append(clinical.held_out_)
            self.left_out_ = dict(clinical.encoder_.left_out_)
        self.label_, self.balance_ = label, site_balance(samples.origin, label)
        self._calibrate()

    def without(self, views: Collection[str]) -> Self:
        """The model that a fit without these further views would have given."""
        kept = [at for at, one in enumerate(self.views_) if one.view not in views]
        narrower = copy(self)
        narrower.inputs_ = joined(*(view for view in views_of(self.inputs_) if view not in views))
        narrower.views_ = [self.views_[at] for at in kept]
        narrower.held_out_ = [self.held_out_[at] for at in kept]
        narrower.rankers_ = [ranker for ranker in self.rankers_ if ranker.view not in views]
        narrower._calibrate()
        return narrower

    def _calibrate(self) -> None:
        held_out, label = sum(self.held_out_, np.zeros(len(self.label_))), self.label_
        self.slope_, self.intercept_ = platt_line(held_out, label, self.balance_)
        self.threshold_ = threshold_at(self.specificity, self._calibrated(held_out[label == 0]))

    def _probability(self, samples: Samples) -> np.ndarray:
        log_odds = (shared(view.decision_function, view.inputs_of(samples)) for view in self.views_)
        return self._calibrated(sum(log_odds, np.zeros(len(samples))))

    def _calibrated(self, log_odds: np.ndarray) -> np.ndarray:
        return expit(self.slope_ * log_odds + self.intercept_)

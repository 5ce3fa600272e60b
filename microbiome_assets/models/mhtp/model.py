"""The Microbiome Host Trait Prediction pipeline as one estimator."""

import numpy as np

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError
from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.mhtp.mediators import MediatorSelector, microbiome_risk
from microbiome_assets.models.mhtp.selection import MicrobiomeSelector
from microbiome_assets.models.preparation import VariableEncoder, fit_encoder
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.models.view_ranks import fit_rankers

LEARNERS = {"rf": ForestClassifier, "bart": BartClassifier}
# A split looks at a random few columns, so a few covariates would be lost among a hundred taxa.
_COVARIATE_COPIES = 3


class MHTP(CohortModel):
    """Feature engineering, statistical selection, mediators and a learner (MHTP).

    With no mediator the learner has the microbiome alone. With no feature either, every sample
    gets the training samples' share of cases.

    The paper gives no cut-offs. Ours are lenient, because a tree ensemble loses more by a feature
    that is wrongly dropped than by one that is wrongly kept. So being kept is not a finding.

    Args:
        engineering: "aucrf", "hfe" or None.
        mediators: Whether to add the exposures and markers that Bayesian mediation selects.
        learner: "rf" for 500 forest trees, or "bart" for 50 BART trees.
        auc_tolerance: AUCRF keeps the largest set within this much of its best AUC.
        max_p: A feature needs a smaller p-value: ZIBB's for counts, otherwise MCC's.
        min_inclusion: A variable needs a greater posterior inclusion probability.

    Attributes:
        features_: The taxa, or HFE's taxa and clades, that the learner has.
        view_columns_: The features that it has of each further view, chosen like the taxa.
        covariates_: The variables that it has, text ones as ``name=value``.

    Example:
        >>> from microbiome_assets.cohorts.simulation import simulate_cohort
        >>> cohort = simulate_cohort(taxa=40, effect=2, mediator=True).cohort
        >>> "inflammation" in MHTP().fit(cohort.samples, cohort.label).covariates_
        True
    """

    def __init__(
        self,
        engineering: str | None = "aucrf",
        mediators: bool = True,
        learner: str = "rf",
        *,
        auc_tolerance: float = 0.05,
        max_p: float = 0.5,
        min_inclusion: float = 0.05,
        min_prevalence: float = 0.1,
        normalisation: str = "relative",
        random_state: int | None = 0,
    ) -> None:
        self.engineering = engineering
        self.mediators = mediators
        self.learner = learner
        self.auc_tolerance = auc_tolerance
        self.max_p = max_p
        self.min_inclusion = min_inclusion
        self.min_prevalence = min_prevalence
        self.normalisation = normalisation
        self.random_state = random_state

    def _fit(self, samples: Samples, label: np.ndarray, unlabelled: Samples | None) -> None:
        if self.learner not in LEARNERS:
            raise UserError(f"learner is 'rf' or 'bart', not {self.learner!r}.")
        selector = MicrobiomeSelector(
            self.engineering,
            auc_tolerance=self.auc_tolerance,
            max_p=self.max_p,
            min_prevalence=self.min_prevalence,
            normalisation=self.normalisation,
            random_state=self.random_state,
        )
        self.selector_ = fit_shared(selector, samples, label)
        self.features_ = self.selector_.features_
        self.rankers_ = fit_rankers(samples, label)
        self.view_columns_ = [
            selector.choose_columns(x, label, samples.groups) for x in self._ranked_views(samples)
        ]
        self.covariates_: list[str] = []
        self.encoder_: VariableEncoder | None = None
        if self.mediators:
            self._select_covariates(samples, label)
        self.case_share_, self.learner_ = float(label.mean()), None
        if self.features_ or self.covariates_ or any(map(len, self.view_columns_)):
            learner = LEARNERS[self.learner](random_state=self.random_state)
            self.learner_ = learner.fit(self._inputs(samples), label)

    def _select_covariates(self, samples: Samples, label: np.ndarray) -> None:
        encoder = fit_encoder(samples, label, self.random_state)
        self.left_out_ = dict(encoder.left_out_)
        if not encoder.names_:
            return
        seed = self.random_state
        risk = microbiome_risk(samples, label, self.min_prevalence, self.normalisation, seed)
        self.mediation_ = MediatorSelector(self.min_inclusion, random_state=seed)
        kept = self.mediation_.fit(encoder.transform(samples), label, risk).get_support(True)
        self.covariates_ = [encoder.names_[column] for column in kept]
        self.covariate_columns_ = kept.repeat(_COVARIATE_COPIES)
        self.encoder_ = encoder if self.covariates_ else None

    def _inputs(self, samples: Samples) -> np.ndarray:
        further = (x[:, self.view_columns_[at]] for at, x in enumerate(self._ranked_views(samples)))
        x = np.hstack([self.selector_.transform(samples), *further])
        if self.encoder_ is None:
            return x
        return np.hstack([x, self.encoder_.transform(samples)[:, self.covariate_columns_]])

    def _probability(self, samples: Samples) -> np.ndarray:
        if self.learner_ is None:
            return np.full(len(samples), self.case_share_)
        return self.learner_.predict_proba(self._inputs(samples))[:, 1]

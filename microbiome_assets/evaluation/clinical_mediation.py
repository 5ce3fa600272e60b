"""MHTP's Bayesian mediation on a whole cohort, as a result of its own."""

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import EXPOSOME
from microbiome_assets.evaluation.results import SelectedCovariates
from microbiome_assets.models.mhtp.mediators import microbiome_risk
from microbiome_assets.stats.bayesian_mediation import bayesian_mediation
from microbiome_assets.stats.inputs.exposures import as_numbers, split_covariates
from microbiome_assets.stats.inputs.subjects import one_per_subject

SELECTED_ABOVE = 0.5
CONVERGED_BELOW = 1.05


def clinical_mediation(
    cohort: Cohort, exposures: pd.DataFrame, settings: Settings
) -> SelectedCovariates:
    """The exposures that share the microbiome's information about the label, likeliest first.

    The model is that of a mediator between a cross-fitted microbiome risk score and the label.
    The microbiome cannot cause a variable such as sex or age, and a common cause fits the model
    just as well, so these are called selected covariates. Effects are in standard deviations.

    Example:
        >>> from microbiome_assets.cohorts.simulation import simulate_cohort
        >>> cohort = simulate_cohort(taxa=40, effect=2, mediator=True).cohort
        >>> tables = clinical_mediation(cohort, cohort.samples.exposures, Settings())
        >>> tables.selected_covariates.query("selected")["variable"].tolist()
        ['inflammation']
    """
    cohort = one_per_subject(cohort)
    candidates, covariates = map(as_numbers, split_covariates(cohort, exposures, settings))
    label = cohort.label.to_numpy()
    # With no candidate there is nothing to mediate, and no forest is needed.
    samples = cohort.samples if candidates.shape[1] else cohort.samples.view(EXPOSOME)
    risk = microbiome_risk(
        samples, label, settings.min_prevalence, settings.normalisation, settings.seed
    )
    table = bayesian_mediation(label, risk, candidates, covariates, seed=settings.seed)
    table["variable"] = candidates.columns
    table["selected"] = table["inclusion_probability"] > SELECTED_ABOVE
    table["converged"] = table["r_hat"] < CONVERGED_BELOW
    table = table.sort_values("inclusion_probability", ascending=False, kind="stable")
    return SelectedCovariates(selected_covariates=table.reset_index(drop=True))

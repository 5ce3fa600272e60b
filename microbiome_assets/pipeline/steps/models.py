"""A cohort's models. All start from the unimputed, unfiltered cohort."""

from typing import TYPE_CHECKING

from microbiome_assets.checks.results import Verdict
from microbiome_assets.cohorts.settings import FOLD_SETTINGS, MODEL_SETTINGS, Settings
from microbiome_assets.evaluation.results import Biomarkers, Panel, Validation
from microbiome_assets.models.results import TrainedModels
from microbiome_assets.pipeline.steps.declaration import Result, step

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort


@step("cohort", "models", settings=[*MODEL_SETTINGS, "models"], offers=["frozen_models"])
def trained_models(cohort: "Cohort", settings: Settings) -> Result[TrainedModels]:
    """Each model fitted on the whole cohort and frozen, for use on other cohorts."""
    from microbiome_assets.evaluation.validation import train_models

    models = train_models(cohort, settings)
    return Result(TrainedModels.listing(models), {"frozen_models": models})


@step("cohort", "models", settings=[*MODEL_SETTINGS, *FOLD_SETTINGS, "models"])
def validation_metrics(cohort: "Cohort", settings: Settings) -> Validation:
    """Strict cross-validation: every fitted step is refitted inside each fold."""
    from microbiome_assets.evaluation.validation import validate

    return validate(cohort, settings)


@step("cohort", "models", settings=["seed"], can_skip=True)
def biomarkers(
    cohort: "Cohort", validation_metrics: Validation, verdict: Verdict, settings: Settings
) -> Biomarkers:
    """The features that the headline model rests on, and which of them beat shuffled labels."""
    from microbiome_assets.evaluation.biomarkers import biomarkers

    return biomarkers(cohort, validation_metrics.importances, settings, verdict)


@step("cohort", "models", settings=[*FOLD_SETTINGS, "specificity"], can_skip=True)
def panel(cohort: "Cohort", verdict: Verdict, settings: Settings) -> Panel:
    """A few taxa with weights and a threshold, and the strict score of each size of panel."""
    from microbiome_assets.evaluation.panels import panel

    return panel(cohort, settings, verdict)

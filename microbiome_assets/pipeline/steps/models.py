"""A cohort's models. All start from the unimputed, unfiltered cohort."""

from typing import Any

from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.pipeline.steps.inputs import checked_cohort
from microbiome_assets.pipeline.work import CohortWork


@step("cohort", "models", checked_cohort)
def trained_models(work: CohortWork) -> Result:
    """Each model fitted on the whole cohort and frozen, for use on other cohorts."""
    import pandas as pd

    from microbiome_assets.evaluation.validation import train_models
    from microbiome_assets.models.saving import save_model

    rows = []
    for (name, inputs), model in train_models(work.cohort(), work.settings).items():
        save_model(model, work.folder / name / inputs)
        rows.append((name, inputs, float(model.threshold_), ", ".join(model.left_out_)))
    table = pd.DataFrame(rows, columns=["model", "inputs", "threshold", "left_out"])
    return Result({"trained_models": table}, {"models": len(table)})


@step("cohort", "models", checked_cohort)
def validation_metrics(work: CohortWork) -> Result:
    """Strict cross-validation: every fitted step is refitted inside each fold."""
    from microbiome_assets.evaluation.validation import validate

    tables = validate(work.cohort(), work.settings)
    return Result(tables, aurocs(tables["validation_metrics"]))


@step("cohort", "models", checked_cohort)
def biomarkers(work: CohortWork) -> Result:
    """The features whose removal costs MOCO-GCN most on held-out folds."""
    from microbiome_assets.evaluation import biomarkers

    tables = biomarkers.biomarkers(work.cohort(), work.settings)
    return Result(tables, {"top features": ", ".join(tables["biomarkers"].feature.head(3))})


def aurocs(metrics: Any) -> dict[str, float]:
    scores = metrics.query("metric == 'auroc'").itertuples()
    return {f"AUROC {score.model}, {score.inputs}": score.value for score in scores}

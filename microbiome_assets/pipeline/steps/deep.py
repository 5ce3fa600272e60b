"""The longer analyses, made by `run --deep` or from the UI."""

from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.pipeline.steps.inputs import checked_cohort, imputed_metadata
from microbiome_assets.pipeline.steps.models import validation_metrics
from microbiome_assets.pipeline.work import CohortWork


@step("cohort", "deep", checked_cohort, validation_metrics, when="deep")
def method_comparison(work: CohortWork) -> Result:
    """Every registered model on the same folds, with paired differences."""
    from microbiome_assets.evaluation.audits import comparison

    predictions = work.shelf("validation_metrics").table("predictions")
    tables = comparison.method_comparison(work.cohort(), work.settings, predictions)
    return Result(tables, {"models": tables["method_comparison"].model.nunique()})


@step("cohort", "deep", checked_cohort, when="deep")
def leakage_audit(work: CohortWork) -> Result:
    """How much leaky protocols inflate a score, on real and on shuffled labels."""
    from microbiome_assets.evaluation.audits import leakage as leakage_audit

    tables = leakage_audit.leakage_audit(work.cohort(), work.settings)
    shuffled = tables["leakage_audit"].query("labels == 'shuffled'")
    return Result(tables, {"highest AUROC on shuffled labels": shuffled.auroc.max()})


@step("cohort", "deep", checked_cohort, when="deep")
def exposure_predictability(work: CohortWork) -> Result:
    """How well the microbiome predicts each binary exposure, against a shuffled null."""
    from microbiome_assets.evaluation.audits import exposure_predictability

    tables = exposure_predictability.exposure_predictability(work.cohort(), work.settings)
    exposures = tables["exposure_predictability"]
    return Result(tables, {"exposures at q < 0.05": (exposures.q < 0.05).sum()})


@step("cohort", "deep", checked_cohort, when="deep")
def graph_sensitivity(work: CohortWork) -> Result:
    """MOCO-GCN with 2 to 10 edges a node."""
    from microbiome_assets.evaluation.audits import graph_sensitivity

    tables = graph_sensitivity.graph_sensitivity(work.cohort(), work.settings)
    scores = tables["graph_sensitivity"].query("metric == 'auroc'").value
    return Result(tables, {"lowest AUROC": scores.min(), "highest AUROC": scores.max()})


@step("cohort", "deep", checked_cohort, imputed_metadata, when="deep")
def confounding(work: CohortWork) -> Result:
    """Diversity, differential abundance and AUROC in matched and unmatched subcohorts."""
    from microbiome_assets.evaluation.audits import confounding

    listed = work.shelf("checked_cohort").table("listed_subcohorts")
    given = {name: list(rows.sample_id) for name, rows in listed.groupby("subcohort")} or None
    tables = confounding.confounding(work.cohort(), work.imputed_exposures(), work.settings, given)
    rows = tables["confounding"].itertuples()
    return Result(tables, {f"PERMANOVA p, {row.subcohort}": row.permanova_p for row in rows})

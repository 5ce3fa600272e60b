"""The tables that each evaluation gives. docs/validation.md explains their columns."""

from typing import Any

from microbiome_assets.tables import Table, Tables

_MODEL: dict[str, Any] = {"model": str, "inputs": str}
_INTERVAL: dict[str, Any] = {"low": float, "high": float}
_ESTIMATE: dict[str, Any] = {"metric": str, "value": float, **_INTERVAL}
_PREDICTION: dict[str, Any] = {**_MODEL, "repeat": int, "fold": int, "sample_id": str, "group": str}
_PREDICTION |= {"label": int, "probability": float, "call": int}


def _aurocs(metrics: Any) -> dict[str, Any]:
    scores = metrics.query("metric == 'auroc'").itertuples()
    return {f"AUROC {score.model}, {score.inputs}": score.value for score in scores}


class Validation(Tables):
    validation_metrics = Table(**_MODEL, **_ESTIMATE)
    predictions = Table(**_PREDICTION)
    added_value = Table(**_MODEL, reference_inputs=str, **_ESTIMATE)
    left_out = Table(variable=str, reason=str, folds=int)
    single_variables = Table(variable=str, kind=str, auroc=float, observed=int)

    def summary(self) -> dict[str, Any]:
        return _aurocs(self.validation_metrics)


class CrossCohort(Tables):
    cross_cohort_metrics = Table(train=str, test=str, **_MODEL, **_ESTIMATE)
    held_out_predictions = Table(test=str, **_PREDICTION)
    held_out_metrics = Table(**_MODEL, **_ESTIMATE, cohorts=int)
    held_out_added_value = Table(**_MODEL, reference_inputs=str, **_ESTIMATE)
    held_out_left_out = Table(test=str, variable=str, reason=str)
    # What each cell of the matrix was made from, so that it is kept while that stays the same.
    matrix_cells = Table(train=str, test=str, fingerprint=str)

    def summary(self) -> dict[str, Any]:
        return _aurocs(self.held_out_metrics)


class Biomarkers(Tables):
    biomarkers = Table(
        feature=str,
        kind=str,
        f1_drop=float,
        auroc_drop=float,
        brier_rise=float,
        direction=str,
        stability=float,
        rank=int,
    )
    biomarker_values = Table(sample_id=str, label=int, feature=str, value=float)

    def summary(self) -> dict[str, Any]:
        return {"top features": ", ".join(self.biomarkers.feature.head(3))}


class SelectedCovariates(Tables):
    selected_covariates = Table(
        variable=str,
        inclusion_probability=float,
        selected=bool,
        exposure_path=float,
        outcome_path=float,
        exposure_effect=float,
        outcome_effect=float,
        indirect_effect=float,
        **_INTERVAL,
        direct_effect=float,
        r_hat=float,
        converged=bool,
    )

    def summary(self) -> dict[str, Any]:
        return {"selected": self.selected_covariates.selected.sum()}


class MethodComparison(Tables):
    method_comparison = Table(**_MODEL, **_ESTIMATE)
    paired_differences = Table(**_MODEL, reference=str, reference_inputs=str, **_ESTIMATE)

    def summary(self) -> dict[str, Any]:
        return {"models": self.method_comparison.model.nunique()}


class LeakageAudit(Tables):
    leakage_audit = Table(model=str, protocol=str, labels=str, auroc=float, **_INTERVAL)

    def summary(self) -> dict[str, Any]:
        shuffled = self.leakage_audit.query("labels == 'shuffled'")
        return {"highest AUROC on shuffled labels": shuffled.auroc.max()}


class ExposurePredictability(Tables):
    exposure_predictability = Table(
        exposure=str,
        auroc=float,
        **_INTERVAL,
        null_auroc=float,
        null_low=float,
        null_high=float,
        p=float,
        q=float,
        observed=int,
        positive=str,
        positives=int,
    )

    def summary(self) -> dict[str, Any]:
        return {"exposures at q < 0.05": (self.exposure_predictability.q < 0.05).sum()}


class GraphSensitivity(Tables):
    graph_sensitivity = Table(k=int, **_ESTIMATE)

    def summary(self) -> dict[str, Any]:
        scores = self.graph_sensitivity.query("metric == 'auroc'").value
        return {"lowest AUROC": scores.min(), "highest AUROC": scores.max()}


class Confounding(Tables):
    confounding = Table(
        subcohort=str,
        cases=int,
        controls=int,
        permanova_p=float,
        shannon_p=float,
        taxa_p_001=int,
        taxa_p_01=int,
        taxa_p_05=int,
        auroc=float,
        **_INTERVAL,
    )
    subcohort_samples = Table(
        subcohort=str, sample_id=str, label=int, shannon=float, axis_1=float, axis_2=float
    )
    subcohort_taxa = Table(subcohort=str, taxon=str, p=float, q=float, fold_change=float)

    def summary(self) -> dict[str, Any]:
        rows = self.confounding.itertuples()
        return {f"PERMANOVA p, {row.subcohort}": row.permanova_p for row in rows}

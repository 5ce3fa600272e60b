"""The tables that each evaluation gives. docs/validation.md explains their columns."""

from typing import Any, Self

from microbiome_assets.tables import Table, Tables

_MODEL: dict[str, Any] = {"model": str, "inputs": str}
_INTERVAL: dict[str, Any] = {"low": float, "high": float}
_ESTIMATE: dict[str, Any] = {"metric": str, "value": float, **_INTERVAL}
_PREDICTION: dict[str, Any] = {**_MODEL, "repeat": int, "fold": int, "sample_id": str, "group": str}
_PREDICTION |= {"label": int, "probability": float, "call": int}
_IMPORTANCE: dict[str, Any] = {"repeat": int, "fold": int, "view": str, "source": str, "level": str}
_IMPORTANCE |= {"importance": float}
_BIOMARKER: dict[str, Any] = {"feature": str, "kind": str, "rank": int, "direction": str}
_BIOMARKER |= {"level": str, "importance": float, "cut": float, "times_cut": float}
_BIOMARKER |= {"above_cut": bool, "stability": float}
_PANEL: dict[str, Any] = {"size": int, "feature": str, "weight": float, "floor": float}
_PANEL |= {"intercept": float, "threshold": float, "usual_share": float, "usual_taxa": int}
_CALL: dict[str, Any] = {"inputs": str, "sample_id": str, "group": str}
_CALL |= {"probability": float, "call": int}
_SHARE: dict[str, Any] = {"samples": int, "value": float, **_INTERVAL}
_DIAGNOSIS: dict[str, Any] = {"diagnosis": str, **_SHARE, "inputs": str}
_DIAGNOSIS_IN_COHORT: dict[str, Any] = {"diagnosis": str, "cohort": str, "inputs": str, **_SHARE}
_UNSCORED: dict[str, Any] = {"cohort": str, "diagnosis": str, "samples": int, "reason": str}
OTHERS_CALLED = "others_called"
_EXTERNAL_HEADLINES = ("auroc", "sensitivity", "specificity", OTHERS_CALLED)
# The `kind` of a feature of the microbiome.
TAXON = "taxon"
# What an external cohort can come to, besides the words of a verdict.
RATES_ONLY, REFUSED = "rates_only", "refused"


def _aurocs(metrics: Any) -> dict[str, Any]:
    scores = metrics.query("metric == 'auroc'").itertuples()
    return {f"AUROC {score.model}, {score.inputs}": score.value for score in scores}


def _leading(ranking: Any) -> dict[str, Any]:
    top = ", ".join(ranking.feature.head(3))
    return {"top features": top, "above the cut": ranking.above_cut.sum()}


def _called(shares: Any) -> dict[str, Any]:
    each = {f"called a case, {row.diagnosis}": row.value for row in shares.head(20).itertuples()}
    return each or {"other diagnoses scored": 0}


def _aurocs_by_size(metrics: Any) -> dict[str, Any]:
    scores = metrics.query("metric == 'auroc'").itertuples()
    return {f"AUROC, {score.size} taxa": score.value for score in scores}


class Validation(Tables):
    validation_metrics = Table(**_MODEL, **_ESTIMATE)
    predictions = Table(**_PREDICTION)
    added_value = Table(**_MODEL, reference_inputs=str, **_ESTIMATE)
    left_out = Table(variable=str, reason=str, folds=int)
    single_variables = Table(variable=str, kind=str, auroc=float, observed=int)
    # Of the headline model, in each fold.
    importances = Table(**_IMPORTANCE)
    # Of the headline model, for the samples of other diagnoses: once in each repeat.
    other_predictions = Table(**_CALL)

    def summary(self) -> dict[str, Any]:
        return _aurocs(self.validation_metrics)


class CrossCohort(Tables):
    cross_cohort_metrics = Table(train=str, test=str, **_MODEL, **_ESTIMATE)
    held_out_predictions = Table(test=str, **_PREDICTION)
    held_out_metrics = Table(**_MODEL, **_ESTIMATE, cohorts=int)
    held_out_added_value = Table(**_MODEL, reference_inputs=str, **_ESTIMATE)
    held_out_left_out = Table(test=str, variable=str, reason=str)
    held_out_importances = Table(**_IMPORTANCE)
    # The left-out cohorts' other diagnoses, and all of each left-out background cohort.
    held_out_other_predictions = Table(cohort=str, **_CALL)
    # What each cell of the matrix was made from, so that it is kept while that stays the same.
    matrix_cells = Table(train=str, test=str, fingerprint=str)

    def summary(self) -> dict[str, Any]:
        return _aurocs(self.held_out_metrics)


class OtherDiagnoses(Tables):
    # The value is the share that the headline model calls a case.
    other_diagnoses = Table(**_DIAGNOSIS)
    all_other_diagnoses = Table(**_SHARE)
    other_diagnoses_by_cohort = Table(**_DIAGNOSIS_IN_COHORT)
    unscored_diagnoses = Table(**_UNSCORED)

    def summary(self) -> dict[str, Any]:
        return _called(self.other_diagnoses)


class DatasetOtherDiagnoses(Tables):
    dataset_other_diagnoses = Table(**_DIAGNOSIS)
    dataset_all_other_diagnoses = Table(**_SHARE)
    dataset_other_diagnoses_by_cohort = Table(**_DIAGNOSIS_IN_COHORT)
    dataset_unscored_diagnoses = Table(**_UNSCORED)

    def summary(self) -> dict[str, Any]:
        return _called(self.dataset_other_diagnoses)


class External(Tables):
    # `others_called` is the share of all other diagnoses that is called a case.
    external_metrics = Table(version=int, cohort=str, inputs=str, **_ESTIMATE)
    # `shared` are the samples of people that the version was trained on, which are not scored.
    external_outcomes = Table(
        version=int,
        cohort=str,
        cases=int,
        controls=int,
        others=int,
        shared=int,
        refused=int,
        outcome=str,
        reason=str,
        fingerprint=str,
    )
    external_predictions = Table(version=int, cohort=str, **_CALL)

    @property
    def newest(self) -> Any:
        """The outcomes of the last version."""
        rows = self.external_outcomes
        return rows[rows.version == rows.version.max()]

    def summary(self) -> dict[str, Any]:
        shown = self.external_metrics[self.external_metrics.metric.isin(_EXTERNAL_HEADLINES)]
        each: dict[str, Any] = {}
        for row in self.external_outcomes[::-1].itertuples():
            own = shown[(shown.version == row.version) & (shown.cohort == row.cohort)]
            scores = [f"{r.metric} {r.value:.2f} ({r.inputs})" for r in own.itertuples()]
            each[f"version {row.version}, {row.cohort}"] = " ".join([row.reason, ", ".join(scores)])
        return each or {"external cohorts": 0}


class Biomarkers(Tables):
    biomarkers = Table(**_BIOMARKER)
    biomarker_values = Table(sample_id=str, label=int, feature=str, value=float)

    def summary(self) -> dict[str, Any]:
        return _leading(self.biomarkers)


class DatasetBiomarkers(Tables):
    dataset_biomarkers = Table(**_BIOMARKER, cohorts=int, consistency=float)

    def summary(self) -> dict[str, Any]:
        return _leading(self.dataset_biomarkers)


class Panel(Tables):
    panel = Table(**_PANEL)
    panel_metrics = Table(size=int, **_ESTIMATE)
    panels = Table(**_PANEL)

    def summary(self) -> dict[str, Any]:
        return _aurocs_by_size(self.panel_metrics)


class DatasetPanel(Tables):
    dataset_panel = Table(**_PANEL)
    dataset_panel_metrics = Table(size=int, **_ESTIMATE)
    dataset_panels = Table(**_PANEL)

    @classmethod
    def renamed(cls, panel: Panel) -> Self:
        return cls(**{f"dataset_{name}": table for name, table in panel.items()})

    def summary(self) -> dict[str, Any]:
        return _aurocs_by_size(self.dataset_panel_metrics)


class Ablation(Tables):
    ablation = Table(
        feature=str,
        kind=str,
        f1_drop=float,
        auroc_drop=float,
        brier_rise=float,
        direction=str,
        stability=float,
        rank=int,
    )

    def summary(self) -> dict[str, Any]:
        return {"top features": ", ".join(self.ablation.feature.head(3))}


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

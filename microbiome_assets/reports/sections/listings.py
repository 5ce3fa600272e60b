"""The tables of words that both reports show."""

import pandas as pd

from microbiome_assets.evaluation.results import MethodComparison, Validation
from microbiome_assets.reports import wording
from microbiome_assets.reports.page import Listing, Point
from microbiome_assets.reports.scores import headline, inputs_of, where

_CHECKS = {
    "unique_ids": "Unique sample ids",
    "ids_in_common": "Ids in both files",
    "label_giveaways": "Variables that give the diagnosis away",
    "depth_confounding": "Sequencing depth",
    "host_confounding": "Host share",
    "label_copies": "Columns that equal the diagnosis",
    "taxa_named": "Taking the table for taxa",
    "batch_confounding": "Batch",
    "age_confounding": "Age",
}
_RESULTS = ("Warning", "Acted on", "Not checked", "Passed")


def _findings_listing(findings: pd.DataFrame, title: str, name: str, folded: bool) -> Listing:
    """Findings, the worrying ones first."""
    shown = pd.DataFrame(
        {
            "Check": findings["check"].map(check_name),
            "Result": [check_result(row) for _, row in findings.iterrows()],
            "What was found": findings["message"],
        }
    )
    if "cohort" in findings:
        shown["What was found"] = findings["cohort"] + ": " + findings["message"]
    shown = shown.sort_values("Result", key=lambda r: r.map(_RESULTS.index), kind="stable")
    return Listing(name, title, shown, findings, folded=folded)


def check_listings(findings: pd.DataFrame) -> list[Listing | str]:
    """The findings that need a look, and the rest folded away."""
    failed, passed = findings[~findings["passed"]], findings[findings["passed"]]
    blocks: list[Listing | str] = ["No check found a problem."]
    if len(failed):
        title = f"{wording.counted(len(failed), 'finding')} to be aware of"
        blocks = [_findings_listing(failed, title, "findings", folded=len(failed) > 20)]
    if len(passed):
        title = f"{wording.counted(len(passed), 'check')} that found nothing or could not be made"
        blocks.append(_findings_listing(passed, title, "other_checks", folded=True))
    return blocks


def excluded_listing(excluded: pd.DataFrame) -> Listing:
    by_reason = excluded.groupby("reason", sort=False)["sample_id"]
    shown = pd.DataFrame(
        [(why, f"{len(ids):,}", wording.listed(ids, 6)) for why, ids in by_reason],
        columns=["Why", "Samples", "Which"],
    )
    title = f"{wording.counted(len(excluded), 'sample')} left out"
    return Listing("excluded_samples", title, shown, excluded, folded=len(shown) > 20)


def check_name(check: str) -> str:
    return _CHECKS.get(check) or wording.plain(check)


def check_result(finding: pd.Series) -> str:
    if finding["passed"]:
        return "Not checked" if finding["message"].startswith("Not checked") else "Passed"
    return "Acted on" if finding["severity"] == "acted" else "Warning"


def warnings(findings: pd.DataFrame) -> pd.DataFrame:
    """The failed checks that nothing was done about."""
    return findings[~findings["passed"] & (findings["severity"] != "acted")]


def warning_points(findings: pd.DataFrame) -> list[Point]:
    return [
        Point(f"{check_name(row.check)} may mislead.", row.message, warning=True)
        for row in warnings(findings).itertuples()
    ]


def metrics_listing(scores: Validation) -> Listing:
    """Every metric of the headline model, with a column for each of its inputs."""
    table = scores.validation_metrics
    own = where(table, model=headline(table)["model"])
    cells = own.assign(cell=wording.estimates(own))
    wide = cells.pivot(index="metric", columns="inputs", values="cell")
    wide = wide.reindex(index=list(wording.METRICS), columns=inputs_of(own)).fillna(wording.DASH)
    shown = wide.rename(index=wording.METRICS, columns=wording.inputs_name).rename_axis("Metric")
    caption = (
        "Means over folds, with 95% intervals. Sensitivity and specificity are those of the "
        "threshold that was set on the training samples. Sensitivity at 90% specificity is read "
        "off the test folds' own curves, at a threshold that could not be known in advance."
    )
    return Listing(
        "validation_metrics",
        "All metrics",
        shown.reset_index(),
        table,
        caption,
        list(shown.columns),
    )


def comparison_listing(compared: MethodComparison) -> Listing:
    """The metrics that the two papers tabulate, for every method."""
    table, metrics = compared.method_comparison, ["auroc", "accuracy", "f1", "mcc", "brier"]
    wide = table.pivot(index=["model", "inputs"], columns="metric", values="value")[metrics]
    wide = wide.sort_values("auroc", ascending=False, kind="stable")
    shown = wide.map(wording.number).rename(columns=wording.METRICS)
    figures = list(shown.columns)
    shown.insert(
        0,
        "Method",
        [f"{wording.model_name(m)}, {wording.inputs_name(i).lower()}" for m, i in wide.index],
    )
    caption = "Here every method calls a case from a probability of 0.5. The file has intervals."
    title = "More metrics for each method"
    return Listing("method_comparison", title, shown, table, caption, figures, folded=True)

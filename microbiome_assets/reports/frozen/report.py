"""The report on a frozen model in a new cohort."""

from dataclasses import replace

import pandas as pd

from microbiome_assets.checks.results import SIGNAL
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.evaluation.frozen.results import Evaluation
from microbiome_assets.evaluation.results import RATES_ONLY
from microbiome_assets.libraries import library_versions
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.charts import performance
from microbiome_assets.reports.charts.decisions import decision_curve_chart
from microbiome_assets.reports.frozen.opening import opening
from microbiome_assets.reports.journal.files import Report
from microbiome_assets.reports.journal.flow import sample_flow
from microbiome_assets.reports.journal.participants import participant_blocks, who_they_are
from microbiome_assets.reports.journal.subgroups import subgroup_blocks
from microbiome_assets.reports.page import Block, Listing, Point, Section, render
from microbiome_assets.reports.scores import class_sizes, where
from microbiome_assets.reports.sections import listings
from microbiome_assets.reports.sections.common import methods_section
from microbiome_assets.reports.sections.other_cohorts import diagnosis_blocks
from microbiome_assets.reports.sections.verdicts import VERDICT_METHOD, adjustment_blocks

# The charts' captions speak of cross-validation.
_WITHOUT_FOLDS = {
    "is the mean of the folds' curves, with": "has",
    ", or a little more in small folds": "",
    ", within each repeat and then averaged": "",
}


def evaluation_report(result: Evaluation, prevalence: float = 0.01) -> Report:
    """One self-contained HTML page, which opens with the answer.

    Args:
        prevalence: Of the disease among those tested, for predictive values and net benefit.
    """
    about, name = result.evaluated.iloc[0], result.evaluated["cohort"].iloc[0]
    cases, controls = class_sizes(result.checked_cohort)
    facts = [wording.counted(cases, "case"), wording.counted(controls, "control"), about["model"]]
    flow = sample_flow({name: result}, [name], result.predictions)
    credits = {"versions": library_versions()}
    sections = [
        Section("Performance", _performance(result, prevalence)),
        Section("Subgroups", subgroup_blocks(result, result)),
        Section("Other diagnoses", diagnosis_blocks(result)),
        Section("Participants", participant_blocks(result, flow)),
        Section("Checks", [*_checks(result), *adjustment_blocks(result)]),
        methods_section(_methods(result), credits),
    ]
    who = who_they_are({name: result}, {})
    page = render(
        "External validation", name, facts, opening(result), sections, credits, result, who
    )
    return Report.of(page, sections)


def _performance(result: Evaluation, prevalence: float) -> list[Block]:
    caption = (
        "With 95% intervals. Sensitivity and specificity are those of the model's own threshold. "
        "Sensitivity at 90% specificity is read off these samples' curve, at a threshold that "
        "could not be known in advance. A sample that lacks a column's variables "
        "is scored by a narrower model."
    )
    metrics = replace(listings.metrics_listing(result), caption=caption)
    if result.word == RATES_ONLY:
        return [metrics]
    about = result.evaluated.iloc[0]
    main = result | {
        name: where(result[name], inputs=about["inputs"])
        for name in ("predictions", "validation_metrics")
    }
    gains = performance.added_value_chart(result)
    share = (
        about["case_share"]
        if pd.notna(about["case_share"])
        else result.checked_cohort["label"].mean()
    )
    charts = [
        performance.roc_chart(result),
        performance.precision_recall_chart(result),
        performance.calibration_chart(main),
    ]
    return [
        *map(_of_one_model, charts),
        performance.predictive_values_chart(main, prevalence),
        metrics,
        _calibration(result.calibration),
        decision_curve_chart(result, prevalence, result.word == SIGNAL, share),
        *([gains] if gains.draw else []),
    ]


def _of_one_model(chart: Chart) -> Chart:
    caption = chart.caption
    for folds, plain in _WITHOUT_FOLDS.items():
        caption = caption.replace(folds, plain)
    return replace(chart, caption=caption)


def _calibration(table: pd.DataFrame) -> Listing:
    shown = pd.DataFrame(
        {
            "Measure": table["metric"].map(wording.plain),
            "Here": wording.estimates(table),
            "If exact": table["metric"].map({"intercept": "0", "slope": "1"}),
        }
    )
    caption = (
        "An intercept above 0 means that the probabilities are too low, as they also are wherever "
        "cases are commoner than in training. A slope under 1 means that they are too extreme."
    )
    return Listing("calibration_line", "Calibration in figures", shown, table, caption, ["Here"])


def _checks(result: Evaluation) -> list[Block]:
    blocks: list[Block] = [*listings.check_listings(result.findings)]
    blocks.append(" ".join(result.notes["note"]))
    if len(excluded := CheckedCohort.of(result).excluded_samples):
        blocks.append(listings.excluded_listing(excluded))
    if len(hidden := result.left_out[["variable", "reason"]]):
        title = f"{wording.counted(len(hidden), 'variable')} kept from the model"
        blocks.append(
            Listing("left_out", title, hidden.set_axis(["Variable", "Why"], axis=1), hidden)
        )
    return blocks


def _methods(result: Evaluation) -> list[Point]:
    model = (
        "The saved model scored each sample once, at its saved threshold. Nothing was fitted, "
        "selected or tuned on these samples. Those that it recognised as having trained it or set "
        "its threshold were left out, with any others of the same people, and so were those that "
        "its checks on new samples refused. A variable whose values or gaps gave the diagnosis "
        "away in these samples was withheld from it."
    )
    intervals = (
        "The 95% intervals are Wilson's, at the variance of 1,000 resamples of the people within "
        "each class, so that a person's samples stay together. They hold for this model in people "
        "like these. The calibration intercept and slope come from logistic regressions on the "
        "model's log-odds, with errors clustered by person."
    )
    if result.checked_cohort["label"].nunique() < 2:
        intervals = "The 95% interval is Wilson's, at the effective number of people."
    judged = VERDICT_METHOD * (result.word != RATES_ONLY)
    return [Point("Scoring.", model), Point("Intervals.", intervals), Point("Verdict.", judged)]

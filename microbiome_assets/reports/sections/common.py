"""The sections that a cohort's report and a dataset's have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from microbiome_assets.checks.results import SIGNAL, Verdict
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.charts import comparisons, decisions, performance
from microbiome_assets.reports.page import Block, Point, Section
from microbiome_assets.reports.sections.listings import metrics_listing
from microbiome_assets.reports.wording import listed
from microbiome_assets.tables import AnyTables, Table


def performance_blocks(scores: Validation, settings: Settings, verdict: Verdict) -> list[Block]:
    """Curves, metrics and paired differences."""
    if scores.predictions.empty:
        return []
    gains = performance.added_value_chart(scores)
    return [
        performance.roc_chart(scores),
        performance.precision_recall_chart(scores),
        performance.calibration_chart(scores),
        performance.predictive_values_chart(scores, settings.disease_prevalence),
        decisions.decision_curve_chart(scores, settings.disease_prevalence, verdict.word == SIGNAL),
        metrics_listing(scores),
        *([gains] if gains.draw else []),
        comparisons.models_chart(scores),
    ]


def charts_of(
    tables: AnyTables, table: Table, *charts: Callable[[AnyTables], Chart]
) -> list[Block]:
    """The charts of an analysis, if its table is there."""
    return [chart(tables) for chart in charts] if table.is_in(tables) else []


def clinical_methods(names: Sequence[str]) -> list[Point]:
    """All of them, where the opening names the first few."""
    text = f"The clinical model used {listed(names, len(names))}."
    return [Point("Clinical variables.", text)] * bool(names)


def methods_section(paragraphs: Sequence[Point], about: Mapping[str, Any]) -> Section:
    """The methods, and then where the data and the software came from."""
    sources = [about.get("citation"), about.get("ena") and f"ENA: {about['ena']}."]
    libraries = ", ".join(f"{name} {number}" for name, number in about.get("versions", {}).items())
    endings = [
        Point("Data.", " ".join(filter(None, sources))),
        Point("Software.", libraries and libraries + "."),
    ]
    return Section("Methods", [point for point in [*paragraphs, *endings] if point.text])

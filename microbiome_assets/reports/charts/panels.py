"""How well a few taxa do."""

from functools import partial

from microbiome_assets.checks.signal import CHANCE
from microbiome_assets.evaluation.results import Panel
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import Estimates, interval_rows
from microbiome_assets.tables import AnyTables


def panel_among(tables: AnyTables) -> Panel:
    """A cohort's or a dataset's, under a cohort's names."""
    return Panel.of({name.removeprefix("dataset_"): table for name, table in tables.items()})


def panel_chart(tables: AnyTables) -> Chart:
    """AUROC by the size of the panel."""
    metrics, title = panel_among(tables).panel_metrics, "How well a few taxa do"
    scores, numbers = metrics[metrics["metric"] == "auroc"], {"panel_metrics": metrics}
    if scores.empty:
        return Chart("panel", title, "Too few samples hold any taxon for a panel.", numbers, None)
    draw = partial(
        interval_rows,
        [wording.counted(size, "taxon", "taxa") for size in scores["size"]],
        [Estimates(scores, canvas.dot(canvas.BLUE))],
        "AUROC",
        CHANCE,
        wording.estimates(scores),
        most=1,
    )
    caption = (
        "Each fold chooses its own taxa and weights without the samples that it is scored on. "
        "The bars are 95% intervals."
    )
    return Chart("panel", title, caption, numbers, draw)

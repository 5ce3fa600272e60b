"""The scores behind a verdict, and the cohorts that it lets be pooled."""

from functools import partial

from microbiome_assets.checks.results import PooledCohorts, Verdict
from microbiome_assets.checks.signal import CHANCE, main_tests
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.rows import bar_rows
from microbiome_assets.tables import AnyTables

_MOST_COLUMNS = 10


def verdict_chart(tables: AnyTables) -> Chart:
    """Each input's AUROC, and the measured views' among samples that are alike in a column."""
    verdict = Verdict.of(tables)
    tests, adjusted = verdict.signal_tests, verdict.adjusted_scores.head(_MOST_COLUMNS)
    title, numbers = f"Verdict: {wording.plain(verdict.word).lower()}", dict(verdict)
    if tests.empty:
        return Chart("verdict", title, verdict.reason, numbers, None)
    values = [*tests["auroc"], *adjusted["value"]]
    clear = [*tests["signal"], *(adjusted["p"] < wording.LEVEL)]
    alike = "Alike in " + adjusted["column"]
    if len(main_tests(tests["inputs"])) > 1:
        alike += " (" + adjusted["inputs"] + ")"
    draw = partial(
        bar_rows,
        [*tests["inputs"].map(wording.inputs_name), *alike],
        values,
        "AUROC",
        [canvas.BLUE if is_clear else canvas.GREY for is_clear in clear],
        list(map(wording.number, values)),
        limits=(0, 1),
        reference=CHANCE,
    )
    return Chart("verdict", title, verdict.reason, numbers, draw)


def pooled_chart(tables: AnyTables) -> Chart:
    """How many cohorts are pooled."""
    pooled = PooledCohorts.of(tables)
    counts = [len(pooled.names), len(pooled.pooled_cohorts) - len(pooled.names)]
    draw = partial(bar_rows, ["Pooled", "Left out"], counts, "Cohorts", [canvas.BLUE, canvas.RED])
    return Chart("pooled", "Cohorts pooled", "", dict(pooled), draw)

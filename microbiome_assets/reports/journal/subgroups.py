"""The section on subgroups, and what the opening says of the stages."""

import pandas as pd

from microbiome_assets.checks.results import SIGNAL, Verdict
from microbiome_assets.evaluation.participants.results import FEWEST_SURE, UNKNOWN, DatasetSubgroups
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts.participants import (
    NO_SUBGROUPS,
    level_names,
    subgroups_among,
    subgroups_chart,
)
from microbiome_assets.reports.page import Block, Listing, Point
from microbiome_assets.reports.scores import where
from microbiome_assets.reports.wording import percent
from microbiome_assets.tables import AnyTables

_LEADING = ["sensitivity", "specificity", "auroc"]
_MOST_STAGES, _MOST_OPEN_ROWS = 6, 25
_MARK = "\N{DAGGER}"


def stage_points(tables: AnyTables) -> list[Point]:
    """Sensitivity by the first variable that only cases have."""
    rows = where(subgroups_among(tables), cases_only=True, metric="sensitivity")
    if rows.empty:
        return []
    name = rows["variable"].iloc[0]
    rows = where(rows, variable=name)
    rows = rows[rows["level"] != UNKNOWN]
    each = [
        f"{percent(row.value)} of {row.cases:,}{_MARK * row.uncertain} at {name} {row.level}"
        for row in rows.itertuples()
    ]
    text = f"It finds {wording.listed(each, _MOST_STAGES)}."
    text += f" {_MARK}Too few to be sure." * (_MARK in text)
    together = ", cohorts together" * _is_across_cohorts(tables)
    return [Point(f"By {name}{together}.", text, rank=2)]


def subgroup_blocks(tables: AnyTables, verdict: Verdict) -> list[Block]:
    table = subgroups_among(tables)
    if table.empty:
        return [NO_SUBGROUPS] * any(name.endswith("subgroup_metrics") for name in tables)
    caption = (
        f"With 95% intervals. {_MARK} marks an uncertain figure, which rests on fewer than "
        f"{FEWEST_SURE} people in a class. Where only cases have a variable, their AUROC is "
        "against all controls."
    )
    rest = [metric for metric in wording.METRICS if metric not in _LEADING]
    blocks: list[Block] = [
        subgroups_chart(tables),
        _listing("subgroup_metrics", "Each subgroup", table, _LEADING, caption),
        _listing("subgroup_more", "More metrics in each subgroup", table, rest, caption, True),
    ]
    if _is_across_cohorts(tables):
        each = DatasetSubgroups.of(tables).held_out_subgroup_metrics
        title = "Subgroups in each left-out cohort"
        note = (
            "The left-out cohorts are counted together, but a case is ranked only against its own "
            "cohort's controls. The threshold works differently in each cohort, so subgroups may "
            "differ only in which cohorts they come from: the last table has each cohort alone."
        )
        blocks = [
            note,
            *blocks,
            _listing("held_out_subgroups", title, each, _LEADING, caption, True),
        ]
    if verdict.word != SIGNAL:
        text = "The verdict finds no sound signal, and no subgroup can overturn it."
        blocks.insert(0, Point("Not a finding.", text, warning=True))
    return [block for block in blocks if not isinstance(block, Listing) or len(block.shown)]


def subgroup_methods(tables: AnyTables) -> list[Point]:
    text = (
        "Subgroups were scored from the same held-out predictions and calls, with the folds of a "
        "repeat taken together. No model or threshold was fitted to a subgroup."
    )
    return [Point("Subgroups.", text)] * bool(len(subgroups_among(tables)))


def _is_across_cohorts(tables: AnyTables) -> bool:
    return len(DatasetSubgroups.held_out_subgroup_metrics.or_empty(tables)) > 0


def _listing(
    name: str, title: str, table: pd.DataFrame, metrics: list[str], caption: str, fold: bool = False
) -> Listing:
    own = table[table["metric"].isin(metrics)]
    names = (own["test"] + ", " if "test" in own else "") + level_names(own)
    rows: dict[str, dict[str, str]] = {}
    for subgroup, row in zip(names, own.itertuples(), strict=True):
        controls = wording.DASH if row.cases_only else f"{row.controls:,}"
        cells = rows.setdefault(subgroup, {"Cases": f"{row.cases:,}", "Controls": controls})
        cells[wording.METRICS[row.metric]] = wording.estimate(row) + _MARK * row.uncertain
    figures = ["Cases", "Controls"] * (metrics == _LEADING) + [wording.METRICS[m] for m in metrics]
    shown = (
        pd.DataFrame(list(rows.values()), list(rows), figures).astype("str").fillna(wording.DASH)
    )
    shown = shown.rename_axis("Subgroup").reset_index()
    return Listing(
        name, title, shown, table, caption, figures, fold or len(shown) > _MOST_OPEN_ROWS
    )

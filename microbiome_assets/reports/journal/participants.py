"""Who the cases and the controls are."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.cohorts.values import value_key
from microbiome_assets.evaluation.participants.results import UNKNOWN
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts.participants import flow_chart, participants_among
from microbiome_assets.reports.page import Block, Listing
from microbiome_assets.reports.scores import where
from microbiome_assets.tables import AnyTables

_CLASSES = {1: "Cases", 0: "Controls"}
_MOST_OPEN_ROWS = 25


def who_they_are(
    cohorts: Mapping[str, AnyTables], meanings: Mapping[str, Mapping[str, str]]
) -> str:
    """The diagnoses in each class, as in ``Cases: cancer. Controls: healthy (61) and polyp (27).``

    Args:
        meanings: By cohort, the manifest's words for the values of its label column.
    """
    counts: dict[int, Counter[str]] = {label: Counter() for label in _CLASSES}
    for name, own in cohorts.items():
        words = {value_key(code): text for code, text in meanings.get(name, {}).items()}
        samples = CheckedCohort.checked_cohort.or_empty(own)
        samples = samples.merge(CheckedCohort.diagnoses.or_empty(own), on="sample_id")
        for label, value in zip(samples["label"], samples["diagnosis"], strict=True):
            counts[label][words.get(value_key(value), f"“{value}”")] += 1
    sentences = []
    for label, found in counts.items():
        each = [f"{who} ({n:,})" if len(found) > 1 else who for who, n in found.most_common()]
        sentences += [f"{_CLASSES[label]}: {wording.listed(each)}."] * bool(each)
    return " ".join(sentences)


def participant_blocks(tables: AnyTables, flow: pd.DataFrame | None) -> list[Block]:
    blocks: list[Block] = [] if flow is None else [flow_chart(flow)]
    table = participants_among(tables)
    if table.empty:
        return blocks
    rows = []
    for (variable, level), pair in table.groupby(["variable", "level"], sort=False):
        own = where(table, variable=variable)
        if level == "0" and set(own["level"]) - {UNKNOWN} == {"0", "1"}:
            continue
        gaps = where(own, level=UNKNOWN)
        # A class in which nobody has a value, as with the controls' stage.
        lacking = set(gaps["label"][gaps["share"] == 1])
        cells = {
            r.label: wording.DASH if r.label in lacking else _cell(r) for r in pair.itertuples()
        }
        if level == UNKNOWN and not pair["people"][~pair["label"].isin(lacking)].any():
            continue
        name = f"{variable}: {level}" if level else f"{variable}, median (quartiles)"
        rows.append([name if variable else "People", *(cells[label] for label in _CLASSES)])
    shown = pd.DataFrame(rows, columns=["Variable", *_CLASSES.values()])
    caption = (
        "People, with their share of the class. Each counts once, and nothing is imputed. "
        "Of 0 and 1, only 1 is listed. A dash means that nobody in the class has a value."
    )
    title, folded = "Participants by class", len(shown) > _MOST_OPEN_ROWS
    figures = list(_CLASSES.values())
    return [*blocks, Listing("participants", title, shown, table, caption, figures, folded)]


def _cell(row: Any) -> str:
    if pd.notna(row.median):
        low, middle, high = (f"{float(f'{v:.3g}'):,g}" for v in (row.q1, row.median, row.q3))
        return f"{middle} ({low} to {high})"
    return f"{row.people:,}" + (f" ({row.share:.0%})" if row.level else "")

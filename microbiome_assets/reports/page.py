"""What a report is made of, and the one self-contained HTML file that it becomes."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import pandas as pd

from microbiome_assets.parallel import forked_map
from microbiome_assets.reports.chart import PAGE_ROWS, Chart
from microbiome_assets.reports.export import to_csv
from microbiome_assets.reports.lineages import with_lineages
from microbiome_assets.reports.opening.fitting import fitted
from microbiome_assets.tables import AnyTables

# Screen pixels for an inch of figure. Below the least, at which text is 11 px, it scrolls instead.
_SCALE, _LEAST_SCALE = 116, 99
_MOST_SHOWN_ROWS = 200


class Tile(NamedTuple):
    """A headline number."""

    label: str
    value: str
    unit: str
    detail: str


class Point(NamedTuple):
    """A paragraph under a few words in bold.

    Attributes:
        rank: In a crowded opening, the highest are folded away first. Warnings and 0 never are.
    """

    lead: str
    text: str
    warning: bool = False
    rank: int = 0


@dataclass(frozen=True)
class Answer:
    """What a report opens with."""

    headline: str
    has_signal: bool
    tiles: Sequence[Tile] = ()
    points: Sequence[Point] = ()


@dataclass(frozen=True, eq=False)
class Listing:
    """A table of words, and the numbers behind it.

    Attributes:
        figures: The columns to set as numbers.
        folded: Whether the reader has to open it.
        links: The address that a cell leads to, by its text.
    """

    name: str
    title: str
    shown: pd.DataFrame
    numbers: pd.DataFrame
    caption: str = ""
    figures: Sequence[str] = ()
    folded: bool = False
    links: Mapping[str, str] = field(default_factory=dict)


Block = str | Point | Chart | Listing


@dataclass(frozen=True)
class Section:
    """A part of a report. Without blocks it is left out."""

    title: str
    blocks: Sequence[Block] = field(default_factory=list)


class Page(str):
    """The HTML, with the SVG of each of its `figures` by name."""

    figures: dict[str, str]


def cohort_links(names: Iterable[str]) -> dict[str, str]:
    """The way from a dataset's report to those of some of its cohorts."""
    return {name: f"cohorts/{quote(name)}/report.html" for name in names}


def places_in(sections: Sequence[Section]) -> dict[str, str]:
    """The title of each part of a page, by the anchor that leads to it."""
    places = {"answer": "The answer"}
    for section in sections:
        for block in section.blocks:
            places[_anchor(section.title)] = section.title
            if isinstance(block, Chart | Listing):
                kind = "figure" if isinstance(block, Chart) else "table"
                places[f"{kind}-{block.name}"] = f"{section.title} ({kind})"
    return places


def render(
    kind: str,
    name: str,
    facts: Sequence[str],
    answer: Answer,
    sections: Sequence[Section],
    about: Mapping[str, Any],
    tables: AnyTables,
    who: str = "",
) -> Page:
    """The page. It has no script, and its figures and downloads are inside it as data URLs.

    Args:
        tables: Any that include the `lineages` for its downloads.
        who: Who the cases and the controls are.
    """
    sections = [
        Section(section.title, [_with_lineages(block, tables) for block in section.blocks])
        for section in sections
    ]
    today = datetime.now().astimezone()
    facts = [*facts, f"made on {today.day} {today:%B %Y}"]
    points, folded = fitted(answer, [" · ".join(facts), who], bool(about.get("simulated")))
    blocks = [block for section in sections for block in section.blocks]
    charts = [block for block in blocks if isinstance(block, Chart) and block.draw]
    drawn = dict(zip(charts, forked_map(Chart.svg, charts), strict=True))
    html = _template().render(
        images={chart: _image(svg) for chart, svg in drawn.items()},
        kind=kind,
        name=name,
        file_prefix=re.sub(r"[^\w.-]+", "_", name),
        facts=facts,
        who=who,
        answer=replace(answer, points=points),
        folded=folded,
        sections=[section for section in sections if section.blocks],
        about=about,
        most_rows=_MOST_SHOWN_ROWS,
    )
    page = Page(html)
    page.figures = {chart.name: svg for chart, svg in drawn.items()}
    return page


def _with_lineages(block: Block, tables: AnyTables) -> Block:
    if isinstance(block, Listing):
        return replace(block, numbers=with_lineages(block.numbers, tables))
    return block.with_lineages(tables) if isinstance(block, Chart) else block


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("microbiome_assets.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "download": _download,
        "block_kind": lambda block: type(block).__name__,
        "anchor": _anchor,
    }
    return environment.get_template("report.html")


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def _image(svg: str) -> dict[str, Any]:
    width, height = (float(points) / 72 for points in re.findall(r'="([\d.]+)pt"', svg)[:2])
    return {
        "url": _data_url("image/svg+xml", svg),
        "width": round(width * _SCALE),
        "height": round(height * _SCALE),
        "least": round(width * _LEAST_SCALE),
        "narrow": width < 3.7,
    }


def _download(table: pd.DataFrame, rows: int = PAGE_ROWS) -> dict[str, str]:
    return {
        "url": _data_url("text/csv;charset=utf-8", to_csv(table.head(rows), digits=5)),
        "part": f", first {rows:,} of {len(table):,} rows" if len(table) > rows else "",
    }


def _data_url(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"

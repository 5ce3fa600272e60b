"""Metadata as a table of text: from a grid, or from ENA's sample XML."""

from collections import Counter
from collections.abc import Iterable
from xml.etree.ElementTree import Element, ParseError

import pandas as pd
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from microbiome_assets.cohorts.formats.containers.grid import Grid, tidy
from microbiome_assets.cohorts.formats.containers.unpacking import refusing_damage
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.cohorts.metadata.decimal_marks import with_settled_marks
from microbiome_assets.errors import UserError


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name, as `medication` and `medication (2)`."""
    uses: Counter[str] = Counter()
    distinct = []
    for position, written in enumerate(names, 1):
        name = written or f"column {position}"
        while uses[name]:
            uses[written] += 1
            name = f"{written} ({uses[written]})"
        uses[name] += 1
        distinct.append(name)
    return distinct


def table_of_grid(grid: Grid, decimal: str | None = None) -> pd.DataFrame:
    """The rows below the header, indexed by their line in the file."""
    check_limit(grid.name, "samples", len(grid) - 1)
    if len(grid) == 1:
        unknown = " ENA answers so for an unknown or private accession."
        from_ena = "run_accession" in grid.header
        raise UserError(f"{grid.name} has a header and no rows.{unknown if from_ena else ''}")
    rows = [grid.row(row) for row in range(1, len(grid))]
    if "run_accession" in grid.header and any("ERROR occurred." in "".join(row) for row in rows):
        raise UserError(f"{grid.name} holds ENA's error line, so it lacks runs. Download it again.")
    table = pd.DataFrame(rows, grid.lines[1:], distinct_names(grid.header), dtype=str)
    # Other containers store numbers, which are written here with a point whatever their text has.
    is_text = grid.container in ("tabs", "commas", "semicolons", "bars", "spaces")
    return with_settled_marks(table) if is_text and not decimal else table


def format_of_grid(grid: Grid) -> str:
    headers = set(grid.headings)
    if {"run", "biosample"} <= headers:
        return "SRA run table"
    if "runaccession" in headers:
        return "ENA run table"
    if grid.header[0].startswith("#") or any(line.startswith("#q2:") for line in grid.comments):
        return "QIIME metadata"
    return "table"


def parse_xml(data: bytes, name: str) -> Element:
    check_limit(name, "bytes of XML", len(data))
    with refusing_damage(name, "XML", ParseError, LookupError):
        try:
            return fromstring(data)
        except DefusedXmlException:
            raise UserError(f"{name} defines XML entities, which ENA's files never do.") from None


def table_of_xml(data: bytes, name: str) -> pd.DataFrame:
    """One row for each SAMPLE, with its ids and the attributes that its submitter gave."""
    rows = []
    for sample in parse_xml(data, name).iter("SAMPLE"):
        accession = sample.get("accession", "")
        ids = [tidy(id.text or "") for id in sample.iterfind("IDENTIFIERS/*")]
        row = {
            "sample_accession": next((id for id in ids if id.startswith("SAM")), accession),
            "secondary_sample_accession": next((id for id in ids if id[1:3] == "RS"), accession),
            "sample_alias": sample.get("alias", ""),
            "sample_title": tidy(sample.findtext("TITLE", "")),
        }
        values: dict[str, dict[str, None]] = {}
        for attribute in sample.iterfind("SAMPLE_ATTRIBUTES/SAMPLE_ATTRIBUTE"):
            tag, value, units = (tidy(attribute.findtext(t, "")) for t in ("TAG", "VALUE", "UNITS"))
            if tag and value and not tag.upper().startswith("ENA-"):
                values.setdefault(tag, {})[value] = None
                if units:
                    values.setdefault(f"{tag} units", {})[units] = None
        rows.append(row | {tag: ";".join(v) for tag, v in values.items() if tag not in row})
    if not rows:
        raise UserError(f"{name} holds no ENA samples. Is it the right file?")
    check_limit(name, "samples", len(rows))
    return pd.DataFrame(rows, range(1, len(rows) + 1), dtype=str).fillna("")

"""Text tables, with tabs, commas, semicolons, bars or spaces between their cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from bs4.dammit import UnicodeDammit

from microbiome_assets.cohorts.formats.containers.grid import Grid, NumberedRow, build_grid
from microbiome_assets.cohorts.formats.containers.unpacking import Content
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.errors import UserError

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_delimited(content: Content) -> Grid:
    name = content.name
    if content.data.endswith(b"\0" * 16):
        raise UserError(f"{name} ends in empty bytes, as a half-copied file does. Copy it again.")
    check_limit(name, "lines", max(map(content.data.count, b"\r\n")))
    check_limit(name, "cells", max(map(content.data.count, b"\t,;")))
    text = UnicodeDammit(content.data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if not text or "\0" in text[:1000]:
        raise UserError(f"{name} is in no format that can be read. Export it as CSV (UTF-8).")
    content.data = b""
    separator = _separator(text)
    try:
        grid = build_grid(name, _rows(name, text, separator), _SEPARATORS[separator])
    except csv.Error as error:
        if separator != "\t":
            raise UserError(f"{error} Close the quote, or copy the file again.") from None
        # Most tools that write tabs do not quote, so a quote there is just a character.
        grid = build_grid(name, _rows(name, text, separator, quoting=csv.QUOTE_NONE), "tabs")
    grid.ends_open = not text.endswith(("\n", "\r"))
    if grid.ends_open and grid.widths[-1] < min(grid.widths[:-1], default=0):
        raise UserError(
            f"{name} stops in the middle of line {grid.lines[-1]}, so it is cut short. "
            "Copy or export it again."
        )
    return grid


def _lines(text: str, start: int = 0) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text, start))


def _rows(name: str, text: str, separator: str, **dialect: Any) -> Iterator[NumberedRow]:
    def lines() -> Iterator[str]:
        for line in _lines(text):
            check_limit(name, "features", line.count(separator) - 1)
            yield line

    reader = csv.reader(
        lines(), delimiter=separator, skipinitialspace=separator != "\t", strict=True, **dialect
    )
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        if dialect or "field larger" in str(error):
            raise UserError(f"{name}, line {reader.line_num}, is not part of a table.") from None
        raise csv.Error(f"{name}, line {reader.line_num}, has a stray or open quote.") from None


def _separator(text: str) -> str:
    """The separator that gives most of the first lines one number of cells."""
    # Of the comments at the top, only the last can be the header.
    top = re.match(r"(?:#[^\r\n]*[\r\n]+(?=#))*+", text)
    below = filter(str.strip, _lines(text, top.end() if top else 0))
    lines = [line.rstrip("\r\n") for line in islice(below, 40)]
    if lines and (stated := re.fullmatch(r'"?sep=([\t,;|])"?', lines[0])):
        return stated[1]
    lines = [re.sub(r'"[^"]*"', "x", line) for line in lines]
    data = [line for line in lines if not line.startswith("#")]
    if sum("\t" in line for line in data) > len(data) / 2:
        return "\t"

    def evenness(separator: str) -> tuple[float, int]:
        counts = Counter(line.strip(" ").count(separator) for line in lines)
        usual = max((n for n in counts if n), key=counts.__getitem__, default=0)
        # Half a point for the header that R writes one cell short.
        return (counts[usual] + (usual > 1) * min(counts[usual - 1], 1) / 2 if usual else 0), usual

    best = max("\t,;", key=evenness)
    if evenness(best)[0] <= len(data) / 2:
        best = max(best, "|", " ", key=evenness)
    return best

"""Whether 1.511 is about one or about a thousand, by the other numbers of its file."""

import re

import pandas as pd

from microbiome_assets.cohorts.values import NumberReader, is_missing

_MEASUREMENT = re.compile(r"([<>\u2264\u2265]?=? ?)([-+]?\d[\d.,]*)( ?[^\d\s.,;-]\S*)?")
_DOUBTFUL = r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,])"
_NAMES_THINGS = re.compile(r"(?i)(^|[\W_])(id|code|sample|subject|patient)|id$")


def with_settled_marks(table: pd.DataFrame) -> pd.DataFrame:
    """Rewrite the columns that can be read in two ways, if the file has just one decimal mark."""
    columns = [name for name in table.columns[1:] if not _NAMES_THINGS.search(name)]
    if not columns or not re.search(_DOUBTFUL, "\n".join(table[columns].to_numpy().ravel())):
        return table
    marks: set[str] = set()
    doubtful: dict[str, tuple[dict[str, re.Match[str]], dict[str, str]]] = {}
    for name in columns:
        cells = {c: _MEASUREMENT.fullmatch(c) for c in table[name].unique() if not is_missing(c)}
        numbers = {cell: match for cell, match in cells.items() if match}
        if len(numbers) > len(cells) / 2:
            reader = NumberReader()
            # A reader stops looking for marks once it has seen a decimal point.
            for match in numbers.values():
                reader.decimal_marks.clear()
                reader.read([match[2]])
                marks |= reader.decimal_marks
            doubtful |= {name: (numbers, reader.doubtful)} if reader.doubtful else {}
    if len(marks) != 1:
        return table
    reader = NumberReader("comma" if marks == {","} else "point")
    return table.assign(
        **{
            name: table[name].replace(
                {
                    cell: f"{match[1]}{reader[match[2]]:.15g}{match[3] or ''}"
                    for cell, match in numbers.items()
                    if reader[match[2]] == reader[match[2]]
                }
            )
            for name, (numbers, seen) in doubtful.items()
            # A point in a file of points is read rightly as it stands.
            if marks == {","} or "," in seen
        }
    )

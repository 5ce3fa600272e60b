"""The cells of a table, found among titles, comments and empty rows, before they have a meaning."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from microbiome_assets.cohorts.limits import check_shape
from microbiome_assets.cohorts.values import NumberReader, is_missing, squashed
from microbiome_assets.errors import UserError

NumberedRow = tuple[int, list[str]]

# A row is kept as one string: a string for each cell would take twenty times the memory.
_JOINT = "\x1f"
_ROWS_SEARCHED_FOR_HEADER = 60
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_SURE_HEADING = re.compile(r"(?i)\s*(#?clade.name\s*$|# ?(gene family|pathway)\b)")
_DIRECTIVE = re.compile(r"#q2:|```|#SampleID$|# ")


def tidy(cell: str) -> str:
    """A cell's text without surrounding space or invisible characters."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", _CONTROL.sub("", cell)).replace("\xa0", " ").strip()


@dataclass
class Grid:
    """A rectangle of text. Row 0 is the header, or the first row of a table without one.

    Attributes:
        lines: Each row's line in the file, for messages.
        comments: The lines that are not part of the table.
        widths: How many cells each row had before it was padded.
        ends_open: Whether the last line lacks its line end.
        decimal: The decimal mark, if the user gave it.
    """

    name: str
    packed: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    container: str = "table"
    ends_open: bool = False
    decimal: str | None = None
    doubt: UserError | None = None

    @classmethod
    def of_rows(
        cls, name: str, header: list[str], rows: Iterable[list[str]], container: str
    ) -> "Grid":
        """A table whose header is known, and whose rows are all as wide as it."""
        packed = [_packed(cells) for cells in chain([header], rows)]
        lines = list(range(1, len(packed) + 1))
        return cls(name, packed, lines, [len(header)] * len(packed), container=container)

    def with_rows(self, order: Sequence[int]) -> "Grid":
        """A table of some of these rows, of which the first is the header."""
        return replace(
            self,
            packed=[self.packed[at] for at in order],
            lines=[self.lines[at] for at in order],
            widths=[self.widths[at] for at in order],
        )

    def __len__(self) -> int:
        return len(self.packed)

    @cached_property
    def header(self) -> list[str]:
        return self.row(0)

    @cached_property
    def headings(self) -> list[str]:
        """The header's names, squashed."""
        return list(map(squashed, self.header))

    def raw_row(self, row: int) -> list[str]:
        return self.packed[row].split(_JOINT)

    def row(self, row: int) -> list[str]:
        return [tidy(cell) for cell in self.raw_row(row)]

    def column(self, column: int) -> list[str]:
        """One column's cells, the header's included."""
        from_end = len(self.header) - column
        if column < from_end:
            return [tidy(row.split(_JOINT, column + 1)[column]) for row in self.packed]
        return [tidy(row.rsplit(_JOINT, from_end)[-from_end]) for row in self.packed]

    def cells(self, rows: Iterable[int], columns: Sequence[int]) -> list[list[str]]:
        if not columns:
            return [[] for _ in rows]
        return [[tidy(cells[c]) for c in columns] for cells in map(self.raw_row, rows)]

    @cached_property
    def numbers(self) -> np.ndarray:
        """Every cell as a number, or NaN."""
        numbers = np.empty((len(self), len(self.header)))
        reader = NumberReader(self.decimal or "point")
        numbers[0] = NumberReader().read(self.raw_row(0))
        for _ in range(2):
            for row in range(1, len(self)):
                numbers[row] = reader.read(self.raw_row(row))
            mark = self.decimal or reader.settled_mark_of_table(self.container == "semicolons")
            if mark is None:
                self.doubt = reader.doubt(self.name)
            if mark is None or mark == reader.mark:
                break
            reader = NumberReader(mark)
        return numbers

    def block(self, rows: Sequence[int], columns: Sequence[int]) -> np.ndarray:
        """Some of `numbers`, to be read only. Neighbouring rows and columns are not copied."""
        return self.numbers[_index(rows)][:, _index(columns)]

    def place(self, row: int, column: int) -> str:
        return f"{self.name}, line {self.lines[row]}, column {column + 1}"


def build_grid(name: str, rows: Iterable[NumberedRow], container: str) -> Grid:
    """Find the header, and make every row below it as wide as it is."""
    filled_rows: Iterator[NumberedRow] = (row for row in rows if any(map(str.strip, row[1])))
    head = []
    for row in filled_rows:
        head.append(row)
        if not row[1][0].startswith("#"):
            break
    head += islice(filled_rows, _ROWS_SEARCHED_FOR_HEADER)
    if not head:
        raise UserError(f"{name} is empty. Copy or export it again.")
    start = _header_position([cells for _, cells in head])
    grid = Grid(name, container=container)
    grid.comments = ["\t".join(cells).strip() for _, cells in head[:start]]
    line, header = head[start]
    body = [cells for _, cells in head[start + 1 :] if not cells[0].startswith("#")]
    if _lacks_corner(header, body):
        header = ["", *header]
    margin = min(_first_filled(cells) for cells in [header, *body])
    width = max(_extent(header), *(min(_extent(cells), len(header)) for cells in [header, *body]))
    if container in ("Excel", "Parquet"):
        width = len(header)
    for number, cells in chain([(line, header)], head[start + 1 :], filled_rows):
        if len(grid) and _is_remark(cells, width):
            grid.comments.append("\t".join(cells).strip())
            continue
        if any(map(str.strip, cells[width:])) or any(map(str.strip, cells[:margin])):
            raise UserError(
                f"{name}, line {number}, has a value outside the {width - margin} columns of the "
                f"header in line {line}. Name every column, and quote values that hold a separator."
            )
        check_shape(name, len(grid) + 1, width)
        kept = cells[margin:width] + [""] * (width - max(len(cells), margin))
        grid.packed.append(_packed(kept))
        grid.lines.append(number)
        grid.widths.append(min(len(cells), width) - margin)
    return grid


def _index(positions: Sequence[int]) -> slice | list[int]:
    listed = list(positions)
    is_run = listed and listed == list(range(listed[0], listed[-1] + 1))
    return slice(listed[0], listed[-1] + 1) if is_run else listed


def _packed(cells: list[str]) -> str:
    packed = _JOINT.join(cells)
    return _JOINT.join(map(tidy, cells)) if packed.count(_JOINT) >= len(cells) else packed


def _filled(cells: list[str]) -> list[str]:
    return list(filter(str.strip, cells))


def _first_filled(cells: list[str]) -> int:
    return next(position for position, cell in enumerate(cells) if cell.strip())


def _extent(cells: list[str]) -> int:
    return len(cells) - _first_filled(cells[::-1])


def _is_remark(cells: list[str], width: int) -> bool:
    first = cells[0].strip()
    if not first.startswith(("#", "```")):
        return False
    # An id may start with # too, and then its row is full.
    return bool(_DIRECTIVE.match(first)) or len(cells) < width or len(_filled(cells)) == 1


def _lacks_corner(header: list[str], body: list[list[str]]) -> bool:
    """R writes no header cell above its row names."""
    if not body or Counter(map(len, body)).most_common(1)[0][0] <= len(header):
        return False
    return bool(header[0].strip()) and max(map(_extent, body)) == _extent(header) + 1


def _header_position(rows: list[list[str]]) -> int:
    for row, cells in enumerate(rows):
        if len(cells) > 1 and any(map(_SURE_HEADING.match, cells[:5])):
            return row
    # In a very wide table, a few rows show as much as many do.
    rows = rows[: max(12, 200_000 // max(map(len, rows)))] if rows[0][0][:1] != "#" else rows
    counts = [0 if _is_banner(cells) else len(_filled(cells)) for cells in rows]
    plain = [n for n, cells in zip(counts, rows, strict=True) if not cells[0].startswith("#")]
    most = max(plain, default=0) or max(counts)
    wide = [row for row, count in enumerate(counts) if count > most / 2 or count == most]
    first = wide[0]
    if first and most == 2 and counts[first - 1] == 1 and not rows[first - 1][0].strip():
        return first - 1
    if first and most == 2 and counts[first - 1] == 1 and not _is_names(rows[first]):
        # The header of a single sample, without a corner cell.
        return first if rows[first - 1][0].startswith("#") else first - 1
    fullest = next(row for row in wide if counts[row] >= most)
    if fullest == first or not _is_names(rows[fullest]):
        return first
    lacks_only_corner = (
        counts[first] == most - 1 == len(set(_filled(rows[first])))
        and (not rows[first][0].strip() or len(rows[first]) < len(rows[fullest]))
        and not rows[first][0].startswith("#")
        and (most > 3 or all(map(_is_names, rows[fullest:])))
    )
    return first if lacks_only_corner else fullest


def _is_banner(cells: list[str]) -> bool:
    """A comment that may hold separators, such as a profiler's command line."""
    if cells[0] == "#SampleID" and re.fullmatch(
        r"(?i)\S*analysis\S*", " ".join(_filled(cells[1:]))
    ):
        return True
    return bool(re.match(r"#(\S*[=/]|mpa_v|\d+ reads| .* .* |#)|sep=|```", cells[0]))


def _is_names(cells: list[str]) -> bool:
    filled = _filled(cells)
    return bool(np.isnan(NumberReader().read(filled)).all()) and not any(map(is_missing, filled))

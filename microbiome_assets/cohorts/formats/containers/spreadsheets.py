"""Workbooks and Parquet files as grids of text."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from microbiome_assets.cohorts.formats.containers.grid import Grid, NumberedRow, build_grid
from microbiome_assets.cohorts.formats.containers.unpacking import ZIP, Content, refusing_damage
from microbiome_assets.cohorts.limits import check_limit, check_shape
from microbiome_assets.errors import UserError

WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1"


def read_sheets(content: Content) -> dict[str, Grid | UserError]:
    """Each sheet that holds anything, as a grid or as the reason why it is no table."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets: dict[str, Grid | UserError] = {}
    faults = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)
    with refusing_damage(content.name, "Excel", *faults):
        if content.data.startswith(ZIP):
            _check_extent(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content.data))
        for title in workbook.sheet_names:
            try:
                sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            except CalamineError as error:
                # Only an .xlsx file can be measured beforehand.
                if asked := re.search(r"(\d+) cells requested", str(error)):
                    check_limit(content.name, "cells in a sheet", int(asked[1]))
                raise
            if not sheet.height:
                continue
            rows = (
                [cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)
            )
            try:
                name = f"{content.name}, sheet {title!r}"
                sheets[title] = build_grid(name, enumerate(rows, 1), "Excel")
            except UserError as error:
                sheets[title] = error
    if not sheets:
        raise UserError(f"{content.name} is empty. Copy or export it again.")
    return sheets


def _check_extent(content: Content) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all the memory."""
    with zipfile.ZipFile(io.BytesIO(content.data)) as archive:
        for member in archive.namelist():
            xml = archive.read(member)
            rows = columns = 0
            for cell in re.finditer(rb"""c [^>]*?\br=["']([A-Z]+)(\d+)["'][^>/]*>""", xml):
                rows = max(rows, int(cell[2]))
                letters = reversed(cell[1])
                columns = max(columns, sum((c - 64) * 26**n for n, c in enumerate(letters)))
            check_limit(content.name, "cells in a sheet", rows * columns)
            check_shape(content.name, rows, columns)


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else str(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return "" if cell is None else str(cell)


def read_parquet(content: Content) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def rows(file: pq.ParquetFile) -> Iterator[NumberedRow]:
        names = file.schema_arrow.names
        # pandas stores its index, which holds the ids, as the last columns.
        stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(names)), key=lambda column: names[column] not in stored)
        yield 1, [re.sub(r"^__index_level_\d+__$", "", names[column]) for column in order]
        line = size = 1
        for batch in file.iter_batches(batch_size=max(1, 2_000_000 // len(names))):
            size += batch.nbytes
            check_limit(content.name, "bytes", size)
            for cells in zip(*(batch.column(column).to_pylist() for column in order), strict=True):
                line += 1
                yield line, [cell_text(cell) for cell in cells]

    with refusing_damage(content.name, "Parquet", pa.ArrowException, OSError):
        file = pq.ParquetFile(pa.BufferReader(content.data))
        about = file.metadata
        check_shape(content.name, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_limit(content.name, "bytes", sum(group.total_byte_size for group in groups))
        return build_grid(content.name, rows(file), "Parquet")

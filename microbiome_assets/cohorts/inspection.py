"""`inspect`: what a file is read as, without a project or a manifest."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.biom_tables import is_biom
from microbiome_assets.cohorts.formats.combining import combine
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.kinds import ASSUMED_TAXA
from microbiome_assets.cohorts.formats.layouts.long_tables import widened
from microbiome_assets.cohorts.formats.layouts.orientation import OrientationError
from microbiome_assets.cohorts.formats.profiles import TAXA, Hints, Profiles
from microbiome_assets.cohorts.formats.reading import Document, profile_files
from microbiome_assets.cohorts.formats.sample_tables import format_of_grid
from microbiome_assets.cohorts.formats.taxonomy_tables import (
    is_taxonomy,
    read_taxonomy_grid,
    taxonomy_columns,
)
from microbiome_assets.cohorts.metadata.tables import (
    describe_columns,
    id_column,
    require_samples_in_rows,
)
from microbiome_assets.cohorts.taxa.spelling import is_latin
from microbiome_assets.cohorts.values import squashed
from microbiome_assets.cohorts.views.scales import as_view_scale
from microbiome_assets.errors import UserError


def inspect_file(
    path: Path, hints: Hints | None = None, metadata: Path | None = None
) -> dict[str, Any]:
    """A file's `format`, `kind`, `samples` and `features`, and details that depend on its kind.

    The ids in `metadata` settle which way round a table is, where its own names do not.
    """
    hints = hints or Hints()
    if metadata is not None:
        ids = Document.open(metadata).id_candidates()
        hints = replace(hints, known_ids=lambda: ids)
    if path.is_dir():
        return _abundance(
            combine([Document.open(f).profiles(hints) for f in profile_files(path)], hints=hints)
        )
    document = Document.open(path)
    if is_biom(document.content):
        return _abundance(document.profiles(hints))
    if not document.sheets:
        return _metadata(document.metadata(), "ENA sample XML")
    sheet = hints.sheet or next(iter(document.phyloseqs or document.tables()), None)
    about = _table(document, document.grid(sheet), replace(hints, sheet=sheet))
    if "" in document.sheets:
        return about
    sheets = {title: len(grid) - 1 for title, grid in document.tables().items()}
    return about | {"sheet": sheet, "sheets": sheets}


def _table(document: Document, grid: Grid, hints: Hints) -> dict[str, Any]:
    if is_taxonomy(grid):
        lineages = read_taxonomy_grid(grid)
        by_mothur = "size" in map(squashed, grid.header)
        return {
            "format": "mothur taxonomy" if by_mothur else "taxonomy table",
            "kind": "taxonomy",
            "samples": None,
            "features": len(lineages),
            "notes": "Not an abundance table: give it to `add` as --taxonomy.",
        }
    if hints.is_view:
        return _abundance(document.profiles(hints), grid)
    if hints.samples_in or not _describes_samples(grid) or _is_long(grid, hints):
        try:
            return _abundance(document.profiles(hints), grid)
        except OrientationError:
            has_variables = not names.VARIABLE.isdisjoint(map(squashed, grid.header))
            if not has_variables and not np.isnan(grid.numbers[1:, 1:]).any():
                raise
    table = document.metadata(hints.sheet)
    require_samples_in_rows(table, grid.name)
    return _metadata(table, _format(format_of_grid(grid), grid))


def _has_taxa(axes: Iterable[list[str]]) -> bool:
    return any(
        names.share(lambda name: names.is_surely_feature(name) or is_latin(name), axis) > 0.5
        for axis in axes
    )


def _is_long(grid: Grid, hints: Hints) -> bool:
    """A long table is mostly words too, but of many taxa."""
    try:
        found = widened(grid, hints)
    except UserError:
        return False
    return found is not None and len(found[0]) > 4 and len(grid) > 2 * len(found[1])


def _describes_samples(grid: Grid) -> bool:
    """Whether a table is mostly words about things that are not taxa."""
    if format_of_grid(grid) in ("SRA run table", "ENA run table") and len(grid.header) < 200:
        return True
    first = squashed(grid.header[0])
    if (first in names.TAXON_ID and first != "name") or first in names.TAXON_NUMBER:
        return False
    words = np.isnan(grid.numbers[1:, 1:])
    axes = (grid.header[1:], grid.column(0)[1:])
    has_taxa = _has_taxa(axes) and not (first in names.SAMPLE_ID[:4] and len(grid.header) < 10)
    has_taxa = has_taxa or len(taxonomy_columns(grid)) > 2
    return bool(words.size) and words.mean() > 0.4 and not has_taxa


def _format(format: str, grid: Grid | None) -> str:
    if format != "table" or grid is None:
        return format
    return {"tabs": "TSV", "commas": "CSV", "semicolons": "CSV"}.get(
        grid.container, grid.container
    ) + " table"


def _abundance(profiles: Profiles, grid: Grid | None = None) -> dict[str, Any]:
    table = profiles.table
    return {
        "format": _format(profiles.format, grid),
        "kind": "abundance",
        "samples": len(table),
        "features": table.shape[1],
        "features_are": "unknown" if ASSUMED_TAXA in profiles.notes else profiles.kind,
        "profiler": profiles.profiler,
        "database": profiles.database,
        "scale": profiles.scale if profiles.kind == TAXA else as_view_scale(profiles.scale),
        "first_samples": list(table.index[:5]),
        "first_features": list(table.columns[:5]),
        "set_aside": list(profiles.metadata.columns),
        "notes": " ".join(profiles.notes),
    }


def _metadata(table: pd.DataFrame, format: str) -> dict[str, Any]:
    column = id_column(table)
    return {
        "format": format,
        "kind": "metadata",
        "samples": len(table),
        "features": table.shape[1] - 1,
        "columns": table.shape[1],
        "id_column": column,
        "first_samples": list(table[column][:5]),
        "values": describe_columns(table.drop(columns=column)),
    }

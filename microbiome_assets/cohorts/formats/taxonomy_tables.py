"""Lineages in a file of their own (mothur, QIIME, DADA2), or in columns beside the abundances."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.profiles import Profiles, require_unique, without_host
from microbiome_assets.cohorts.taxa import lineages as taxonomy
from microbiome_assets.cohorts.taxa.levels import RANK_WORDS, is_lineage, levels_of, with_semicolons
from microbiome_assets.cohorts.taxa.spelling import is_placeholder, one_spelling, plain_name
from microbiome_assets.cohorts.values import is_missing
from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from microbiome_assets.cohorts.formats.reading import Document


def lineages_in_columns(grid: Grid, skip: int | None = None) -> list[str] | None:
    """Each row's lineage, from a lineage column or from a column for each rank."""
    headers = ["" if c == skip else name for c, name in enumerate(grid.headings)]
    for name in reversed(names.LINEAGE):
        if name in headers:
            cells = with_semicolons(grid.column(headers.index(name)))
            if names.share(is_lineage, cells[1:]) > 0.3:
                return cells
    named = {rank: headers.index(name) for name, rank in RANK_WORDS.items() if name in headers}
    told = [c for c in taxonomy_columns(grid) if c != skip]
    if not {"genus", "species"} & set(named) and set(told) - set(named.values()):
        # Whatever the headings are, the names show their ranks as they do in one lineage.
        rows = grid.cells(range(len(grid)), told)
        return with_semicolons([";".join(cells).rstrip(";") for cells in rows])
    if not named or set(named) == {"class"}:
        return None
    ranks = {rank: grid.column(column) for rank, column in named.items()}
    return [
        taxonomy.format_lineage(
            {
                rank: re.sub(r"^\w{1,3}__|^[dkpcofgs]:", "", cells[row])
                for rank, cells in ranks.items()
                if not is_missing(cells[row])
            }
        )
        for row in range(len(grid))
    ]


def taxonomy_columns(grid: Grid) -> list[int]:
    """The neighbouring columns whose values are a lineage, or its levels from the highest down."""
    rows = range(1, len(grid), 1 + len(grid) // 50)
    worded = np.flatnonzero(np.isnan(grid.numbers[rows]).all(axis=0)).tolist()[:40]
    columns = dict(zip(worded, zip(*grid.cells(rows, worded), strict=True), strict=False))
    found: list[int] = []
    for column, cells in columns.items():
        filled = [cell for cell in cells if not is_missing(cell) and not is_placeholder(cell)]
        if found and (column != found[-1] + 1 or names.share(names.is_feature_id, filled) > 0.5):
            break
        if not found and names.share(lambda cell: len(levels_of(cell)) > 2, filled) > 0.5:
            if names.share(_has_higher_rank, filled) > 0.5:
                return [column]
        elif found and grid.headings[column] in names.ANNOTATION - set(RANK_WORDS):
            break
        elif found or names.share(_has_higher_rank, filled) > 0.5:
            found.append(column)
    return found if len(found) > 1 else []


def _has_higher_rank(text: str) -> bool:
    """A genus or a species alone proves nothing: `Colorectal cancer` has the form of one."""
    return not {"genus", "species"}.issuperset(taxonomy.parse_lineage(text))


def _is_headless(grid: Grid) -> bool:
    return len(grid.header) in (2, 3) and is_lineage(grid.header[1])


def is_taxonomy(grid: Grid) -> bool:
    """Whether a table gives lineages and no abundances."""
    if _is_headless(grid) and not is_lineage(grid.header[0]):
        return names.share(is_lineage, grid.column(1)) > 0.5
    if len(grid) < 2 or len(grid.header) > 30 or grid.headings[0] in names.SAMPLE_ID[:4]:
        return False
    headers = grid.headings
    others = [c for c, name in enumerate(headers) if c and name not in names.ANNOTATION]
    if not np.isnan(grid.numbers[1:, others]).all():
        return False
    many_ranks = len(set(headers) & set(RANK_WORDS)) > 2 or len(taxonomy_columns(grid)) > 2
    return (many_ranks or not others) and lineages_in_columns(grid, skip=0) is not None


def read_taxonomy_grid(grid: Grid) -> pd.Series:
    """The lineage of each feature id."""
    start = 0 if _is_headless(grid) else 1
    # Ids of a usual form may stand in any column.
    has_ids = (
        c for c in range(len(grid.header)) if names.share(names.is_feature_id, grid.column(c)) > 0.5
    )
    id_column = next(has_ids, 0) if len(grid.header) <= 30 else 0
    lineages = lineages_in_columns(grid, skip=id_column) if start else grid.column(1)
    if lineages is None:
        raise UserError(
            f"{grid.name} is not a taxonomy. It needs feature ids in its first column, and a "
            "Taxon or Taxonomy column, or a column for each rank."
        )
    ids = [plain_name(feature) for feature in grid.column(id_column)[start:]]
    require_unique(ids, grid.name, "feature")
    parsed = (taxonomy.completed(taxonomy.parse_lineage(text)) for text in lineages[start:])
    return pd.Series([taxonomy.format_lineage(lineage) for lineage in parsed], ids, dtype=str)


def with_taxonomy(profiles: Profiles, document: Document, sheet: str | None = None) -> Profiles:
    """Take the lineages from a taxonomy file."""
    if sheet is None and len(tables := document.tables()) > 1:
        titles = [title for title, grid in tables.items() if is_taxonomy(grid)]
        sheet = titles[0] if len(titles) == 1 else None
    phyloseq = document.phyloseq(sheet)
    grid = (phyloseq and phyloseq.taxonomy) or document.grid(sheet)
    return with_lineages(profiles, read_taxonomy_grid(grid), document.content.name)


def with_lineages(profiles: Profiles, lineages: pd.Series, name: str) -> Profiles:
    """The profiles with the lineages of `read_taxonomy_grid`, which come from the file `name`."""
    taxa = profiles.table.columns
    lineages = lineages.rename(one_spelling)
    written = [one_spelling(taxon.name) for taxon in profiles.taxa]
    found = lineages[~lineages.index.duplicated()].reindex(written).set_axis(taxa)
    if found.isna().all():
        raise UserError(
            f"{name} names none of the table's features: it has "
            f"{listing(lineages.index, 3)}, and the table has {listing(taxa, 3)}. "
            "Give the taxonomy that was made with this table."
        )
    absent = taxa[found.isna()]
    notes = [f"Not in the taxonomy: {listing(absent)}."] if len(absent) else []
    found = found.fillna(profiles.lineages)
    return without_host(replace(profiles, lineages=found, notes=profiles.notes + notes))

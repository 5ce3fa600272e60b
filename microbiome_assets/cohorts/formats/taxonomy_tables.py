"""Lineages in a file of their own (mothur, QIIME, DADA2), or in columns beside the abundances."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.grid import Grid
from microbiome_assets.cohorts.formats.profiles import require_unique
from microbiome_assets.cohorts.taxa import lineages as taxonomy
from microbiome_assets.cohorts.values import is_missing, squashed
from microbiome_assets.errors import UserError


def lineages_in_columns(grid: Grid, skip: int | None = None) -> list[str] | None:
    """Each row's lineage, from a lineage column or from a column for each rank."""
    headers = ["" if c == skip else squashed(name) for c, name in enumerate(grid.header)]
    for name in reversed(names.LINEAGE):
        if name in headers:
            cells = grid.column(headers.index(name))
            if names.share(taxonomy.is_lineage, cells[1:]) > 0.3:
                return cells
    ranks = {
        rank: grid.column(headers.index(name))
        for name, rank in names.RANK_COLUMNS.items()
        if name in headers
    }
    if not ranks or set(ranks) == {"class"}:
        return None
    return [
        taxonomy.format_lineage(
            {
                rank: cells[row].split("__", 1)[-1]
                for rank, cells in ranks.items()
                if not is_missing(cells[row])
            }
        )
        for row in range(len(grid))
    ]


def _is_headless(grid: Grid) -> bool:
    return len(grid.header) in (2, 3) and taxonomy.is_lineage(grid.header[1])


def is_taxonomy(grid: Grid) -> bool:
    """Whether a table gives lineages and no abundances."""
    if _is_headless(grid) and not taxonomy.is_lineage(grid.header[0]):
        return names.share(taxonomy.is_lineage, grid.column(1)) > 0.5
    headers = [squashed(name) for name in grid.header]
    if len(grid) < 2 or len(headers) > 30 or headers[0] in names.SAMPLE_ID[:4]:
        return False
    others = [c for c, name in enumerate(headers) if c and name not in names.ANNOTATION]
    if not np.isnan(grid.numbers[1:, others]).all():
        return False
    many_ranks = len(set(headers) & set(names.RANK_COLUMNS)) > 2
    return (many_ranks or not others) and lineages_in_columns(grid, skip=0) is not None


def read_taxonomy_grid(grid: Grid) -> pd.Series:
    """The lineage of each feature id."""
    start = 0 if _is_headless(grid) else 1
    lineages = lineages_in_columns(grid, skip=0) if start else grid.column(1)
    if lineages is None:
        raise UserError(
            f"{grid.name} is not a taxonomy. It needs feature ids in its first column, and a "
            "Taxon or Taxonomy column, or a column for each rank."
        )
    ids = [taxonomy.plain_name(feature) for feature in grid.column(0)[start:]]
    require_unique(ids, grid.name, "feature")
    parsed = (taxonomy.completed(taxonomy.parse_lineage(text)) for text in lineages[start:])
    return pd.Series([taxonomy.format_lineage(lineage) for lineage in parsed], ids, dtype=str)

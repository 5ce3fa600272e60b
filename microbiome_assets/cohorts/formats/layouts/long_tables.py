"""Tables with a row for each sample and taxon, turned into a column for each sample."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.layouts.plain import names_a_taxon
from microbiome_assets.cohorts.formats.measures import choose_measure
from microbiome_assets.cohorts.formats.profiles import Hints, abundances
from microbiome_assets.cohorts.limits import check_shape
from microbiome_assets.cohorts.taxa.spelling import is_latin, rank_of_word
from microbiome_assets.errors import UserError

_WIDEST = 400
_TAXON_HEADINGS = frozenset([*names.TAXON_ID, *names.TAXON_NUMBER, "genomefile"]) - {"name"}
_FEATURE_HEADINGS = (
    *("metabolite", "compound", "analyte", "biochemical", "pathway", "function", "genefamily"),
    *("gene", "protein", "variable", "name"),
)
_SAMPLE_HEADINGS = (*names.SAMPLE_ID, "samplefile")


def widened(grid: Grid, hints: Hints) -> tuple[Grid, pd.DataFrame] | None:
    """The wide table and the columns that describe its samples, or None if this one is not long."""
    if not 3 <= len(grid.header) <= _WIDEST or len(grid) < 3:
        return None
    if names.share(names_a_taxon, grid.header[1:]) > 0.5:
        return None
    headers = grid.headings
    tried = grid.cells(range(1, len(grid), 1 + len(grid) // 100), range(len(headers)))
    about_taxa = [
        c
        for c, cells in enumerate(zip(*tried, strict=True))
        if headers[c] not in _SAMPLE_HEADINGS[:3] and _describes_taxa(headers[c], cells)
    ]
    if hints.is_view:
        about_features = [c for c, name in enumerate(headers) if name in _FEATURE_HEADINGS]
        about_taxa = about_features[:1] or about_taxa
    if not about_taxa:
        return None
    grid = _without_units_and_total(grid, about_taxa)
    table = pd.DataFrame(grid.cells(range(1, len(grid)), about_taxa), columns=about_taxa)
    taxa = table.groupby(about_taxa, sort=False).ngroup().to_numpy()
    is_named = any(name in _SAMPLE_HEADINGS for name in headers)
    if not taxa.any() or (not is_named and taxa.max() + 1 > 0.75 * len(taxa)):
        return None
    table = pd.DataFrame(grid.cells(range(1, len(grid)), range(len(headers))))
    others = [c for c in table if c not in about_taxa]
    if (column := _sample_column(grid, table[others], taxa, hints)) is None:
        return None
    samples, ids = pd.factorize(table[column])
    others.remove(column)
    per_sample = [c for c in others if table[c].groupby(samples).nunique().max() == 1]
    per_taxon = [
        c
        for c in others
        if c not in per_sample and (taxa.max() + 1 < len(taxa) or headers[c] in names.ANNOTATION)
        if table[c].groupby(taxa).nunique().max() == 1 and not names.is_measure(headers[c])
    ]
    varying = [c for c in others if c not in per_sample + per_taxon]
    if (measure := choose_measure(grid, varying, must=True)) is None:
        return None
    _require_one_row_each(grid, table[column], samples * (taxa.max() + 1) + taxa)
    check_shape(grid.name, taxa.max() + 1, len(ids))
    values = np.full((taxa.max() + 1, len(ids)), np.nan if hints.is_view else 0.0)
    values[taxa, samples] = abundances(grid, range(1, len(grid)), [measure], hints)[:, 0]
    kept = sorted(about_taxa + [c for c in per_taxon if headers[c] in names.ANNOTATION])
    labels = table[kept].groupby(taxa).first().to_numpy().tolist()
    rows = (own + list(map(repr, row.tolist())) for own, row in zip(labels, values, strict=True))
    wide = Grid.of_rows(grid.name, [*(grid.header[c] for c in kept), *ids], rows, grid.container)
    wide.comments, wide.decimal = grid.comments, "point"
    described = [c for c in per_sample if grid.header[c]]
    metadata = table[described].groupby(samples).first()
    return wide, metadata.set_axis([grid.header[c] for c in described], axis=1).set_axis(ids)


def _without_units_and_total(grid: Grid, about_taxa: list[int]) -> Grid:
    has_units = not any(grid.cells([1], about_taxa)[0]) and np.isnan(grid.numbers[1]).all()
    has_total = any(map(names.is_total, grid.row(len(grid) - 1)[:2]))
    if not (has_units or has_total) or len(grid) < 5:
        return grid
    return grid.with_rows([0, *range(1 + int(has_units), len(grid) - has_total)])


def _describes_taxa(heading: str, cells: tuple[str, ...]) -> bool:
    def is_taxon(name: str) -> bool:
        return names_a_taxon(name) or rank_of_word(name) != "genus"

    if heading in _TAXON_HEADINGS or names.share(is_taxon, cells) > 0.5:
        return True
    # A few countries or diagnoses can look as Latin as genera do.
    distinct = list(set(cells))
    return len(distinct) > 4 and names.share(is_latin, distinct) > 0.7


def _sample_column(grid: Grid, table: pd.DataFrame, taxa: np.ndarray, hints: Hints) -> int | None:
    """The column whose values repeat, each with every taxon at most once."""
    repeating = [c for c in table if table[c].nunique() <= len(table) / 2]
    fitting = [c for c in repeating if not table[[c]].assign(taxon=taxa).duplicated().any()]
    heading = {grid.headings[c]: c for c in reversed(list(table))}
    named = [heading[name] for name in _SAMPLE_HEADINGS if name in heading]
    if found := [c for c in named if c in fitting]:
        return found[0]
    if taxa.max() + 1 > 0.75 * len(taxa) or any(table[c].is_unique for c in named[:1]):
        return None
    if len(fitting) > 1 and (known := set(hints.known_ids())):
        fitting = [c for c in fitting if table[c].isin(known).any()] or fitting
    # Of an id and an age that both tell the samples apart, the id is the one of words.
    fitting.sort(key=lambda c: (not np.isnan(grid.numbers[1:, c]).all(), table[c].nunique()))
    return next(iter(fitting or [c for c in named if c in repeating]), None)


def _require_one_row_each(grid: Grid, ids: pd.Series, pairs: np.ndarray) -> None:
    if len(again := np.flatnonzero(pd.Series(pairs).duplicated())):
        first = np.flatnonzero(pairs == pairs[again[0]])[0]
        raise BlockedError(
            "unique_ids",
            f"{grid.name} has a row for each sample and taxon, but lines {grid.lines[first + 1]} "
            f"and {grid.lines[again[0] + 1]} give one taxon twice for {listing([ids[first]])}. "
            "Give each sample its own id, or add the rows up.",
        )
    if (ids == "").any():
        line = grid.lines[int((ids == "").argmax()) + 1]
        raise UserError(f"{grid.name}, line {line}, names no sample. Fill in its id.")

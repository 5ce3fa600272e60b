"""Any table of taxa and samples, either way round, with annotations and metadata among them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.layouts.embedded import find_variables, variables_in_view
from microbiome_assets.cohorts.formats.layouts.orientation import orientation_of
from microbiome_assets.cohorts.formats.measures import choose_measure
from microbiome_assets.cohorts.formats.profiles import Hints, RawProfiles, abundances
from microbiome_assets.cohorts.formats.taxonomy_tables import lineages_in_columns, taxonomy_columns
from microbiome_assets.cohorts.metadata.sample_ids import sample_of_file
from microbiome_assets.cohorts.taxa.levels import (
    RANK_WORDS,
    RANKS,
    is_lineage,
    levels_of,
    with_semicolons,
)
from microbiome_assets.cohorts.taxa.spelling import is_latin, is_species
from microbiome_assets.cohorts.values import is_missing, squashed
from microbiome_assets.errors import UserError


def read_plain(grid: Grid, hints: Hints, samples_in: str | None = None) -> RawProfiles:
    """Read a table whose orientation is given, or shows from its names."""
    if len(grid) < 2 or len(grid.header) < 2:
        raise UserError(f"{grid.name} holds no abundances. Is it the right file, and whole?")
    _require_header(grid, hints)
    samples_in = hints.samples_in or samples_in or orientation_of(grid, hints, _text_columns(grid))
    read = _samples_in_rows if samples_in == "rows" else _samples_in_columns
    raw = read(grid, hints)
    raw.notes.insert(0, f"Samples are in {samples_in}.")
    if raw.metadata is not None and len(raw.metadata.columns):
        raw.notes.append(f"Metadata among the abundances: {listing(raw.metadata.columns)}.")
    return raw


def with_ids_on_top(grid: Grid) -> Grid:
    """LEfSe and its like put the classes on the first line, and the ids on a later one."""
    classes = grid.header[1:]
    if len(set(classes)) > 0.75 * len(classes) or names_a_taxon(grid.header[0]):
        return grid
    for row in range(1, min(len(grid), 20)):
        label, *cells = grid.row(row)
        if names_a_taxon(label):
            break
        is_named = squashed(label) in (*names.SAMPLE_ID, *names.SUBJECT)
        are_words = all(any(map(str.isalpha, cell)) for cell in cells)
        if len(set(cells)) == len(cells) and (is_named or are_words):
            return grid.with_rows([row, *range(row), *range(row + 1, len(grid))])
    return grid


def names_a_taxon(label: str) -> bool:
    return names.is_surely_feature(label) or (is_species(label) and is_latin(label))


def _require_header(grid: Grid, hints: Hints) -> None:
    """Samples may be numbered, but not with fractions, nor under a taxon's name."""
    top = grid.numbers[0, 1:]
    if np.isnan(top).mean() > 0.2:
        return
    top, corner = top[~np.isnan(top)], grid.header[0]
    is_taxon = names_a_taxon(corner) and squashed(corner) not in names.ANNOTATION
    is_data = is_taxon or (bool(corner) and _is_id(corner, hints))
    if is_data or (len(set(top)) < len(top) and ((top % 1).any() or (top == 0).sum() > 1)):
        raise UserError(
            f"{grid.name} has no header: line {grid.lines[0]} already holds abundances, so there "
            f"are no {'names of taxa' if is_data and not is_taxon else 'sample ids'}. "
            "Export it again with its column names."
        )


def _text_columns(grid: Grid) -> list[int]:
    """The columns that hold words, and numbers in fewer than half of their cells."""
    doubtful = np.flatnonzero(np.isnan(grid.numbers[1:]).mean(axis=0) > 0.5).tolist()
    rows = range(1, len(grid), 1 + len(grid) // 200)
    words = np.isnan(grid.block(rows, doubtful))
    numbers = (~words).sum(axis=0)
    for at, cells in enumerate(grid.cells(rows, doubtful)):
        words[at] &= np.array([not is_missing(cell) for cell in cells], dtype=bool)
    return [c for c, is_text in zip(doubtful, words.sum(axis=0) > numbers, strict=True) if is_text]


def _label_column(grid: Grid, usual_names: Sequence[str]) -> int:
    """The column that names the rows: the first, unless it only numbers them or holds values."""
    first, text = grid.headings[0], _text_columns(grid)
    if first in names.TAXON_NUMBER and usual_names is names.TAXON_ID:
        return next((c for c in text if grid.headings[c] in usual_names), 0)
    if first in usual_names or (0 in text and first not in names.ANNOTATION | names.VARIABLE):
        return 0
    headers = grid.headings
    named = [headers.index(name) for name in usual_names if name in headers]
    counts_up = bool((np.diff(grid.numbers[1:, 0]) == 1).all() and grid.numbers[1, 0] in (0, 1))
    if not first and not counts_up:
        return 0
    distinct = (c for c in text[:8] if len(set(grid.column(c))) == len(grid))
    if first in ("", "index", "no", "x"):
        return named[0] if named else next(distinct, 0) if usual_names is names.TAXON_ID else 0
    return named[0] if named else 0 if "id" in first else next(distinct, 0)


def _variables(
    labels: Sequence[str], is_text: Sequence[bool], numbers: np.ndarray, hints: Hints
) -> list[bool]:
    if hints.is_view:
        return variables_in_view(labels, is_text, hints.variables)
    return find_variables(labels, is_text, numbers, hints.variables)


def _samples_in_rows(grid: Grid, hints: Hints) -> RawProfiles:
    id_column = _label_column(grid, names.SAMPLE_ID)
    ids, text = grid.column(id_column), set(_text_columns(grid))
    has_numbers = ~np.isnan(grid.numbers).all(axis=1)
    annotations = [
        r for r in range(1, len(grid)) if squashed(ids[r]) in names.LINEAGE and not has_numbers[r]
    ]
    rows = [
        r
        for r in _rows_below_units(grid, ids)
        if r not in annotations and squashed(ids[r]) not in names.TOTAL
    ]
    others = [c for c, name in enumerate(grid.header) if c != id_column and name]
    labels = [grid.header[c] for c in others]
    labels = labels if hints.is_view else with_semicolons(labels)
    numbers = grid.block(rows, others)
    is_variable = _variables(labels, [c in text for c in others], numbers, hints)
    variables = [c for c, variable in zip(others, is_variable, strict=True) if variable]
    taxa = [c for c, variable in zip(others, is_variable, strict=True) if not variable]
    if variables and not taxa:
        raise UserError(
            f"{grid.name} holds no abundances, only variables such as {listing(labels, 3)}. "
            "If it describes the samples, give it as --metadata."
        )
    return RawProfiles(
        "table",
        [ids[r] for r in rows],
        [label for label, variable in zip(labels, is_variable, strict=True) if not variable],
        abundances(grid, rows, taxa, hints),
        grid.cells(annotations[:1], taxa)[0] if annotations else None,
        metadata=pd.DataFrame(
            grid.cells(rows, variables), columns=[grid.header[c] for c in variables], dtype=str
        ),
    )


def _samples_in_columns(grid: Grid, hints: Hints) -> RawProfiles:
    id_column = _label_column(grid, names.TAXON_ID)
    headers = grid.headings
    empty = np.isnan(grid.numbers[1:]).all(axis=0)
    text = {c for c in _text_columns(grid) if empty[c]}
    columns = [
        c
        for c, name in enumerate(headers)
        if c != id_column and c not in text and (grid.header[c] or (c and not empty[c]))
        if name not in names.ANNOTATION and name not in names.TOTAL
        if not (hints.is_view and name in names.FEATURE_ANNOTATION)
    ]
    _require_names(grid, id_column, hints)
    samples = [grid.header[c] for c in columns]
    are_measures = all(names.is_measure(headers[c]) or not headers[c] for c in columns)
    if are_measures and (measure := choose_measure(grid, columns)) is not None:
        columns, samples = [measure], [sample_of_file(grid.name)]
    labels, lineages = _labels_and_lineages(grid, id_column, text)
    if hints.is_view and names.share(names.is_surely_taxon, lineages or labels) < 0.5:
        labels, lineages = grid.column(id_column), None
    body = _rows_below_units(grid, labels)
    numbers = grid.block(body, columns)
    gaps = np.isnan(numbers)
    is_text = [
        is_gappy and _mostly_words(grid, row, columns, gaps[row - body.start])
        for row, is_gappy in zip(body, (gaps.sum(axis=1) > len(columns) / 2).tolist(), strict=True)
    ]
    is_variable = _variables(labels[body.start :], is_text, numbers.T, hints)
    variables = [r for r, variable in zip(body, is_variable, strict=True) if variable and labels[r]]
    rows = [r for r, variable in zip(body, is_variable, strict=True) if not variable]
    others = [grid.header[c] for c in sorted(set(range(len(headers))) - {id_column, *columns})]
    metadata = pd.DataFrame(dict(enumerate(grid.cells(variables, columns))), dtype=str)
    return RawProfiles(
        "table",
        samples,
        [labels[r] for r in rows],
        abundances(grid, rows, columns, hints).T,
        [lineages[r] for r in rows] if lineages else None,
        metadata=metadata.set_axis([labels[r] for r in variables], axis=1) if variables else None,
        notes=[f"Not samples: {listing(others, 50)}."] if any(others) else [],
        taxon_ids=taxon_ids(grid, rows),
    )


def taxon_ids(grid: Grid, rows: Sequence[int]) -> list[str] | None:
    """The rows' NCBI ids, if a column has them. MetaPhlAn lists the ancestors' first."""
    headers = grid.headings[:40]
    column = next((c for c, name in enumerate(headers) if name in names.TAXON_NUMBER), None)
    if column is None:
        return None
    cells = grid.column(column)
    ids = (cells[row].rsplit("|", 1)[-1].removesuffix(".0") for row in rows)
    return [id if id.isdecimal() else "" for id in ids]


def _labels_and_lineages(
    grid: Grid, id_column: int, text: set[int]
) -> tuple[list[str], list[str] | None]:
    headers = grid.headings
    labels = grid.column(id_column)
    lineages = lineages_in_columns(grid, skip=id_column)
    if headers[id_column] in names.TAXON_NUMBER:
        labels = ["unclassified" if label == "0" else label for label in labels]
    is_level = headers[id_column] in RANK_WORDS
    if (is_level and lineages) or id_column in taxonomy_columns(grid)[:-1]:
        return lineages_in_columns(grid) or labels, None
    labels = [labels[0], *with_semicolons(labels[1:])]
    ranks = next((grid.column(c) for c in text if headers[c] in names.RANK_OF_ROW), None)
    if ranks and len(set(ranks[1:])) > 1:
        return _with_rank_prefixes(labels, ranks, lineages), None
    return labels, lineages


def _require_names(grid: Grid, column: int, hints: Hints) -> None:
    """Taxa may be numbered, but a sample's abundances must not pass for their names."""
    numbers, header = grid.numbers[1:, column], grid.header[column]
    if hints.is_view and squashed(header) in names.FEATURE_ANNOTATION:
        return
    if not np.isnan(numbers).any() and (
        (numbers % 1).any() or len(set(numbers)) < len(numbers) or _is_id(header, hints)
    ):
        raise UserError(
            f"{grid.name} has no column that names the taxa: {header!r} holds abundances. "
            "Export it again with its row names."
        )


def _is_id(header: str, hints: Hints) -> bool:
    return squashed(header) not in ("", *names.ANNOTATION) and header in hints.known_ids()


def _rows_below_units(grid: Grid, labels: list[str]) -> range:
    """The rows below the header, and below a second header line without a name or a number."""
    has_units = is_missing(labels[1]) and bool(np.isnan(grid.numbers[1]).all())
    return range(1 + has_units, len(grid))


def _with_rank_prefixes(
    labels: list[str], ranks: list[str], lineages: list[str] | None
) -> list[str]:
    """Mark each name with its rank, and put its ancestors before it, each with theirs."""
    letters = {rank[0]: rank[0] for rank in RANKS} | {"d": "k"}
    letters |= {name: rank[0] for name, rank in RANK_WORDS.items()}
    paths = []
    for label, lineage in zip(labels, lineages or [""] * len(labels), strict=True):
        above = list(levels_of(lineage)) if lineage else []
        paths.append([*above[: -1 if above and above[-1][1] == label else None], ("", label)])
    keys = [tuple(name for _, name in path) for path in paths]
    stated = {key: letters.get(squashed(rank), "x") for key, rank in zip(keys, ranks, strict=True)}
    return [
        label
        if not label or is_lineage(label) or names.is_unclassified(label)
        else ";".join(
            f"{stated.get(key[:depth], rank[:1] or 'x')}__{name}"
            for depth, (rank, name) in enumerate(path, 1)
        )
        for label, path, key in zip(labels, paths, keys, strict=True)
    ]


def _mostly_words(grid: Grid, row: int, columns: list[int], is_gap: np.ndarray) -> bool:
    gaps = np.flatnonzero(is_gap).tolist()
    cells = grid.raw_row(row)
    words = {cell for cell in {cells[columns[at]] for at in gaps} if not is_missing(cell)}
    return sum(cells[columns[at]] in words for at in gaps) > len(columns) - len(gaps)

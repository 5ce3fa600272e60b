"""One table of metadata from several files, and the rows that belong to a cohort."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, listing
from microbiome_assets.cohorts.formats.names import SAMPLE_ID, VARIABLE, is_surely_feature, share
from microbiome_assets.cohorts.formats.profiles import require_unique
from microbiome_assets.cohorts.formats.sample_tables import distinct_names
from microbiome_assets.cohorts.metadata.sample_ids import match_ids
from microbiome_assets.cohorts.taxa.levels import is_lineage
from microbiome_assets.cohorts.taxa.spelling import is_latin, is_species
from microbiome_assets.cohorts.values import (
    column_like,
    find_column,
    required_column,
    squashed,
    value_key,
)
from microbiome_assets.errors import UserError

ID = "sample_id"
RUN_COLUMNS = ("runaccession", "run")


def has_value(cells: pd.Series, values: Sequence[str]) -> pd.Series:
    wanted = set(map(value_key, values))
    return cells.isin([cell for cell in cells.unique() if value_key(cell) in wanted])


def passes(table: pd.DataFrame, row_filter: Mapping[str, Sequence[str]]) -> np.ndarray:
    """Which rows have one of the allowed values in each of the filter's columns."""
    kept = np.ones(len(table), dtype=bool)
    for column, values in row_filter.items():
        kept &= has_value(table[required_column(table, column)], values).to_numpy()
    return kept


def require_rows(metadata: pd.DataFrame, row_filter: dict[str, list[str]]) -> None:
    """Refuse a filter that leaves nothing, with the values that it could have named."""
    if row_filter and not passes(metadata, row_filter).any():
        choices = "; ".join(
            f"{column} has {value_counts(metadata[required_column(metadata, column)])}"
            for column in row_filter
        )
        raise BlockedError("enough_samples", f"No sample passes the filter: {choices}.")


def value_counts(cells: pd.Series, most: int = 20) -> str:
    """A column's values with their counts, to choose from."""
    counts = cells.value_counts()
    shown = ", ".join(f"{listing([value])} ({n})" for value, n in counts.iloc[:most].items())
    return shown + (f" and {len(counts) - most:,} more" if len(counts) > most else "")


def describe_columns(table: pd.DataFrame, most: int = 200) -> str:
    """One line for each column, with its commonest values."""
    lines = [
        f"  {name!r}: {value_counts(cells, 6)}" for name, cells in table.iloc[:, :most].items()
    ]
    return "\n".join(lines)


def id_column(table: pd.DataFrame) -> str:
    """The column that most plainly names the rows."""
    if is_run_table(table):
        return str(column_like(table, RUN_COLUMNS))
    first = table.columns[0]
    if squashed(first) in SAMPLE_ID[:5] or (first == "column 1" and not _counts_up(table[first])):
        return first
    named = list(filter(None, (column_like(table, [name]) for name in SAMPLE_ID)))
    if named and squashed(named[0]) in SAMPLE_ID[:2]:
        return named[0]
    unique = (column for column in [*named, first] if table[column].is_unique)
    return next(unique, None) or next(iter(named), first)


def _counts_up(cells: pd.Series) -> bool:
    return any(list(cells) == [str(n + start) for n in range(len(cells))] for start in (0, 1))


def id_candidates(table: pd.DataFrame) -> list[str]:
    """The values that could be sample ids: those of the id column and of other columns of names."""
    others = [
        cells
        for _, cells in table.items()
        if cells.nunique() > len(cells) / 20
        and cells.str.contains(r"[A-Za-z].*\d|^\d{5,}$").mean() > 0.5
    ]
    columns = [table[id_column(table)], *others]
    return [id for cells in columns for cell in cells for id in cell.split(";")]


def matching_column(table: pd.DataFrame, ids: Sequence[str]) -> tuple[str, int]:
    """The id column of a file, given the ids that it should hold, and how many of them it does."""
    usual = id_column(table)
    names = [ID if c == usual else f"{ID} (2)" if c == ID else c for c in table.columns]
    column, rows = find_rows(ids, table.set_axis(names, axis=1))
    column = table.columns[names.index(column)]
    lists_runs = table[column].str.contains(";").any()
    return usual if lists_runs or is_run_table(table) else column, len(rows)


def require_samples_in_rows(table: pd.DataFrame, name: str, ids: Sequence[str] = ()) -> None:
    """Refuse metadata whose header holds the profiles' `ids`, or whose rows are variables."""
    down = table.iloc[:, 0].tolist()
    across = len(match_ids(list(table.columns[1:]), ids))
    is_turned = across >= min(2, len(ids)) > 0 and matching_column(table, ids)[1] < across
    is_numeric = (
        share(lambda cell: cell[:1].isdigit(), table.iloc[:50, 1:50].stack().tolist()) > 0.9
    )
    are_taxa = share(lambda cell: is_lineage(cell) or (is_species(cell) and is_latin(cell)), down)
    if (is_numeric and are_taxa > 0.5) or (is_turned and share(is_surely_feature, down) > 0.5):
        raise UserError(
            f"{name} is an abundance table, not metadata: its rows are {listing(down, 3)}. "
            "Give it as --abundance."
        )
    variables = [cell for cell in down if squashed(cell) in VARIABLE]
    if not is_turned and (ids or not 2 <= len(variables) == len(set(variables))):
        return
    raise UserError(
        f"{name} is transposed: its samples ({listing(table.columns[1:], 3)}) are in columns, and "
        f"its variables ({listing(down, 3)}) in rows. Save it with a row for each sample."
    )


def is_run_table(table: pd.DataFrame) -> bool:
    """Whether each row is a sequencing run with an archive's accession."""
    column = column_like(table, RUN_COLUMNS)
    return column is not None and bool(table[column].str.fullmatch(r"[EDS]RR\w+").mean() > 0.5)


def with_ids(
    table: pd.DataFrame, name: str, column: str | None, row_filter: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """Put the ids first, as `sample_id`, and refuse any that the filter leaves twice."""
    column = required_column(table, column, name) if column else id_column(table)
    ids = table[column].where(table[column] != "", [f"(no id, line {n})" for n in table.index])
    wanted = passes(table, {c: v for c, v in row_filter.items() if find_column(table, c)})
    require_unique(list(ids[wanted]), f"{name} (column {column!r})")
    kept = wanted | ~(ids.duplicated() | ids.isin(ids[wanted]))
    rest = table.drop(columns=[column] if column in (ID, "column 1") else [])
    joined = pd.concat([ids, rest], axis=1)[kept]
    return joined.set_axis(distinct_names([ID, *rest.columns]), axis=1).reset_index(drop=True)


def find_rows(ids: Sequence[str], table: pd.DataFrame) -> tuple[str, dict[str, list[int]]]:
    """The column that holds the most of `ids`, and the rows that each of them names there.

    A cell may list several runs with semicolons. `sample_id` is preferred.
    """
    best: tuple[str, dict[str, list[int]]] = (ID, {})
    all_numbers = all(id.isdecimal() and len(id) < 5 for id in ids)
    for column in dict.fromkeys([ID, *table.columns]):
        # Small numbers would match ages or scores by chance.
        says_id = any(word in squashed(column) for word in ("id", "sample", "name", "alias"))
        if len(best[1]) == len(ids):
            break
        if column != ID and all_numbers and not says_id:
            continue
        rows: dict[str, list[int]] = {}
        for row, cell in enumerate(table[column].tolist()):
            for name in {cell, *(part.strip() for part in cell.split(";"))}:
                rows.setdefault(name, []).append(row)
        if column != ID and len(rows) < len(table) / 50:
            continue
        matches = match_ids(ids, list(rows))
        # A few more matches in another column are chance, or samples named after their subjects.
        if len(matches) > 1.5 * len(best[1]):
            best = column, {id: rows[name] for id, name in matches.items()}
    return best


def join_tables(first: pd.DataFrame, second: pd.DataFrame, name: str) -> pd.DataFrame:
    """Add the columns of `second`, whose ids may stand in any column of `first`.

    A name that `first` already has is numbered. Rows that only `second` has are kept.
    """
    _, rows = find_rows(list(second[ID]), first)
    partner = pd.Series({row: id for id, found in rows.items() for row in found}, dtype=str)
    if not rows:
        _, rows = find_rows(list(first[ID]), second)
        partner = first[ID].map({id: second[ID].iloc[found[0]] for id, found in rows.items()})
    if not rows:
        raise BlockedError(
            "ids_in_common",
            f"{name} shares no sample id with the other metadata: it has "
            f"{listing(second[ID], 3)}, not {listing(first[ID], 3)}. "
            "Name its id column (--id).",
        )
    names = distinct_names([*first.columns, *second.columns[1:]])[first.shape[1] :]
    added = second.set_index(ID).set_axis(names, axis=1)
    matched = added.reindex(partner.reindex(first.index)).set_axis(first.index)
    alone = added[~added.index.isin([*partner, *first[ID]])].reset_index()
    return pd.concat([pd.concat([first, matched], axis=1), alone], ignore_index=True).fillna("")

"""Pairing profiles with their metadata, and merging the runs of one sample."""

from dataclasses import dataclass, replace

import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, listing
from microbiome_assets.cohorts.formats.names import DEPTH
from microbiome_assets.cohorts.metadata.pooled_runs import pooled_runs
from microbiome_assets.cohorts.metadata.sample_ids import as_whole_number
from microbiome_assets.cohorts.metadata.tables import ID, find_rows, is_run_table, passes
from microbiome_assets.cohorts.taxa.lineages import sum_columns
from microbiome_assets.cohorts.values import (
    column_like,
    find_column,
    is_missing,
    required_column,
    value_key,
)


@dataclass
class Joined:
    """Abundances and metadata on one index, and why each other sample is not there."""

    abundance: pd.DataFrame
    metadata: pd.DataFrame
    left_out: dict[str, str]
    notes: list[str]
    # The sample that each profile became part of.
    samples: dict[str, str]
    # The sample of each row of the metadata that belongs to one.
    members: pd.Series


NO_METADATA = "no metadata"
NO_PROFILE = "no profile"
FILTERED = "outside the filter"
POOLED = "a run that pools several samples"


def join_samples(
    abundance: pd.DataFrame,
    metadata: pd.DataFrame,
    row_filter: dict[str, list[str]],
    sample_column: str | None,
    must_agree: list[str],
    are_counts: bool,
) -> Joined:
    """Join by whichever metadata column holds the profiles' ids.

    Runs of one sample are added up if they are counts, and averaged otherwise. They must not
    differ in the columns `must_agree`.
    """
    profiles = list(abundance.index)
    column, found = find_rows(profiles, metadata)
    if not found:
        raise BlockedError(
            "ids_in_common",
            f"The abundance table and the metadata have no sample ids in common: the table has "
            f"{listing(profiles, 3)}, and the metadata has {listing(metadata[ID], 3)}. "
            "Check that the files belong together.",
        )
    wanted, pooled = passes(metadata, row_filter), pooled_runs(metadata)
    mixtures = [id for id, rows in found.items() if (wanted[rows] & pooled[rows]).any()]
    wanted &= ~pooled
    rows_of = {id: kept for id in profiles if (kept := [r for r in found.get(id, []) if wanted[r]])}
    left_out = {
        id: FILTERED if id in found else NO_METADATA for id in profiles if id not in rows_of
    }
    left_out |= {id: POOLED for id in mixtures if id not in rows_of}
    names = _sample_names(metadata, column, rows_of, sample_column)
    members = pd.Series({row: names[id] for id, rows in rows_of.items() for row in rows}, dtype=str)
    unused = wanted & ~metadata.index.isin(members.index)
    left_out = dict.fromkeys(metadata.loc[unused, ID], NO_PROFILE) | left_out
    table = abundance if len(rows_of) == len(profiles) else abundance.loc[list(rows_of)]
    samples = pd.Index([names[id] for id in rows_of], dtype=str)
    notes = [] if column == ID else [f"Profiles are matched by the column {column!r}."]
    if samples.is_unique:
        table = table.set_axis(samples)
    else:
        table = sum_columns(table.T, list(samples)).T
        table = table if are_counts else table.div(samples.value_counts()[table.index], axis=0)
        notes.append(f"{len(samples):,} runs are merged into {len(table):,} samples.")
    rows = _one_row_each(metadata.loc[members.index].set_axis(members.to_numpy()), must_agree)
    return Joined(table, rows.reindex(table.index), left_out, notes, names, members)


def with_unprofiled(
    joined: Joined,
    metadata: pd.DataFrame,
    rows: list[int],
    sample_column: str | None,
    must_agree: list[str],
) -> Joined:
    """With an empty profile for each sample among these rows of the metadata that has none."""
    names = metadata[ID].iloc[rows]
    names = names[(names.map(joined.left_out) == NO_PROFILE) & ~names.isin(joined.members)]
    if names.empty:
        return joined
    members = pd.concat([joined.members, names])
    if column := _sample_column(metadata, sample_column):
        stated = metadata[column][members.index]
        first = members.groupby(stated.mask(stated.map(is_missing))).transform("first")
        members[names.index] = first[names.index].fillna(names)
    new = members[~members.isin(joined.members)]
    added = _one_row_each(metadata.loc[new.index].set_axis(new.to_numpy()), must_agree)
    described, found = pd.concat([joined.metadata, added]), set(names)
    return replace(
        joined,
        abundance=joined.abundance.reindex(described.index, fill_value=0.0),
        metadata=described,
        left_out={id: why for id, why in joined.left_out.items() if id not in found},
        members=members,
    )


def _sample_names(
    metadata: pd.DataFrame, column: str, rows_of: dict[str, list[int]], sample_column: str | None
) -> dict[str, str]:
    """The sample that each profile belongs to."""
    cells, ids = metadata[column].tolist(), metadata[ID].tolist()
    names = {id: (ids if ";" in cells[r] else cells)[r] for id, (r, *_) in rows_of.items()}
    names = {id: id if as_whole_number(name) == id else name for id, name in names.items()}
    if (sample_column := _sample_column(metadata, sample_column)) is None:
        return names
    stated = metadata[sample_column].tolist()
    merged = {
        id: names[id] if is_missing(stated[r]) else stated[r] for id, (r, *_) in rows_of.items()
    }
    return merged if len(set(merged.values())) < len(set(names.values())) else names


def _sample_column(metadata: pd.DataFrame, stated: str | None) -> str | None:
    if stated == ID and f"{ID} (2)" in metadata:
        # The file's own column, which gave up its name to the ids of the runs.
        return f"{ID} (2)"
    if stated:
        return required_column(metadata, stated)
    is_of_runs = is_run_table(metadata)
    return column_like(metadata, ["biosample", "sampleaccession"]) if is_of_runs else None


def _one_row_each(rows: pd.DataFrame, must_agree: list[str]) -> pd.DataFrame:
    if rows.index.is_unique:
        return rows
    for column in filter(None, (find_column(rows, name) for name in must_agree)):
        stated = rows[column][~rows[column].map(is_missing)].map(value_key)
        differing = stated.groupby(level=0).nunique().loc[lambda count: count > 1]
        if len(differing):
            sample = differing.index[0]
            raise BlockedError(
                "unique_ids",
                f"The id {sample!r} names several metadata rows that differ in {column!r}: "
                f"{listing(stated[sample].unique())}. Correct them, or keep one with a filter.",
            )
    merged = rows.mask(rows.map(is_missing)).groupby(level=0).first().fillna("").astype(str)
    if depth := column_like(rows, DEPTH):
        reads = pd.to_numeric(rows[depth], errors="coerce").groupby(level=0).sum(min_count=1)
        merged[depth] = reads.map(str)
    return merged

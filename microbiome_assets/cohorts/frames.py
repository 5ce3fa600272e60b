"""A cohort from data frames, through the readers, id matching and checks that files get."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.alignment import by_sample_id, counts_rows
from microbiome_assets.cohorts.assembly import assemble
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.formats.names import SAMPLE_ID
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.formats.taxonomy_tables import with_taxonomy
from microbiome_assets.cohorts.loading import abundance_tables, view_tables
from microbiome_assets.cohorts.manifest import Manifest, validated
from microbiome_assets.cohorts.metadata.tables import ID, matching_column, with_ids
from microbiome_assets.cohorts.results import RawMetadata
from microbiome_assets.cohorts.values import column_like
from microbiome_assets.cohorts.views import ViewScale, check_view_name
from microbiome_assets.errors import UserError

_KEYS_OF_FILES = {"ena", "ena_metadata", "renamings", "subcohorts", "settings"}


def cohort_of_frames(
    abundance: pd.DataFrame,
    metadata: pd.DataFrame,
    label: str,
    case: Any,
    control: Any,
    *,
    name: str = "cohort",
    taxonomy: pd.DataFrame | pd.Series | None = None,
    views: Mapping[str, pd.DataFrame] | None = None,
    scales: Mapping[str, ViewScale] | None = None,
    rank: str | None = None,
    missing_as_zero: bool = False,
    **keys: Any,
) -> Cohort:
    """`Cohort.from_frames`. What the checks acted on is given as warnings."""
    if not (isinstance(abundance, pd.DataFrame) and isinstance(metadata, pd.DataFrame)):
        raise UserError("Give two pandas data frames, or read a cohort's files with load_cohort.")
    if max(axis.nlevels for frame in (abundance, metadata) for axis in frame.axes) > 1:
        raise UserError("A frame has a MultiIndex. Keep one level, as `reset_index` does.")
    if refused := sorted(keys.keys() & _KEYS_OF_FILES):
        raise UserError(f"`{refused[0]}` is for a manifest. Leave it out, or use load_cohort.")
    classes = {"column": label, "case": case, "control": control}
    content = _as_text({**keys, "label": classes, "abundance": "frame", "settings": {"rank": rank}})
    manifest = validated(Manifest, content | {"version": 1}, "Cohort.from_frames")
    abundance, metadata = _with_plain_ids(abundance, metadata)

    hints = Hints(None, "rows", manifest.decimal, missing_as_zero, rank, tuple(manifest.columns()))
    stated = replace(hints, holds_taxa=manifest.is_of_taxa or taxonomy is not None)
    profiles = Document.of_frame(abundance, "The abundance table").profiles(stated)
    if taxonomy is not None:
        table = taxonomy.to_frame("Taxon") if isinstance(taxonomy, pd.Series) else taxonomy
        table = table.rename_axis(table.index.name or "Feature ID")
        profiles = with_taxonomy(profiles, Document.of_frame(table, "The taxonomy"))
    profiles = replace(profiles, profiler=manifest.profiler or profiles.profiler)
    rows = Document.of_frame(metadata, "The metadata").metadata()
    column, matches = matching_column(rows, list(profiles.table.index))
    if not matches:
        raise UserError(
            "The abundance table and the metadata have no sample ids in common: their rows begin "
            f"{list(abundance.index[:3])} and {list(metadata.index[:3])}. Both need samples in "
            "rows (`.T` turns a table), and sample ids as their index (`set_index`)."
        )
    rows = with_ids(rows, "The metadata", column, manifest.filter)
    raw = RawMetadata(raw_metadata=rows, subcohort_lists=[])
    further = {}
    for view, frame in (views or {}).items():
        check_view_name(view)
        own = replace(hints, is_view=True, missing_as_zero=False, scale=(scales or {}).get(view))
        frame = frame.set_axis(pd.Index(frame.index.astype(str), name=ID))
        further[view] = Document.of_frame(frame, f"The view {view}").profiles(own)
    assembly = assemble(name, manifest, rank, abundance_tables(profiles), raw, view_tables(further))
    cohort = assembly.checked()
    failed = (finding.message for finding in assembly.findings if not finding.passed)
    for remark in dict.fromkeys([*profiles.notes, *failed]):
        if remark != "Samples are in rows.":
            warnings.warn(remark, stacklevel=3)
    return cohort


def _with_plain_ids(
    abundance: pd.DataFrame, metadata: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The frames as files would hold them. Row numbers only ever match other row numbers."""
    if _is_numbered(abundance):
        first = abundance.iloc[:, :1].select_dtypes(exclude="number").columns
        if column := column_like(abundance.columns.astype(str), SAMPLE_ID[:2]) or [*first]:
            abundance = abundance.set_index(column)
    if counts_rows(abundance.index) and _is_numbered(abundance):
        metadata = by_sample_id(abundance, metadata, "metadata rows")
        metadata = metadata.set_axis(pd.Index(metadata.index.astype(str), name=ID))
    elif _is_numbered(metadata):
        if _is_numbered(abundance) or not counts_rows(metadata.index):
            # Last, so that a column of ids goes before it.
            metadata = metadata.assign(row_id=metadata.index)
        metadata = metadata.reset_index(drop=True)
    else:
        metadata = metadata.set_axis(metadata.index.astype(str).rename(metadata.index.name or ID))
    return abundance.set_axis(pd.Index(abundance.index.astype(str), name=ID)), metadata


def _is_numbered(frame: pd.DataFrame) -> bool:
    return frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)


def _as_text(value: Any) -> Any:
    """Options as a manifest's YAML gives them: lists, mappings and text."""
    if isinstance(value, dict):
        return {str(key): _as_text(item) for key, item in value.items()}
    if pd.api.types.is_list_like(value):
        return [_as_text(item) for item in value]
    return None if value is None else str(value)

"""A table as a further view: any features, on any scale, with gaps where nothing was measured."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.kinds import kind_of_view
from microbiome_assets.cohorts.formats.profiles import (
    FUNCTIONS,
    METABOLITES,
    TAXA,
    Hints,
    Profiles,
    RawProfiles,
    check_table,
    finish,
    require_unique,
)
from microbiome_assets.cohorts.formats.sample_tables import distinct_names
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.cohorts.scales import transformation_of
from microbiome_assets.cohorts.views import COMPOSITIONAL, TRANSFORMED
from microbiome_assets.cohorts.views.scales import missing_codes, view_scale_of
from microbiome_assets.errors import UserError

_BELOW_LIMIT = re.compile(r"(?i)\s*(<.+|b?l?lo[dq]|bdl|blq|n\.?d\.?|not detected)\s*")


def zero_below_limit(grid: Grid) -> int:
    """Read cells such as `<LOD` as 0, and count them. Among logarithms 0 is no least value."""
    numbers, count = grid.numbers, 0
    if (numbers[1:] < 0).any():
        return 0
    for row in (np.flatnonzero(np.isnan(numbers[1:, 1:]).any(axis=1)) + 1).tolist():
        cells = grid.raw_row(row)
        gaps = (np.flatnonzero(np.isnan(numbers[row, 1:])) + 1).tolist()
        below = [column for column in gaps if _BELOW_LIMIT.fullmatch(cells[column])]
        numbers[row, below] = 0
        count += len(below)
    return count


def finish_view(raw: RawProfiles, name: str, hints: Hints) -> Profiles:
    """Keep the features under their own names. A second table of taxa is read as the first is."""
    if codes := missing_codes(raw.values, hints.scale):
        is_code, named = np.isin(raw.values, codes), " and ".join(f"{code:g}" for code in codes)
        note = f"{is_code.sum():,} cells hold {named}, which is taken for a code, as if empty."
        raw = replace(raw, values=np.where(is_code, np.nan, raw.values), notes=[*raw.notes, note])
    kind = kind_of_view(raw)
    if kind == TAXA and hints.scale != TRANSFORMED:
        counted = np.nan_to_num(raw.values)
        if not transformation_of(counted):
            taxa = finish(replace(raw, values=counted), name, hints)
            return scaled(taxa, hints)
    check_table(raw, name)
    unplaced = [not f or names.is_unclassified(f) or names.is_total(f) for f in raw.features]
    kept = ~np.array(unplaced, bool) & ~np.isnan(raw.values).all(axis=0)
    features, notes = np.array(raw.features, object), list(raw.notes)
    if not kept.any():
        raise UserError(f"{name} holds no measurements. Is it the right file, and whole?")
    if not kept.all():
        notes.append(f"Not {kind}, or never measured: {listing(features[~kept])}.")
    columns = pd.Index(features[kept], dtype=str)
    if not columns.is_unique:
        notes.append(f"Repeated names are numbered: {listing(columns[columns.duplicated()])}.")
        columns = pd.Index(distinct_names(list(columns)), dtype=str)
    ids = pd.Index(raw.samples, dtype=str)
    profiles = Profiles(
        pd.DataFrame(raw.values if kept.all() else raw.values[:, kept], ids, columns, copy=False),
        pd.Series("", columns, dtype=str),
        pd.DataFrame(index=ids) if raw.metadata is None else raw.metadata.set_axis(ids),
        raw.format,
        raw.profiler,
        "other",
        notes,
        file=name,
        kind=kind,
    )
    return scaled(profiles, hints)


def scaled(profiles: Profiles, hints: Hints) -> Profiles:
    """With its scale, the stated one or else the one that is found, and its gaps settled."""
    values = profiles.table.to_numpy()
    is_sequenced = profiles.kind in (TAXA, FUNCTIONS)
    scale, reason = view_scale_of(values, is_sequenced, profiles.kind == METABOLITES)
    if hints.scale and hints.scale != TRANSFORMED and (values < 0).any():
        raise BlockedError(
            "valid_abundances",
            f"{profiles.file} has negative values, so its scale cannot be {hints.scale}. Give the "
            "values from before the transformation, or the scale transformed.",
        )
    scale, reason = (hints.scale, "it was set") if hints.scale else (scale, reason)
    notes, table = [*profiles.notes, f"Its scale is {scale}: {reason}."], profiles.table
    if gaps := int(np.isnan(values).sum()):
        # An outer join of profiles leaves gaps for absent features, and then no zero anywhere.
        are_zero = hints.missing_as_zero or (scale == COMPOSITIONAL and not (values == 0).any())
        notes.append(f"{gaps:,} empty cells are read as {'zero' if are_zero else 'not measured'}.")
        table = table.fillna(0.0) if are_zero else table
    return replace(profiles, table=table, scale=scale, notes=notes)


def combine_views(parts: Sequence[Profiles], hints: Hints) -> Profiles:
    """The samples of several files of one view, on the union of their features."""
    if len(parts) == 1:
        return parts[0]
    name = f"The set of files ({listing((part.file for part in parts), 3)})"
    require_unique([id for part in parts for id in part.table.index], name)
    columns = pd.Index(dict.fromkeys(c for part in parts for c in part.table.columns), dtype=str)
    check_limit(name, "cells", sum(len(part.table) for part in parts) * len(columns))
    # A file of a few samples cannot show its scale.
    if len(scales := {part.scale: part.file for part in parts if len(part.table) >= 10}) > 1:
        found = " and ".join(f"{scale} (as in {file})" for scale, file in scales.items())
        raise UserError(f"One view's files mix scales: {found}. Prepare them in one way.")
    absent = 0.0 if all(part.scale == COMPOSITIONAL for part in parts) else np.nan
    first = parts[0]
    joined = replace(
        first,
        table=pd.concat([part.table.reindex(columns=columns, fill_value=absent) for part in parts]),
        lineages=pd.Series("", columns, dtype=str),
        metadata=pd.concat([part.metadata for part in parts]).fillna(""),
        notes=[f"It is made of {len(parts):,} files."],
        host=None,
    )
    return scaled(joined, replace(hints, missing_as_zero=False))

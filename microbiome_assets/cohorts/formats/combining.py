"""The samples of several files as one table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.measurements import combine_views
from microbiome_assets.cohorts.formats.measures import are_proportional
from microbiome_assets.cohorts.formats.profiles import (
    TAXA,
    Hints,
    Profiles,
    refuse_transformed,
    require_unique,
)
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.cohorts.metadata.sample_ids import sample_of_file
from microbiome_assets.cohorts.scales import scale_of
from microbiome_assets.cohorts.taxa.identity import Naming, decide_names
from microbiome_assets.cohorts.taxa.levels import RANKS
from microbiome_assets.cohorts.taxa.lineages import sum_columns
from microbiome_assets.cohorts.views import VIEW_SCALES
from microbiome_assets.errors import UserError

_ALL = "The set of abundance files"


def combine(
    parts: Sequence[Profiles], naming: Naming | None = None, hints: Hints | None = None
) -> Profiles:
    """The samples of several files, on the union of their taxa."""
    if len(parts) == 1:
        return parts[0]
    filled = [part for part in parts if len(part.lineages)]
    for what in ("kind", "format", "database"):
        _require_one(filled, what)
    if parts[0].scale in VIEW_SCALES:
        return combine_views(parts, hints or Hints())
    parts = _named_after_files(_at_one_rank(parts))
    ids = pd.Index([sample for part in parts for sample in part.table.index], dtype=str)
    repeated = set(ids[ids.duplicated()])
    holders = [part.file for part in parts if repeated.intersection(part.table.index)]
    require_unique(list(ids), f"{_ALL} ({listing(holders, 4)})")
    taxa = [taxon._replace(file=n) for n, part in enumerate(parts) for taxon in part.taxa]
    names = [taxon.name for taxon in taxa]
    if parts[0].kind == TAXA:
        names = decide_names(taxa, naming or Naming(dict(parts[0].renamings)))
    first = ~pd.Index(names).duplicated()
    lineages = pd.concat([part.lineages for part in parts]).set_axis(names)[first]
    check_limit(_ALL, "cells", len(ids) * len(lineages))
    ends = np.cumsum([len(part.taxa) for part in parts])
    tables = (
        sum_columns(part.table, names[end - len(part.taxa) : end])
        for part, end in zip(parts, ends, strict=True)
    )
    table = pd.concat([own.reindex(columns=lineages.index, fill_value=0.0) for own in tables])
    refuse_transformed(table.to_numpy(), _ALL)
    scales = [part.scale for part in parts]
    hosts = [part.host for part in parts if part.host is not None]
    notes = (note for part in parts[1:] for note in part.notes if note.startswith("Host reads"))
    return replace(
        (filled or parts)[0],
        table=table,
        lineages=lineages,
        taxa=[taxon for taxon, is_first in zip(taxa, first, strict=True) if is_first],
        metadata=pd.concat([part.metadata for part in parts]).fillna(""),
        scale=max(scales, key=scales.count),
        host=pd.concat(hosts) if hosts else None,
        notes=list(dict.fromkeys([*parts[0].notes, *notes])),
    )


def _require_one(parts: Sequence[Profiles], what: str) -> None:
    files = {getattr(part, what): part.file for part in reversed(parts) if getattr(part, what)}
    if len(files) > 1:
        found = " and ".join(f"{value} (as in {file})" for value, file in sorted(files.items()))
        raise UserError(
            f"The abundance files mix {what}s: {found}. A model would learn that difference. "
            "Profile every sample in one way."
        )


def _at_one_rank(parts: Sequence[Profiles]) -> list[Profiles]:
    """A sample with no read at the others' rank is empty, not a table of a higher rank."""
    finest = max((part.rank for part in parts if part.rank), key=RANKS.index, default=None)
    return [
        part
        if part.rank in (None, finest)
        else replace(part, table=part.table.iloc[:, :0], lineages=part.lineages.iloc[:0], taxa=[])
        for part in parts
    ]


def _named_after_files(parts: list[Profiles]) -> list[Profiles]:
    """Where all files have the same headings over one profile, those name units, not samples."""
    headings = parts[0].table.index
    for part in parts:
        is_one = len(headings) == 1 or are_proportional(part.table.to_numpy())
        if part.format != "table" or not (part.table.index.equals(headings) and is_one):
            return parts
    are_whole = (parts[0].table % 1 == 0).all(axis=1).to_numpy()
    row = [int(are_whole.argmax())]
    renamed = []
    for part in parts:
        id = pd.Index([sample_of_file(part.file)], dtype=str)
        table, metadata = (own.iloc[row].set_axis(id) for own in (part.table, part.metadata))
        host = None if part.host is None else part.host.iloc[row].set_axis(id)
        scale = scale_of(table.to_numpy())
        renamed.append(replace(part, table=table, metadata=metadata, host=host, scale=scale))
    return renamed

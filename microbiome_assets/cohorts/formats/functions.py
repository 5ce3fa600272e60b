"""HUMAnN's gene families and pathways, and other tables of functions."""

import re
from dataclasses import replace

import pandas as pd

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.layouts.plain import read_plain
from microbiome_assets.cohorts.formats.profiles import FUNCTIONS, Hints, RawProfiles
from microbiome_assets.cohorts.taxa.lineages import sum_columns
from microbiome_assets.cohorts.values import squashed
from microbiome_assets.errors import UserError

_UNIT = re.compile(r"(?i)[_ ]Abundance([-.](RPKs|CPM|RELAB))?$|[-.](RPKs|CPM|RELAB)$")


def read_humann(grid: Grid, hints: Hints) -> RawProfiles | None:
    """A table under HUMAnN's own heading, of one sample or joined."""
    if not re.match("genefamily|pathway", squashed(grid.header[0])):
        return None
    raw = read_plain(grid, hints, "columns")
    return replace(as_functions(raw, grid.name), format="HUMAnN", profiler="HUMAnN")


def as_functions(raw: RawProfiles, name: str) -> RawProfiles:
    """Each function's total, without the rows that give it again for each species."""
    if all(sample.endswith("_Coverage") for sample in raw.samples):
        raise UserError(f"{name} holds HUMAnN's pathway coverage. Give its `pathabundance` table.")
    totals = [names.STRATUM.sub("", feature) for feature in raw.features]
    listed = set(raw.features)
    # A table of the species' parts alone has no totals, and then they are added up.
    kept = [
        at for at, total in enumerate(totals) if total == raw.features[at] or total not in listed
    ]
    table = sum_columns(pd.DataFrame(raw.values[:, kept]), [totals[at] for at in kept])
    if totals != raw.features:
        raw = replace(raw, format="HUMAnN", profiler="HUMAnN")
        raw.notes.append("Each function's total is used, and not its parts by species.")
    return replace(
        raw,
        samples=[_UNIT.sub("", sample) for sample in raw.samples],
        features=list(table.columns),
        values=table.to_numpy(),
        lineages=None,
        taxon_ids=None,
        stacked=False,
        kind=FUNCTIONS,
    )

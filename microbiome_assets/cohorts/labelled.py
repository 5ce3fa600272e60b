"""Labelled samples from files, read and checked as `add` does, without a project."""

import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.cohorts.assembly import Assembly
from microbiome_assets.cohorts.findings import IN_OPTIONS
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.manifest import EXTERNAL, SETTINGS_NAME
from microbiome_assets.cohorts.metadata.tables import ID
from microbiome_assets.cohorts.new_samples import read_new_samples

_ALL_CONTROLS = "given as a control"


def read_labelled(rank: str | None = None, **options: Any) -> Assembly:
    """A cohort that may lack either class. `adding.Request` lists the options."""
    with tempfile.TemporaryDirectory() as scratch:
        dataset = Path(scratch, "data", "new")
        dataset.mkdir(parents=True)
        (dataset / SETTINGS_NAME).write_text(f"rank: {rank or 'null'}\n", encoding="utf-8")
        return add_cohort(Path(scratch), "new.samples", role=EXTERNAL, advice=IN_OPTIONS, **options)


def read_controls(
    rank: str | None,
    known_taxa: Collection[str],
    view_features: Mapping[str, Collection[str]],
    **options: Any,
) -> Assembly:
    """The same for tables that have no label, as they hold controls only.

    Args:
        known_taxa, view_features: The model's, which tell which way round a table is.
    """
    reading = ("abundance_sheet", "samples_in", "decimal", "missing_as_zero")
    sheet, samples_in, decimal, missing_as_zero = map(options.get, reading)
    hints = Hints(sheet, samples_in, decimal, bool(missing_as_zero))
    tables = [
        read_new_samples(path, known_taxa=known_taxa, hints=hints)[0]
        for path in options["abundance"] or ()
    ]
    tables = tables or [
        read_new_samples(None, hints=hints, views={name: path}, view_features=view_features)[0]
        for name, paths in options["views"].items()
        for path in paths
    ]
    ids = list(dict.fromkeys(id for table in tables for id in table.ids))
    labels = pd.DataFrame({ID: ids, _ALL_CONTROLS: "yes"})
    with tempfile.TemporaryDirectory() as scratch:
        labels.to_csv(file := Path(scratch, "controls.tsv"), sep="\t", index=False)
        options |= {"metadata": [*(options.get("metadata") or []), file]}
        return read_labelled(rank, **options | {"label": _ALL_CONTROLS, "control": ["yes"]})

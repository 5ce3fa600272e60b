"""New samples' tables under a model's own names, with notes on what they lack."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from microbiome_assets.checks.new_samples import (
    refuse_another_profiler,
)
from microbiome_assets.checks.new_samples.measurements import is_measured
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.new_samples import Table, read_new_samples
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import (
    MICROBIOME,
)
from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from microbiome_assets.models.predictor.model import Predictor


def read_tables(
    predictor: Predictor,
    abundance: Table | None,
    metadata: Table | None,
    taxonomy: Table | None,
    hints: Hints,
    views: Mapping[str, Table],
) -> tuple[Samples, list[str]]:
    # The readers take a frame's first column for the ids, where its index has none.
    if (
        isinstance(abundance, pd.DataFrame)
        and isinstance(abundance.index, pd.RangeIndex)
        and abundance.iloc[:, :1].select_dtypes(float).size
    ):
        raise UserError("The abundance table has no ids. Index it by sample id.")
    abundance, views = _tables(predictor, abundance, views)
    # As in training, no variable is a taxon where one table holds both, used or not.
    hints = replace(hints, variables=tuple(r["column"] for r in predictor.recipes))
    hints = replace(hints, renamings=(*predictor.renamings.items(), *hints.renamings))
    samples, source = read_new_samples(
        abundance,
        metadata,
        taxonomy,
        [recipe for recipe in predictor.recipes if recipe["name"] in predictor.kinds],
        predictor.settings["rank"],
        kinds=predictor.kinds,
        measured=[name for name, x in predictor.training.measurements.items() if is_measured(x)],
        known_taxa=[*predictor.genera, *predictor.aliases],
        hints=hints,
        views=views,
        view_scales={name: one.scale_ for name, one in predictor.training.views.items()},
        view_features={name: one.features_ for name, one in predictor.training.views.items()},
    )
    if predictor.aliases:
        samples = samples.with_tables(
            {MICROBIOME: samples.abundance.rename(columns=predictor.aliases)}
        )
    notes = [source["notes"]] if source["notes"] else []
    if predictor.genera and abundance is not None:
        refuse_another_profiler(samples, source["profiler"], predictor.profilers, predictor.genera)
        notes += taxa_notes(predictor, samples)
    notes += view_notes(predictor, samples)
    if metadata is None and predictor.kinds:
        model = (
            "a model without variables" if predictor.training.views else "the microbiome-only model"
        )
        notes.append(f"Without metadata, {model} is used.")
    elif metadata is not None and not predictor.kinds:
        notes.append("This model uses no variables, so the metadata changes nothing.")
    elif metadata is not None:
        notes += variable_notes(predictor, samples)
        if source["without_metadata"]:
            notes.append(f"The metadata has no row for {listing(source['without_metadata'])}.")
    return samples, notes


def taxa_notes(predictor: Predictor, samples: Samples) -> list[str]:
    """How many of the model's taxa the table lists."""
    listed, known = samples.abundance.columns.isin(list(predictor.genera)).sum(), predictor.genera
    ending = "." if listed == len(known) else "; the others count as zero."
    return [f"The table lists {listed:,} of the model's {len(known):,} taxa{ending}"] * bool(known)


def variable_notes(predictor: Predictor, samples: Samples) -> list[str]:
    """Which of the model's variables the metadata lacks."""
    absent = pd.Index([*predictor.kinds]).difference(samples.variables.columns, sort=False).tolist()
    return [f"The metadata has no column for {listing(absent, 30)}."] if absent else []


def view_notes(predictor: Predictor, samples: Samples) -> list[str]:
    """How much of each of the model's further views these samples bring."""
    notes = []
    if predictor.genera and MICROBIOME not in samples.views:
        notes.append("Without --abundance, the samples are scored from their other views.")
    for name, summary in predictor.training.views.items():
        listed = samples.table(name).columns.isin(summary.features_).sum()
        notes.append(
            f"The table of {name} lists {listed:,} of the model's "
            f"{len(summary.features_):,} features."
            if name in samples.views
            else f"Without --view {name}=FILE, the samples are scored from their other views."
        )
    return notes


def _tables(
    predictor: Predictor, abundance: Table | None, views: Mapping[str, Table]
) -> tuple[Table | None, dict[str, Table]]:
    """The taxa and the further views. A model without taxa takes `abundance` as its first."""
    first, known = predictor.first_view, list(predictor.training.views)
    if unknown := [name for name in views if name not in known]:
        others = f"It has {listing(known, 30)}." if known else "Leave --view out."
        raise UserError(f"The model uses no view {listing(unknown)}. {others}")
    if first == MICROBIOME or abundance is None:
        return abundance, dict(views)
    if first in views:
        raise UserError(f"The model uses no taxa, and {first} is given. Leave --abundance out.")
    return None, {first: abundance, **views}

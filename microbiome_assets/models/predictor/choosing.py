"""Which of a predictor's models scores each sample, or why none does."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from microbiome_assets.checks.new_samples import (
    Screening,
)
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import (
    MARKERS,
    MICROBIOME,
    joined,
    measured_in,
    views_of,
    with_measured,
)
from microbiome_assets.models.predictor.drivers import driver_column

if TYPE_CHECKING:
    from microbiome_assets.models.predictor.model import Predictor

# Two of the remarks as data: why a sample has no score, and whether it is unlike those of training.
FAULT, IS_UNUSUAL = "fault", "is_unusual"


def triage(predictor: Predictor, samples: Samples, screening: Screening) -> pd.DataFrame:
    """The result's rows before scoring: each sample's coverage, model and remarks."""
    names, served = list(predictor.kinds), predictor.measured_views
    usable = {MICROBIOME: samples.has(MICROBIOME)} | screening.views
    given_views = [view for view in served if view in samples.views]
    records = samples.variables.reindex(columns=names).to_numpy(dtype=object)
    rows = []
    for at, (count, record) in enumerate(zip(screening.detected, records, strict=True)):
        given = {n: v for n, v in zip(names, record, strict=True) if pd.notna(v)}
        has = [view for view in given_views if usable[view][at]]
        inputs, used = _choose_model(predictor, given, has)
        missing = [name for name in used if name not in given]
        strange = [n for n in used if n in given and _is_strange(predictor, n, given[n])]
        notes = [f"Training saw nothing like {name} = {given[name]!r}." for name in strange]
        if unused := [name for name in given if name not in used]:
            notes.append(f"Too few variables are given to use {listing(unused)}.")
        if lacking := [view for view in given_views if view not in has]:
            notes.append(f"Scored without {', '.join(lacking)}, of which it has too little.")
        if measured_in(inputs) and (
            unset := [view for view in has if view not in views_of(inputs)]
        ):
            notes.append(f"Scored without {', '.join(unset)}, for want of a local threshold.")
        fault = screening.faults[at] or _unknown_result(predictor, given, samples)
        if not (fault or inputs):
            lack = "no local threshold was set for" if predictor.local else "no model takes"
            fault = f"{lack} {joined(*has)} alone" if has else "too little of it is measured"
        is_sparse = MICROBIOME in has and 2 * count < predictor.fewest_taxa
        if fault:
            inputs, missing, notes = "", [], [f"Not scored: {fault}."]
        elif is_sparse:
            notes.append(
                f"Only {count} taxa; training samples had {predictor.fewest_taxa} or more."
            )
        if screening.in_training[at]:
            notes.insert(0, "This is a training sample, so its score is no test of the model.")
        if inputs and (doubt := _doubt(predictor, inputs)):
            notes.insert(0, doubt)
        is_unusual = not fault and bool(strange or is_sparse)
        rows.append((inputs, ", ".join(missing), " ".join(notes), fault, is_unusual))
    models, imputed, remarks, faults, unusual = zip(*rows, strict=True)
    scores = {"probability": np.nan, "call": "", "threshold": np.nan, "inputs": models}
    kinds = ["taxon", *predictor.training.views, "exposure"]
    drivers = {driver_column(predictor, kind): "" for kind in kinds}
    checks = {"coverage": screening.coverage, "taxa_detected": screening.detected}
    about = {**checks, **drivers, "imputed_variables": imputed, "note": remarks}
    return pd.DataFrame(
        {"sample_id": samples.ids, **scores, **about, FAULT: faults, IS_UNUSUAL: unusual}
    )


def batches(samples: Samples, table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, Samples]]:
    """By the inputs that `triage` chose: which rows have them, and those samples."""
    for inputs in filter(None, table["inputs"].unique()):
        rows = (table["inputs"] == inputs).to_numpy()
        yield inputs, rows, samples.view(inputs)[rows]


def _choose_model(
    predictor: Predictor, given: dict[str, Any], has: list[str]
) -> tuple[str, list[str]]:
    """The widest model of whose own variables a sample has half, and all that it uses."""
    choices: list[tuple[str, list[str]]] = [(predictor.first_view, [])]
    needed: list[str] = []
    for wider, names in predictor.variables.items():
        needed += names
        if names and 2 * sum(name in given for name in names) >= len(names):
            choices.insert(0, (wider, list(needed)))
    # A site's own controls may have been too few to set a threshold for all that it has.
    sizes = range(len(has), 0, -1) if predictor.local else [len(has)] * bool(has)
    candidates = (
        (with_measured(wider, views) if measured_in(wider) else wider, used)
        for size in sizes
        for views in combinations(has, size)
        for wider, used in choices
    )
    return next((c for c in candidates if predictor.serves(c[0])), ("", []))


def _is_strange(predictor: Predictor, name: str, value: Any) -> bool:
    """A new category, or a number so far out that its unit or coding may differ."""
    if name in predictor.categories:
        return value not in predictor.categories[name]
    low, high = predictor.ranges[name]
    return low < high and not 2 * low - high < value < 2 * high - low


def _unknown_result(predictor: Predictor, given: dict[str, Any], samples: Samples) -> str:
    """A test result in other words than training's would silently count as none."""
    for name in samples.table(MARKERS):
        known = predictor.categories.get(name)
        if known and name in given and given[name] not in known:
            return f"{name} = {given[name]!r} is none of training's {listing(known)}"
    return ""


def _doubt(predictor: Predictor, inputs: str) -> str:
    """Why no score from these inputs should be believed, or ""."""
    if predictor.flaw:
        return "The model is confounded, so this score may not be about the disease."
    if predictor.with_signal is None or inputs in predictor.with_signal:
        return ""
    # Not every set of further views is validated, so it may stand on those within it.
    own = set(views_of(inputs))
    within = [i for i in predictor.with_signal if measured_in(i) and own > {*views_of(i)}]
    if not (within and own & predictor.training.views.keys()):
        return "The model showed no signal in validation, so this score may be chance."
    return ""

"""A threshold for one site, from some of its own controls. No probability changes."""

from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations
from math import ceil
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import betaincinv

from microbiome_assets.checks.new_samples.fingerprints import fingerprints_of
from microbiome_assets.checks.new_samples.sketches import sketches_of
from microbiome_assets.cohorts.assembly import Assembly
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import left_out_notes
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import measured_in, views_of, with_measured
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.frozen.reading import assembly_of
from microbiome_assets.evaluation.frozen.scoring import score_frozen
from microbiome_assets.models.calibration import threshold_at
from microbiome_assets.models.predictor import Predictor

# The threshold should rest on this many controls above it, and not on the highest one alone.
_ADVISED_ABOVE = 3


def fewest_controls(specificity: float) -> int:
    """With fewer, even the highest of their scores clears too few new controls on average.

    >>> fewest_controls(0.9), fewest_controls(0.95)
    (9, 19)
    """
    return max(
        ceil(round(max(specificity, 1 - specificity) / min(specificity, 1 - specificity), 6)), 2
    )


def advised_controls(specificity: float) -> int:
    """Enough for a true specificity that is seldom far from the target.

    >>> advised_controls(0.9)
    30
    """
    return max(ceil(round(_ADVISED_ABOVE / min(specificity, 1 - specificity), 6)), 30)


def specificity_range(specificity: float, controls: int) -> tuple[float, float]:
    """Where the true specificity of such a threshold lies for 95% of draws of the controls.

    The share of a population below the k-th of n draws follows Beta(k, n + 1 - k).

    >>> [round(end, 2) for end in specificity_range(0.9, 30)]
    [0.77, 0.98]
    """
    rank = specificity * (controls + 1)
    low, high = betaincinv(rank, controls + 1 - rank, [0.025, 0.975])
    return float(low), float(high)


def local_threshold(
    model: Predictor | Path | str,
    cohort: Cohort | Assembly,
    specificity: float | None = None,
    *,
    site: str = "",
) -> Predictor:
    """A copy of the model whose thresholds are set on the cohort's controls. Cases are ignored.

    Each person counts once. Inputs that too few controls have are not served by the copy, so that
    it never calls a sample at another site's threshold. Its `local` has the record.

    Args:
        specificity: The share of the site's controls to clear. By default, the model's own target.
    """
    predictor = model if isinstance(model, Predictor) else Predictor.load(model)
    target = predictor.specificity if specificity is None else specificity
    if not 0 < target < 1:
        raise UserError(f"The specificity must lie between 0 and 1, as 0.9 does, not {target:g}.")
    assembly = assembly_of(cohort)
    given = assembly.checked().scorable
    controls = replace(given[given.label == 0], others=None)
    if not len(controls):
        raise UserError("No sample is a control. Check the label's values.")
    # The controls of an earlier local threshold may set this one too.
    unmarked = replace(predictor, local={})
    found = score_frozen(unmarked, controls, assembly.source["profiler"].iloc[0])
    notes = [*found.notes, *left_out_notes(assembly.left_out | found.left_out)]
    rows = _scores_by_inputs(unmarked, found.samples)
    rows = rows.sort_values("sample_id", kind="stable").drop_duplicates(["inputs", "group"])
    people = rows["inputs"].value_counts()
    enough = [i for i in _every_inputs(predictor) if people.get(i, 0) >= fewest_controls(target)]
    if not enough:
        usable = max(people, default=0)
        raise UserError(
            f"Too few controls: {usable} different people can be used, and "
            f"{100 * target:g}% specificity needs at least {fewest_controls(target)}. Give "
            f"{advised_controls(target)} or more. {' '.join(notes[len(found.notes) :])}".strip()
        )
    records = [_record(inputs, rows[rows["inputs"] == inputs], target) for inputs in enough]
    if dropped := [inputs for inputs in predictor.models if inputs not in enough]:
        notes.append(f"Too few controls have all of {', '.join(dropped)}: not served.")
    if (fewest := min(record["controls"] for record in records)) < advised_controls(target):
        notes.append(f"{fewest} controls are few: give {advised_controls(target)} or more.")
    shares = found.samples.shares_of(predictor.training.taxa)
    marks, mark_shares = fingerprints_of(shares)
    clinical = {view for inputs in enough for view in views_of(inputs)}
    models = {
        i: copy(m)
        for i, m in predictor.models.items()
        if {*views_of(i)} - {*measured_in(i)} <= clinical
    }
    for record in (record for record in records if record["inputs"] in models):
        models[record["inputs"]].threshold_ = record["threshold"]
    variables = {inputs: own for inputs, own in predictor.variables.items() if inputs in models}
    used = {name for own in variables.values() for name in own}
    return replace(
        predictor,
        models=models,
        variables=variables,
        ranges={name: ends for name, ends in predictor.ranges.items() if name in used},
        categories={name: known for name, known in predictor.categories.items() if name in used},
        local={
            "site": site or given.name,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "specificity": target,
            "thresholds": records,
            "notes": notes,
            "marks": marks,
            "mark_shares": mark_shares,
            "mark_sketches": sketches_of(shares),
            "marks_in_views": predictor.training.view_marks(found.samples),
        },
    )


def _every_inputs(predictor: Predictor) -> list[str]:
    """Those of its models, and the same with one, two, or all but one of their measured views."""
    narrower = [
        with_measured(inputs, views)
        for inputs in predictor.models
        for measured in [measured_in(inputs)]
        for size in sorted({1, 2, max(len(measured) - 1, 1)})
        for views in combinations(measured, size)
    ]
    return list(dict.fromkeys([*predictor.models, *narrower]))


def _scores_by_inputs(predictor: Predictor, controls: Samples) -> pd.DataFrame:
    """For each of the inputs, the scores of the controls that have all of them."""
    parts = []
    for inputs in _every_inputs(predictor) if len(controls) else ():
        rows = predictor.score(controls.view(inputs), drivers=0)
        parts.append(rows.assign(group=controls.groups.to_numpy())[rows["inputs"] == inputs])
    return pd.concat(parts or [pd.DataFrame(columns=["sample_id", "inputs", "group"])])


def _record(inputs: str, rows: pd.DataFrame, target: float) -> dict[str, Any]:
    low, high = specificity_range(target, len(rows))
    return {
        "inputs": inputs,
        "controls": len(rows),
        "threshold": threshold_at(target, rows["probability"].to_numpy()),
        "specificity_low": low,
        "specificity_high": high,
        "earlier_threshold": float(rows["threshold"].iloc[0]),
        "earlier_specificity": float((rows["call"] == "control").mean()),
    }

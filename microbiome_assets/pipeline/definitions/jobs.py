"""The jobs. One cannot span both kinds of partition."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps.catalogue import STEPS


def job_of(name: str, steps: Sequence[str], description: str | None = None) -> Any:
    """The checks are reported all the same. Selected, they would all fail with the run."""
    selection = dg.AssetSelection.assets(*steps).without_checks()
    return dg.define_asset_job(name, selection=selection, description=description)


def job_name(key: str) -> str:
    return "cohorts" if cohort_of(key) else "datasets"


_COHORTS = [step for step in STEPS.values() if step.scope == "cohort"]
JOBS = [
    job_of(
        "cohorts",
        [step.name for step in _COHORTS if step.when != "deep"],
        "One cohort, from its files to its report.",
    ),
    job_of(
        "datasets",
        [step.name for step in STEPS.values() if step.scope == "dataset"],
        "One dataset, from its cohorts' results to its model and its report.",
    ),
    job_of(
        "slow_analyses",
        [step.name for step in _COHORTS if step.when == "deep" or step.stage == "reports"],
        "Slow: what `run --deep` adds to a finished cohort, and its report again.",
    ),
]

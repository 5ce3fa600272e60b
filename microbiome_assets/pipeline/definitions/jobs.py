"""The two jobs. One cannot span both kinds of partition."""

import dagster as dg

from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps.catalogue import STEPS

JOBS = [
    dg.define_asset_job(
        f"{scope}s",
        selection=[step.name for step in STEPS.values() if step.scope == scope],
        description=f"Every asset of one {scope}.",
    )
    for scope in ("cohort", "dataset")
]


def job_name(key: str) -> str:
    return "cohorts" if cohort_of(key) else "datasets"

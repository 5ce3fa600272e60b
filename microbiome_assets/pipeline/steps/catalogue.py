"""Every asset, upstream ones first, and the edges between them."""

from typing import NamedTuple

from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps import (
    datasets,
    deep,
    inputs,
    models,
    prepared,
    reports,
    statistics,
)
from microbiome_assets.pipeline.steps.declaration import Step

STEPS: dict[str, Step] = {
    step.name: step
    for stage in (inputs, prepared, statistics, models, deep, datasets, reports)
    for step in vars(stage).values()
    if isinstance(step, Step)
}
# In place of a part's name: all of a result's tables.
TABLES = "tables"


class Edge(NamedTuple):
    """What one parameter takes from upstream."""

    step: Step
    part: str


_EDGES = {name: Edge(step, TABLES) for name, step in STEPS.items()} | {
    name: Edge(step, part)
    for step in STEPS.values()
    for part in step.offers
    for name in (part, f"{part}s")
}


def edges_of(step: Step) -> dict[str, Edge]:
    """By parameter."""
    return {name: _EDGES[name] for name in step.parameters if name in _EDGES}


def steps_of(key: str) -> list[Step]:
    scope = "cohort" if cohort_of(key) else "dataset"
    return [step for step in STEPS.values() if step.scope == scope]

"""Every asset, upstream ones first, and the edges between them."""

from functools import cache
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
    verdicts,
)
from microbiome_assets.pipeline.steps.declaration import Step

_DECLARED = [
    step
    for stage in (inputs, prepared, statistics, models, verdicts, deep, datasets, reports)
    for step in vars(stage).values()
    if isinstance(step, Step)
]
# In place of a part's name: all of a result's tables.
TABLES = "tables"


class Edge(NamedTuple):
    """What one parameter takes from upstream."""

    step: Step
    part: str


_EDGES = {step.name: Edge(step, TABLES) for step in _DECLARED} | {
    name: Edge(step, part)
    for step in _DECLARED
    for part in step.offers
    for name in (part, f"{part}s")
}


def edges_of(step: Step) -> dict[str, Edge]:
    """By parameter."""
    return {name: _EDGES[name] for name in step.parameters if name in _EDGES}


@cache
def _after_its_upstream(step: Step) -> list[Step]:
    earlier = [s for edge in edges_of(step).values() for s in _after_its_upstream(edge.step)]
    return [*dict.fromkeys(earlier), step]


STEPS = {step.name: step for last in _DECLARED for step in _after_its_upstream(last)}


def steps_of(key: str) -> list[Step]:
    scope = "cohort" if cohort_of(key) else "dataset"
    return [step for step in STEPS.values() if step.scope == scope]

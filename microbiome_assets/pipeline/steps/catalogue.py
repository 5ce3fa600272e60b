"""Every asset, upstream ones first, and the edges between them."""

from functools import cache
from typing import NamedTuple

from microbiome_assets.cohorts.manifest import BACKGROUND, EXTERNAL, TRAIN, Role
from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps import (
    datasets,
    deep,
    inputs,
    models,
    other_cohorts,
    participants,
    pooled_taxa,
    prepared,
    reports,
    statistics,
    verdicts,
)
from microbiome_assets.pipeline.steps.declaration import Step

_STAGES = (
    inputs,
    prepared,
    statistics,
    models,
    verdicts,
    deep,
    datasets,
    pooled_taxa,
    participants,
    other_cohorts,
    reports,
)
_DECLARED = [step for stage in _STAGES for step in vars(stage).values() if isinstance(step, Step)]
# In place of a part's name: all of a result's tables.
TABLES = "tables"


class Edge(NamedTuple):
    """What one parameter takes from upstream, and for a dataset from the cohorts of which role."""

    step: Step
    part: str
    role: Role = TRAIN


_EDGES = {step.name: Edge(step, TABLES) for step in _DECLARED} | {
    name: Edge(step, part)
    for step in _DECLARED
    for part in step.offers
    for name in (part, f"{part}s")
}
_EDGES |= {
    f"{role}_{name}": edge._replace(role=role)
    for name, edge in _EDGES.items()
    for role in (EXTERNAL, BACKGROUND)
    if edge.step.scope == "cohort" and role in edge.step.roles
}


def edges_of(step: Step) -> dict[str, Edge]:
    """By parameter."""
    return {name: _EDGES[name] for name in step.parameters if name in _EDGES}


@cache
def _after_its_upstream(step: Step) -> list[Step]:
    earlier = [s for edge in edges_of(step).values() for s in _after_its_upstream(edge.step)]
    return [*dict.fromkeys(earlier), step]


STEPS = {step.name: step for last in _DECLARED for step in _after_its_upstream(last)}


def leads_to(step: Step, later: Step) -> bool:
    return step in _after_its_upstream(later)


def rests_on(step: Step, role: Role) -> bool:
    """Whether a dataset's step reads the cohorts of this role, or a step before it does."""
    return any(e.role == role for s in _after_its_upstream(step) for e in edges_of(s).values())


def steps_of(key: str) -> list[Step]:
    scope = "cohort" if cohort_of(key) else "dataset"
    return [step for step in STEPS.values() if step.scope == scope]

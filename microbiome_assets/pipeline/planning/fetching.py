"""The raw steps that only some cohorts have. Each is made with the first step that reads it."""

from collections.abc import Iterable

from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of
from microbiome_assets.pipeline.steps.declaration import Step


def is_fetched(step: Step) -> bool:
    return step.needed_by is not None and step.stage == "raw"


def fetcher_of(step: Step) -> Step:
    """The asset to materialize for this one, which is itself unless it is fetched."""
    if not is_fetched(step):
        return step
    readers = (s for s in STEPS.values() if step in (e.step for e in edges_of(s).values()))
    return next(reader for reader in readers if not is_fetched(reader))


def fetched_by(step: Step) -> list[Step]:
    return [s for s in STEPS.values() if is_fetched(s) and fetcher_of(s) is step]


def assets_for(names: Iterable[str]) -> list[str]:
    """What a run selects to make these steps, upstream ones first."""
    selected = {fetcher_of(STEPS[name]).name for name in names}
    return [name for name in STEPS if name in selected]

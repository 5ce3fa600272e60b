"""What a step is handed for each of its parameters, which is all that it can reach."""

from collections.abc import Collection
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from microbiome_assets.cohorts.remote.sources import Files
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.fingerprints import Fingerprints, Upstream
from microbiome_assets.pipeline.planning.sources import Source
from microbiome_assets.pipeline.project import Project, cohort_of
from microbiome_assets.pipeline.steps.catalogue import TABLES, edges_of
from microbiome_assets.pipeline.steps.declaration import ByCohort, Step
from microbiome_assets.pipeline.storage.shelf import Shelf

Model = TypeVar("Model", bound=BaseModel)


def arguments_of(source: Source, step: Step, prints: Fingerprints) -> dict[str, Any]:
    project, upstream = prints.project, prints.upstream(source, step)
    manifests = {
        cohort_of(c.key): _only(c.manifest, step.manifest) for c in source.members(*step.roles)
    }
    given: dict[str, Any] = {
        "key": source.key,
        "settings": _only(source.settings, step.settings),
        "manifests": manifests,
        "manifest": manifests.get(cohort_of(source.key)),
        "files": Files(project.data_of(source.key), project.cache),
        "versions": ModelVersions(project.models_of(source.key)),
        "earlier": _earlier(source, step, prints) if "earlier" in step.parameters else None,
    }
    for parameter, edge in edges_of(step).items():
        taken = [u for u in upstream if u.parameter == parameter]
        if edge.step.scope == step.scope:
            given[parameter] = _load(project, taken[0]) if taken else None
        else:
            given[parameter] = ByCohort(
                {cohort_of(u.owner.key): partial(_load, project, u) for u in taken},
                {cohort_of(u.owner.key): prints.content(u) for u in taken},
            )
    return {name: given[name] for name in step.parameters}


def _only(whole: Model, keys: Collection[str]) -> Model:
    """A copy on which reading any other key is an error, and not a quiet default."""
    part = whole.model_copy()
    for key in vars(whole).keys() - keys:
        del vars(part)[key]
    return part


def _load(project: Project, upstream: Upstream) -> Any:
    shelf = Shelf(project, upstream.owner.key, upstream.step.name)
    if upstream.part == TABLES:
        return upstream.step.kind.of(shelf.tables())
    return shelf.part(upstream.part)


def _earlier(source: Source, step: Step, prints: Fingerprints) -> Any:
    record = prints.record(source.key, step)
    if record is None or not prints.own_inputs(source, step).items() <= record.inputs.items():
        return None
    return step.kind.of(Shelf(prints.project, source.key, step.name).tables())

"""Remaking a dataset's report at once, after a change that needs no training."""

from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.execution import make
from microbiome_assets.pipeline.planning.fingerprints import Fingerprints
from microbiome_assets.pipeline.planning.sources import read_source
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import STEPS, edges_of
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Shelf


def refresh_report(project: Project, dataset: str) -> bool:
    """Remake what follows from the pin. If more than that is out of date, make nothing."""
    report = STEPS["dataset_report"]
    try:
        outdated = Fingerprints(project).outdated_upstream(read_source(project, dataset), report)
        if not all(_follows_pin(step) for _, step in outdated):
            return False
        for key, step in [*outdated, (dataset, report)]:
            Shelf(project, key, step.name).store(make(project, key, step, reuse=True))
    except UserError:
        return False
    return True


def _follows_pin(step: Step) -> bool:
    earlier = (edge.step for edge in edges_of(step).values())
    return "versions" in step.parameters or any(map(_follows_pin, earlier))

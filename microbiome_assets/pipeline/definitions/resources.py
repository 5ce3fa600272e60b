"""The project as a resource, and its `results/` as an IO manager."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import dagster as dg

from microbiome_assets.errors import UserError
from microbiome_assets.models.registry import chosen_models
from microbiome_assets.pipeline.addresses import BROKER_VARIABLE
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.edits import take_up_edits
from microbiome_assets.pipeline.definitions.materializing import computes
from microbiome_assets.pipeline.definitions.metadata import describe
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.planning.sources import read_source
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.running.crew import Crew, awaiting
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Made, Shelf


class ProjectResource(dg.ConfigurableResource):
    """The project's folder, and the processes that compute for a run."""

    root: str

    def open(self) -> Project:
        return Project(Path(self.root))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """Comes before the first step, and so before Dagster notes its parents' versions."""
        project, instance, run = self.open(), context.instance, context.run
        with ExitStack() as stack:
            if instance and run and run.tags.get(history.PARTITION_TAG) in project.all_keys():
                take_up_edits(instance, run, project)
                if work := _work_for_a_crew(project, run):
                    crew = Crew(project, reuse=history.PLAN_TAG in run.tags)
                    stack.callback(crew.pool.close)
                    crew.add(work)
                    stack.enter_context(awaiting(work.steps, crew.work()))
            yield self


def _work_for_a_crew(project: Project, run: dg.DagsterRun) -> Target | None:
    """None where the `run` command has a crew already, or a cluster does the work."""
    if history.COMMAND_TAG in run.tags or os.environ.get(BROKER_VARIABLE):
        return None
    try:
        source = read_source(project, run.tags[history.PARTITION_TAG])
    except UserError:
        return None  # The first asset reports it.
    steps = tuple(
        name
        for name in run.step_keys_to_execute or ()
        if name in STEPS
        and (run.asset_selection is None or dg.AssetKey(name) in run.asset_selection)
        and computes(run, source, STEPS[name])
    )
    work = Target(source.key, "out of date", steps=steps, models=chosen_models(source.settings))
    return work if len(steps) > 1 else None


class ResultsIOManager(dg.ConfigurableIOManager):
    """Stores each partition's result, and hands its typed tables to any asset that takes it."""

    project: dg.ResourceDependency[ProjectResource]

    def handle_output(self, context: dg.OutputContext, obj: Made | None) -> None:
        if obj is not None:
            shelf = Shelf(self.project.open(), context.partition_key, context.asset_key.path[-1])
            context.add_output_metadata(describe(shelf, shelf.store(obj)))

    def load_input(self, context: dg.InputContext) -> Any:
        """The same partition's result, or else those of several partitions, by key."""
        step = STEPS[context.asset_key.path[-1]]
        results = {
            key: step.kind.of(Shelf(self.project.open(), key, step.name).tables())
            for key in sorted(context.asset_partition_keys)
        }
        is_own = context.has_partition_key and list(results) == [context.partition_key]
        return results[context.partition_key] if is_own else results

"""The project as a resource, and its `results/` as an IO manager."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import dagster as dg

from microbiome_assets.pipeline.addresses import BROKER_VARIABLE
from microbiome_assets.pipeline.definitions import history
from microbiome_assets.pipeline.definitions.metadata import describe
from microbiome_assets.pipeline.planning.plan import Target, plan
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
        """A sensor's or a schedule's run gets a crew, as those of the `run` command have."""
        project, run = self.open(), context.run
        target = _planned_work(project, run) if run and _needs_a_crew(run) else None
        with ExitStack() as stack:
            if target:
                crew = Crew(project)
                stack.callback(crew.pool.close)
                crew.add(target)
                stack.enter_context(awaiting(target.steps, crew.work()))
            yield self


def _needs_a_crew(run: dg.DagsterRun) -> bool:
    is_planned = history.PLAN_TAG in run.tags and history.COMMAND_TAG not in run.tags
    return is_planned and run.parent_run_id is None and not os.environ.get(BROKER_VARIABLE)


def _planned_work(project: Project, run: dg.DagsterRun) -> Target | None:
    """None if the plan has changed since the run was asked for. Its assets then work alone."""
    key = run.tags[history.PARTITION_TAG]
    targets = plan(project, [key]) if key in project.all_keys() else []
    return next((t for t in targets[-1:] if t.fingerprint == run.tags[history.PLAN_TAG]), None)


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

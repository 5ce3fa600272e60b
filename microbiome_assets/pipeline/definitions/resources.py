"""The project as a resource, and its `results/` as an IO manager."""

from pathlib import Path
from typing import Any

import dagster as dg

from microbiome_assets.pipeline.definitions.metadata import describe
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Made, Shelf


class ProjectResource(dg.ConfigurableResource):
    """The project's folder."""

    root: str

    def open(self) -> Project:
        return Project(Path(self.root))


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

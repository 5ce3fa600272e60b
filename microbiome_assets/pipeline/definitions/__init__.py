"""All that imports Dagster. `workspace.yaml` names this package as the code location."""

from microbiome_assets.pipeline.definitions.assets import partitions_of
from microbiome_assets.pipeline.definitions.location import build_defs, defs
from microbiome_assets.pipeline.definitions.resources import ProjectResource

__all__ = ["ProjectResource", "build_defs", "defs", "partitions_of"]

"""All that imports Dagster. `workspace.yaml` names this package as the code location."""

from microbiome_assets.pipeline.definitions.location import build_defs, defs

__all__ = ["build_defs", "defs"]

"""The tables that list fitted models."""

from typing import Any

from microbiome_assets.tables import Table, Tables


class TrainedModels(Tables):
    trained_models = Table(model=str, inputs=str, threshold=float, left_out=str)

    def summary(self) -> dict[str, Any]:
        return {"models": len(self.trained_models)}


class VersionList(Tables):
    model_versions = Table(
        version=int,
        created=str,
        cohorts=str,
        auroc=float,
        promoted=bool,
        reason=str,
        current=bool,
        pinned=bool,
    )

    def summary(self) -> dict[str, Any]:
        newest = self.model_versions.iloc[-1]
        return {"version": newest.version, "AUROC": newest.auroc, "decision": newest.reason}

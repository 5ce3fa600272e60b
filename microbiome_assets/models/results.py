"""The tables that list fitted models."""

from collections.abc import Mapping
from typing import Any, Self

from microbiome_assets.tables import Table, Tables


class TrainedModels(Tables):
    trained_models = Table(model=str, inputs=str, threshold=float, left_out=str)

    @classmethod
    def listing(cls, models: Mapping[tuple[str, str], Any]) -> Self:
        rows = [
            (*key, model.threshold_, ", ".join(model.left_out_)) for key, model in models.items()
        ]
        return cls(trained_models=rows)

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

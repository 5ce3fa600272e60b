"""What a step is handed: its sources, its upstream results, and a folder for files of its own."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.pipeline.planning.sources import CohortSource, DatasetSource
from microbiome_assets.pipeline.project import Project, cohort_of
from microbiome_assets.pipeline.storage.shelf import Shelf

if TYPE_CHECKING:
    import pandas as pd

    from microbiome_assets.cohorts.cohort import Cohort

SourceKind = TypeVar("SourceKind", CohortSource, DatasetSource)


@dataclass(frozen=True)
class Work(Generic[SourceKind]):
    """`upstream` holds only what the step declared, so the lineage cannot hide an input."""

    project: Project
    source: SourceKind
    upstream: dict[tuple[str, str], Shelf]
    folder: Path

    @property
    def settings(self) -> Settings:
        return self.source.settings

    def shelf(self, asset: str, key: str = "") -> Shelf:
        return self.upstream[key or self.source.key, asset]

    def tables(self, key: str = "") -> dict[str, pd.DataFrame]:
        """The tables of every upstream asset of one cohort or dataset (by default, this one)."""
        shelves = [s for s in self.upstream.values() if s.key == (key or self.source.key)]
        return {name: table for shelf in shelves for name, table in shelf.tables().items()}

    def cohort(self, key: str = "") -> Cohort:
        from microbiome_assets.pipeline.storage.cohorts import read_cohort

        shelf = self.shelf("checked_cohort", key)
        return read_cohort(shelf.folder(), cohort_of(shelf.key))

    def lineages(self) -> dict[str, pd.DataFrame]:
        """The upstream cohorts' lineages, with which a figure names an OTU's genus."""
        import pandas as pd

        shelves = [shelf for shelf in self.upstream.values() if shelf.asset == "checked_cohort"]
        tables = [shelf.table("lineages") for shelf in shelves]
        return {"lineages": pd.concat(tables, ignore_index=True)} if tables else {}

    def imputed_exposures(self) -> pd.DataFrame:
        samples = self.cohort().samples
        table = self.shelf("imputed_metadata").table("imputed_metadata")
        return table.set_axis(samples.ids).filter(items=samples.exposures.columns)


CohortWork = Work[CohortSource]
DatasetWork = Work[DatasetSource]

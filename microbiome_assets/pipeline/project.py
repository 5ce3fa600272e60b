"""Where things are in a project folder. Only folders are listed here; no file is opened."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from microbiome_assets.cohorts.keys import NAME_PATTERN
from microbiome_assets.cohorts.manifest import MANIFEST_NAME
from microbiome_assets.errors import UserError

PROJECT_VARIABLE = "MICROBIOME_ASSETS_PROJECT"
_NAME = re.compile(NAME_PATTERN)


def dataset_of(key: str) -> str:
    return key.partition(".")[0]


def cohort_of(key: str) -> str:
    """The cohort's name in ``dataset.cohort``, or "" for the key of a dataset."""
    return key.partition(".")[2]


@dataclass(frozen=True)
class Project:
    """A folder with `data/`. A *key* names a cohort (``dataset.cohort``) or a dataset."""

    root: Path

    @classmethod
    def here(cls) -> "Project":
        project = cls(Path.cwd())
        if not project.data.is_dir():
            raise UserError(
                f"{project.root} has no data/ folder. Change to a project folder, "
                "or make one with `microbiome-assets init`."
            )
        return project

    @classmethod
    def from_environment(cls) -> "Project":
        """The project of a process that Dagster or Celery started."""
        return cls(Path(os.environ.get(PROJECT_VARIABLE, ".")).resolve())

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def cache(self) -> Path:
        return self.root / ".cache"

    @property
    def dagster_home(self) -> Path:
        return self.root / ".dagster"

    def data_of(self, key: str) -> Path:
        return self.data / dataset_of(key) / cohort_of(key)

    def results_of(self, key: str) -> Path:
        dataset = self.results / dataset_of(key)
        return dataset / "cohorts" / cohort_of(key) if cohort_of(key) else dataset

    def models_of(self, dataset: str) -> Path:
        return self.results_of(dataset) / "models"

    def report_of(self, key: str) -> Path:
        return self.results_of(key) / "report.html"

    def lock_path(self, name: str) -> Path:
        folder = self.cache / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def cohort_keys(self) -> list[str]:
        folders = self._cohort_folders()
        return [f"{f.parent.name}.{f.name}" for f in folders if not _why_not_a_cohort(f)]

    def all_keys(self) -> list[str]:
        cohorts = self.cohort_keys()
        return sorted({*cohorts, *map(dataset_of, cohorts)})

    def ignored_folders(self) -> dict[Path, str]:
        """Folders that stand where a cohort would and are not one, with the reason."""
        folders = self._cohort_folders()
        return {f.relative_to(self.root): why for f in folders if (why := _why_not_a_cohort(f))}

    def ignored_remarks(self) -> list[str]:
        return [f"{folder} is ignored: {why}." for folder, why in self.ignored_folders().items()]

    def _cohort_folders(self) -> list[Path]:
        # Dot-folders are passed over, so that a cohort can be copied in and then renamed.
        return sorted(
            folder
            for folder in self.data.glob("[!.]*/[!.]*")
            if os.path.isdir(folder)  # noqa: PTH112 (never raises, and this runs at load)
        )


def _why_not_a_cohort(folder: Path) -> str:
    if not os.path.isfile(folder / MANIFEST_NAME):  # noqa: PTH113
        return "it has no cohort.yaml"
    if not (_NAME.fullmatch(folder.name) and _NAME.fullmatch(folder.parent.name)):
        return "folder names may hold only letters, digits, _ and -"
    return ""

"""What a cohort or a dataset is made from right now: its files, manifests and settings."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from microbiome_assets.cohorts.manifest import Manifest, read_manifest, read_settings
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.digests import checksum
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.project import Project, cohort_of, dataset_of

_PACKAGE = Path(__file__).parents[2]
ANALYSIS_CODE = ("cohorts", "stats", "models", "evaluation", "pipeline/steps")
REPORT_CODE = (*ANALYSIS_CODE, "reports")


@dataclass(frozen=True)
class CohortSource:
    """`content` covers the manifest and its files; `changed` is when one was last touched."""

    key: str
    settings: Settings
    manifest: Manifest
    content: str
    changed: float


@dataclass(frozen=True)
class DatasetSource:
    key: str
    settings: Settings
    cohorts: list[CohortSource] = field(default_factory=list)


Source = CohortSource | DatasetSource


def read_source(project: Project, key: str) -> Source:
    if cohort_of(key):
        return cohort_source(project, key)
    members = [member for member in project.cohort_keys() if dataset_of(member) == key]
    return dataset_source(project, key, [cohort_source(project, member) for member in members])


def cohort_source(project: Project, key: str) -> CohortSource:
    folder = project.data_of(key)
    try:
        manifest = read_manifest(folder)
        settings = read_settings(folder.parent, manifest)
        files = {name: folder / name for name in manifest.local_paths()}
        digests = {name: file_digest(path) for name, path in files.items()}
        changed = max(path.stat().st_ctime for path in [folder / "cohort.yaml", *files.values()])
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    content = digest([manifest.model_dump(mode="json", exclude={"settings"}), digests])
    return CohortSource(key, settings, manifest, content, changed)


def dataset_source(project: Project, key: str, cohorts: list[CohortSource]) -> DatasetSource:
    """A dataset takes the settings that all its cohorts agree on, else those of dataset.yaml."""
    if not cohorts:
        raise UserError(f"{key} has no cohorts.")
    if len({cohort.settings.rank for cohort in cohorts}) > 1:
        raise UserError(
            f"The cohorts of {key} set different ranks, so their taxa cannot be pooled. "
            f"Set `rank` in data/{key}/dataset.yaml only."
        )
    agreed = {
        name: value
        for name, value in cohorts[0].settings
        if all(getattr(cohort.settings, name) == value for cohort in cohorts)
    }
    settings = read_settings(project.data_of(key)).model_copy(update=agreed)
    return DatasetSource(key, settings, cohorts)


def analysis_settings(settings: Settings) -> dict[str, object]:
    """The settings without those that only reports read, which retrain nothing."""
    return settings.model_dump(mode="json", exclude={"disease_prevalence"})


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    status = path.stat()
    return _hash_file(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _hash_file(path: Path, _state: tuple[int, ...]) -> str:
    return checksum(path)


@cache
def code_version(packages: tuple[str, ...]) -> str:
    """A digest of the source itself, so that no version number has to be remembered."""
    files = [
        path
        for package in packages
        for path in (_PACKAGE / package).rglob("*")
        if path.suffix in {".py", ".html", ".css"}
    ]
    return digest({path.relative_to(_PACKAGE).as_posix(): file_digest(path) for path in files})

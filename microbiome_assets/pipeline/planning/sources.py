"""What a cohort or a dataset is made from right now: its files, manifests and settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from microbiome_assets.cohorts.manifest import (
    MANIFEST_NAME,
    SETTINGS_NAME,
    TRAIN,
    Manifest,
    Role,
    read_manifest,
    read_settings,
)
from microbiome_assets.cohorts.remote.sources import is_kept, needed_replies
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.digests import checksum, digest
from microbiome_assets.errors import UserError
from microbiome_assets.models.registry import require_models
from microbiome_assets.pipeline.planning.covariates import check_covariates
from microbiome_assets.pipeline.planning.skipping import (
    require_skippable,
    skipped_models,
    skipped_steps,
)
from microbiome_assets.pipeline.project import Project, cohort_of, dataset_of
from microbiome_assets.pipeline.steps.declaration import Step

UNFETCHED = "not fetched"


@dataclass(frozen=True)
class CohortSource:
    """A cohort's folder.

    Attributes:
        files: The checksum of each file that the manifest names by its path.
        replies: The same for the kept replies of ENA and MGnify, by name.
        changed: When the manifest or one of its files was last touched.
        skipped: The steps that its settings leave out.
    """

    key: str
    settings: Settings
    manifest: Manifest
    files: dict[str, str]
    replies: dict[str, str]
    changed: float
    skipped: frozenset[str]

    @property
    def cohorts(self) -> list["CohortSource"]:
        return [self]

    def members(self, *roles: Role) -> list["CohortSource"]:
        return [self]

    def needs(self, step: Step) -> bool:
        is_needed = step.needed_by is None or step.needed_by(self.manifest)
        return is_needed and step.serves(self.manifest) and step.name not in self.skipped

    def tries(self, step: Step) -> bool:
        return step.tried_for is not None and step.tried_for(self.manifest)

    def manifest_digest(self, keys: Sequence[str]) -> str:
        return digest(repr([self._content[key] for key in keys]))

    def files_digest(self, keys: Sequence[str]) -> str:
        return digest([self.files[file.path] for file in self.manifest.sources(keys) if file.path])

    @cached_property
    def _content(self) -> dict[str, Any]:
        return self.manifest.model_dump(mode="json")


@dataclass(frozen=True)
class DatasetSource:
    key: str
    settings: Settings
    cohorts: list[CohortSource]
    skipped: frozenset[str]

    def members(self, *roles: Role) -> list[CohortSource]:
        return [cohort for cohort in self.cohorts if cohort.manifest.role in roles]

    def needs(self, step: Step) -> bool:
        return step.name not in self.skipped

    def tries(self, step: Step) -> bool:
        return False


Source = CohortSource | DatasetSource


def read_source(project: Project, key: str) -> Source:
    if cohort_of(key):
        return cohort_source(project, key)
    members = [member for member in project.cohort_keys() if dataset_of(member) == key]
    return dataset_source(project, key, [cohort_source(project, member) for member in members])


def cohort_source(project: Project, key: str) -> CohortSource:
    folder = project.data_of(key)
    try:
        texts = folder / MANIFEST_NAME, folder.parent / SETTINGS_NAME
        manifest, settings = _described(folder, *(p.exists() and p.read_bytes() for p in texts))
        paths = {file.path: folder / file.path for file in manifest.sources() if file.path}
        files = {name: _file_digest(path) for name, path in paths.items()}
        changed = max(path.stat().st_ctime for path in [folder / MANIFEST_NAME, *paths.values()])
        replies = {
            path.name: _file_digest(path) if is_kept(path) else UNFETCHED
            for path in needed_replies(manifest, project.cache, optional=True)
        }
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    require_models(settings.models)
    require_skippable(settings.skip)
    check_covariates(folder, project.cache, manifest, settings, files)
    skipped = skipped_steps(frozenset(settings.skip))
    settings = settings.model_copy(update={"skip": skipped_models(settings.skip)})
    return CohortSource(key, settings, manifest, files, replies, changed, skipped)


def dataset_source(project: Project, key: str, cohorts: list[CohortSource]) -> DatasetSource:
    """A dataset takes the settings that its training cohorts agree on, else dataset.yaml's."""
    if not cohorts:
        raise UserError(f"{key} has no cohorts.")
    training = [cohort for cohort in cohorts if cohort.manifest.role == TRAIN]
    if not training:
        raise UserError(f"{key} has no cohort to train on. Add one whose role is train.")
    if len({cohort.settings.rank for cohort in training}) > 1:
        raise UserError(
            f"The cohorts of {key} set different ranks, so their taxa cannot be pooled. "
            f"Set `rank` in data/{key}/dataset.yaml only."
        )
    agreed = {
        name: value
        for name, value in training[0].settings
        if all(getattr(cohort.settings, name) == value for cohort in training)
    }
    # What one cohort lacks cannot be pooled.
    agreed["skip"] = skipped_models([name for cohort in training for name in cohort.settings.skip])
    skipped = frozenset(name for cohort in training for name in cohort.skipped)
    settings = read_settings(project.data_of(key)).model_copy(update=agreed)
    return DatasetSource(key, settings, cohorts, skipped)


@lru_cache(maxsize=4096)
def _described(folder: Path, *_texts: object) -> tuple[Manifest, Settings]:
    """Kept, since every step of a dataset asks for all of its cohorts'."""
    manifest = read_manifest(folder)
    return manifest, read_settings(folder.parent, manifest)


def _file_digest(path: Path) -> str:
    status = path.stat()
    return _hash_file(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _hash_file(path: Path, _state: tuple[int, ...]) -> str:
    return checksum(path)

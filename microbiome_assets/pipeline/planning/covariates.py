"""A wrong name among a cohort's covariates, found before anything is run."""

from functools import lru_cache
from pathlib import Path

from microbiome_assets.cohorts.covariates import require_covariates
from microbiome_assets.cohorts.manifest import Manifest, read_manifest
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.errors import UserError


def check_covariates(
    folder: Path, cache: Path, manifest: Manifest, settings: Settings, files: dict[str, str]
) -> None:
    """Check the setting against the manifest, and the manifest against the metadata's columns.

    A plan fetches nothing, so metadata that is not in the folder waits for `checked_cohort`.
    """
    names = [variable.name for variable in (*manifest.exposures, *manifest.covariates)]
    require_covariates(settings.covariates, names, folder.name)
    is_local = all(source.path for source in manifest.metadata) and not manifest.uses_ena_metadata
    if manifest.covariates and is_local:
        state = repr((manifest, files))
        if problem := _absent_column(folder, cache, state):
            raise UserError(problem)


@lru_cache(maxsize=1024)
def _absent_column(folder: Path, cache: Path, _state: str) -> str | None:
    # Imported here, so that a plan without covariates does not wait for pandas.
    from microbiome_assets.cohorts.formats.reading import Document
    from microbiome_assets.cohorts.loading import read_abundance, read_metadata
    from microbiome_assets.cohorts.remote.sources import Files
    from microbiome_assets.cohorts.values import find_column, required_column

    manifest, files = read_manifest(folder), Files(folder, cache)
    wanted = [variable.column for variable in manifest.covariates]
    try:
        columns = [
            column
            for source in manifest.metadata
            for column in Document.open(files.locate(source)).metadata(
                source.sheet, manifest.decimal
            )
        ]
        is_local = all(source.path for source in manifest.sources())
        if all(find_column(columns, name) for name in wanted) or not is_local:
            return None
        # The abundance table may hold metadata too.
        embedded = read_abundance(manifest, files, None, None).embedded_metadata
        columns = list(read_metadata(manifest, files, embedded, None).raw_metadata)[1:]
    except UserError:
        return None  # A file that cannot be read is for its own asset to report.
    try:
        for name in wanted:
            required_column(columns, name)
    except UserError as error:
        return f"Correct `covariates` in cohort.yaml. {error}"
    return None

"""Where a manifest's files are: in its folder, in the mirror, or in the download cache."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from microbiome_assets.atomic import staged
from microbiome_assets.cohorts.manifest import Manifest, Source
from microbiome_assets.digests import checksum
from microbiome_assets.errors import UnavailableError, UserError

MIRROR_VARIABLE = "MICROBIOME_ASSETS_MIRROR"
ENA_URL_VARIABLE = "MICROBIOME_ASSETS_ENA_URL"
ENA_RUNS = "runs.tsv"
ENA_SAMPLES = "samples.xml"
ENA_ASSEMBLIES = "assemblies.tsv"
MGNIFY_TABLE = "mgnify_study_summary.tsv"
MGNIFY_CHOICE = "mgnify_choice.json"
# ENA puts this inside a 200, in place of the rows or after some of them.
ENA_ERROR = re.compile(rb"(?m)^ERROR occurred|Not all results may have been written")


@dataclass(frozen=True)
class Files:
    """Where one cohort's own files are, and where its downloads are kept."""

    folder: Path
    cache: Path

    def locate(self, source: Source) -> Path:
        return locate(source, self.folder, self.cache)


def unfetched(manifest: Manifest, cache: Path) -> list[str]:
    """The remote files that the cohort needs and that are in neither the cache nor the mirror."""
    names = [s.name for s in manifest.sources() if s.url and not _copies(s, cache)]
    replies = [path for path in needed_replies(manifest, cache) if not is_kept(path)]
    return list(dict.fromkeys([*names, *(f"{manifest.ena} {path.name}" for path in replies)]))


def needed_replies(manifest: Manifest, cache: Path, optional: bool = False) -> list[Path]:
    """Where the replies that a cohort is made from are kept, or also the `optional` ones."""
    uses = {
        ENA_RUNS: manifest.uses_ena_metadata or optional,
        ENA_SAMPLES: manifest.uses_ena_metadata,
        ENA_ASSEMBLIES: manifest.uses_ena_metadata and optional,
        MGNIFY_TABLE: not manifest.abundance,
        MGNIFY_CHOICE: not manifest.abundance and optional,
    }
    accession = manifest.ena
    return [study_folder(accession, cache) / n for n, used in uses.items() if accession and used]


def is_kept(reply: Path) -> bool:
    """Whether a reply is there, and is none of the bad ones that earlier releases kept."""
    if not reply.exists():
        return False
    if reply.name == MGNIFY_TABLE:
        return reply.with_name(MGNIFY_CHOICE).exists() or not lacks_bacteria(reply.read_bytes())
    # The samples that were asked for are those of the run table, so they fall with it.
    runs = reply.with_name(ENA_RUNS)
    if reply.name in (ENA_RUNS, ENA_SAMPLES) and runs.exists():
        return not ENA_ERROR.search(runs.read_bytes())
    return True


def lacks_bacteria(table: bytes) -> bool:
    """Whether the lineages of one of MGnify's tables are of eukaryotes alone."""
    return b"Bacteria" not in table and (b"Fungi" in table or b"Eukaryota" in table)


def is_offline() -> bool:
    """With a mirror and no server of the user's choice, ENA is asked only for what is needed."""
    return bool(os.environ.get(MIRROR_VARIABLE)) and not os.environ.get(ENA_URL_VARIABLE)


def study_folder(accession: str, cache: Path) -> Path:
    """Where the replies of ENA and MGnify about one study are kept."""
    return cache / "ena" / accession


def locate(source: Source, folder: Path, cache: Path) -> Path:
    """The path of a file whose checksum, if it has one, is right. Downloads it if need be."""
    if source.path:
        path = folder / source.path
        if not path.is_file():
            raise UserError(f"The file {path} does not exist. Restore it or correct the manifest.")
        return _verified(path, source, f"The file {path}")
    for copy in _copies(source, cache):
        if copy != _download_path(source, cache):
            return _verified(copy, source, f"The mirror's file {copy}")
        if checksum(copy) == str(source.sha256).lower():
            return copy
        copy.unlink(missing_ok=True)
    return _download(source, cache)


def _download_path(source: Source, cache: Path) -> Path:
    return cache / "downloads" / str(source.sha256).lower()


def _copies(source: Source, cache: Path) -> list[Path]:
    mirror = os.environ.get(MIRROR_VARIABLE)
    places = _in_mirror(Path(mirror), source) if mirror else []
    return [path for path in [*places, _download_path(source, cache)] if path.is_file()]


def _in_mirror(mirror: Path, source: Source) -> list[Path]:
    """Of the files with its name in any subfolder, the one with its checksum comes first."""
    own = mirror / source.name
    named = [path for path in sorted(mirror.rglob(glob.escape(source.name))) if path.is_file()]
    if named == [own]:
        return named
    found = next((path for path in named if checksum(path) == str(source.sha256).lower()), None)
    return [found] if found else named


def _verified(path: Path, source: Source, description: str) -> Path:
    if source.sha256 and (found := checksum(path)) != source.sha256.lower():
        raise UserError(
            f"{description} has the SHA-256 checksum {found}, and the manifest expects "
            f"{source.sha256}. It is damaged or has changed: get it again, or correct the manifest."
        )
    return path


def _download(source: Source, cache: Path) -> Path:
    if mirror := os.environ.get(MIRROR_VARIABLE):
        raise UnavailableError(
            f"{source.name} is not in the mirror {mirror}. Save {source.url} there, "
            f"or unset {MIRROR_VARIABLE} to download it."
        )
    from microbiome_assets.cohorts.remote.web import fetch

    remedy = f"or put {source.name} in a folder and set {MIRROR_VARIABLE} to that folder"
    content = fetch(str(source.url), remedy=remedy)
    if content is None:
        raise UserError(f"There is no file at {source.url}. Correct the manifest, {remedy}.")
    target = _download_path(source, cache)
    with staged(target) as scratch:
        scratch.write_bytes(content)
        _verified(scratch, source, f"The download of {source.url}")
    return target

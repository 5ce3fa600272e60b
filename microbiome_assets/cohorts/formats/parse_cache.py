"""Parsed abundance files, kept so that cohorts which share one file parse it once."""

from pathlib import Path

from filelock import FileLock

from microbiome_assets.cohorts.formats.profiles import Hints, Profiles
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.digests import checksum, digest
from microbiome_assets.errors import UserError
from microbiome_assets.source_code import code_digest


def parse_once(path: Path, name: str, hints: Hints, folder: Path) -> Profiles:
    """A file's profiles, found again by its content, the hints and the readers' code."""
    from joblib import Memory

    key = checksum(path), name, str(hints), code_digest(__name__)
    parse = Memory(folder, mmap_mode="r", verbose=0).cache(_parse, ignore=["path", "hints"])
    with FileLock(folder / f"{digest(key)}.lock"):
        return parse(path, hints, *key)


def _parse(path: Path, hints: Hints, content: str, name: str, *_: str) -> Profiles:
    profiles = Document.open(path, name).profiles(hints)
    # An edit during the parse must not be filed under the old content.
    if checksum(path) != content:
        raise UserError(f"{name} changed while it was being read. Run again.")
    return profiles

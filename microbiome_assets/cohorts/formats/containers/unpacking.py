"""A file's bytes, out of whatever compression or archive they came in."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.errors import UserError

ZIP = b"PK\x03\x04"
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_DEEPEST_NESTING = 3
_HELD_UNMEASURED = 2**26
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_QIIME_TABLES = ("feature-table.biom", "taxonomy.tsv")


@dataclass
class Content:
    """The unpacked bytes of the file `name`. `artifact` is the type of a QIIME 2 archive."""

    name: str
    data: bytes
    artifact: str = ""


@contextmanager
def refusing_damage(name: str, kind: str, *faults: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaints about a broken file into one message."""
    try:
        yield
    except UserError:
        raise
    except faults as error:
        raise UserError(
            f"{name} is not a whole {kind} file: it is cut short or damaged ({error}). "
            "Copy or export it again."
        ) from None


def unpack(path: Path, name: str) -> Content:
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a file.")
        check_limit(name, "bytes", path.stat().st_size)
        content = Content(name, path.read_bytes())
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    # zipfile raises RuntimeError for a password and for an unknown compression.
    with refusing_damage(name, "compressed", *_DAMAGE, ValueError, RuntimeError):
        for _ in range(_DEEPEST_NESTING + 1):
            if not _unwrap(content):
                break
        else:
            raise UserError(f"{name} holds archives within archives. Unpack it first.")
    if not content.data or content.data.isspace():
        raise UserError(f"{name} is empty. Copy or export it again.")
    return content


def _unwrap(content: Content) -> bool:
    """Take off one layer, if there is one."""
    stream = io.BytesIO(content.data)
    for signature, opener in _COMPRESSIONS.items():
        if re.match(signature, content.data):
            content.data = _bounded(opener(stream), content.name)
            return True
    if content.data[257:262] == b"ustar":
        with tarfile.open(fileobj=stream) as tar:
            files = [member.name for member in tar if member.isfile()]
            member = tar.extractfile(_only_file(files, content.name))
            content.data = _bounded(member, content.name)
        return True
    if not content.data.startswith(ZIP):
        return False
    with zipfile.ZipFile(stream) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        check_limit(content.name, "archive members", len(names))
        check_limit(content.name, "bytes", sum(entry.file_size for entry in archive.infolist()))
        if "[Content_Types].xml" in names or "content.xml" in names:
            return False
        # Deeper files of this name describe the artifact's ancestors.
        tops = [name for name in names if re.fullmatch(r"[^/]+/metadata\.yaml", name)]
        if tops:
            stated = re.search(rb"^type: *(.+)", archive.read(tops[0]), re.MULTILINE)
            content.artifact = stated[1].decode(errors="replace").strip() if stated else "unknown"
            tables = [f"{tops[0].split('/')[0]}/data/{table}" for table in _QIIME_TABLES]
            names = [name for name in tables if name in names]
            if not names:
                raise UserError(
                    f"{content.name} is a QIIME 2 artifact of type {content.artifact}. "
                    "Give the FeatureTable[Frequency] or the FeatureData[Taxonomy] artifact."
                )
        content.data = _bounded(archive.open(_only_file(names, content.name)), content.name)
    return True


def _only_file(members: list[str], name: str) -> str:
    visible = [member for member in members if not PurePosixPath(member).name.startswith(".")]
    if len(visible) != 1:
        raise UserError(
            f"{name} must hold one table, and holds: {listing(visible)}. "
            "Unpack it, and give the table or the folder of profiles."
        )
    return visible[0]


def _bounded(stream: Any, name: str) -> bytes:
    """A large stream is measured before it is held, so that one past the limit takes no memory."""
    with stream:
        start = stream.read(_HELD_UNMEASURED)
        size = len(start)
        check_limit(name, "bytes", size)
        while chunk := stream.read(2**22):
            size += len(chunk)
            check_limit(name, "bytes", size)
        if size == len(start):
            return start
        stream.seek(0)
        return stream.read(size)

"""Results on disk. Nothing is computed here.

An asset's partition is a folder. Its `record.json` names the subfolder that holds the finished
files, so replacing that one file switches readers from the old result to the new.
"""

from __future__ import annotations

import json
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.project import Project

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
FIGURE_FILE = "figure.png"
REPORT_FILE = "report.html"
JOURNAL_FOLDER = "journal"


@dataclass(frozen=True)
class Record:
    """What a result is, and what it was made from.

    Attributes:
        contents: A digest of its tables, and of each part that it offers. Version 1 has none.
    """

    fingerprint: str
    created: str
    seconds: float
    inputs: dict[str, str]
    settings: dict[str, Any]
    versions: dict[str, str]
    tables: list[str]
    rows: int
    columns: dict[str, str]
    preview: str
    numbers: dict[str, float | int | str]
    findings: list[dict[str, Any]]
    published: list[str]
    contents: dict[str, str] = field(default_factory=dict)
    folder: str = ""
    file_sizes: dict[str, int] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @property
    def version(self) -> str:
        """The same for results that came out the same."""
        return digest(self.contents)

    @property
    def verdict(self) -> tuple[str, str] | None:
        """Its word and its reason, if this is one."""
        is_one = "verdict" in self.tables
        return (str(self.numbers["verdict"]), str(self.numbers["reason"])) if is_one else None


@dataclass(frozen=True)
class Made:
    """A result to store. One that is stored already has only its record."""

    record: Record
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    parts: Mapping[str, Any] = field(default_factory=dict)
    figure: bytes | None = None


@dataclass(frozen=True)
class Setback:
    """Why the last attempt at this fingerprint made nothing, and which check said so."""

    fingerprint: str
    message: str
    waiting: bool = False
    check: str = ""


@dataclass(frozen=True)
class Shelf:
    """The stored state of one asset for one cohort or dataset."""

    project: Project
    key: str
    asset: str

    @property
    def path(self) -> Path:
        return self.project.results_of(self.key) / self.asset

    def record(self) -> Record | None:
        """The last good result, unless its files are gone or cut short."""
        try:
            fields = json.loads((self.path / "record.json").read_bytes())
            version = fields["format_version"]
            if version <= FORMAT_VERSION:
                record = Record(**fields)
                folder = self.path / record.folder
                sizes = {name: (folder / name).stat().st_size for name in record.file_sizes}
                return record if sizes == record.file_sizes else None
        except (OSError, ValueError, TypeError, KeyError):
            return None
        raise UserError(
            f"{self.path} was written by a newer microbiome-assets (format {version}). "
            "Upgrade to open it."
        )

    def folder(self) -> Path:
        return self.path / self._required().folder

    def part(self, name: str) -> Any:
        """A single table, or an object that is stored beside them."""
        from microbiome_assets.pipeline.storage.parts import read_part

        return read_part(self.folder(), name)

    def tables(self) -> dict[str, pd.DataFrame]:
        from microbiome_assets.pipeline.storage.parts import read_table

        record = self._required()
        return {name: read_table(self.path / record.folder, name) for name in record.tables}

    def store(self, made: Made) -> Record:
        """Write a new folder in full, and then switch the record to it."""
        if made.record.folder:
            return made.record
        with FileLock(self.project.lock_path(f"{self.key}+{self.asset}")):
            self._sweep()
            folder = self.path / uuid.uuid4().hex[:12]
            record = replace(made.record, folder=folder.name, file_sizes=_write(folder, made))
            if REPORT_FILE in record.file_sizes:
                record = replace(record, published=self._publish_report(folder))
            write_text(self.path / "record.json", json.dumps(asdict(record), indent=1))
            (self.path / "setback.json").unlink(missing_ok=True)
            self._sweep()
        return record

    def setback(self) -> Setback | None:
        try:
            return Setback(**json.loads((self.path / "setback.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def note(self, setback: Setback) -> None:
        write_text(self.path / "setback.json", json.dumps(asdict(setback), indent=1))

    def _publish_report(self, folder: Path) -> list[str]:
        """Copy the page, and the files for a journal, to where users look for them."""
        report = self.project.report_of(self.key)
        names = [path.relative_to(folder) for path in sorted(folder.glob(f"{JOURNAL_FOLDER}/*"))]
        copies = {report.parent / name: folder / name for name in [Path(REPORT_FILE), *names]}
        for copy, original in copies.items():
            with staged(copy) as scratch:
                shutil.copyfile(original, scratch)
        # A table that is no longer made must not stay, but a user's own files there do.
        for name in earlier.published if (earlier := self.record()) else ():
            path = self.project.results / name
            if path not in copies and path.parent == report.parent / JOURNAL_FOLDER:
                path.unlink(missing_ok=True)
        return [copy.relative_to(self.project.results).as_posix() for copy in copies]

    def _required(self) -> Record:
        record = self.record()
        if record is None:
            raise UserError(f"{self.asset} has not been made for {self.key}.")
        return record

    def _sweep(self) -> None:
        """Delete replaced results, and whatever a killed process left half written."""
        record = self.record()
        for folder in self.path.glob("*/"):
            if record is None or folder.name != record.folder:
                shutil.rmtree(folder, ignore_errors=True)


def _write(folder: Path, made: Made) -> dict[str, int]:
    """Returns the size of each file."""
    from microbiome_assets.pipeline.storage.parts import write_part, write_table

    with staged(folder) as scratch:
        scratch.mkdir()
        for name, table in made.tables.items():
            write_table(scratch, name, table)
        for name, part in made.parts.items():
            write_part(scratch, name, part)
        if made.figure:
            (scratch / FIGURE_FILE).write_bytes(made.figure)
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}

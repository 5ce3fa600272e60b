"""Results on disk. Nothing is computed here.

An asset's partition is a folder. Its `record.json` names the subfolder that holds the finished
files, so replacing that one file switches readers from the old result to the new.
"""

from __future__ import annotations

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.project import Project

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
FIGURE_FILE = "figure.png"
REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Record:
    """What a result is, and what it was made from."""

    fingerprint: str
    folder: str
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
    file_sizes: dict[str, int]
    published: list[str]
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Setback:
    """Why the last attempt at this fingerprint made nothing."""

    fingerprint: str
    message: str
    waiting: bool = False
    findings: list[dict[str, Any]] = field(default_factory=list)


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

    def table(self, name: str) -> pd.DataFrame:
        return read_table(self.folder(), name)

    def tables(self) -> dict[str, pd.DataFrame]:
        record = self._required()
        return {name: read_table(self.path / record.folder, name) for name in record.tables}

    @contextmanager
    def new_folder(self) -> Iterator[tuple[Path, str]]:
        """Yield a folder to fill and the name that it takes. Unseen until `commit` names it."""
        self._sweep()
        name = uuid.uuid4().hex[:12]
        with staged(self.path / name) as scratch:
            scratch.mkdir()
            yield scratch, name

    def commit(self, record: Record) -> None:
        report = self.path / record.folder / REPORT_FILE
        if report.exists():
            with staged(self.project.report_of(self.key)) as scratch:
                shutil.copyfile(report, scratch)
        write_text(self.path / "record.json", json.dumps(asdict(record), indent=1))
        (self.path / "setback.json").unlink(missing_ok=True)
        self._sweep()

    def setback(self) -> Setback | None:
        try:
            return Setback(**json.loads((self.path / "setback.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def note(self, setback: Setback) -> None:
        write_text(self.path / "setback.json", json.dumps(asdict(setback), indent=1))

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


def write_table(folder: Path, name: str, table: pd.DataFrame) -> None:
    # Per-column statistics and dictionaries cost more than they save on thousands of taxa.
    table.to_parquet(
        folder / f"{name}.parquet",
        index=False,
        compression="zstd",
        write_statistics=False,
        use_dictionary=False,
    )


def read_table(folder: Path, name: str) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(folder / f"{name}.parquet") as file:
        return file.read(use_threads=False).to_pandas(use_threads=False)

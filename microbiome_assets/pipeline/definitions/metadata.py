"""What the UI shows of a stored result."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from microbiome_assets.pipeline.addresses import reports_url
from microbiome_assets.pipeline.report_server import report_path
from microbiome_assets.pipeline.storage.shelf import FIGURE_FILE, REPORT_FILE, Record, Shelf

_LINK = "open the report"


def describe(shelf: Shelf, record: Record) -> dict[str, Any]:
    folder = shelf.path / record.folder
    metadata: dict[str, Any] = dict(record.numbers)
    if REPORT_FILE in record.file_sizes:
        metadata = {_LINK: dg.MetadataValue.url(_url(shelf))} | metadata
        metadata["report"] = dg.MetadataValue.path(shelf.project.report_of(shelf.key))
    if FIGURE_FILE in record.file_sizes:
        encoded = base64.b64encode((folder / FIGURE_FILE).read_bytes()).decode()
        metadata["figure"] = dg.MetadataValue.md(f"![figure](data:image/png;base64,{encoded})")
    columns = [dg.TableColumn(name, kind) for name, kind in record.columns.items()]
    return metadata | {
        "preview": dg.MetadataValue.md(record.preview),
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/partition_row_count": record.rows,
        "tables": ", ".join(record.tables),
        "folder": dg.MetadataValue.path(folder),
        "seconds": record.seconds,
        "seed": str(record.settings["seed"]),
        "input fingerprints": dg.MetadataValue.json(record.inputs),
        "settings": dg.MetadataValue.json(record.settings),
        "versions": dg.MetadataValue.json(record.versions),
    }


def describes(metadata: Mapping[str, Any], shelf: Shelf, record: Record) -> bool:
    """Whether it is of this very result, wherever the project was then, and its link works."""
    is_same = Path(metadata.get("folder", "")).name == record.folder
    return is_same and (REPORT_FILE not in record.file_sizes or metadata.get(_LINK) == _url(shelf))


def _url(shelf: Shelf) -> str:
    return reports_url() + report_path(shelf.project, shelf.key)


def reports_link() -> str:
    """Markdown for a report asset's description. A web page may not link to a local file."""
    return f" [Open the reports]({reports_url()})."

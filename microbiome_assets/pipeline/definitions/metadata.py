"""What the UI shows of a stored result."""

import base64
from typing import Any

import dagster as dg

from microbiome_assets.pipeline.addresses import reports_url
from microbiome_assets.pipeline.report_server import report_path
from microbiome_assets.pipeline.storage.shelf import FIGURE_FILE, REPORT_FILE, Record, Shelf


def describe(shelf: Shelf, record: Record) -> dict[str, Any]:
    folder = shelf.path / record.folder
    metadata: dict[str, Any] = whereabouts(shelf, record) | record.numbers
    if FIGURE_FILE in record.file_sizes:
        encoded = base64.b64encode((folder / FIGURE_FILE).read_bytes()).decode()
        metadata["figure"] = dg.MetadataValue.md(f"![figure](data:image/png;base64,{encoded})")
    columns = [dg.TableColumn(name, kind) for name, kind in record.columns.items()]
    return metadata | {
        "preview": dg.MetadataValue.md(record.preview),
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/partition_row_count": record.rows,
        "tables": ", ".join(record.tables),
        "seconds": record.seconds,
        "seed": str(record.settings["seed"]),
        "input fingerprints": dg.MetadataValue.json(record.inputs),
        "settings": dg.MetadataValue.json(record.settings),
        "versions": dg.MetadataValue.json(record.versions),
    }


def whereabouts(shelf: Shelf, record: Record) -> dict[str, Any]:
    """The part that tells one stored result from any other."""
    places: dict[str, Any] = {}
    if REPORT_FILE in record.file_sizes:
        url = reports_url() + report_path(shelf.project, shelf.key)
        places["open the report"] = dg.MetadataValue.url(url)
        places["report"] = dg.MetadataValue.path(shelf.project.report_of(shelf.key))
    return places | {"folder": dg.MetadataValue.path(shelf.path / record.folder)}


def reports_link() -> str:
    """Markdown for a report asset's description. A web page may not link to a local file."""
    return f" [Open the reports]({reports_url()})."

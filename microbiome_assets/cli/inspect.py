"""`inspect`: say how a file is read."""

import json
from pathlib import Path
from typing import Annotated

import typer

from microbiome_assets.cli.options.reading import Decimal, HoldsTaxa, MissingAsZero, SamplesIn
from microbiome_assets.cli.startup import start_quickly
from microbiome_assets.cohorts.findings import listing


def inspect(
    file: Annotated[Path, typer.Argument(help="A table, or a folder with a profile per sample.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    metadata: Annotated[
        Path | None, typer.Option(help="Metadata whose ids show which way round the table is.")
    ] = None,
    view: Annotated[
        bool, typer.Option("--view", help="Read it as a further view, such as metabolites.")
    ] = False,
    holds_taxa: HoldsTaxa = False,
    samples_in: SamplesIn = None,
    decimal: Decimal = None,
    missing_as_zero: MissingAsZero = False,
) -> None:
    """Say what a file is read as: its format, samples and features."""
    start_quickly()
    from microbiome_assets.cohorts.formats.profiles import Hints
    from microbiome_assets.cohorts.inspection import inspect_file

    hints = Hints(sheet, samples_in, decimal, missing_as_zero, is_view=view, holds_taxa=holds_taxa)
    about = inspect_file(file, hints, metadata)
    if as_json:
        typer.echo(json.dumps(about, indent=2))
        return
    for key, value in about.items():
        if isinstance(value, list | dict):
            value = listing(value, len(value)) if value else ""
        if value not in (None, ""):
            gap = "\n" if key == "values" else " "
            typer.echo(f"{key.replace('_', ' ')}:{gap}{value}")

"""`predict`: score new samples."""

from pathlib import Path
from typing import Annotated

import typer

from microbiome_assets.atomic import write_text
from microbiome_assets.cli.options.model import Version, find_model, refuse_place
from microbiome_assets.cli.options.panel import (
    PanelScale,
    PanelSize,
    UsePanel,
    find_panel,
    is_panel,
)
from microbiome_assets.cli.options.reading import Decimal, MissingAsZero, SamplesIn
from microbiome_assets.cli.options.views import Views, view_files
from microbiome_assets.cli.startup import start_quickly
from microbiome_assets.errors import UserError


def predict(
    dataset: Annotated[
        str, typer.Argument(help="A dataset's name, or the path of a copied model or panel.")
    ],
    abundance: Annotated[
        Path | None, typer.Option(help="The new samples: a table, or a folder of profiles.")
    ] = None,
    view: Views = None,
    metadata: Annotated[
        Path | None, typer.Option(help="Their variables. Without it, none is used.")
    ] = None,
    taxonomy: Annotated[Path | None, typer.Option(help="The lineages of OTUs or ASVs.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the CSV here.")
    ] = None,
    version: Version = None,
    drivers: Annotated[
        int, typer.Option(min=0, max=20, help="Taxa and variables to name for each sample.")
    ] = 5,
    sheet: Annotated[str | None, typer.Option(help="The abundance workbook's sheet.")] = None,
    samples_in: SamplesIn = None,
    decimal: Decimal = None,
    missing_as_zero: MissingAsZero = False,
    panel: UsePanel = False,
    panel_size: PanelSize = None,
    scale: PanelScale = None,
) -> None:
    """Score new samples: a CSV with each one's probability, call and drivers."""
    start_quickly()
    with_panel = panel or panel_size is not None or is_panel(Path(dataset))
    files = view_files(view)
    if twice := [name for name in files if files[name][1:]]:
        raise UserError(f"--view names {twice[0]} twice. Give one file, or one folder.")
    views = {name: own[0] for name, own in files.items()}
    if abundance is None and (with_panel or not views):
        raise UserError("Give the new samples' table with --abundance.")
    if with_panel and (metadata or taxonomy or views or version is not None):
        raise UserError(
            "A panel takes no --metadata, --taxonomy, --view or --version. Leave them out."
        )
    if scale and not with_panel:
        raise UserError("--scale is for a panel. Add --panel, or leave it out.")
    if with_panel:
        weights, title = find_panel(dataset, panel_size)
    else:
        folder, title = find_model(dataset, version)
    if output is not None:
        if output.is_dir():
            raise UserError(f"{output} is a folder. Give -o a file's name.")
        refuse_place(
            output,
            [abundance, metadata, taxonomy, *views.values(), Path(dataset) if with_panel else None],
        )

    from microbiome_assets.cohorts.formats.profiles import Hints
    from microbiome_assets.reports.export import to_csv

    hints = Hints(sheet, samples_in, decimal, missing_as_zero)
    if with_panel:
        from microbiome_assets.models.panel.predicting import predict_with_panel

        assert abundance is not None
        table = predict_with_panel(weights, abundance, scale, hints)
    else:
        from microbiome_assets.models.predictor import Predictor

        predictor = Predictor.load(folder)
        table = predictor.predict(
            abundance, metadata, taxonomy, views=views, drivers=drivers, hints=hints
        )
    notes = [f"Scored {table['probability'].count():,} of {len(table):,} samples with {title}."]
    notes += table.attrs["notes"]
    # The last digits depend on the order of a batch's sums.
    text = to_csv(table.round({"probability": 9, "threshold": 9}))
    if output is None:
        typer.echo(text, nl=False)
    elif output.is_char_device() or output.is_fifo():
        output.write_text(text, encoding="utf-8")
    else:
        write_text(output.resolve(), text)
        notes.append(f"Wrote {output}.")
    typer.echo("\n".join(notes), err=True)

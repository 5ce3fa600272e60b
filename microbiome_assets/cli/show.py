"""The `show` command."""

import sys
from typing import Annotated

import typer


def show(
    asset: Annotated[str, typer.Argument(help="An asset, or any of its tables, by name.")],
    partition: Annotated[str, typer.Argument(help="A cohort (dataset.cohort) or a dataset.")],
) -> None:
    """Print a stored table as CSV."""
    from microbiome_assets.pipeline.project import Project
    from microbiome_assets.pipeline.storage.reading import stored_lineages, stored_table
    from microbiome_assets.reports.export import to_csv
    from microbiome_assets.reports.lineages import names_an_otu, with_lineages

    project = Project.here()
    table, is_current = stored_table(project, asset, partition)
    if not is_current:
        typer.echo(f"This is the last good result; it is out of date for {partition}.", err=True)
    lineages = stored_lineages(project, partition)
    if names_an_otu(table.columns, lineages):
        typer.echo(f"The columns' lineages are in `show lineages {partition}`.", err=True)
    sys.stdout.write(to_csv(with_lineages(table, lineages)))

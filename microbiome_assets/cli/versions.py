"""`versions`, `pin` and `unpin`: a dataset's models over time."""

import textwrap
from contextlib import suppress
from typing import Annotated

import typer

from microbiome_assets.errors import UserError
from microbiome_assets.models.versions import PIN, ModelVersions
from microbiome_assets.pipeline.project import Project

Dataset = Annotated[str, typer.Argument(help="The dataset's name, such as demo.")]


def versions(dataset: Dataset) -> None:
    """List a dataset's model versions, and why each was promoted or held back."""
    history = trained_versions(dataset)
    for row in history.rows():
        auroc = "unknown" if row["auroc"] is None else f"{row['auroc']:.3f}"
        marks = [mark for mark in ("current", "pinned") if row[mark]]
        heading = [f"Version {row['version']}", row["created"], f"AUROC {auroc}", *marks]
        typer.echo("  ".join(heading))
        for line in (f"Cohorts: {row['cohorts']}", row["reason"]):
            typer.echo(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    "))
    if current := history.current():
        typer.echo(f"The current model is in {current.folder}")


def pin(
    dataset: Dataset,
    version: Annotated[int, typer.Argument(help="A number that `versions` lists.")],
) -> None:
    """Keep using one version of a dataset's model, whatever is trained later."""
    trained_versions(dataset).pin(version)
    typer.echo(f"{dataset} is pinned to version {version}.")
    _refresh_report(dataset)


def unpin(dataset: Dataset) -> None:
    """Go back to the newest promoted version of a dataset's model."""
    project = Project.here()
    # A pin must go even when its version is damaged or deleted.
    is_pinned = any(pin.parts[-3] == dataset for pin in project.results.glob(f"*/models/{PIN}"))
    history = ModelVersions(project.models_of(dataset)) if is_pinned else trained_versions(dataset)
    history.unpin()
    typer.echo(f"{dataset} is not pinned.")
    with suppress(UserError):
        if current := history.current():
            typer.echo(f"It uses version {current.number}.")
    _refresh_report(dataset)


def _refresh_report(dataset: str) -> None:
    """The report names the current version, so it must not wait for the next run."""
    from microbiome_assets.pipeline.refreshing import refresh_report

    project = Project.here()
    if project.report_of(dataset).exists() and not refresh_report(project, dataset):
        typer.echo(f"Its report is out of date. Remake it: microbiome-assets run {dataset}")


def trained_versions(dataset: str) -> ModelVersions:
    """The versions of a dataset in this project, which must have at least one."""
    project = Project.here()
    folders = sorted(project.results.glob("*/models/v*"))
    trained = list(dict.fromkeys(folder.parents[1].name for folder in folders))
    if dataset in trained:
        return ModelVersions(project.models_of(dataset))
    if dataset in project.all_keys() and "." not in dataset:
        raise UserError(f"{dataset} has no model yet. Train it: microbiome-assets run {dataset}")
    known = f"Datasets with a model: {', '.join(trained)}." if trained else "None is trained yet."
    raise UserError(f"There is no dataset {dataset!r} in this project. {known}")

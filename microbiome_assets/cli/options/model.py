"""Which saved model a command is to use, and where it may write."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from microbiome_assets.cli.versions import trained_versions
from microbiome_assets.errors import UserError
from microbiome_assets.models.versions import ModelVersions

Model = Annotated[str, typer.Argument(help="A dataset's name, or the path of a model's folder.")]
Version = Annotated[int | None, typer.Option(help="A version other than the current one.")]


def find_model(dataset: str, number: int | None) -> tuple[Path, str]:
    path = Path(dataset)
    if any(path.glob("v[0-9]*/version.json")):
        history = ModelVersions(path)
    elif path.name != dataset or (path / "model.json").exists():
        if number is not None:
            raise UserError(f"{path} is one version already. Leave out --version.")
        return path, f"the model in {path}"
    else:
        history = trained_versions(dataset)
    version = history.current() if number is None else history.get(number)
    if version is None:
        raise UserError(
            f"{dataset} has no current model. {history.why_none_is_current()} "
            "To score with a version all the same, name it with --version."
        )
    pinned = " (pinned)" if number is None and history.pinned() else ""
    return version.folder, f"version {version.number} of {dataset}{pinned}"


def refuse_place(output: Path, inputs: Iterable[Path | None]) -> None:
    """A model's folder and the inputs never change, and a folder of profiles holds nothing else."""
    place = output.resolve()
    if any((folder / "model.json").exists() for folder in (place, *place.parents)):
        raise UserError("-o would write inside a saved model. Choose another place.")
    if (place.parent.parent.parent.name, place.parent.name) == ("results", "models"):
        raise UserError("-o would write among a dataset's versions. Choose another place.")
    for path in (path for path in inputs if path and path.exists()):
        if output.exists() and path.is_file() and output.samefile(path):
            raise UserError(f"-o would overwrite the input {path}. Choose another name.")
        if place.is_relative_to(path.resolve()):
            raise UserError(f"-o would write inside the input folder {path}. Choose another place.")

"""The further views of samples that a saved model is to score."""

from pathlib import Path
from typing import Annotated

import typer

from microbiome_assets.cli.add import named_values
from microbiome_assets.errors import UserError

Views = Annotated[
    list[str] | None,
    typer.Option("--view", metavar="NAME=FILE", help="A further view's table. Can be repeated."),
]


def view_files(options: list[str] | None) -> dict[str, Path]:
    given = named_values("--view", options or [], "metabolites=mtb.tsv")
    if twice := [name for name, files in given.items() if files[1:]]:
        raise UserError(f"--view names {twice[0]} twice. Give one file, or one folder.")
    return {name: Path(files[0]).expanduser() for name, files in given.items()}

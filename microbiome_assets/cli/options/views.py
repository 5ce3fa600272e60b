"""The options that name further views."""

from pathlib import Path
from typing import Annotated

import typer

from microbiome_assets.errors import UserError

Views = Annotated[
    list[str] | None,
    typer.Option("--view", metavar="NAME=FILE", help="A further view's table. Can be repeated."),
]


def view_files(options: list[str] | None) -> dict[str, list[Path]]:
    given = named_values("--view", options or [], "metabolites=mtb.tsv")
    return {name: [Path(file).expanduser() for file in files] for name, files in given.items()}


def named_values(option: str, texts: list[str], example: str) -> dict[str, list[str]]:
    parsed: dict[str, list[str]] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name or not value:
            raise UserError(f"Write {option} with the view's name, as in {example}, not {text!r}.")
        parsed.setdefault(name, []).append(value)
    return parsed

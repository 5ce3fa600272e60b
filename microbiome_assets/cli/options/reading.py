"""The options that settle how an ambiguous table is read, for every command that reads one."""

from typing import Annotated, Literal

import typer

SamplesIn = Annotated[
    Literal["rows", "columns"] | None,
    typer.Option(help="Where the abundance table has its samples, if its names do not show it."),
]
Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(help="The decimal mark, if numbers such as 1,234 leave it open."),
]
HoldsTaxa = Annotated[
    bool,
    typer.Option("--holds-taxa", help="The table is of taxa, though its names do not show it."),
]
MissingAsZero = Annotated[
    bool, typer.Option("--missing-as-zero", help="Read empty and NA abundances as zero.")
]

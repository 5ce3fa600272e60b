"""The options by which `evaluate` and `threshold` read samples. They are those of `add`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from microbiome_assets.cli.options.views import view_files
from microbiome_assets.errors import UserError


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


Model = Annotated[str, typer.Argument(help="A dataset's name, or the path of a model's folder.")]
Version = Annotated[int | None, typer.Option(help="A version other than the current one.")]
Abundance = Annotated[list[Path], _option("FILE", "The abundance table, or a folder of profiles.")]
Metadata = Annotated[list[Path] | None, _option("FILE", "The metadata. Repeat to join files.")]
Label = Annotated[str | None, _option("COL", "The column of diagnoses.", "--label")]
Cases = Annotated[list[str] | None, _option("V[,V]", "Its values for cases.")]
Controls = Annotated[list[str] | None, _option("V[,V]", "Its values for controls.")]
Subgroups = Annotated[list[str] | None, _option("A,B", "Variables to report by.")]
Batch = Annotated[list[str] | None, _option("A,B", "Sites, kits, plates or runs.")]
Consequences = Annotated[list[str] | None, _option("A,B", "Columns that follow the diagnosis.")]
Subject = Annotated[str | None, _option("COL", "The person that a sample is from.")]
Sample = Annotated[str | None, _option("COL", "The sample that a run belongs to.")]
Taxonomy = Annotated[Path | None, _option("FILE", "The lineages of OTUs or variants.")]
Renamings = Annotated[Path | None, _option("FILE", "Other names of taxa, and the names to use.")]
Filter = Annotated[list[str] | None, _option("COL=V[,V]", "Keep only these rows. Can be repeated.")]
Id = Annotated[str | None, _option("COL", "The metadata's column of ids.")]
Sheet = Annotated[str | None, _option("NAME", "The metadata's sheet, or else the abundances'.")]
AbundanceSheet = Annotated[str | None, _option("NAME", "The abundances' sheet.")]
Missing = Annotated[list[str] | None, _option("V[,V]", "More words for missing.")]
TrainedOn = Annotated[
    list[Path] | None,
    _option("FILE", "An abundance table that the model was trained on, if it cannot tell itself."),
]


def reading_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that `add` has too."""
    from microbiome_assets.cli.add import parsed_filter
    from microbiome_assets.cohorts.adding import Request

    options = {name: arguments[name] for name in Request.__annotations__ if name in arguments}
    options["views"] = view_files(arguments.get("view"))
    if not options["metadata"]:
        # As in `predict`, where it is the abundances' sheet.
        options["abundance_sheet"] = options["abundance_sheet"] or options["sheet"]
    return options | {"filter": parsed_filter(options["filter"] or [])}


def refuse_place(output: Path, inputs: Iterable[Path]) -> None:
    """A model's folder never changes, and a folder of profiles must hold nothing else."""
    place = output.resolve()
    if any((folder / "model.json").exists() for folder in (place, *place.parents)):
        raise UserError("-o would write inside a saved model. Choose another place.")
    if (place.parent.parent.parent.name, place.parent.name) == ("results", "models"):
        raise UserError("-o would write among a dataset's versions. Choose another place.")
    for path in inputs:
        if path.is_dir() and place.is_relative_to(path.resolve()):
            raise UserError(f"-o would write inside the input folder {path}. Choose another place.")

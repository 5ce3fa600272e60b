"""The options by which `add`, `evaluate` and `threshold` read labelled samples."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from microbiome_assets.cli.options.views import view_files
from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from microbiome_assets.models.predictor import Predictor


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


Abundance = Annotated[
    list[Path] | None, option("FILE", "The abundance table, or a folder of profiles.")
]
Metadata = Annotated[list[Path] | None, option("FILE", "The metadata. Repeat to join files.")]
Label = Annotated[str | None, option("COL", "The column of diagnoses.", "--label")]
Cases = Annotated[list[str] | None, option("V[,V]", "Its values for cases.")]
Controls = Annotated[list[str] | None, option("V[,V]", "Its values for controls.")]
Subgroups = Annotated[list[str] | None, option("A,B", "Variables to report by.")]
Batch = Annotated[list[str] | None, option("A,B", "Sites, kits, plates or runs.")]
Consequences = Annotated[list[str] | None, option("A,B", "Columns that follow the diagnosis.")]
Subject = Annotated[str | None, option("COL", "The person that a sample is from.")]
Sample = Annotated[str | None, option("COL", "The sample that a run belongs to.")]
Taxonomy = Annotated[Path | None, option("FILE", "The lineages of OTUs or variants.")]
Renamings = Annotated[Path | None, option("FILE", "Other names of taxa, and the names to use.")]
Filter = Annotated[list[str] | None, option("COL=V[,V]", "Keep only these rows. Can be repeated.")]
Id = Annotated[str | None, option("COL", "The metadata's column of ids.")]
Sheet = Annotated[str | None, option("NAME", "The metadata's sheet.")]
AbundanceSheet = Annotated[str | None, option("NAME", "The abundances' sheet.")]
Missing = Annotated[list[str] | None, option("V[,V]", "More words for missing.")]
TrainedOn = Annotated[
    list[Path] | None,
    option("FILE", "An abundance table that the model was trained on, if it cannot tell itself."),
]


def parsed_filter(conditions: list[str]) -> dict[str, list[str]]:
    parsed: dict[str, list[str]] = {}
    for condition in conditions:
        column, _, values = condition.partition("=")
        if not column or not values:
            raise UserError(
                f"Write --filter as COLUMN=VALUE, such as site=stool, not {condition!r}."
            )
        parsed.setdefault(column, []).extend(values.split(","))
    return parsed


def reading_options(arguments: dict[str, Any], predictor: "Predictor") -> dict[str, Any]:
    """Those of a command's arguments that `add` has too, and what the model knows of its tables."""
    from microbiome_assets.cohorts.adding import Request

    options = {name: arguments[name] for name in Request.__annotations__ if name in arguments}
    views, trained = view_files(arguments["view"]), predictor.training.views
    if options["abundance"] and not predictor.genera:
        # As in `predict`, a model without taxa takes the abundance table for its first view.
        views = {predictor.first_view: options["abundance"], **views}
        options["abundance"] = []
    if not options["metadata"]:
        # As in `predict`, where it is the abundances' sheet.
        options["abundance_sheet"] = options["abundance_sheet"] or options["sheet"]
    return options | {
        "views": views,
        "scales": {name: trained[name].scale_ for name in views if name in trained},
        "holds_taxa": bool(predictor.genera),
        "filter": parsed_filter(options["filter"] or []),
    }


def given_files(abundance: list[Path] | None, view: list[str] | None) -> list[Path]:
    """The tables of measurements, of which there must be one."""
    files = [*(abundance or []), *(file for own in view_files(view).values() for file in own)]
    if not files:
        raise UserError("Give the samples' table with --abundance, or a view with --view.")
    return files

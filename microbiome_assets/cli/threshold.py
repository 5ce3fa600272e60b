"""`threshold`: a model for one site."""

from pathlib import Path
from typing import Annotated

import typer

from microbiome_assets.cli.options import labelled as given
from microbiome_assets.cli.options.model import Model, Version, find_model, refuse_place
from microbiome_assets.cli.options.reading import Decimal, MissingAsZero, SamplesIn
from microbiome_assets.cli.options.views import Views
from microbiome_assets.cli.startup import start_quickly
from microbiome_assets.errors import UserError


def threshold(
    model: Model,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The new model's folder.")
    ],
    abundance: given.Abundance = None,
    metadata: given.Metadata = None,
    view: Views = None,
    label: given.Label = None,
    control: given.Controls = None,
    specificity: Annotated[
        float | None, typer.Option(help="The share of controls to clear. By default, the model's.")
    ] = None,
    site: Annotated[str | None, typer.Option(help="The site's name. By default, DIR's.")] = None,
    version: Version = None,
    subject: given.Subject = None,
    sample: given.Sample = None,
    taxonomy: given.Taxonomy = None,
    renamings: given.Renamings = None,
    filter: given.Filter = None,
    id: given.Id = None,
    sheet: given.Sheet = None,
    abundance_sheet: given.AbundanceSheet = None,
    samples_in: SamplesIn = None,
    decimal: Decimal = None,
    missing: given.Missing = None,
    missing_as_zero: MissingAsZero = False,
    trained_on: given.TrainedOn = None,
) -> None:
    """Set a model's threshold on a site's own controls, and save that as a new model.

    Give 30 controls or more for 90% specificity, and 60 for 95%. Without --label, every sample
    is taken for a control.
    """
    start_quickly()
    arguments = dict(locals())
    if bool(label) != bool(control):
        raise UserError("Give --label and --control together, or neither if all are controls.")
    folder, title = find_model(model, version)
    refuse_place(output, given.given_files(abundance, view))

    from microbiome_assets.cohorts.labelled import read_controls, read_labelled
    from microbiome_assets.evaluation.frozen.thresholds import local_threshold
    from microbiome_assets.evaluation.frozen.training import recognising
    from microbiome_assets.models.predictor import Predictor
    from microbiome_assets.reports.export import to_csv
    from microbiome_assets.reports.frozen.local import save_local, threshold_table

    predictor = recognising(Predictor.load(folder), trained_on or [])
    rank, options = predictor.settings["rank"], given.reading_options(arguments, predictor)
    if label:
        assembly = read_labelled(rank, **options)
    else:
        features = {name: view.features_ for name, view in predictor.training.views.items()}
        assembly = read_controls(rank, predictor.genera, features, **options)
    local = local_threshold(predictor, assembly, specificity, site=site or output.resolve().name)
    save_local(local, output, folder)
    table = threshold_table(local)
    remarks = [
        f"Set the threshold of {title} for {100 * local.specificity:g}% specificity, on "
        f"{table['controls'].max():,} controls."
        + " Every sample was taken for a control."
        * (not label),
        *(f"  {note}" for note in [*predictor.caveats(), *local.local["notes"]]),
        f"Wrote the model {output}. Give it to predict or evaluate in place of {model}.",
    ]
    typer.echo(to_csv(table), nl=False)
    typer.echo("\n".join(remarks), err=True)

"""`evaluate`: score a frozen model on labelled samples."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from microbiome_assets.cli.options import labelled as given
from microbiome_assets.cli.options.model import Model, Version, find_model, refuse_place
from microbiome_assets.cli.options.reading import Decimal, MissingAsZero, SamplesIn
from microbiome_assets.cli.options.views import Views
from microbiome_assets.cli.startup import start_quickly
from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from microbiome_assets.cohorts.assembly import Assembly
    from microbiome_assets.evaluation.frozen.results import Evaluation


def evaluate(
    model: Model,
    abundance: given.Abundance = None,
    metadata: given.Metadata = None,
    view: Views = None,
    label: given.Label = None,
    case: given.Cases = None,
    control: given.Controls = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write the report here.")
    ] = None,
    version: Version = None,
    name: Annotated[str | None, typer.Option(help="What the report calls these samples.")] = None,
    prevalence: Annotated[
        float, typer.Option(help="Of the disease among those tested, for the report.")
    ] = 0.01,
    subgroups: given.Subgroups = None,
    batch: given.Batch = None,
    consequences: given.Consequences = None,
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
    """Test a saved model on labelled samples: a CSV of metrics with intervals, and a report."""
    start_quickly()
    arguments = dict(locals())
    files = given.given_files(abundance, view)
    if not 0 < prevalence < 1:
        raise UserError(f"--prevalence is a share, such as 0.01, not {prevalence:g}.")
    folder, title = find_model(model, version)

    from microbiome_assets.cohorts.labelled import read_labelled
    from microbiome_assets.evaluation.frozen.training import recognising
    from microbiome_assets.evaluation.frozen.validation import evaluate
    from microbiome_assets.models.predictor import Predictor
    from microbiome_assets.reports.export import to_csv

    if output is not None:
        from microbiome_assets.reports.frozen.folder import require_free, save_evaluation

        refuse_place(output, files)
        require_free(output)
    predictor = recognising(Predictor.load(folder), trained_on or [])
    options = given.reading_options(arguments, predictor)
    assembly = read_labelled(predictor.settings["rank"], **options)
    assembly.cohort = replace(assembly.checked(), name=name or files[0].resolve().name)
    remarks = _label_remarks(assembly, options)
    result = evaluate(predictor, assembly, title=title)
    remarks += _remarks(result)
    if output is None:
        remarks.append("For a report, add -o DIR.")
    else:
        remarks.append(f"Wrote {save_evaluation(result, output, prevalence)}.")
    typer.echo(to_csv(result.metrics), nl=False)
    typer.echo("\n".join(remarks), err=True)


def _label_remarks(assembly: "Assembly", options: dict[str, Any]) -> list[str]:
    """A class may be absent, but so it would seem after a slip in its value."""
    from microbiome_assets.cohorts.metadata.tables import value_counts

    cohort = assembly.checked().scorable
    values = f"The values of {options['label']!r} are {value_counts(cohort.records.diagnoses, 50)}."
    if not len(cohort):
        raise UserError(f"No sample is a case or a control. Choose --case and --control. {values}")
    if cohort.label.nunique() == 2 or cohort.others is None:
        return []
    return [f"No sample is a {'control' if cohort.label.any() else 'case'}. {values}"]


def _remarks(result: "Evaluation") -> list[str]:
    from microbiome_assets.reports.scores import class_sizes

    cases, controls = class_sizes(result.checked_cohort)
    failed = result.findings.query("not passed and check != 'samples_joined'")
    others = result.other_diagnoses.itertuples()
    return [
        f"Scored {cases:,} cases and {controls:,} controls with {result.evaluated['model'][0]}.",
        *(f"  {'Warning: ' * row.warning}{row.note}" for row in result.notes.itertuples()),
        *(f"  {row.check}: {row.message}" for row in failed.itertuples()),
        *(
            f"  {r.value:.0%} of {r.samples:,} with {r.diagnosis!r} are called a case."
            for r in others
        ),
        f"Verdict: {result.word}. {result.reason}",
    ]

"""`add`: bring a cohort into the project."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from microbiome_assets.cli.options import labelled as given
from microbiome_assets.cli.options.labelled import option, parsed_filter
from microbiome_assets.cli.options.reading import Decimal, HoldsTaxa, MissingAsZero, SamplesIn
from microbiome_assets.cli.options.views import Views, named_values, view_files
from microbiome_assets.cli.startup import start_quickly
from microbiome_assets.cohorts.views import VARIABLE_KINDS
from microbiome_assets.errors import UserError


def add(
    key: Annotated[str | None, typer.Argument(help="dataset.cohort, such as crc.lyon.")] = None,
    abundance: given.Abundance = None,
    metadata: given.Metadata = None,
    view: Views = None,
    scale: Annotated[
        list[str] | None,
        option("NAME=SCALE", "A view's scale: compositional, concentration or transformed."),
    ] = None,
    label: given.Label = None,
    case: given.Cases = None,
    control: given.Controls = None,
    exposures: Annotated[list[str] | None, option("A,B", "Host variables to learn from.")] = None,
    markers: Annotated[list[str] | None, option("A,B", "Clinical tests to learn from.")] = None,
    covariates: Annotated[list[str] | None, option("A,B", "Variables to adjust for.")] = None,
    subgroups: given.Subgroups = None,
    batch: given.Batch = None,
    consequences: given.Consequences = None,
    subject: given.Subject = None,
    sample: given.Sample = None,
    holds_taxa: HoldsTaxa = False,
    taxonomy: given.Taxonomy = None,
    renamings: given.Renamings = None,
    ena: Annotated[str | None, option("ACCESSION", "Fetch this study from ENA.")] = None,
    example: Annotated[
        str | None, option("NAME", "papers, crc, other-diseases or multiomics.")
    ] = None,
    role: Annotated[
        str | None,
        option("ROLE", "train, external (only scored) or background (non-cases).", "--role"),
    ] = None,
    filter: given.Filter = None,
    id: given.Id = None,
    sheet: given.Sheet = None,
    abundance_sheet: given.AbundanceSheet = None,
    samples_in: SamplesIn = None,
    decimal: Decimal = None,
    missing: given.Missing = None,
    missing_as_zero: MissingAsZero = False,
    citation: Annotated[str | None, option("TEXT", "The study's citation, for reports.")] = None,
) -> None:
    """Check a cohort's files, copy them into data/ and write its manifest."""
    start_quickly()
    options = {
        name: value for name, value in dict(locals()).items() if name not in ("key", "example")
    }
    if example is not None:
        if key or any(options.values()):
            raise UserError("--example takes no key and no other option.")
        _add_example(example)
    elif key is None:
        raise UserError("Give the cohort a key, as in `add crc.lyon …`, or use --example papers.")
    else:
        del options["view"], options["scale"]
        scales = named_values("--scale", scale or [], "metabolites=concentration")
        options["views"] = view_files(view)
        options["scales"] = {name: own[-1] for name, own in scales.items()}
        _add_files(key, options | {"filter": parsed_filter(filter or [])})


def _add_example(name: str) -> None:
    from microbiome_assets.cohorts.examples.public import add_example

    added = add_example(Path.cwd(), name)
    typer.echo(f"Added {', '.join(added)}." if added else f"The example {name} is there already.")
    if name == "other-diseases":
        typer.echo("They are scored by the model of crc, which `add --example crc` trains.")
    typer.echo("Next: microbiome-assets run (it downloads the public files once).")


def _add_files(key: str, options: dict[str, Any]) -> None:
    from microbiome_assets.checks.design import design_findings
    from microbiome_assets.cohorts.adding import add_cohort
    from microbiome_assets.cohorts.formats.kinds import ASSUMED_TAXA
    from microbiome_assets.cohorts.metadata.tables import value_counts

    assembly = add_cohort(Path.cwd(), key, **options)
    cohort = assembly.checked()
    samples, label = cohort.samples, cohort.scorable.label
    source = assembly.source.iloc[0]
    counts = [
        f"{kind.key}: {samples.table(view).shape[1]}" for view, kind in VARIABLE_KINDS.items()
    ]
    others = f"{len(cohort.others):,} with another diagnosis, " if cohort.others else ""
    noun = "features" if ASSUMED_TAXA in source["notes"] else "taxa"
    sizes = [f"{samples.abundance.shape[1]:,} {noun}"] * cohort.has_taxa
    sizes += [f"{view['view']}: {view['features']:,}" for view in assembly.views]
    typer.echo(
        f"Added {key}: {label.sum():,} cases and {(1 - label).sum():,} controls, {others}"
        f"{', '.join(sizes + counts)}."
    )
    if cohort.others:
        diagnoses = value_counts(cohort.records.diagnoses[cohort.others.ids])
        typer.echo(f"  Scored as other diagnoses: {diagnoses}.")
    if (notes := source["notes"].replace(ASSUMED_TAXA, "").strip()) and cohort.has_taxa:
        typer.echo(f"  {notes}")
    for view in assembly.views:
        typer.echo(
            f"  {view['view']} ({view['scale']}, in {view['samples']:,} samples): {view['notes']}"
        )
    if set_aside := json.loads(source["set_aside"]):
        typer.echo(f"  Set aside as metadata: {', '.join(map(repr, set_aside))}.")
    for finding in [*assembly.findings, *design_findings(cohort)]:
        if not finding.passed or (finding.check == "samples_joined" and assembly.left_out):
            typer.echo(f"  {finding.check}: {finding.message}")
    typer.echo(f"Its manifest is data/{key.replace('.', '/')}/cohort.yaml.")
    typer.echo(f"Next: microbiome-assets run {key.split('.')[0]}")

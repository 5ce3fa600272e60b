"""`add`: bring a cohort into the project."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from microbiome_assets.cli.options.reading import Decimal, MissingAsZero, SamplesIn
from microbiome_assets.cohorts.views import VARIABLE_KINDS
from microbiome_assets.errors import UserError


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def add(
    key: Annotated[str | None, typer.Argument(help="dataset.cohort, such as crc.lyon.")] = None,
    abundance: Annotated[
        list[Path] | None, _option("FILE", "The abundance table, or a folder of profiles.")
    ] = None,
    metadata: Annotated[
        list[Path] | None, _option("FILE", "The samples' metadata. Repeat to join several files.")
    ] = None,
    view: Annotated[
        list[str] | None,
        _option("NAME=FILE", "A further table, such as metabolites=mtb.tsv. Can be repeated."),
    ] = None,
    scale: Annotated[
        list[str] | None,
        _option("NAME=SCALE", "A view's scale: compositional, concentration or transformed."),
    ] = None,
    label: Annotated[str | None, _option("COL", "The column of diagnoses.", "--label")] = None,
    case: Annotated[list[str] | None, _option("V[,V]", "Its values for cases.")] = None,
    control: Annotated[list[str] | None, _option("V[,V]", "Its values for controls.")] = None,
    exposures: Annotated[list[str] | None, _option("A,B", "Host variables to learn from.")] = None,
    markers: Annotated[list[str] | None, _option("A,B", "Clinical tests to learn from.")] = None,
    covariates: Annotated[list[str] | None, _option("A,B", "Variables to adjust for.")] = None,
    subgroups: Annotated[list[str] | None, _option("A,B", "Variables to report by.")] = None,
    batch: Annotated[list[str] | None, _option("A,B", "Sites, kits, plates or runs.")] = None,
    consequences: Annotated[
        list[str] | None, _option("A,B", "Columns that follow from the diagnosis, such as a stage.")
    ] = None,
    subject: Annotated[str | None, _option("COL", "The person that a sample is from.")] = None,
    sample: Annotated[str | None, _option("COL", "The sample that a run belongs to.")] = None,
    taxonomy: Annotated[Path | None, _option("FILE", "The lineages of OTUs or variants.")] = None,
    renamings: Annotated[
        Path | None, _option("FILE", "Other names of taxa, each beside the name to use.")
    ] = None,
    ena: Annotated[str | None, _option("ACCESSION", "Fetch this study from ENA.")] = None,
    example: Annotated[
        str | None, _option("NAME", "papers, crc, other-diseases or multiomics.")
    ] = None,
    role: Annotated[
        str | None,
        _option("ROLE", "train, external (only scored) or background (non-cases).", "--role"),
    ] = None,
    filter: Annotated[
        list[str] | None, _option("COL=V[,V]", "Keep only these rows. Can be repeated.")
    ] = None,
    id: Annotated[str | None, _option("COL", "The metadata's column of ids.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The metadata's sheet.")] = None,
    abundance_sheet: Annotated[str | None, _option("NAME", "The abundances' sheet.")] = None,
    samples_in: SamplesIn = None,
    decimal: Decimal = None,
    missing: Annotated[list[str] | None, _option("V[,V]", "More words for missing.")] = None,
    missing_as_zero: MissingAsZero = False,
    citation: Annotated[str | None, _option("TEXT", "The study's citation, for reports.")] = None,
) -> None:
    """Check a cohort's files, copy them into data/ and write its manifest."""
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
        views = named_values("--view", view or [], "metabolites=mtb.tsv")
        scales = named_values("--scale", scale or [], "metabolites=concentration")
        options["views"] = {
            name: [Path(p).expanduser() for p in own] for name, own in views.items()
        }
        options["scales"] = {name: own[-1] for name, own in scales.items()}
        _add_files(key, options | {"filter": parsed_filter(filter or [])})


def named_values(option: str, texts: list[str], example: str) -> dict[str, list[str]]:
    parsed: dict[str, list[str]] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name or not value:
            raise UserError(f"Write {option} with the view's name, as in {example}, not {text!r}.")
        parsed.setdefault(name, []).append(value)
    return parsed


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
    from microbiome_assets.cohorts.metadata.tables import value_counts

    assembly = add_cohort(Path.cwd(), key, **options)
    cohort = assembly.checked()
    samples, label = cohort.samples, cohort.scorable.label
    source = assembly.source.iloc[0]
    counts = [
        f"{kind.key}: {samples.table(view).shape[1]}" for view, kind in VARIABLE_KINDS.items()
    ]
    others = f"{len(cohort.others):,} with another diagnosis, " if cohort.others else ""
    sizes = [f"{samples.abundance.shape[1]:,} taxa"] * cohort.has_taxa
    sizes += [f"{view['view']}: {view['features']:,}" for view in assembly.views]
    typer.echo(
        f"Added {key}: {label.sum():,} cases and {(1 - label).sum():,} controls, {others}"
        f"{', '.join(sizes + counts)}."
    )
    if cohort.others:
        diagnoses = value_counts(cohort.records.diagnoses[cohort.others.ids])
        typer.echo(f"  Scored as other diagnoses: {diagnoses}.")
    if source["notes"] and cohort.has_taxa:
        typer.echo(f"  {source['notes']}")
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

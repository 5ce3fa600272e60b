"""From a cohort's files, and from ENA, to its raw tables."""

from typing import Any

from microbiome_assets.cohorts.manifest import COLUMN_KEYS, Manifest, has_views
from microbiome_assets.cohorts.remote import sources
from microbiome_assets.cohorts.remote.sources import Files
from microbiome_assets.cohorts.results import (
    EnaRuns,
    EnaSamples,
    RawAbundance,
    RawMetadata,
    RawViews,
)
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.pipeline.steps.declaration import step


@step(
    "cohort",
    "raw",
    manifest=["ena"],
    replies=[sources.ENA_RUNS],
    needed_by=lambda manifest: manifest.uses_ena_metadata,
    tried_for=lambda manifest: bool(manifest.ena) and not sources.is_offline(),
)
def raw_ena_runs(manifest: Manifest, files: Files) -> EnaRuns:
    """The study's sequencing runs at ENA, where the manifest gives an accession."""
    from microbiome_assets.cohorts.remote import ena

    return EnaRuns(raw_ena_runs=ena.run_table(str(manifest.ena), files.cache))


@step(
    "cohort",
    "raw",
    manifest=["ena"],
    replies=[sources.ENA_SAMPLES],
    needed_by=lambda manifest: manifest.uses_ena_metadata,
)
def raw_ena_samples(manifest: Manifest, files: Files, raw_ena_runs: EnaRuns) -> EnaSamples:
    """The attributes of the study's samples at ENA, for a cohort whose metadata they are."""
    from microbiome_assets.cohorts.remote import ena

    table = ena.sample_attributes(str(manifest.ena), files.cache, raw_ena_runs.raw_ena_runs)
    return EnaSamples(raw_ena_samples=table)


@step(
    "cohort",
    "raw",
    settings=["rank"],
    # The metadata's ids can be all that tells which way round the table is.
    manifest=[
        "abundance",
        "holds_taxa",
        "taxonomy",
        "renamings",
        "metadata",
        "ena",
        "profiler",
        "decimal",
        *COLUMN_KEYS,
    ],
    replies=[sources.MGNIFY_TABLE, sources.MGNIFY_CHOICE, sources.ENA_ASSEMBLIES],
    offers=["embedded_metadata"],
    checks=["unique_ids", "valid_abundances"],
)
def raw_abundance(
    manifest: Manifest,
    files: Files,
    settings: Settings,
    raw_ena_runs: EnaRuns | None,
    raw_ena_samples: EnaSamples | None,
) -> RawAbundance:
    """The abundance table as its file has it: a row a sample, a column a taxon."""
    from microbiome_assets.cohorts.loading import read_abundance

    return read_abundance(manifest, files, settings.rank, _archived(raw_ena_runs, raw_ena_samples))


@step(
    "cohort",
    "raw",
    manifest=["views", "metadata", "decimal", *COLUMN_KEYS],
    offers=["view_metadata"],
    needed_by=has_views,
    checks=["unique_ids", "valid_abundances"],
)
def raw_views(
    manifest: Manifest,
    files: Files,
    embedded_metadata: Any,
    raw_ena_runs: EnaRuns | None,
    raw_ena_samples: EnaSamples | None,
) -> RawViews:
    """Each further view as its file has it, in a table of its own: `raw_metabolites` and so on."""
    from microbiome_assets.cohorts.loading import read_views

    archived = _archived(raw_ena_runs, raw_ena_samples)
    return read_views(manifest, files, embedded_metadata["sample_id"], archived) or RawViews.empty()


@step(
    "cohort",
    "raw",
    manifest=["metadata", "subcohorts", "decimal", *COLUMN_KEYS],
    checks=["unique_ids"],
)
def raw_metadata(
    manifest: Manifest,
    files: Files,
    embedded_metadata: Any,
    view_metadata: Any,
    raw_ena_runs: EnaRuns | None,
    raw_ena_samples: EnaSamples | None,
) -> RawMetadata:
    """The metadata files, joined by sample id, before any recoding."""
    from microbiome_assets.cohorts.loading import read_metadata

    archived = _archived(raw_ena_runs, raw_ena_samples)
    return read_metadata(manifest, files, embedded_metadata, archived, view_metadata)


def _archived(runs: EnaRuns | None, samples: EnaSamples | None) -> Any:
    from microbiome_assets.cohorts.remote.ena import sample_table

    return sample_table(runs.raw_ena_runs, samples.raw_ena_samples) if runs and samples else None

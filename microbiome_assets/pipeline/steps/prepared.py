"""From a cohort's raw tables to checked, imputed and filtered ones."""

from dataclasses import replace
from typing import TYPE_CHECKING

from microbiome_assets.cohorts.manifest import COLUMN_KEYS, ROLES, Manifest
from microbiome_assets.cohorts.results import (
    CheckedCohort,
    FilteredFeatures,
    ImputedMetadata,
    RawAbundance,
    RawMetadata,
    RawViews,
)
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import VARIABLE_KINDS
from microbiome_assets.pipeline.project import cohort_of
from microbiome_assets.pipeline.steps.declaration import Result, step

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort


@step(
    "cohort",
    "prepared",
    settings=["rank"],
    manifest=["role", "missing", "decimal", *COLUMN_KEYS],
    roles=ROLES,
    offers=["cohort", "records", "abundance_source", "listed_subcohorts"],
    checks=[
        *("ids_in_common", "both_classes", "enough_samples", "samples_joined", "empty_samples"),
        *("taxa_named", "views_joined", "duplicate_profiles", "label_giveaways", "label_copies"),
        *("depth_confounding", "host_confounding", "batch_confounding", "age_confounding"),
    ],
)
def checked_cohort(
    key: str,
    manifest: Manifest,
    settings: Settings,
    raw_abundance: RawAbundance,
    raw_metadata: RawMetadata,
    raw_views: RawViews | None,
) -> Result[CheckedCohort]:
    """The labelled samples, joined and checked, neither imputed nor filtered."""
    from microbiome_assets.checks.design import design_findings
    from microbiome_assets.cohorts.assembly import assemble
    from microbiome_assets.cohorts.cohort import Records

    assembly = assemble(
        cohort_of(key), manifest, settings.rank, raw_abundance, raw_metadata, raw_views
    )
    cohort = assembly.checked()
    assembly.findings += design_findings(cohort)
    # Apart, so that no model can reach the records, and an edit to them refits none.
    parts = {
        "cohort": replace(cohort, records=Records(), rank=None, recipes=None),
        "records": cohort.records,
    }
    return Result(assembly.tables(), parts)


@step("cohort", "prepared", settings=["seed"], can_skip=True)
def imputed_metadata(cohort: "Cohort", settings: Settings) -> ImputedMetadata:
    """Exposures and markers filled in by missForest, without the label. For statistics only."""
    from microbiome_assets.models.imputation import impute_variables

    filled = impute_variables(cohort.samples, settings.seed).variables
    return ImputedMetadata(
        imputed_metadata=filled.rename_axis("sample_id").reset_index(),
        imputed_cells=[
            (name, VARIABLE_KINDS[view].role, values.isna().sum())
            for view, table in cohort.samples.variable_tables.items()
            for name, values in table.items()
        ],
    )


@step(
    "cohort", "prepared", settings=["min_prevalence", "normalisation"], can_skip=True, of_taxa=True
)
def filtered_features(cohort: "Cohort", settings: Settings) -> FilteredFeatures:
    """The taxa that pass the prevalence filter, normalised, without the label."""
    import pandas as pd

    from microbiome_assets.models.preparation import TaxonFilter

    samples = cohort.samples
    taxa = TaxonFilter(settings.min_prevalence, settings.normalisation).fit(samples)
    table = pd.DataFrame(taxa.transform(samples), samples.ids.rename("sample_id"), list(taxa.taxa_))
    return FilteredFeatures(filtered_features=table.reset_index())

"""Descriptions of a whole cohort. None of them feeds a model."""

from dataclasses import replace
from typing import TYPE_CHECKING

from microbiome_assets.cohorts.results import FilteredFeatures, ImputedMetadata
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.results import SelectedCovariates
from microbiome_assets.pipeline.steps.declaration import step
from microbiome_assets.stats.results import (
    AdjustedAbundance,
    Cooccurrence,
    DifferentialAbundance,
    Diversity,
    ExposureNetwork,
    Mediation,
    MethodAgreement,
)

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort, Records


@step("cohort", "statistics", settings=["seed", "covariates"], can_skip=True, of_taxa=True)
def differential_abundance(
    cohort: "Cohort", records: "Records", imputed_metadata: ImputedMetadata, settings: Settings
) -> DifferentialAbundance:
    """Each taxon against the label: Wilcoxon, generalized fold change, ZIBB or MCC, with BH."""
    from microbiome_assets.stats.differential import differential_abundance

    exposures = imputed_metadata.like(cohort.samples.exposures)
    return differential_abundance(replace(cohort, records=records), exposures, settings)


@step(
    "cohort",
    "statistics",
    settings=["seed", "covariates"],
    offers=["adjusted_covariates"],
    can_skip=True,
)
def adjusted_abundance(
    cohort: "Cohort", records: "Records", settings: Settings
) -> AdjustedAbundance:
    """Each feature's log2 fold change and presence, in every view, adjusted for covariates."""
    from microbiome_assets.stats.adjusted import adjusted_abundance

    return adjusted_abundance(replace(cohort, records=records), settings)


@step("cohort", "statistics", settings=["covariates", "ancombc"], can_skip=True, of_taxa=True)
def method_agreement(
    cohort: "Cohort",
    records: "Records",
    adjusted_abundance: AdjustedAbundance,
    differential_abundance: DifferentialAbundance,
    settings: Settings,
) -> MethodAgreement:
    """Which tests of differential abundance find each taxon, with ANCOM-BC if it is set."""
    from microbiome_assets.stats.adjusted.agreement import method_agreement
    from microbiome_assets.stats.adjusted.ancombc import ancombc

    corrected = ancombc(replace(cohort, records=records), settings) if settings.ancombc else None
    return method_agreement(adjusted_abundance, differential_abundance, corrected)


@step("cohort", "statistics", settings=["seed"], can_skip=True, of_taxa=True)
def diversity(cohort: "Cohort", settings: Settings) -> Diversity:
    """Shannon diversity with Wilcoxon, and Bray-Curtis PCoA with PERMANOVA."""
    from microbiome_assets.stats.diversity import diversity

    return diversity(cohort, settings)


@step(
    "cohort",
    "statistics",
    settings=["seed", "covariates", "mediation_outcome", "mediation_interaction"],
    can_skip=True,
    of_taxa=True,
)
def mediation_results(
    cohort: "Cohort", records: "Records", imputed_metadata: ImputedMetadata, settings: Settings
) -> Mediation:
    """Mediation in both directions between exposures and the taxa that track the label."""
    from microbiome_assets.stats.mediation import mediation_links

    exposures = imputed_metadata.like(cohort.samples.exposures)
    return mediation_links(replace(cohort, records=records), exposures, settings)


@step(
    "cohort",
    "statistics",
    settings=["seed", "covariates", "min_prevalence", "normalisation"],
    can_skip=True,
    of_taxa=True,
)
def selected_covariates(
    cohort: "Cohort", records: "Records", imputed_metadata: ImputedMetadata, settings: Settings
) -> SelectedCovariates:
    """Bayesian mediation: the clinical variables that link a microbiome score to the label."""
    from microbiome_assets.evaluation.clinical_mediation import clinical_mediation

    exposures = imputed_metadata.like(cohort.samples.exposures)
    return clinical_mediation(replace(cohort, records=records), exposures, settings)


@step("cohort", "statistics", settings=["min_prevalence"], can_skip=True, of_taxa=True)
def exposure_network(
    cohort: "Cohort", imputed_metadata: ImputedMetadata, settings: Settings
) -> ExposureNetwork:
    """Spearman correlations of taxa with exposures, with BH."""
    from microbiome_assets.stats.exposure_network import exposure_network

    return exposure_network(cohort, imputed_metadata.like(cohort.samples.exposures), settings)


@step("cohort", "statistics", can_skip=True, of_taxa=True)
def cooccurrence_network(
    cohort: "Cohort", filtered_features: FilteredFeatures, settings: Settings
) -> Cooccurrence:
    """WGCNA modules of the filtered taxa, their link to the label, and their keystone taxa."""
    from microbiome_assets.stats.cooccurrence import cooccurrence_network

    return cooccurrence_network(cohort, settings, filtered_features.filtered_features.columns[1:])

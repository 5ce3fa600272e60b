"""Descriptions of a whole cohort. None of them feeds a model."""

from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.pipeline.steps.inputs import (
    checked_cohort,
    filtered_features,
    imputed_metadata,
)
from microbiome_assets.pipeline.work import CohortWork


@step("cohort", "statistics", checked_cohort, imputed_metadata)
def differential_abundance(work: CohortWork) -> Result:
    """Each taxon against the label: Wilcoxon, generalized fold change, ZIBB or MCC, with BH."""
    from microbiome_assets.stats import differential

    exposures = work.imputed_exposures()
    tables = differential.differential_abundance(work.cohort(), exposures, work.settings)
    taxa = tables["differential_abundance"]
    numbers = {"taxa at p < 0.05": (taxa.p < 0.05).sum(), "taxa at q < 0.05": (taxa.q < 0.05).sum()}
    return Result(tables, numbers)


@step("cohort", "statistics", checked_cohort)
def diversity(work: CohortWork) -> Result:
    """Shannon diversity with Wilcoxon, and Bray-Curtis PCoA with PERMANOVA."""
    from microbiome_assets.stats import diversity

    tables = diversity.diversity(work.cohort(), work.settings)
    return Result(tables, {f"{row.measure} p": row.p for row in tables["diversity"].itertuples()})


@step("cohort", "statistics", checked_cohort, imputed_metadata)
def mediation_results(work: CohortWork) -> Result:
    """Mediation in both directions between exposures and the taxa that track the label."""
    from microbiome_assets.stats.mediation import mediation_links

    tables = mediation_links(work.cohort(), work.imputed_exposures(), work.settings)
    pairs = tables["mediation_results"]
    return Result(
        tables, {"links": pairs.link.sum(), "links by the paper's rule": pairs.paper_link.sum()}
    )


@step("cohort", "statistics", checked_cohort, imputed_metadata)
def selected_covariates(work: CohortWork) -> Result:
    """Bayesian mediation: the clinical variables that link a microbiome score to the label."""
    from microbiome_assets.evaluation.clinical_mediation import clinical_mediation

    tables = clinical_mediation(work.cohort(), work.imputed_exposures(), work.settings)
    return Result(tables, {"selected": tables["selected_covariates"].selected.sum()})


@step("cohort", "statistics", checked_cohort, imputed_metadata)
def exposure_network(work: CohortWork) -> Result:
    """Spearman correlations of taxa with exposures, with BH."""
    from microbiome_assets.stats import exposure_network

    exposures = work.imputed_exposures()
    tables = exposure_network.exposure_network(work.cohort(), exposures, work.settings)
    return Result(tables, {"associations": tables["exposure_network"].significant.sum()})


@step("cohort", "statistics", checked_cohort, filtered_features)
def cooccurrence_network(work: CohortWork) -> Result:
    """WGCNA modules of the filtered taxa, their link to the label, and their keystone taxa."""
    from microbiome_assets.stats import cooccurrence

    taxa = work.shelf("filtered_features").table("filtered_features").columns[1:]
    tables = cooccurrence.cooccurrence_network(work.cohort(), work.settings, taxa)
    return Result(tables, {"modules": len(tables["module_status"])})

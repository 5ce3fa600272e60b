"""From a cohort's files to checked, imputed and filtered tables."""

from dataclasses import asdict

from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.pipeline.steps.declaration import Result, step
from microbiome_assets.pipeline.work import CohortWork


@step("cohort", "raw", checks=("unique_ids", "valid_abundances"))
def raw_abundance(work: CohortWork) -> Result:
    """The abundance table as its file has it: a row a sample, a column a taxon."""
    from microbiome_assets.cohorts.loading import read_raw_abundance

    tables = read_raw_abundance(work.project.data_of(work.source.key), work.project.cache)
    source = tables["abundance_source"].iloc[0]
    return Result(tables, {"taxa": len(tables["lineages"]), "format": source["format"]})


@step("cohort", "raw", checks=("unique_ids",))
def raw_metadata(work: CohortWork) -> Result:
    """The metadata files, joined by sample id, before any recoding."""
    from microbiome_assets.cohorts.loading import read_raw_metadata

    tables = read_raw_metadata(work.project.data_of(work.source.key), work.project.cache)
    return Result(tables, {"variables": tables["raw_metadata"].shape[1] - 1})


@step("cohort", "raw", when="optional")
def raw_ena_runs(work: CohortWork) -> Result:
    """The study's sequencing runs at ENA, where the manifest gives an accession."""
    from microbiome_assets.cohorts.loading import read_ena_runs

    tables = read_ena_runs(work.project.data_of(work.source.key), work.project.cache)
    return Result(tables, {"accession": work.source.manifest.ena})


_COHORT_CHECKS = (
    "ids_in_common",
    "both_classes",
    "enough_samples",
    "samples_joined",
    "empty_samples",
    "duplicate_profiles",
    "label_giveaways",
    "depth_confounding",
    "batch_confounding",
    "age_confounding",
)


@step("cohort", "prepared", raw_abundance, raw_metadata, checks=_COHORT_CHECKS)
def checked_cohort(work: CohortWork) -> Result:
    """The labelled samples, joined and checked, neither imputed nor filtered."""
    import pandas as pd

    from microbiome_assets.cohorts.loading import assemble
    from microbiome_assets.pipeline.project import cohort_of
    from microbiome_assets.pipeline.storage.cohorts import write_cohort
    from microbiome_assets.stats.study_checks import study_findings

    raw = work.tables()
    assembly = assemble(cohort_of(work.source.key), work.source.manifest, work.settings, raw)
    cohort = assembly.cohort
    if cohort is None:
        blocking = [f for f in assembly.findings if f.severity == "blocking" and not f.passed]
        raise BlockedError(blocking[0].check, blocking[0].message)
    write_cohort(work.folder, cohort)
    findings = [*assembly.findings, *study_findings(cohort, assembly.covariables)]
    samples = pd.DataFrame({"label": cohort.label, "group": cohort.samples.groups})
    listed = [(name, sample) for name, ids in assembly.subcohorts.items() for sample in ids]
    tables = {
        "checked_cohort": samples.rename_axis("sample_id").reset_index(),
        "findings": pd.DataFrame([asdict(finding) for finding in findings]),
        "excluded_samples": assembly.excluded,
        "listed_subcohorts": pd.DataFrame(listed, columns=["subcohort", "sample_id"]),
        "abundance_source": raw["abundance_source"],
        "lineages": cohort.samples.lineages.rename_axis("taxon").reset_index(name="lineage"),
    }
    numbers = {
        "cases": cohort.label.sum(),
        "controls": len(cohort) - cohort.label.sum(),
        "taxa": cohort.samples.abundance.shape[1],
        "samples left out": len(assembly.excluded),
    }
    return Result(tables, numbers, findings)


@step("cohort", "prepared", checked_cohort)
def imputed_metadata(work: CohortWork) -> Result:
    """Exposures and markers filled in by missForest, without the label. For statistics only."""
    import pandas as pd

    from microbiome_assets.models.imputation import impute_variables

    samples = work.cohort().samples
    filled = impute_variables(samples, work.settings.seed)
    table = pd.concat([filled.exposures, filled.table(MARKERS)], axis=1)
    gaps = pd.DataFrame(
        [
            (name, kind, int(values.isna().sum()))
            for kind, variables in (
                ("exposure", samples.exposures),
                ("marker", samples.table(MARKERS)),
            )
            for name, values in variables.items()
        ],
        columns=["variable", "kind", "missing"],
    )
    tables = {"imputed_metadata": table.rename_axis("sample_id").reset_index()}
    return Result(tables | {"imputed_cells": gaps}, {"cells imputed": gaps["missing"].sum()})


@step("cohort", "prepared", checked_cohort)
def filtered_features(work: CohortWork) -> Result:
    """The taxa that pass the prevalence filter, normalised, without the label."""
    import pandas as pd

    from microbiome_assets.models.preparation import TaxonFilter

    samples, settings = work.cohort().samples, work.settings
    taxa = TaxonFilter(settings.min_prevalence, settings.normalisation).fit(samples)
    table = pd.DataFrame(taxa.transform(samples), samples.ids.rename("sample_id"), list(taxa.taxa_))
    numbers = {"taxa kept": table.shape[1], "taxa seen": samples.abundance.shape[1]}
    return Result({"filtered_features": table.reset_index()}, numbers)

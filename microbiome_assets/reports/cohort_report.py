"""The report on one cohort."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from microbiome_assets.checks.results import Verdict
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import VARIABLE_KINDS
from microbiome_assets.evaluation.results import (
    Confounding,
    ExposurePredictability,
    GraphSensitivity,
    LeakageAudit,
    MethodComparison,
    SelectedCovariates,
    Validation,
)
from microbiome_assets.evaluation.verdicts import cohort_verdict
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts import (
    community,
    comparisons,
    exposures,
    modules,
    performance,
)
from microbiome_assets.reports.journal.checklist import checklist_section
from microbiome_assets.reports.journal.files import Report
from microbiome_assets.reports.journal.flow import sample_flow
from microbiome_assets.reports.journal.participants import participant_blocks, who_they_are
from microbiome_assets.reports.journal.subgroups import (
    stage_points,
    subgroup_blocks,
    subgroup_methods,
)
from microbiome_assets.reports.opening.answer import answer
from microbiome_assets.reports.page import Block, Listing, Point, Section, render
from microbiome_assets.reports.scores import class_sizes, clinical_variables, fold_count
from microbiome_assets.reports.sections import listings, views
from microbiome_assets.reports.sections.abundance import abundance_blocks, abundance_methods
from microbiome_assets.reports.sections.biomarkers import (
    biomarker_blocks,
    biomarker_methods,
    panel_blocks,
)
from microbiome_assets.reports.sections.common import (
    charts_of,
    clinical_methods,
    methods_section,
    performance_blocks,
)
from microbiome_assets.reports.sections.methods import cohort_methods, cross_validation_evidence
from microbiome_assets.reports.sections.other_cohorts import (
    diagnosis_blocks,
    diagnosis_points,
    role_methods,
)
from microbiome_assets.reports.sections.verdicts import adjustment_blocks
from microbiome_assets.stats.results import (
    AdjustedAbundance,
    Cooccurrence,
    DifferentialAbundance,
    Diversity,
    ExposureNetwork,
    Mediation,
)
from microbiome_assets.tables import AnyTables


def cohort_report(
    key: str, tables: AnyTables, settings: Settings, about: Mapping[str, Any] | None = None
) -> Report:
    """One self-contained HTML page, which opens with the answer.

    Args:
        tables: Those of `validate`, and of any other analyses of the cohort, by name.
        about: Any of `citation`, `ena`, `simulated`, `versions` (of libraries, by name) and
            `diagnoses` (the manifest's, by key).

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.evaluation.validation import validate
    >>> cohort, settings = simulate_cohort(effect=0).cohort, Settings(repeats=1)
    >>> tables = validate(cohort, settings, models=["random_forest"])
    >>> "No signal" in cohort_report("demo.null", tables, settings, {"simulated": True})
    True
    """
    tables = views.applicable(tables)
    about, scores = about or {}, Validation.of(tables)
    caveats = listings.warning_points(CheckedCohort.findings.or_empty(tables))
    verdict = Verdict.of(tables) or cohort_verdict(scores)
    evidence = cross_validation_evidence(scores)
    caveats = [*diagnosis_points(tables, settings.specificity), *caveats]
    opening = answer(
        scores,
        verdict,
        settings,
        "in this cohort",
        evidence,
        caveats,
        on_rates=stage_points(tables),
    )
    has_samples = CheckedCohort.checked_cohort.is_in(tables)
    flow = sample_flow({key: tables}, [key], scores.predictions) if has_samples else None
    sections = [
        Section("Participants", participant_blocks(tables, flow)),
        Section("Checks", [*_checks(tables, scores), *adjustment_blocks(verdict)]),
        Section(
            "Performance", [*performance_blocks(scores, settings, verdict), *_variables(scores)]
        ),
        Section("Other diagnoses", diagnosis_blocks(tables)),
        Section("Subgroups", subgroup_blocks(tables, verdict)),
        Section(
            "Biomarkers", biomarker_blocks(tables, verdict, AdjustedAbundance.adjusted_abundance)
        ),
        Section("Panel", panel_blocks(tables, verdict)),
        Section("Differential abundance", abundance_blocks(tables, verdict)),
        Section("Diversity", _diversity(tables)),
        Section("Mediation", _mediation(tables)),
        Section("Networks", _networks(tables)),
        Section("Between views", views.between_views_blocks(tables)),
        *_deep_sections(tables),
        methods_section(
            [
                *cohort_methods(tables, settings),
                *clinical_methods(clinical_variables(scores)),
                *subgroup_methods(tables),
                *abundance_methods(tables),
                *views.view_methods(tables),
                *biomarker_methods(tables),
                *role_methods(tables),
            ],
            about,
        ),
    ]
    sections.append(checklist_section(sections))
    who = who_they_are({key: tables}, about.get("diagnoses", {}))
    page = render("Cohort", key, _facts(tables, scores), opening, sections, about, tables, who)
    return Report.of(page, sections)


def _facts(tables: AnyTables, scores: Validation) -> list[str]:
    samples = CheckedCohort.checked_cohort.or_empty(tables)
    cases, controls = class_sizes(samples if len(samples) else scores.predictions)
    facts = [wording.counted(cases, "case"), wording.counted(controls, "control")]
    if DifferentialAbundance.differential_abundance.is_in(tables):
        taxa = DifferentialAbundance.of(tables).differential_abundance
        facts.append(wording.counted(len(taxa), "taxon", "taxa"))
    facts += views.view_facts(tables)
    for view, kind in VARIABLE_KINDS.items():
        if count := (scores.single_variables["kind"] == kind.role).sum():
            facts.append(wording.counted(count, wording.variable_noun(view)))
    return facts


def _checks(tables: AnyTables, scores: Validation) -> list[Block]:
    blocks: list[Block] = []
    if CheckedCohort.findings.is_in(tables):
        blocks += listings.check_listings(CheckedCohort.of(tables).findings)
    blocks += views.view_listings(tables)
    excluded, variables = CheckedCohort.excluded_samples.or_empty(tables), scores.left_out
    nothing = []
    if len(excluded):
        blocks.append(listings.excluded_listing(excluded))
    elif CheckedCohort.excluded_samples.is_in(tables):
        nothing.append("No sample was left out.")
    if len(variables):
        folds = fold_count(scores.predictions)
        shown = pd.DataFrame(
            {
                "Variable": variables["variable"],
                "Folds": [f"{count} of {folds}" for count in variables["folds"]],
                "Why": variables["reason"],
            }
        )
        title = f"{wording.counted(len(variables), 'variable')} kept out of the models"
        note = "Each fold decides on its own training samples, and the counts are one fold's."
        blocks.append(Listing("left_out", title, shown, variables, note, folded=len(shown) > 20))
    elif len(scores.single_variables):
        nothing.append("No variable was kept out of the models.")
    return blocks + [" ".join(nothing)] * bool(nothing)


def _variables(scores: Validation) -> list[Block]:
    return [performance.single_variables_chart(scores)] if len(scores.single_variables) else []


def _diversity(tables: AnyTables) -> list[Block]:
    return charts_of(tables, Diversity.diversity, community.pcoa_chart, community.shannon_chart)


def _mediation(tables: AnyTables) -> list[Block]:
    links, covariates = Mediation.mediation_results, SelectedCovariates.selected_covariates
    charts = charts_of(tables, links, exposures.mediation_chart)
    charts += charts_of(tables, covariates, exposures.selected_covariates_chart)
    tested = any(len(table.or_empty(tables)) for table in (links, covariates))
    caveat = Point(
        "These data cannot prove a direction.",
        "In a case-control study, a link from an exposure (a clinical variable) through a taxon "
        "to the disease may as well run the other way, follow from the disease, or have a cause "
        "that was not recorded. A link is a hypothesis.",
        warning=True,
    )
    return [caveat, *charts] if tested else charts


def _networks(tables: AnyTables) -> list[Block]:
    blocks = charts_of(tables, ExposureNetwork.exposure_network, exposures.exposure_network_chart)
    blocks += charts_of(tables, Cooccurrence.module_status, modules.module_status_chart)
    if len(Cooccurrence.module_status.or_empty(tables)):
        blocks += [modules.module_chart(tables), modules.soft_threshold_chart(tables)]
    return blocks


def _deep_sections(tables: AnyTables) -> list[Section]:
    compared = comparisons.methods_chart, comparisons.paired_differences_chart
    methods = charts_of(tables, MethodComparison.method_comparison, *compared)
    if methods:
        methods.append(listings.comparison_listing(MethodComparison.of(tables)))
    methods += charts_of(
        tables, GraphSensitivity.graph_sensitivity, comparisons.graph_sensitivity_chart
    )
    confounders = charts_of(tables, Confounding.confounding, community.confounding_chart)
    confounders += charts_of(
        tables,
        ExposurePredictability.exposure_predictability,
        exposures.exposure_predictability_chart,
    )
    audit = charts_of(tables, LeakageAudit.leakage_audit, comparisons.leakage_chart)
    optimistic = Point(
        "Some figures in this section are optimistic on purpose.",
        "They show what this cohort would seem to score if test samples leaked into training. "
        "Every score elsewhere in this report is strict.",
        warning=True,
    )
    return [
        Section("Confounding", confounders),
        Section("Other methods", methods),
        Section("Leakage audit", [optimistic, *audit] if audit else []),
    ]

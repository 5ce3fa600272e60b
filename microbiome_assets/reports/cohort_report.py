"""The report on one cohort."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.reports import listings, wording
from microbiome_assets.reports.answers import answer, has_signal
from microbiome_assets.reports.chart import Tables
from microbiome_assets.reports.charts import (
    biomarkers,
    community,
    comparisons,
    exposures,
    modules,
    performance,
)
from microbiome_assets.reports.methods import cohort_methods, cross_validation_evidence
from microbiome_assets.reports.page import Block, Listing, Point, Section, render
from microbiome_assets.reports.scores import class_sizes, first, fold_count, headline
from microbiome_assets.reports.sections import charts_of, methods_section, performance_blocks


def cohort_report(
    key: str, tables: Tables, settings: Settings, about: Mapping[str, Any] | None = None
) -> str:
    """One self-contained HTML page, which opens with the answer.

    Args:
        tables: Those of `validate`, and of any other analyses of the cohort, by name.
        about: Any of `citation`, `ena`, `simulated` and `versions` (of libraries, by name).

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.evaluation.validation import validate
    >>> cohort, settings = simulate_cohort(effect=0).cohort, Settings(repeats=1)
    >>> tables = validate(cohort, settings, models=["random_forest"])
    >>> "No signal" in cohort_report("demo.null", tables, settings, {"simulated": True})
    True
    """
    about = about or {}
    caveats = listings.warning_points(tables["findings"]) if "findings" in tables else []
    opening = answer(tables, settings, "in this cohort", cross_validation_evidence(tables), caveats)
    sections = [
        Section("Checks", _checks(tables)),
        Section("Performance", [*performance_blocks(tables, settings), *_variables(tables)]),
        Section("Biomarkers", _biomarkers(tables)),
        Section(
            "Differential abundance",
            charts_of(
                tables, "differential_abundance", community.volcano_chart, community.top_taxa_chart
            ),
        ),
        Section(
            "Diversity",
            charts_of(tables, "diversity", community.pcoa_chart, community.shannon_chart),
        ),
        Section("Mediation", _mediation(tables)),
        Section("Networks", _networks(tables)),
        *_deep_sections(tables),
        methods_section(cohort_methods(tables, settings), about),
    ]
    return render("Cohort", key, _facts(tables), opening, sections, about)


def _facts(tables: Tables) -> list[str]:
    cases, controls = class_sizes(tables.get("checked_cohort", tables["predictions"]))
    facts = [wording.counted(cases, "case"), wording.counted(controls, "control")]
    if "differential_abundance" in tables:
        facts.append(wording.counted(len(tables["differential_abundance"]), "taxon", "taxa"))
    kinds = tables["single_variables"]["kind"]
    for kind, noun in (("exposure", "clinical variable"), ("marker", "marker")):
        if count := (kinds == kind).sum():
            facts.append(wording.counted(count, noun))
    return facts


def _checks(tables: Tables) -> list[Block]:
    blocks: list[Block] = []
    if "findings" in tables:
        blocks += listings.check_listings(tables["findings"])
    excluded, variables = tables.get("excluded_samples"), tables["left_out"]
    nothing = []
    if excluded is not None and len(excluded):
        by_reason = excluded.groupby("reason", sort=False)["sample_id"]
        shown = pd.DataFrame(
            [(why, f"{len(ids):,}", wording.listed(ids, 6)) for why, ids in by_reason],
            columns=["Why", "Samples", "Which"],
        )
        title = f"{wording.counted(len(excluded), 'sample')} left out"
        blocks.append(Listing("excluded_samples", title, shown, excluded, folded=len(shown) > 20))
    elif excluded is not None:
        nothing.append("No sample was left out.")
    if len(variables):
        folds = fold_count(tables["predictions"])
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
    elif len(tables["single_variables"]):
        nothing.append("No variable was kept out of the models.")
    return blocks + [" ".join(nothing)] * bool(nothing)


def _variables(tables: Tables) -> list[Block]:
    return [performance.single_variables_chart(tables)] if len(tables["single_variables"]) else []


def _biomarkers(tables: Tables) -> list[Block]:
    charts = charts_of(tables, "biomarkers", biomarkers.biomarkers_chart, biomarkers.heat_map_chart)
    if not charts:
        return []
    metrics = tables["validation_metrics"]
    model = headline(metrics)["model"]
    if not has_signal(first(metrics, model=model, inputs=MICROBIOME, metric="auroc")):
        text = (
            "The microbiome does not predict the diagnosis clearly better than chance here. Some "
            "taxa always rank first, even in noise, so these should not be reported as biomarkers."
        )
        return [Point("Probably noise.", text, warning=True), *charts]
    return [
        "These are candidates for study, not validated biomarkers. A taxon can rank low only "
        "because others carry the same information.",
        *charts,
    ]


def _mediation(tables: Tables) -> list[Block]:
    charts = [
        *charts_of(tables, "mediation_results", exposures.mediation_chart),
        *charts_of(tables, "selected_covariates", exposures.selected_covariates_chart),
    ]
    tested = any(len(tables.get(name, ())) for name in ("mediation_results", "selected_covariates"))
    caveat = Point(
        "These data cannot prove a direction.",
        "In a case-control study, a link from an exposure (a clinical variable) through a taxon "
        "to the disease may as well run the other way, follow from the disease, or have a cause "
        "that was not recorded. A link is a hypothesis.",
        warning=True,
    )
    return [caveat, *charts] if tested else charts


def _networks(tables: Tables) -> list[Block]:
    blocks = charts_of(tables, "exposure_network", exposures.exposure_network_chart)
    blocks += charts_of(tables, "module_status", modules.module_status_chart)
    if len(tables.get("module_status", ())):
        blocks += [modules.module_chart(tables), modules.soft_threshold_chart(tables)]
    return blocks


def _deep_sections(tables: Tables) -> list[Section]:
    compared = partial(comparisons.models_chart, name="method_comparison")
    methods = charts_of(tables, "method_comparison", compared, comparisons.paired_differences_chart)
    if methods:
        methods.append(listings.comparison_listing(tables))
    audit = charts_of(tables, "leakage_audit", comparisons.leakage_chart)
    optimistic = Point(
        "Some figures in this section are optimistic on purpose.",
        "They show what this cohort would seem to score if test samples leaked into training. "
        "Every score elsewhere in this report is strict.",
        warning=True,
    )
    return [
        Section(
            "Confounding",
            charts_of(tables, "confounding", community.confounding_chart)
            + charts_of(tables, "exposure_predictability", exposures.exposure_predictability_chart),
        ),
        Section(
            "Other methods",
            methods + charts_of(tables, "graph_sensitivity", comparisons.graph_sensitivity_chart),
        ),
        Section("Leakage audit", [optimistic, *audit] if audit else []),
    ]

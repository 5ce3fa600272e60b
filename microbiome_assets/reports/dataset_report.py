"""The report on a dataset: how its model holds up on cohorts that it has not seen."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from microbiome_assets.checks.results import PooledCohorts, Verdict
from microbiome_assets.cohorts.results import CheckedCohort, CohortLinks, CohortOverlap
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.results import CrossCohort, Validation
from microbiome_assets.evaluation.verdicts import cohort_verdict
from microbiome_assets.models.results import VersionList
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts import across_cohorts
from microbiome_assets.reports.journal.checklist import checklist_section
from microbiome_assets.reports.journal.files import Report
from microbiome_assets.reports.journal.flow import sample_flow
from microbiome_assets.reports.journal.participants import participant_blocks, who_they_are
from microbiome_assets.reports.journal.subgroups import subgroup_blocks, subgroup_methods
from microbiome_assets.reports.lineages import lacks_taxa
from microbiome_assets.reports.opening.dataset import (
    dataset_caveats,
    held_out_answer,
    left_out_aurocs,
    lone_answer,
)
from microbiome_assets.reports.page import Block, Listing, Section, cohort_links, render
from microbiome_assets.reports.scores import (
    class_sizes,
    clinical_variables,
    exposures_of,
    first,
    headline,
)
from microbiome_assets.reports.sections import listings, other_cohorts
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
from microbiome_assets.reports.sections.left_out_rates import left_out_rates, rate_blocks
from microbiome_assets.reports.sections.methods import dataset_methods
from microbiome_assets.reports.sections.verdicts import adjustment_blocks
from microbiome_assets.reports.sections.views import applicable, pooled_view_blocks
from microbiome_assets.stats.results import MetaAnalysis
from microbiome_assets.tables import AnyTables, Table


class _HeldOut(Validation):
    """Leaving one cohort out, as a validation whose folds are the cohorts."""

    validation_metrics = Table(more=False, **CrossCohort.held_out_metrics.columns)


def dataset_report(
    name: str,
    tables: AnyTables,
    cohort_tables: Mapping[str, AnyTables],
    settings: Settings,
    about: Mapping[str, Any] | None = None,
) -> Report:
    """One self-contained HTML page, which opens with the answer.

    Args:
        tables: Those of `cross_cohort`, and any of `MetaAnalysis`, `VersionList`, `CohortLinks`
            and `CohortOverlap`.
        cohort_tables: Each cohort's tables of `checked_cohort` and `validation_metrics`.
        about: Any of `citation`, `ena`, `simulated`, `versions` (of libraries, by name) and
            `diagnoses` (each manifest's, by cohort).
    """
    about, cohorts = about or {}, dict(sorted(cohort_tables.items()))
    lineages = [CheckedCohort.lineages.or_empty(own) for own in cohorts.values()]
    tables = {CheckedCohort.lineages.name: pd.concat(lineages), **tables}
    if all(map(lacks_taxa, cohorts.values())):
        tables = applicable(tables)
    findings = _findings(tables, cohorts)
    pooled = PooledCohorts.of(tables).names if PooledCohorts.of(tables) else list(cohorts)
    is_alone = len(pooled) == 1
    # With background, a lone cohort's own validation is not that of the dataset's model.
    is_own = is_alone and CrossCohort.held_out_metrics.or_empty(tables).empty
    scores = Validation.of(cohorts[pooled[0]]) if is_own else _held_out(CrossCohort.of(tables))
    verdict = Verdict.of(tables) or cohort_verdict(scores)
    clinical = _shared_clinical(tables, {name: Validation.of(cohorts[name]) for name in pooled})
    caveats = dataset_caveats(tables, findings, settings.specificity)
    transfer: list[Block] = []
    if is_alone:
        has_unpooled = bool(cohorts.keys() - pooled)
        opening = lone_answer(
            tables, scores, verdict, settings, caveats, clinical, has_unpooled=has_unpooled
        )
    else:
        rates = left_out_rates(tables, settings.specificity)
        opening = held_out_answer(tables, scores, verdict, settings, caveats, clinical, rates)
        transfer = [
            across_cohorts.held_out_chart(tables),
            *rate_blocks(rates),
            across_cohorts.matrix_chart(tables),
        ]
    performance = performance_blocks(scores, settings, verdict)
    if transfer and performance:
        performance.insert(0, "Here a fold is one cohort, scored by a model trained on the others.")
    flow = sample_flow(cohorts, pooled, scores.predictions)
    sections = [
        Section(
            "Cohorts", [_cohorts_listing(tables, cohorts), *other_cohorts.background_blocks(tables)]
        ),
        Section("Participants", participant_blocks(tables, flow)),
        Section(
            "Checks",
            [*listings.check_listings(findings), *_left_out(tables), *adjustment_blocks(verdict)],
        ),
        Section("Across cohorts", transfer),
        Section("Performance", performance),
        Section("External cohorts", other_cohorts.external_blocks(tables)),
        Section("Other diagnoses", other_cohorts.diagnosis_blocks(tables)),
        Section("Subgroups", subgroup_blocks(tables, verdict)),
        Section("Biomarkers", biomarker_blocks(tables, verdict, MetaAnalysis.meta_analysis)),
        Section("Panel", panel_blocks(tables, verdict)),
        Section("Taxa", [] if all(map(lacks_taxa, cohorts.values())) else _taxa(tables)),
        Section("Further views", pooled_view_blocks(tables, verdict)),
        Section("Model versions", _versions(tables)),
        methods_section(
            [
                *dataset_methods(tables, scores, len(pooled), settings),
                *clinical_methods(clinical),
                *subgroup_methods(tables),
                *biomarker_methods(tables),
                *other_cohorts.role_methods(tables),
            ],
            about,
        ),
    ]
    cases, controls = map(sum, zip(*map(_sizes, cohorts.values()), strict=True))
    counts = {"cohort": len(cohorts), "case": cases, "control": controls}
    facts = [wording.counted(count, noun) for noun, count in counts.items()]
    sections.append(checklist_section(sections))
    who = who_they_are(cohorts, about.get("diagnoses", {}))
    return Report.of(
        render("Dataset", name, facts, opening, sections, about, tables, who), sections
    )


def _sizes(own: AnyTables) -> tuple[int, int]:
    return class_sizes(CheckedCohort.of(own).checked_cohort)


def _held_out(across: CrossCohort) -> Validation:
    predictions = across.held_out_predictions
    ids = predictions["test"] + "/" + predictions["sample_id"]
    return _HeldOut(
        validation_metrics=across.held_out_metrics,
        predictions=predictions.assign(sample_id=ids),
        added_value=across.held_out_added_value,
        left_out=[],
        single_variables=[],
        importances=[],
        other_predictions=[],
    )


def _shared_clinical(tables: AnyTables, cohorts: Mapping[str, Validation]) -> list[str]:
    """The clinical variables that both the model and at least one left-out cohort could use."""
    hidden = CrossCohort.held_out_left_out.or_empty(tables)
    hidden_pairs = set(zip(hidden["test"], hidden["variable"], strict=True))
    known = [exposures_of(own) for own in cohorts.values()]
    usable = {name: clinical_variables(own) for name, own in cohorts.items()}
    if len(cohorts) == 1:
        return next(iter(usable.values()))
    return [
        variable
        for variable in known[0]
        if all(variable in own for own in known)
        and any(
            (test, variable) not in hidden_pairs
            and any(variable in usable[other] for other in cohorts if other != test)
            for test in cohorts
        )
    ]


def _findings(tables: AnyTables, cohorts: Mapping[str, AnyTables]) -> pd.DataFrame:
    parts = [CheckedCohort.of(own).findings.assign(cohort=name) for name, own in cohorts.items()]
    parts.append(CohortOverlap.findings.or_empty(tables))
    return pd.concat(parts, ignore_index=True).astype({"passed": bool})


def _cohorts_listing(tables: AnyTables, cohorts: Mapping[str, AnyTables]) -> Listing:
    pooled, rows, shown = left_out_aurocs(tables), [], []
    for name, own in cohorts.items():
        metrics = Validation.of(own).validation_metrics
        areas = {
            "within": first(metrics, **headline(metrics), metric="auroc"),
            "left_out": first(pooled, test=name),
        }
        cases, controls = _sizes(own)
        ends = {
            f"{kind}_{end}": area[end]
            for kind, area in areas.items()
            if area is not None
            for end in ("inputs", "value", "low", "high")
        }
        rows.append({"cohort": name, "cases": cases, "controls": controls} | ends)
        words = [wording.DASH if a is None else wording.estimate(a) for a in areas.values()]
        shown.append([name, f"{cases:,}", f"{controls:,}", *words])
    columns = ["Cohort", "Cases", "Controls", "AUROC within it", "AUROC when left out"]
    table = pd.DataFrame(shown, columns=columns)
    caption = "Each name leads to that cohort's report. "
    caption += "Within a cohort is cross-validation on its own features and clinical variables."
    if len(cohorts) == 1:
        table = table.iloc[:, :-1]
    else:
        caption += " Left out is the model of the other cohorts, on the variables that they share."
    title = wording.counted(len(cohorts), "cohort")
    links = cohort_links(cohorts)
    return Listing(
        "cohorts", title, table, pd.DataFrame(rows), caption, columns[1:], len(rows) > 20, links
    )


def _left_out(tables: AnyTables) -> list[Block]:
    blocks: list[Block] = []
    if len(variables := CrossCohort.held_out_left_out.or_empty(tables)):
        shown = variables[["variable", "test", "reason"]]
        shown = shown.set_axis(["Variable", "Tested on", "Why"], axis=1)
        title = "Variables not used when a cohort was tested"
        blocks.append(Listing("left_out", title, shown, variables, folded=len(shown) > 10))
    if len(pairs := CohortLinks.cross_cohort_duplicates.or_empty(tables)):
        shown = pd.DataFrame(
            {
                "Sample": pairs["cohort_a"] + ": " + pairs["sample_a"],
                "Of the same person": pairs["cohort_b"] + ": " + pairs["sample_b"],
            }
        )
        title = f"{wording.counted(len(pairs), 'pair')} of samples of one person in two cohorts"
        blocks.append(Listing("duplicates", title, shown, pairs, folded=True))
    return blocks


def _taxa(tables: AnyTables) -> list[Block]:
    blocks = charts_of(tables, MetaAnalysis.meta_analysis, across_cohorts.meta_analysis_chart)
    pooled = MetaAnalysis.meta_analysis.or_empty(MetaAnalysis.of(tables).of_view())
    pooled = pooled.query("cohorts > 1").sort_values("p")
    if len(pooled):
        passed = (pooled["q"] < wording.LEVEL).sum()
        summary = (
            f"Of the {wording.counted(len(pooled), 'taxon', 'taxa')} seen in more than one cohort, "
            f"{passed or 'none'} {'differ' if passed > 1 else 'differs'} between cases and "
            "controls at a false discovery rate of 5%."
        )
        leading = [across_cohorts.forest_chart(tables, pooled["taxon"].iloc[0])] if passed else []
        return [summary, *blocks, *leading]
    return blocks


def _versions(tables: AnyTables) -> list[Block]:
    if not len(versions := VersionList.model_versions.or_empty(tables)):
        return []
    newest_first = versions.sort_values("version", ascending=False)
    shown = pd.DataFrame(
        [
            (
                f"{row.version}" + " (pinned)" * row.pinned + " (current)" * row.current,
                f"{str(row.created)[:10]}, {wording.listed(str(row.cohorts).split(', '), 3)}",
                wording.number(row.auroc),
                row.reason,
            )
            for row in newest_first.itertuples()
        ],
        columns=["Version", "Trained", "AUROC", "Decision"],
    )
    listing = Listing("model_versions", "Every version", shown, versions, folded=len(shown) > 10)
    return [across_cohorts.versions_chart(tables), listing] if len(versions) > 1 else [listing]

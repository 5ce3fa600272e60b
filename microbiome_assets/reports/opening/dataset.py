"""The opening of a dataset's report: where its scores hold, and what to beware of."""

from collections.abc import Sequence

import pandas as pd

from microbiome_assets.checks.results import PooledCohorts, Verdict
from microbiome_assets.checks.signal import CHANCE
from microbiome_assets.cohorts.keys import OTHERS
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.results import CrossCohort, Validation
from microbiome_assets.models.results import VersionList
from microbiome_assets.reports import wording
from microbiome_assets.reports.journal.subgroups import stage_points
from microbiome_assets.reports.opening.answer import answer
from microbiome_assets.reports.opening.views import narrower_tests
from microbiome_assets.reports.page import Answer, Point
from microbiome_assets.reports.scores import headline, where
from microbiome_assets.reports.sections import listings, other_cohorts
from microbiome_assets.reports.sections.left_out_rates import rate_points
from microbiome_assets.reports.sections.methods import cross_validation_evidence
from microbiome_assets.tables import AnyTables


def lone_answer(
    tables: AnyTables,
    scores: Validation,
    verdict: Verdict,
    settings: Settings,
    caveats: Sequence[Point],
    clinical: Sequence[str],
    *,
    has_unpooled: bool,
) -> Answer:
    """Where one cohort is pooled, so that the scores are those of cross-validation."""
    alone = Point(
        "Not tested on another cohort.",
        "Scores usually fall at another hospital. Add a second cohort to measure by how much.",
        warning=True,
    )
    return answer(
        scores,
        verdict,
        settings,
        "in its one pooled cohort" if has_unpooled else "in its one cohort",
        cross_validation_evidence(scores),
        caveats if other_cohorts.is_tested_outside(tables) else [alone, *caveats],
        clinical=clinical,
        on_rates=stage_points(tables),
    )


def held_out_answer(
    tables: AnyTables,
    scores: Validation,
    verdict: Verdict,
    settings: Settings,
    caveats: Sequence[Point],
    clinical: Sequence[str],
    rates: pd.DataFrame,
) -> Answer:
    """Where each cohort was left out in turn. `rates` are those of `left_out_rates`."""
    return answer(
        scores,
        verdict,
        settings,
        "in cohorts not used for training",
        _held_out_evidence(tables) + narrower_tests(tables),
        caveats,
        clinical=clinical,
        on_rates=[*rate_points(rates), *stage_points(tables)] * bool(verdict.inputs_with_signal),
    )


def dataset_caveats(tables: AnyTables, findings: pd.DataFrame, specificity: float) -> list[Point]:
    """The points that end either answer. `findings` are all cohorts', with a column `cohort`."""
    return [
        *other_cohorts.external_points(tables),
        *other_cohorts.diagnosis_points(tables, specificity),
        *other_cohorts.background_points(tables),
        *_rank_points(tables),
        *_version_points(tables),
        *_warning_points(findings),
    ]


def left_out_aurocs(tables: AnyTables) -> pd.DataFrame:
    """The headline model's AUROC on each left-out cohort, worst first."""
    pooled = where(CrossCohort.of(tables).cross_cohort_metrics, train=OTHERS, metric="auroc")
    return where(pooled, **headline(pooled)).dropna(subset="value").sort_values("value")


def _held_out_evidence(tables: AnyTables) -> str:
    each, evidence = left_out_aurocs(tables), ""
    if len(each):
        worst, best = each.iloc[0], each.iloc[-1]
        evidence = (
            f"It is for the mean over {wording.counted(len(each), 'cohort')}, each scored by a "
            f"model that never saw it. A single cohort can differ more: they range from "
            f"{wording.point(worst)} ({worst['test']}) to {wording.point(best)} ({best['test']}), "
            f"and the model is clearly better than chance in {(each['low'] > CHANCE).sum()} of "
            f"the {len(each)}."
        )
    return evidence


def _warning_points(findings: pd.DataFrame) -> list[Point]:
    by_check = listings.warnings(findings).groupby("check", sort=False)["cohort"]
    text = "; ".join(
        f"{listings.check_name(check).lower()} in {wording.listed(names, 4)}"
        for check, names in by_check
    )
    advice = f"Something other than the disease may affect the scores: {text}. See the checks."
    return [Point("Warnings.", advice, warning=True)] if text else []


def _rank_points(tables: AnyTables) -> list[Point]:
    pooled = PooledCohorts.of(tables)
    if not pooled or not pooled.rank:
        return []
    why = pooled.pooled_cohorts.query("pooled")["reason"].iloc[0]
    return [
        Point(f"Pooled by {pooled.rank}.", f"{why} New samples are summed in the same way.", rank=2)
    ]


def _version_points(tables: AnyTables) -> list[Point]:
    versions = VersionList.model_versions.or_empty(tables).sort_values("version")
    if versions.empty:
        return []
    newest, current = versions.iloc[-1], versions[versions["current"]]
    if newest["current"] or current.empty:
        return []
    why = "it is pinned." if current["pinned"].any() else "the newer one was held back."
    text = (
        f"These scores describe version {newest['version']}, but predictions use version "
        f"{current['version'].iloc[0]}, because {why}"
    )
    return [Point("An older model is current.", text, warning=True)]

"""The verdict on a cohort's validation, and on a dataset's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from microbiome_assets.checks.adjustment import ScoredCohort
from microbiome_assets.checks.columns import judge_columns
from microbiome_assets.checks.results import CONFOUNDED, PooledCohorts, Verdict
from microbiome_assets.checks.signal import CHANCE, main_tests
from microbiome_assets.checks.verdict import judge
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import IN_MANIFEST, Advice
from microbiome_assets.cohorts.keys import OTHERS
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.diagnoses import cohort_diagnoses
from microbiome_assets.evaluation.headline import headline_model
from microbiome_assets.evaluation.results import CrossCohort, OtherDiagnoses, Validation


class JudgedValidation(Validation, Verdict, OtherDiagnoses):
    """The tables of all three."""


def validate(
    cohort: Cohort, settings: Settings | None = None, models: Sequence[str] | None = None
) -> JudgedValidation:
    """Cross-validate a cohort's models on the same folds, and give the verdict on their scores.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> validate(simulate_cohort(effect=0).cohort, Settings(repeats=1), ["ensemble"]).word
    'no_signal'
    """
    from microbiome_assets.evaluation import validation

    models = [models] if isinstance(models, str) else models
    scores = validation.validate(cohort, settings, models)
    return JudgedValidation.of(
        scores | cohort_verdict(scores, cohort) | cohort_diagnoses(cohort, scores)
    )


def cohort_verdict(scores: Validation, cohort: Cohort | None = None) -> Verdict:
    """Without the cohort, no column can be checked."""
    aurocs = _aurocs(scores.validation_metrics)
    return judge(aurocs, _scored([(cohort, scores.predictions)] if cohort else [], aurocs))


def predictions_verdict(
    metrics: pd.DataFrame, predictions: pd.DataFrame, cohort: Cohort, advice: Advice = IN_MANIFEST
) -> Verdict:
    """The verdict on a frozen model's scores of one cohort that has both classes."""
    aurocs = _aurocs(metrics)
    is_swapped = (
        aurocs["high"][aurocs["inputs"].isin(main_tests(aurocs["inputs"])[:1])] < CHANCE
    ).any()
    remark = "The score is clearly below chance: cases and controls are probably swapped."
    return judge(
        aurocs,
        _scored([(cohort, predictions)], aurocs, is_frozen=True),
        remark if is_swapped else "",
        advice,
    )


def dataset_verdict(
    cohorts: Sequence[Cohort],
    verdicts: Mapping[str, Verdict],
    pooled: PooledCohorts,
    across: CrossCohort,
) -> Verdict:
    """From the left-out cohorts, or from its own verdict where one stands without background.

    Args:
        cohorts: Those that are pooled.
    """
    left_out = pooled.pooled_cohorts.query("not pooled").itertuples()
    remarks = [f"{row.cohort} is not pooled: {row.reason}" for row in left_out]
    flawed = [cohort.name for cohort in cohorts if verdicts[cohort.name].word == CONFOUNDED]
    if (len(cohorts) == 1 and across.held_out_metrics.empty) or flawed:
        own = verdicts[(flawed or [cohorts[0].name])[0]]
        reasons = [f"{name}: {verdicts[name].reason}" for name in flawed] or [own.reason]
        row = own.word, " ".join([*reasons, *remarks]), " ".join(remarks)
        return Verdict.of(own | {Verdict.verdict.name: Verdict.verdict.conformed([row])})
    aurocs, predictions = _aurocs(across.held_out_metrics), across.held_out_predictions
    tested = dict(iter(predictions.groupby("test")))
    scored = _scored([(c, tested[c.name]) for c in cohorts if c.name in tested], aurocs)
    if untested := [cohort.name for cohort in cohorts if cohort.name not in tested]:
        remarks.append(
            f"Not tested on {', '.join(untested)}: too few people are left once those who are "
            "also in another cohort are set aside."
        )
    if swapped := swapped_cohorts(across):
        remarks.insert(
            0,
            f"The score is clearly below chance in {', '.join(swapped)}: cases and controls are "
            f"probably swapped {'in one of the two' if len(cohorts) == 2 else 'there'}.",
        )
    return judge(aurocs, scored, " ".join(remarks))


def swapped_cohorts(across: CrossCohort) -> list[str]:
    """The left-out cohorts whose whole interval is below chance."""
    cells = _aurocs(across.cross_cohort_metrics)
    cells = cells[cells["train"] == OTHERS]
    cells = cells[cells["inputs"].isin(main_tests(cells["inputs"].unique())[:1])]
    return list(cells["test"][cells["high"] < CHANCE])


def _aurocs(metrics: pd.DataFrame) -> pd.DataFrame:
    model = headline_model(metrics["model"].unique())
    return metrics[(metrics["model"] == model) & (metrics["metric"] == "auroc")]


def _scored(
    tested: Sequence[tuple[Cohort, pd.DataFrame]], aurocs: pd.DataFrame, is_frozen: bool = False
) -> dict[str, list[ScoredCohort]]:
    """By the inputs that the verdict is about, each sample's mean score over the repeats."""
    scored: dict[str, list[ScoredCohort]] = {}
    main = main_tests(aurocs["inputs"]) or list(aurocs["inputs"][:1])
    for cohort, predictions in tested:
        own = predictions[predictions["model"].isin(aurocs["model"])]
        means = own.groupby(["sample_id", "inputs"])["probability"].mean().unstack()
        means = means.reindex(cohort.scorable.samples.ids.astype(str))
        judged: dict[bytes, ScoredCohort] = {}
        for inputs in (inputs for inputs in main if inputs in means):
            rows = means[inputs].notna().to_numpy()
            if rows.tobytes() not in judged:
                judged[rows.tobytes()] = _with_columns(cohort.scorable[rows], is_frozen)
            one = replace(judged[rows.tobytes()], score=means[inputs].to_numpy()[rows])
            scored.setdefault(inputs, []).append(one)
    return scored


def _with_columns(cohort: Cohort, is_frozen: bool) -> ScoredCohort:
    label, person = cohort.label.to_numpy(dtype=float), pd.factorize(cohort.samples.groups)[0]
    columns = {column.name: column for column in judge_columns(cohort)}
    return ScoredCohort(label, np.empty(0), person, columns, is_frozen, cohort.name)

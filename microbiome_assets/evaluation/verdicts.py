"""The verdict on a cohort's validation, and on a dataset's."""

from collections.abc import Mapping, Sequence

import pandas as pd

from microbiome_assets.checks.adjustment import ScoredCohort
from microbiome_assets.checks.columns import judge_columns
from microbiome_assets.checks.results import CONFOUNDED, PooledCohorts, Verdict
from microbiome_assets.checks.signal import CHANCE
from microbiome_assets.checks.verdict import judge
from microbiome_assets.cohorts.cohort import OTHERS, Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.diagnoses import cohort_diagnoses
from microbiome_assets.evaluation.predictions import headline_model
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
    return JudgedValidation.of(scores | cohort_verdict(scores, cohort) | cohort_diagnoses(cohort, scores))


def cohort_verdict(scores: Validation, cohort: Cohort | None = None) -> Verdict:
    """Without the cohort, no column can be checked."""
    aurocs = _aurocs(scores.validation_metrics)
    return judge(aurocs, [_scored(cohort, scores.predictions, aurocs)] if cohort else [])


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
    scored = [_scored(c, tested[c.name], aurocs) for c in cohorts if c.name in tested]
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
    cells = cells[(cells["train"] == OTHERS) & (cells["inputs"] == MICROBIOME)]
    return list(cells["test"][cells["high"] < CHANCE])


def _aurocs(metrics: pd.DataFrame) -> pd.DataFrame:
    model = headline_model(metrics["model"])
    return metrics[(metrics["model"] == model) & (metrics["metric"] == "auroc")]


def _scored(cohort: Cohort, predictions: pd.DataFrame, aurocs: pd.DataFrame) -> ScoredCohort:
    """With each sample's mean score over the repeats, from the microbiome alone if there is one."""
    own = predictions[predictions["model"].isin(aurocs["model"])]
    own = own[own["inputs"] == MICROBIOME] if MICROBIOME in set(own["inputs"]) else own
    means = own.groupby("sample_id")["probability"].mean()
    cohort = cohort[cohort.samples.ids.astype(str).isin(means.index)]
    return ScoredCohort(
        cohort.label.to_numpy(dtype=float),
        means[cohort.samples.ids.astype(str)].to_numpy(),
        pd.factorize(cohort.samples.groups)[0],
        {column.name: column for column in judge_columns(cohort)},
    )

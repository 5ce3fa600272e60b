"""How often models call a case among people who have some other diagnosis."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.values import value_key
from microbiome_assets.evaluation.headline import headline_model, headline_rows
from microbiome_assets.evaluation.predictions import Models, has_seen_unlabelled, score_as_measured
from microbiome_assets.evaluation.resampling import wilson_interval
from microbiome_assets.evaluation.results import (
    REFUSED,
    DatasetOtherDiagnoses,
    External,
    OtherDiagnoses,
    Validation,
)
from microbiome_assets.evaluation.transfer import known_to, serves


def other_predictions(models: Models, training: Cohort, others: Samples | None) -> pd.DataFrame:
    """What the headline model says, on each of its inputs, of those whose person is new to it."""
    parts, headline = [], headline_model(name for name, _ in models)
    for (name, inputs), model in models.items():
        if name != headline or others is None:
            continue
        seen = set(training.samples.groups)
        if training.unlabelled is not None and has_seen_unlabelled(model):
            seen |= set(training.unlabelled.groups)
        new = known_to(training.samples, others[~others.groups.isin(seen)])
        if len(new) and serves(new, training.samples.view(inputs), model.left_out_):
            probability, call = score_as_measured(models, (name, inputs), new)
            about = {"inputs": inputs, "sample_id": new.ids, "group": new.groups.to_numpy()}
            rows = pd.DataFrame(about | {"probability": probability, "call": call})
            parts.append(rows.dropna(subset="probability"))
    return other_table(parts)


def other_table(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    table = Validation.other_predictions
    return pd.concat([table.conformed([]), *map(table.conformed, parts)], ignore_index=True)


def other_diagnoses(
    cohorts: Mapping[str, Cohort], predictions: pd.DataFrame, unscored: Mapping[str, str] = {}
) -> OtherDiagnoses:
    """The share of each diagnosis that is called a case.

    Args:
        cohorts: With their records, and groups that hold across them. Only their `others` count.
        predictions: Rows of `other_predictions`, with the `cohort` of each.
        unscored: By cohort, why it may have no rows.
    """
    everyone = _diagnosed(cohorts)
    # A sample that several folds scored counts once, as the share of them that called it.
    calls = predictions.groupby(["cohort", "inputs", "sample_id"], as_index=False)
    scored = everyone.merge(calls["call"].mean())
    headline = headline_rows(scored, "cohort")
    shares = [
        (diagnosis, *called_share(own), ", ".join(sorted(set(own["inputs"]))))
        for diagnosis, own in headline.groupby("diagnosis")
    ]
    fate = everyone.merge(headline, how="left")
    missed = fate[fate["call"].isna()].groupby(["cohort", "diagnosis"]).size()
    usual = "The models have seen these people, or cannot score their samples."
    return OtherDiagnoses(
        other_diagnoses=sorted(shares, key=lambda row: -row[2]),
        all_other_diagnoses=[called_share(headline)] if len(headline) else [],
        other_diagnoses_by_cohort=[
            (*key, *called_share(own))
            for key, own in scored.groupby(["diagnosis", "cohort", "inputs"])
        ],
        unscored_diagnoses=[
            (*key, count, unscored.get(key[0], usual)) for key, count in missed.items()
        ],
    )


def cohort_diagnoses(cohort: Cohort, scores: Validation) -> OtherDiagnoses:
    """A cohort's other diagnoses, as the models of its own folds scored them."""
    return other_diagnoses(
        {cohort.name: cohort}, scores.other_predictions.assign(cohort=cohort.name)
    )


def dataset_diagnoses(
    cohorts: Mapping[str, Cohort],
    held_out: pd.DataFrame,
    external: External,
    unpooled: Collection[str] = (),
) -> DatasetOtherDiagnoses:
    """Pooled cohorts by the fits that left them out, and external ones by the newest version."""
    newest = external.newest
    outside = external.external_predictions.merge(newest[["version", "cohort"]])
    unscored = dict.fromkeys(unpooled, "The cohort is not pooled.")
    unscored |= dict(newest[newest["outcome"] == REFUSED][["cohort", "reason"]].to_numpy())
    tables = other_diagnoses(cohorts, pd.concat([held_out, outside]), unscored)
    return DatasetOtherDiagnoses(**{f"dataset_{name}": table for name, table in tables.items()})


def called_share(scored: pd.DataFrame) -> tuple[int, float, float, float]:
    """Samples, the share called and its 95% interval, in which a person's samples count as one."""
    sizes, share = scored.groupby("group").size().to_numpy(), scored["call"].mean()
    low, high = np.clip(wilson_interval(share, sizes.sum() ** 2 / (sizes**2).sum()), 0, 1)
    return len(scored), share, min(low, share), max(high, share)


def _diagnosed(cohorts: Mapping[str, Cohort]) -> pd.DataFrame:
    """Every sample of another diagnosis, which is spelled as where it first occurs."""
    spellings: dict[str, str] = {}
    rows = [
        (name, str(id), group, spellings.setdefault(value_key(diagnosis), diagnosis))
        for name, cohort in sorted(cohorts.items())
        if cohort.others is not None
        for (id, group), diagnosis in zip(
            cohort.others.groups.items(), cohort.records.diagnoses[cohort.others.ids], strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["cohort", "sample_id", "group", "diagnosis"], dtype="str")

"""Saved model versions on cohorts that only test them, read and guarded as `predict` does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import left_out_notes
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.frozen.claims import class_rates, why_rates_only
from microbiome_assets.evaluation.frozen.scoring import score_frozen
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.results import OTHERS_CALLED, RATES_ONLY, REFUSED, External
from microbiome_assets.evaluation.verdicts import predictions_verdict
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.registry import HEADLINE_MODEL
from microbiome_assets.models.versions import Version


class Outsider(NamedTuple):
    """An external cohort with its records, and the profiler that its table names."""

    cohort: Cohort
    profiler: str


def external_metrics(
    outsiders: Sequence[Outsider],
    versions: Sequence[Version],
    links: CohortLinks,
    seed: int = 0,
    earlier: External | None = None,
) -> External:
    """Score every version on every cohort, without the people that the version learned from.

    Args:
        earlier: The last result, whose pairs are kept where neither side has changed.
    """
    prints = {one.cohort.name: _fingerprint(one) for one in outsiders}
    parts = []
    for version in versions if outsiders else ():
        predictor: Predictor | UserError | None = None
        for outsider in outsiders:
            name = outsider.cohort.name
            shared = sorted(
                {id for id, other in links.partners_of(name) if other in version.cohorts}
            )
            fingerprint = digest([prints[name], version.created, version.fingerprint, shared])
            key = {"version": version.number, "cohort": name}
            if earlier and (kept := _kept(earlier, key, fingerprint)):
                parts.append(kept)
                continue
            predictor = predictor or _opened(version)
            try:
                if isinstance(predictor, UserError):
                    raise predictor
                if name in version.cohorts:
                    raise UserError("This version was trained on the cohort.")
                tables = _test(predictor, outsider, shared, seed)
            except UserError as refusal:
                tables = _refusal(outsider.cohort.scorable, str(refusal))
            about = key | {"fingerprint": fingerprint}
            parts.append(
                External(**{n: t.assign(**about) if len(t) else [] for n, t in tables.items()})
            )
    return External.stacked(parts)


def _fingerprint(outsider: Outsider) -> str:
    cohort = outsider.cohort.scorable
    return digest(
        [cohort.diagnosed, cohort.label, cohort.records, cohort.recipes, outsider.profiler]
    )


def _kept(earlier: External, key: Mapping[str, object], fingerprint: str) -> External | None:
    pair = pd.DataFrame([key])
    own = External.of({name: table.merge(pair) for name, table in earlier.items()})
    return own if fingerprint in set(own.external_outcomes["fingerprint"]) else None


def _opened(version: Version) -> Predictor | UserError:
    try:
        return Predictor.load(version.folder)
    except UserError as error:
        return error


def _test(
    predictor: Predictor, outsider: Outsider, shared: list[str], seed: int
) -> dict[str, pd.DataFrame]:
    cohort = outsider.cohort.scorable
    scores = score_frozen(predictor, cohort, outsider.profiler, shared)
    remarks = left_out_notes(scores.refused)[:1]
    if scores.rows.empty:
        raise UserError(" ".join(remarks))
    if scores.hidden:
        remarks.append(f"Not used, as they give the label away: {', '.join(scores.hidden)}.")
    rows = scores.rows.assign(label=scores.rows["sample_id"].map(cohort.label))
    metrics, outcome, reason = _judged(rows, cohort, seed)
    counts = _counts(rows.drop_duplicates("sample_id")["label"])
    counts |= {"shared": len(scores.seen), "refused": len(scores.refused)}
    summary = counts | {"outcome": outcome, "reason": " ".join([reason, *remarks])}
    return _tables(summary, metrics, rows)


def _judged(rows: pd.DataFrame, cohort: Cohort, seed: int) -> tuple[pd.DataFrame, str, str]:
    """The metrics that the classes allow, and what may be claimed from them."""
    metrics = class_rates(rows)
    if reason := why_rates_only(rows):
        return metrics, RATES_ONLY, reason
    labelled = rows.dropna(subset="label").astype({"label": int})
    labelled = labelled.assign(model=HEADLINE_MODEL, repeat=0, fold=0)
    scores = summarise(labelled, seed)
    verdict = predictions_verdict(scores, labelled, replace(cohort, others=None))
    others = metrics[metrics["metric"] == OTHERS_CALLED]
    return pd.concat([scores, others]), verdict.word, verdict.reason


def _refusal(cohort: Cohort, reason: str) -> dict[str, pd.DataFrame]:
    counts = _counts(pd.Series(dtype=float)) | {"shared": 0, "refused": len(cohort.diagnosed)}
    return _tables(counts | {"outcome": REFUSED, "reason": reason}, pd.DataFrame(), pd.DataFrame())


def _counts(label: pd.Series) -> dict[str, object]:
    return {
        "cases": (label == 1).sum(),
        "controls": (label == 0).sum(),
        "others": label.isna().sum(),
    }


def _tables(
    outcome: Mapping[str, object], metrics: pd.DataFrame, predictions: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    tables = metrics, pd.DataFrame([outcome]), predictions
    return dict(zip(External.declared(), tables, strict=True))

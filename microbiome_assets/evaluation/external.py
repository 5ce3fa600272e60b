"""Saved model versions on cohorts that only test them, read and guarded as `predict` does."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.checks.new_samples import refuse_another_profiler
from microbiome_assets.checks.new_samples.fingerprints import has_fingerprint
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.values import find_column
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.diagnoses import called_share
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.results import RATES_ONLY, REFUSED, External
from microbiome_assets.evaluation.transfer import LEAST_NEW_SHARE
from microbiome_assets.evaluation.verdicts import predictions_verdict
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.versions import Version
from microbiome_assets.stats.giveaways import giveaways_of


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
            shared = _shared_samples(name, version.cohorts, links)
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
                tables = _refusal(outsider.cohort, str(refusal))
            about = key | {"fingerprint": fingerprint}
            parts.append(
                External(**{n: t.assign(**about) if len(t) else [] for n, t in tables.items()})
            )
    return External.stacked(parts)


def _fingerprint(outsider: Outsider) -> str:
    cohort = outsider.cohort
    return digest([cohort.diagnosed, cohort.label, cohort.records, outsider.profiler])


def _kept(earlier: External, key: Mapping[str, object], fingerprint: str) -> External | None:
    pair = pd.DataFrame([key])
    own = External.of({name: table.merge(pair) for name, table in earlier.items()})
    return own if fingerprint in set(own.external_outcomes["fingerprint"]) else None


def _opened(version: Version) -> Predictor | UserError:
    try:
        return Predictor.load(version.folder)
    except UserError as error:
        return error


def _shared_samples(name: str, trained_on: Collection[str], links: CohortLinks) -> list[str]:
    pairs = links.cross_cohort_duplicates.to_numpy()
    both_ways = np.vstack([pairs, np.roll(pairs, 2, axis=1)])
    return sorted({id for own, id, other, _ in both_ways if own == name and other in trained_on})


def _test(
    predictor: Predictor, outsider: Outsider, shared: list[str], seed: int
) -> dict[str, pd.DataFrame]:
    cohort, everyone = outsider.cohort, outsider.cohort.diagnosed
    samples = _as_read(predictor, outsider)
    is_new = _new_people(predictor, cohort, samples, shared)
    samples, remarks = samples[is_new], []
    label = cohort.label[cohort.label.index.isin(samples.ids)]
    # The model would impute their gaps, and so tell the classes apart by who was imputed.
    if label.nunique() == 2 and (hidden := giveaways_of(samples[: len(label)], label)):
        remarks.append(f"Not used, as they give the label away: {', '.join(hidden)}.")
        tables = samples.variable_tables.items()
        samples = samples.with_tables(
            {v: t.drop(columns=hidden, errors="ignore") for v, t in tables}
        )
    rows, faults = _predictions(predictor, samples)
    rows = rows.assign(
        group=rows["sample_id"].map(everyone.groups), label=rows["sample_id"].map(label)
    )
    if faults:
        remarks.append(f"{len(faults):,} of {len(samples):,} samples are refused. {faults[0]}")
    if rows.empty:
        raise UserError(" ".join(remarks))
    metrics, outcome, reason = _judged(rows, cohort, seed)
    counts = _counts(rows.drop_duplicates("sample_id")["label"])
    counts |= {"shared": (~is_new).sum(), "refused": len(faults)}
    summary = counts | {"outcome": outcome, "reason": " ".join([reason, *remarks])}
    return _tables(summary, metrics, rows)


def _as_read(predictor: Predictor, outsider: Outsider) -> Samples:
    """Under the model's names. A variable is as the cohort's manifest makes it, if it lists it."""
    cohort, own = outsider.cohort, outsider.cohort.diagnosed
    metadata = cohort.records.metadata.reindex(own.ids)
    wanted = (r for r in predictor.recipes if r["name"] not in own.variables)
    columns = {find_column(metadata, r[key]) for r in wanted for key in ("column", "name")}
    metadata = metadata.loc[:, metadata.columns.isin(columns)]
    lineages = own.lineages[own.lineages != ""]
    # Ids of our own, as the readers would try to make sense of the cohort's once more.
    ids = pd.Index([f"sample{row}" for row in range(len(own))], name="sample_id")
    samples, _ = predictor.read(
        own.abundance.set_axis(ids),
        metadata.set_axis(ids) if metadata.shape[1] else None,
        lineages.rename("taxonomy").rename_axis("id").to_frame() if len(lineages) else None,
    )
    samples = samples[samples.ids.get_indexer(ids)].with_ids(own.ids)
    refuse_another_profiler(samples, outsider.profiler, predictor.profilers, predictor.genera)
    listed = {}
    for view, table in own.variable_tables.items():
        used = table.loc[:, table.columns.isin(list(predictor.kinds))]
        for name, values in used.dropna(axis=1, how="all").items():
            kind = predictor.kinds[str(name)]
            if pd.api.types.is_numeric_dtype(values) != (kind == "number"):
                raise UserError(
                    f"The model takes {name!r} as a {kind}, and this cohort does not give it as "
                    "one. Recode it in the manifest as the training cohorts have it."
                )
        listed[view] = samples.table(view).join(used)
    return samples.with_tables(listed)


def _new_people(
    predictor: Predictor, cohort: Cohort, samples: Samples, shared: list[str]
) -> np.ndarray:
    """Which samples are of people that neither the links nor the model itself recognise."""
    training, groups = predictor.training, cohort.diagnosed.groups
    marked = has_fingerprint(samples.shares_of(training.taxa), training.marks, training.mark_shares)
    known = {
        group for part in cohort.parts.values() for group in part.groups[part.ids.isin(shared)]
    }
    is_new = ~groups.isin(known | set(groups[marked])).to_numpy()
    people, left = groups.nunique(), groups[is_new].nunique()
    if left < LEAST_NEW_SHARE * people:
        raise UserError(
            f"{people - left:,} of its {people:,} people are among those that the model was "
            "trained on, so it is no test."
        )
    return is_new


def _predictions(predictor: Predictor, samples: Samples) -> tuple[pd.DataFrame, list[str]]:
    """Rows for each of the inputs that some sample can use, and a note on each refused sample.

    As in `predict`, a sample that lacks the variables is scored by a narrower model.
    """
    tables = {}
    for inputs in predictor.models:
        if inputs == MICROBIOME or samples.variable_tables:
            given = samples if MICROBIOME not in inputs else samples.view(inputs)
            scored = predictor.score(given, drivers=0)
            if inputs == MICROBIOME or (scored["inputs"] == inputs).any():
                tables[inputs] = scored.assign(inputs=inputs)
    rows = pd.concat(tables.values(), ignore_index=True)
    # Left out under all inputs, so that these are compared on the same samples.
    faulty = rows[rows["probability"].isna()].drop_duplicates("sample_id")
    rows = rows[~rows["sample_id"].isin(faulty["sample_id"])]
    return rows.assign(call=(rows["call"] == "case").astype(int)), list(faulty["note"])


def _judged(rows: pd.DataFrame, cohort: Cohort, seed: int) -> tuple[pd.DataFrame, str, str]:
    """The metrics that the classes allow, and what may be claimed from them."""
    labelled = rows.dropna(subset="label").astype({"label": int})
    cases, controls = (labelled["group"][labelled["label"] == kind].nunique() for kind in (1, 0))
    rates = []
    for inputs, own in rows.groupby("inputs", sort=False):
        classes = {
            "sensitivity": own[own["label"] == 1],
            "specificity": own[own["label"] == 0].assign(call=lambda part: 1 - part["call"]),
            "others_called": own[own["label"].isna()],
        }
        rates += [(inputs, m, *called_share(part)[1:]) for m, part in classes.items() if len(part)]
    metrics = pd.DataFrame(rates, columns=["inputs", "metric", "value", "low", "high"])
    if min(cases, controls) < FEWEST_PEOPLE_PER_CLASS:
        lacking = [
            f"{'too few' if count else 'no'} {kind}"
            for kind, count in (("cases", cases), ("controls", controls))
            if count < FEWEST_PEOPLE_PER_CLASS
        ]
        return metrics, RATES_ONLY, f"With {' and '.join(lacking)}, it cannot show a signal."
    labelled = labelled.assign(model="ensemble", repeat=0, fold=0)
    scores = summarise(labelled, seed)
    verdict = predictions_verdict(scores, labelled, replace(cohort, others=None))
    others = metrics[metrics["metric"] == "others_called"]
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

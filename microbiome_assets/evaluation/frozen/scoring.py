"""What a saved model says of each diagnosed sample of a cohort, and which ones it must skip."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from microbiome_assets.checks.new_samples.fingerprints import has_fingerprint
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import UNKNOWN_PROFILER
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import measured_in, views_of
from microbiome_assets.evaluation.frozen.reading import as_model_reads
from microbiome_assets.evaluation.frozen.training import refuse_unmarked_training
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.stats.giveaways import giveaways_of

TRAINING_SAMPLE = "one of the model's training samples"
TRAINING_PERSON = "another sample of a person in the model's training"
LOCAL_CONTROL = "one of the controls that set the model's threshold"
LOCAL_PERSON = "another sample of a person who set the model's threshold"
REFUSED = "refused by the model"
_MOST_REASONS = 12
OF_THE_MODEL = (TRAINING_SAMPLE, TRAINING_PERSON, LOCAL_CONTROL, LOCAL_PERSON, REFUSED)


@dataclass(frozen=True, eq=False)
class FrozenScores:
    """A model's scores in one cohort.

    Attributes:
        samples: Those that were scored, with the variables that the model was given.
        rows: `sample_id`, `group`, `probability`, `call` and `threshold`, once for each of the
            `inputs` in use, from narrow to wide. As in `predict`, a sample that lacks their
            variables is `scored_by` a narrower model.
        left_out: Why each other sample was not scored.
        hidden: Why each variable was kept from the model.
    """

    samples: Samples
    rows: pd.DataFrame
    left_out: dict[str, str]
    hidden: dict[str, str]
    notes: list[str]

    @property
    def as_predicted(self) -> pd.DataFrame:
        """The rows of the widest inputs, which are those that `predict` gives."""
        return self.rows[self.rows["inputs"].isin(self.rows["inputs"].tail(1))]


def score_frozen(
    predictor: Predictor,
    cohort: Cohort,
    profiler: str = UNKNOWN_PROFILER,
    shared: Collection[str] = (),
) -> FrozenScores:
    """Score the cases, the controls and the other diagnoses, but nobody whom the model has seen.

    Raises `UserError` for a table that `predict` would refuse.

    Args:
        shared: Samples of the cohort that are known to be of people whom it was trained on.
    """
    samples, notes = as_model_reads(predictor, cohort, profiler)
    left_out = _seen(predictor, samples, cohort, shared)
    if not shared:
        refuse_unmarked_training(predictor, samples[~samples.ids.isin(left_out)])
    label = cohort.label.drop(list(left_out), errors="ignore")
    # The model would tell the classes apart by who was imputed, or by which model scored them.
    has_both = label.nunique() == 2
    hidden = giveaways_of(samples[samples.ids.isin(label.index)], label) if has_both else {}
    tables = samples.variable_tables.items()
    samples = samples.without_views(hidden).with_tables(
        {view: table.drop(columns=list(hidden), errors="ignore") for view, table in tables}
    )
    parts = []
    for inputs in predictor.models:
        if measured_in(inputs) == views_of(inputs) or samples.variable_tables:
            scores = predictor.score(samples.view(inputs), drivers=0)
            parts.append(scores.assign(scored_by=scores["inputs"], inputs=inputs))
    rows = pd.concat(parts, ignore_index=True)
    for row in rows[rows["probability"].isna()].itertuples():
        reason = str(row.note).partition("Not scored: ")[2].removesuffix(".")
        left_out.setdefault(str(row.sample_id), f"{REFUSED}: {reason}")
    rows = rows[~rows["sample_id"].isin(left_out)]
    rows = _under_inputs_in_use(rows)
    rows = rows.assign(
        group=rows["sample_id"].map(samples.groups), call=(rows["call"] == "case").astype(int)
    )
    kept = samples[~samples.ids.isin(left_out)]
    return FrozenScores(kept, rows.reset_index(drop=True), left_out, hidden, notes)


def _under_inputs_in_use(rows: pd.DataFrame) -> pd.DataFrame:
    """Inputs that no sample fills take the name of the widest in use, and are given once."""
    named: dict[str, str] = {}
    for inputs, scored_by in rows.groupby("inputs", sort=False)["scored_by"]:
        named.setdefault(max(scored_by, key=lambda own: len(views_of(own))), str(inputs))
    rows = rows[rows["inputs"].isin(named.values())]
    return rows.assign(inputs=rows["inputs"].map({old: new for new, old in named.items()}))


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for id, reason in left_out.items():
        by_reason[reason].append(id)
    notes = [f"{len(ids):,} left out, {why}: {listing(ids, 3)}." for why, ids in by_reason.items()]
    rest = sum(map(len, list(by_reason.values())[_MOST_REASONS:]))
    return notes[:_MOST_REASONS] + [f"{rest:,} more left out, for other reasons."] * bool(rest)


def _seen(
    predictor: Predictor, samples: Samples, cohort: Cohort, shared: Collection[str]
) -> dict[str, str]:
    """The samples that made the model what it is, and all others of the same people."""
    training, local = predictor.training, predictor.local
    shares = samples.shares_of(training.taxa)
    marked = [(training.marks, training.mark_shares, TRAINING_SAMPLE, TRAINING_PERSON)]
    if local:
        marked.insert(0, (local["marks"], local["mark_shares"], LOCAL_CONTROL, LOCAL_PERSON))
    linked = [g for part in cohort.parts.values() for g in part.groups[part.ids.isin(shared)]]
    reasons = dict.fromkeys(samples.ids[samples.groups.isin(linked)], TRAINING_PERSON)
    for marks, values, own, of_person in marked:
        found = has_fingerprint(shares, marks, values)
        if own == TRAINING_SAMPLE:
            found |= training.recognises_views(samples)
        reasons |= dict.fromkeys(samples.ids[samples.groups.isin(samples.groups[found])], of_person)
        reasons |= dict.fromkeys(samples.ids[found], own)
    return reasons

"""What a saved model says of each diagnosed sample of a cohort, and which ones it must skip."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from microbiome_assets.checks.new_samples.fingerprints import has_fingerprint
from microbiome_assets.checks.new_samples.sketches import is_rerun
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import left_out_notes
from microbiome_assets.cohorts.formats.profiles import UNKNOWN_PROFILER
from microbiome_assets.cohorts.gaps import uneven_gaps
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME, measured_in, views_of
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.frozen.reading import as_model_reads
from microbiome_assets.evaluation.frozen.training import refuse_unmarked_training
from microbiome_assets.evaluation.transfer import LEAST_NEW_SHARE
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.predictor.choosing import FAULT
from microbiome_assets.stats.giveaways import giveaways_of

TRAINING_SAMPLE = "one of the model's training samples"
TRAINING_PERSON = "another sample of a person in the model's training"
LOCAL_CONTROL = "one of the controls that set the model's threshold"
LOCAL_PERSON = "another sample of a person who set the model's threshold"
REFUSED = "refused by the model"
OF_THE_MODEL = (TRAINING_SAMPLE, TRAINING_PERSON, LOCAL_CONTROL, LOCAL_PERSON, REFUSED)


@dataclass(frozen=True, eq=False)
class FrozenScores:
    """A model's scores in one cohort.

    Attributes:
        samples: Those that were scored, with the variables that the model was given.
        rows: `sample_id`, `group`, `probability`, `call` and `threshold`, once for each of the
            `inputs` in use, from narrow to wide. As in `predict`, a sample that lacks their
            variables is `scored_by` a narrower model.
        seen, refused: Why each other sample was not scored: the model knows its person, or
            cannot score it.
        hidden: Why each variable was kept from the model.
    """

    samples: Samples
    rows: pd.DataFrame
    seen: dict[str, str]
    refused: dict[str, str]
    hidden: dict[str, str]
    notes: list[str]

    @property
    def left_out(self) -> dict[str, str]:
        return self.seen | self.refused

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

    Raises `UserError` for a table that `predict` would refuse, or has too few new people.

    Args:
        shared: Samples of the cohort that are known to be of people whom it was trained on.
    """
    samples, notes = as_model_reads(predictor, cohort, profiler)
    seen = _seen(predictor, samples, cohort, shared)
    if not shared:
        refuse_unmarked_training(predictor, samples[~samples.ids.isin(seen)])
    _refuse_too_few_new(samples.groups, seen)
    label = cohort.scorable.label.drop(list(seen), errors="ignore")
    # The model would tell the classes apart by who was imputed, or by which model scored them.
    hidden = _giveaways(samples[samples.ids.isin(label.index)], label)
    tables = samples.variable_tables.items()
    samples = samples.without_views(hidden).with_tables(
        {view: table.drop(columns=list(hidden), errors="ignore") for view, table in tables}
    )
    parts = []
    for inputs in predictor.models:
        if measured_in(inputs) == views_of(inputs) or samples.variable_tables:
            scores = predictor.assess(samples.view(inputs))
            parts.append(scores.assign(scored_by=scores["inputs"], inputs=inputs))
    rows = pd.concat(parts, ignore_index=True)
    # A sample without taxa is refused only if the widest inputs cannot score it either.
    is_narrow = rows["inputs"] != rows["inputs"].iloc[-1]
    lacks_taxa = rows["sample_id"].isin(samples.ids[~samples.has(MICROBIOME)])
    rows = rows[~(is_narrow & lacks_taxa & rows["probability"].isna())]
    unscored = rows[rows["probability"].isna() & ~rows["sample_id"].isin(seen)]
    faults = unscored.drop_duplicates("sample_id").set_index("sample_id")[FAULT]
    refused = {str(id): f"{REFUSED}: {fault}" for id, fault in faults.items()}
    left_out = seen | refused
    rows = rows[~rows["sample_id"].isin(left_out)]
    rows = _under_inputs_in_use(rows)
    rows = rows.assign(
        group=rows["sample_id"].map(samples.groups), call=(rows["call"] == "case").astype(int)
    )
    kept = samples[~samples.ids.isin(left_out)]
    return FrozenScores(kept, rows.reset_index(drop=True), seen, refused, hidden, notes)


def _refuse_too_few_new(groups: pd.Series, seen: dict[str, str]) -> None:
    """The rest of a training table may be just the re-runs that were not recognised.

    The controls of a local threshold do not count against it: no probability was fitted to them.
    """
    trained = {id: why for id, why in seen.items() if why in (TRAINING_SAMPLE, TRAINING_PERSON)}
    people, new = groups.nunique(), groups[~groups.index.isin(trained)].nunique()
    if new < LEAST_NEW_SHARE * people:
        rest = " The rest may be their re-runs. If they are other people, give them alone."
        raise UserError(
            f"{people - new:,} of the cohort's {people:,} people are among those that the model "
            f"was trained on, so it is no test. {' '.join(left_out_notes(trained))}"
            + rest
            * bool(new)
        )


def _giveaways(samples: Samples, label: pd.Series) -> dict[str, str]:
    """Those among the variables and views, and the taxa if other views can stand in for them."""
    if label.nunique() < 2:
        return {}
    hidden, is_case = giveaways_of(samples, label), label[samples.ids].to_numpy() == 1
    has_others = samples.further_views.keys() - hidden.keys()
    if has_others and (reason := uneven_gaps(~samples.has(MICROBIOME), is_case)):
        hidden[MICROBIOME] = reason
    return hidden


def _under_inputs_in_use(rows: pd.DataFrame) -> pd.DataFrame:
    """Inputs that no sample fills take the name of the widest in use, and are given once."""
    named: dict[str, str] = {}
    for inputs, scored_by in rows.groupby("inputs", sort=False)["scored_by"]:
        named.setdefault(max(scored_by, key=lambda own: len(views_of(own))), str(inputs))
    rows = rows[rows["inputs"].isin(named.values())]
    return rows.assign(inputs=rows["inputs"].map({old: new for new, old in named.items()}))


def _seen(
    predictor: Predictor, samples: Samples, cohort: Cohort, shared: Collection[str]
) -> dict[str, str]:
    """The samples that made the model what it is, and all others of the same people."""
    training, local = predictor.training, predictor.local
    shares = samples.shares_of(training.taxa)
    is_trained = training.recognises(shares)
    marked = [(is_trained | training.recognises_views(samples), TRAINING_SAMPLE, TRAINING_PERSON)]
    if local:
        is_local = has_fingerprint(shares, local["marks"], local["mark_shares"])
        if "mark_sketches" in local:
            is_local |= is_rerun(shares, *local["mark_sketches"])
        is_local |= training.recognises_views(samples, local.get("marks_in_views", {}))
        marked.insert(0, (is_local, LOCAL_CONTROL, LOCAL_PERSON))
    linked = [g for part in cohort.parts.values() for g in part.groups[part.ids.isin(shared)]]
    reasons = dict.fromkeys(samples.ids[samples.groups.isin(linked)], TRAINING_PERSON)
    for found, own, of_person in marked:
        reasons |= dict.fromkeys(samples.ids[samples.groups.isin(samples.groups[found])], of_person)
        reasons |= dict.fromkeys(samples.ids[found], own)
    return reasons

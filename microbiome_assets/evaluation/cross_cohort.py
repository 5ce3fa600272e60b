"""How models hold up on other cohorts: frozen, and pooled with one cohort left out."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import pandas as pd

from microbiome_assets.cohorts.cohort import OTHERS, Cohort, pool
from microbiome_assets.cohorts.links import linked
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.metrics import metric_table, summarise
from microbiome_assets.evaluation.predictions import (
    Models,
    fit_models,
    importance_rows,
    importance_table,
    prediction_rows,
    prediction_table,
)
from microbiome_assets.evaluation.results import CrossCohort
from microbiome_assets.evaluation.splits import id_order
from microbiome_assets.evaluation.transfer import Target, Transfer, batches
from microbiome_assets.evaluation.validation import added_value, make_models
from microbiome_assets.parallel import parallel_map

POOLED_MODELS: tuple[str, ...] = ("ensemble", "random_forest")
# With more cohorts than this, each pooled model leaves several out, so time grows in proportion
# to the samples and not to their square.
MOST_POOLED_FITS = 12

_CELL = ["train", "test", "model", "inputs"]


class Earlier(NamedTuple):
    """What lets `cross_cohort` keep the cells of pairs of cohorts that have not changed.

    Attributes:
        result: The last one, if the same code and settings made it.
        models: A digest of each cohort's frozen models.
    """

    result: CrossCohort | None
    models: Mapping[str, str]


def cross_cohort(
    cohorts: Sequence[Cohort],
    frozen: Callable[[str], Models] | None,
    settings: Settings,
    links: CohortLinks | None = None,
    earlier: Earlier | None = None,
) -> CrossCohort:
    """Score each cohort's models on every other cohort, and the pooled models on each in turn.

    In `cross_cohort_metrics`, `train` is a cohort or ``others``. With one cohort, all tables are
    empty.

    Args:
        frozen: Gives a cohort's fitted models by the cohort's name. They are never refitted.
            With None, each cohort gets models of the pooled kinds, fitted on it alone.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.evaluation.validation import train_models
    >>> cohorts = {name: simulate_cohort(seed=n, name=name).cohort for n, name in enumerate("ab")}
    >>> frozen = {name: train_models(cohort, Settings()) for name, cohort in cohorts.items()}
    >>> tables = cross_cohort(list(cohorts.values()), frozen.get, Settings())
    >>> tables["cross_cohort_metrics"]["train"].unique().tolist()
    ['a', 'b', 'others']
    """
    if len(cohorts) > 1 and any(cohort.name == OTHERS for cohort in cohorts):
        raise UserError(f"'{OTHERS}' stands for the pooled cohorts. Rename that cohort's folder.")
    cohorts = linked(cohorts, links) if len(cohorts) > 1 else []
    targets = [Target(cohort, settings.seed) for cohort in cohorts]
    pairs, kept = _kept_cells(cohorts, earlier or Earlier(None, {}))
    by_name = {cohort.name: cohort for cohort in cohorts}
    frozen = frozen or (lambda name: _fit(by_name[name], settings, POOLED_MODELS))
    cells, held_out, importances = _score_frozen(cohorts, targets, frozen, kept)
    if len(cohorts) > 2:
        held_out, importances = _score_pooled(cohorts, targets, settings)
    held_out.sort(key=lambda transfer: transfer.target.name)
    predictions = _held_out_predictions(held_out, [target.name for target in targets])
    counts = predictions.groupby(["model", "inputs"], as_index=False).agg(
        cohorts=("test", "nunique")
    )
    return CrossCohort(
        cross_cohort_metrics=pd.concat([cells, _cells(OTHERS, held_out)], ignore_index=True),
        held_out_predictions=predictions,
        held_out_metrics=summarise(predictions, settings.seed).merge(counts, how="left"),
        held_out_added_value=added_value(predictions, settings.seed),
        held_out_left_out=[(t.name, *entry) for t in targets for entry in t.left_out.items()],
        held_out_importances=importance_table(importances),
        matrix_cells=pairs,
    )


def train_pooled(
    cohorts: Sequence[Cohort], settings: Settings, links: CohortLinks | None = None
) -> Models:
    """The ensemble fitted on all cohorts, for each of the inputs that they share."""
    return _fit(pool(linked(cohorts, links)), settings, ["ensemble"])


def _fit(training: Cohort, settings: Settings, names: Sequence[str]) -> Models:
    models = make_models(training.samples, settings, names)
    return fit_models(models, training[id_order(training.samples.ids)])


def _kept_cells(cohorts: Sequence[Cohort], earlier: Earlier) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each pair's fingerprint, and the earlier rows of the pairs that still have theirs."""
    prints = {
        cohort.name: digest([cohort.samples, cohort.label, cohort.unlabelled]) for cohort in cohorts
    }
    pairs = CrossCohort.matrix_cells.conformed(
        (train, test, digest([earlier.models[train], prints[train], prints[test]]))
        for train, test in permutations(prints if earlier.models else (), 2)
    )
    # Of two cohorts, the cells' predictions are needed too.
    if earlier.result is None or len(cohorts) < 3:
        return pairs, CrossCohort.cross_cohort_metrics.conformed([])
    same = earlier.result.matrix_cells.merge(pairs)[["train", "test"]]
    return pairs, earlier.result.cross_cohort_metrics.merge(same)


def _score_frozen(
    cohorts: Sequence[Cohort],
    targets: Sequence[Target],
    frozen: Callable[[str], Models],
    kept: pd.DataFrame,
) -> tuple[pd.DataFrame, list[Transfer], list[pd.DataFrame]]:
    """The train-by-test matrix. Of two cohorts, the frozen models are the pooled ones too."""
    done = set(zip(kept["train"], kept["test"], strict=True))
    batched = lru_cache(2)(batches)
    everyone = tuple(targets)

    def score(training: Cohort) -> tuple[pd.DataFrame, list[Transfer], pd.DataFrame]:
        name = training.name
        due = tuple(t for t in targets if t.name != name and (name, t.name) not in done)
        models = frozen(name) if due else {}
        # A cohort is not scored on itself, so those with nothing kept can share their batches.
        scored = batched(everyone if len(due) + 1 == len(targets) else due)
        transfers = [t for batch in scored for t in batch.transfers(models, training)]
        pooled = [t for t in transfers if len(cohorts) == 2 and t.key[0] in POOLED_MODELS]
        fold = cohorts.index(training)
        explained = importance_rows(models if pooled else {}, training.samples, 0, fold)
        return _cells(name, transfers), pooled, explained

    results = parallel_map(score, cohorts)
    cells = pd.concat([kept, *(row for row, *_ in results)])
    cells = cells.sort_values(["train", "test"], kind="stable")
    return cells, [t for _, pooled, _ in results for t in pooled], [rows for *_, rows in results]


def _score_pooled(
    cohorts: Sequence[Cohort], targets: Sequence[Target], settings: Settings
) -> tuple[list[Transfer], list[pd.DataFrame]]:
    """Refit without each cohort, and without its people in the others."""

    def score(held_out: Sequence[Target]) -> tuple[list[Transfer], pd.DataFrame]:
        tested = {group for target in held_out for group in target.cohort.samples.groups}
        rest = [cohort[~cohort.samples.groups.isin(tested)] for cohort in cohorts]
        if len({status for cohort in rest for status in cohort.label}) < 2:
            return [], importance_table([])
        training = pool([cohort for cohort in rest if len(cohort)])
        del rest
        models = _fit(training, settings, POOLED_MODELS)
        transfers = [t for batch in batches(held_out) for t in batch.transfers(models, training)]
        return transfers, importance_rows(models, training.samples, 0, targets.index(held_out[0]))

    fits = min(len(targets), MOST_POOLED_FITS)
    scored = parallel_map(score, [targets[first::fits] for first in range(fits)])
    return [t for transfers, _ in scored for t in transfers], [rows for _, rows in scored]


def _cells(train: str, transfers: Sequence[Transfer]) -> pd.DataFrame:
    return metric_table({(train, t.target.name, *t.key): t.metrics() for t in transfers}, _CELL)


def _held_out_predictions(transfers: Sequence[Transfer], names: list[str]) -> pd.DataFrame:
    """Each left-out cohort is one fold."""
    table = prediction_table(
        prediction_rows(
            t.key, 0, names.index(t.target.name), t.target.cohort[t.rows], t.probability, t.call
        )
        for t in transfers
    )
    table.insert(0, "test", pd.Series([names[fold] for fold in table["fold"]], dtype="str"))
    return table

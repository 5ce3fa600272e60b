"""How models hold up on other cohorts: frozen, and pooled with one cohort left out."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort, with_pooled_views
from microbiome_assets.cohorts.keys import OTHERS
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.background import pool_without
from microbiome_assets.evaluation.diagnoses import other_predictions
from microbiome_assets.evaluation.metrics import metric_table, summarise
from microbiome_assets.evaluation.pooled import MOST_POOLED_FITS, as_pooled, fit_named
from microbiome_assets.evaluation.predictions import (
    Models,
    importance_rows,
    importance_table,
    prediction_rows,
    prediction_table,
    score_as_measured,
)
from microbiome_assets.evaluation.results import CrossCohort
from microbiome_assets.evaluation.splits import Fold, make_folds
from microbiome_assets.evaluation.transfer import Target, Transfer, batches
from microbiome_assets.evaluation.validation import added_value, others_of, tested_part
from microbiome_assets.models.sharing import shared_fits
from microbiome_assets.parallel import forked_map

POOLED_MODELS: tuple[str, ...] = ("ensemble", "random_forest")
# With fewer fits, each would lack much of the background, which then gets fits of its own.
_FEWEST_FITS_TO_SHARE = 4

_CELL = ["train", "test", "model", "inputs"]


class Earlier(NamedTuple):
    """What lets `cross_cohort` keep the cells of pairs of cohorts that have not changed.

    Attributes:
        result: The last one, if the same code and settings made it.
        models: A digest of each cohort's frozen models.
    """

    result: CrossCohort | None
    models: Mapping[str, str]


class _LeftOut(NamedTuple):
    """What one pooled fit gave on the cohorts that it left out."""

    cells: Sequence[pd.DataFrame] = ()
    predictions: Sequence[pd.DataFrame] = ()
    importances: Sequence[pd.DataFrame] = ()
    others: Sequence[pd.DataFrame] = ()


def cross_cohort(
    cohorts: Sequence[Cohort],
    frozen: Callable[[str], Models] | None,
    settings: Settings,
    links: CohortLinks | None = None,
    earlier: Earlier | None = None,
    background: Sequence[Cohort] = (),
) -> CrossCohort:
    """Score each cohort's models on every other cohort, and the pooled models on each in turn.

    In `cross_cohort_metrics`, `train` is a cohort or ``others``. With one cohort and no
    background, all tables are empty.

    Args:
        frozen: Gives a cohort's fitted models by the cohort's name. They are never refitted.
            With None, each cohort gets models of the pooled kinds, fitted on it alone.
        background: Cohorts whose non-cases join every pooled fit that does not leave them out.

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
    cohorts, background = as_pooled(cohorts, background, links)
    tested = cohorts if len(cohorts) > 1 else []
    targets = [Target(cohort, settings.seed) for cohort in tested]
    pairs, kept = _kept_cells(tested, earlier or Earlier(None, {}))
    by_name = {cohort.name: cohort for cohort in cohorts}
    frozen = frozen or (lambda name: fit_named(by_name[name], settings, POOLED_MODELS))
    cells, fits = _score_frozen(tested, targets, frozen, kept)
    if len(cohorts) > 2 or background:
        fits = _score_pooled(cohorts, targets, background, settings)
    pooled = _by_test(_cells(OTHERS, []), *(rows for fit in fits for rows in fit.cells))
    predictions = _by_test(
        _held_out_predictions([], []), *(rows for fit in fits for rows in fit.predictions)
    )
    if background and not targets:
        predictions, folds = _score_lone(cohorts[0], background, settings)
        fits += folds
    others = [rows for fit in fits for rows in fit.others]
    counts = predictions.groupby(["model", "inputs"], as_index=False).agg(
        cohorts=("test", "nunique")
    )
    return CrossCohort(
        cross_cohort_metrics=pd.concat([cells, pooled], ignore_index=True),
        held_out_predictions=predictions,
        held_out_metrics=summarise(predictions, settings.seed).merge(counts, how="left"),
        held_out_added_value=added_value(predictions, settings.seed),
        held_out_left_out=[(t.name, *entry) for t in targets for entry in t.left_out.items()],
        held_out_importances=importance_table(rows for fit in fits for rows in fit.importances),
        held_out_other_predictions=pd.concat(others, ignore_index=True) if others else [],
        matrix_cells=pairs,
    )


def _kept_cells(cohorts: Sequence[Cohort], earlier: Earlier) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each pair's fingerprint, and the earlier rows of the pairs that still have theirs."""
    prints = {
        one.name: digest([one.samples, one.label, one.unlabelled])
        for one in (cohort.scorable for cohort in cohorts)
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
) -> tuple[pd.DataFrame, list[_LeftOut]]:
    """The train-by-test matrix. Of two cohorts, the frozen models are the pooled ones too."""
    done = set(kept[["train", "test"]].drop_duplicates().itertuples(index=False, name=None))
    batched = lru_cache(2)(batches)
    everyone = tuple(targets)

    def run(training: Cohort) -> tuple[pd.DataFrame, _LeftOut]:
        name = training.name
        due = tuple(t for t in targets if t.name != name and (name, t.name) not in done)
        models = frozen(name) if due else {}
        # Cohorts with nothing kept share their batches, and each passes over its own rows.
        scored = batched(everyone if len(due) + 1 == len(targets) else due)
        every = (t for batch in scored for t in batch.transfers(models, training))
        transfers = [t for t in every if t.target.name != name]
        pooled = [t for t in transfers if len(cohorts) == 2 and t.key[0] in POOLED_MODELS]
        fold = cohorts.index(training)
        explained = importance_rows(models if pooled else {}, training.samples, 0, fold)
        others = _others(models, training, {t.name: t.others for t in due if len(cohorts) == 2})
        return _cells(name, transfers), _left_out(pooled, targets, explained, others)

    results = forked_map(run, cohorts, _size(cohorts))
    cells = pd.concat([kept, *(row for row, *_ in results)])
    cells = cells.sort_values(["train", "test"], kind="stable")
    return cells, [fit for _, fit in results]


def _score_pooled(
    cohorts: Sequence[Cohort],
    targets: Sequence[Target],
    background: Sequence[Cohort],
    settings: Settings,
) -> list[_LeftOut]:
    """Refit without each cohort, and without its people in the others.

    Each of those fits also leaves out its turn of the background, if there are enough to share it.
    """
    cohorts = with_pooled_views(cohorts)

    @shared_fits()
    def run(task: tuple[Sequence[Target], Sequence[Cohort]]) -> _LeftOut:
        held_out, aside = task
        tested = [*(target.cohort for target in held_out), *aside]
        people = {group for cohort in tested for group in cohort.samples.groups}
        if (training := pool_without(cohorts, background, people)) is None:
            return _LeftOut()
        models = fit_named(training, settings, POOLED_MODELS if held_out else POOLED_MODELS[:1])
        others = {t.name: t.others for t in held_out} | {c.name: c.samples for c in aside}
        if not held_out:
            return _LeftOut(others=_others(models, training, others))
        return _left_out(
            [t for batch in batches(held_out) for t in batch.transfers(models, training)],
            targets,
            importance_rows(models, training.samples, 0, targets.index(held_out[0])),
            _others(models, training, others),
        )

    fits = min(len(targets), MOST_POOLED_FITS)
    tasks = [(targets[first::fits], background[first::fits]) for first in range(fits)]
    if fits < _FEWEST_FITS_TO_SHARE:
        more = min(len(background), _FEWEST_FITS_TO_SHARE)
        tasks = [([target], []) for target in targets]
        tasks += [([], background[first::more]) for first in range(more)]
    return forked_map(run, tasks, _size([*cohorts, *background]))


def _score_lone(
    cohort: Cohort, background: Sequence[Cohort], settings: Settings
) -> tuple[pd.DataFrame, list[_LeftOut]]:
    """With no cohort to leave out, cross-validate the one, with the background in every fit."""
    folds = make_folds(cohort, Settings(seed=settings.seed, repeats=1))

    @shared_fits()
    def run(fold: Fold) -> tuple[list[dict[str, np.ndarray]], _LeftOut]:
        test = tested_part(cohort, fold, folds)
        training = pool_without([cohort], background, set(test.samples.groups))
        assert training is not None
        models = fit_named(training, settings, POOLED_MODELS)
        rows = [
            prediction_rows(
                key, 0, fold.number, test, *score_as_measured(models, key, test.samples)
            )
            for key in models
        ]
        explained = importance_rows(models, training.samples, 0, fold.number)
        others = _others(models, training, {cohort.name: others_of(cohort, fold, folds)})
        return rows, _LeftOut(importances=[explained], others=others)

    results = forked_map(run, folds, _size([cohort, *background]))
    predictions = prediction_table(row for rows, _ in results for row in rows)
    return predictions.assign(test=cohort.name), [rest for _, rest in results]


def _size(cohorts: Sequence[Cohort]) -> int:
    return sum(cohort.samples.size for cohort in cohorts)


def _left_out(
    transfers: Sequence[Transfer],
    targets: Sequence[Target],
    importances: pd.DataFrame,
    others: Sequence[pd.DataFrame],
) -> _LeftOut:
    predictions = _held_out_predictions(transfers, [target.name for target in targets])
    return _LeftOut([_cells(OTHERS, transfers)], [predictions], [importances], others)


def _by_test(*parts: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(parts).sort_values("test", kind="stable", ignore_index=True)


def _others(
    models: Models, training: Cohort, others: Mapping[str, Samples | None]
) -> list[pd.DataFrame]:
    return [
        other_predictions(models, training, samples).assign(cohort=name)
        for name, samples in others.items()
    ]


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

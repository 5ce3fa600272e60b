"""Strict validation: every fitted step is fitted again on the training part of each fold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import (
    CLINICAL,
    MARKERS,
    comparisons,
    measured_in,
    views_of,
    without_taxa,
)
from microbiome_assets.evaluation.diagnoses import other_predictions, other_table
from microbiome_assets.evaluation.metrics import ModelKey, paired_differences, summarise
from microbiome_assets.evaluation.predictions import (
    Models,
    fit_models,
    importance_rows,
    importance_table,
    prediction_rows,
    prediction_table,
    score_as_measured,
)
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.evaluation.single_variables import single_variables
from microbiome_assets.evaluation.splits import Fold, id_order, make_folds
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.registry import chosen_models, inputs_for, make_model
from microbiome_assets.models.sharing import shared_fits
from microbiome_assets.parallel import forked_map


class _FoldResult(NamedTuple):
    rows: dict[ModelKey, dict[str, np.ndarray]]
    # The variables that its models left out, with why.
    left_out: dict[str, str]
    importances: pd.DataFrame
    others: pd.DataFrame


def validate(
    cohort: Cohort, settings: Settings | None = None, models: Sequence[str] | None = None
) -> Validation:
    """Cross-validate a cohort's models on the same folds.

    Args:
        models: The models to validate; by default the usual four and those of `settings.models`.

    Returns:
        validation_metrics, the out-of-fold predictions, added_value (paired differences between
        inputs), left_out (variables that some fold kept from its models), single_variables, and
        the headline model's importances in each fold and its other_predictions.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> tables = validate(simulate_cohort(seed=0).cohort, models=["random_forest"])
    >>> list(tables.validation_metrics.columns)
    ['model', 'inputs', 'metric', 'value', 'low', 'high']
    """
    settings = settings or Settings()
    estimators = make_models(cohort.samples, settings, models)
    # Fitted only for `added_value` to compare with.
    references = {
        (name, CLINICAL): model
        for (name, inputs), model in estimators.items()
        if MARKERS in views_of(inputs)
    }
    folds = make_folds(cohort, settings)
    scored, results = _run_folds(cohort, estimators | references, folds)
    predictions = scored[scored["inputs"] != CLINICAL].reset_index(drop=True)
    others = other_table(result.others for result in results)
    return Validation(
        validation_metrics=summarise(predictions, settings.seed),
        predictions=predictions,
        added_value=added_value(scored, settings.seed),
        left_out=_commonest_reasons([result.left_out for result in results]),
        single_variables=single_variables(cohort, folds),
        importances=importance_table(result.importances for result in results),
        other_predictions=others[others["inputs"] != CLINICAL].reset_index(drop=True),
    )


def cross_validate(cohort: Cohort, models: Models, folds: Sequence[Fold]) -> pd.DataFrame:
    """The out-of-fold predictions of unfitted models, keyed by (name, inputs).

    A fold whose training part lacks a class is skipped; `make_folds` makes no such fold.
    """
    return _run_folds(replace(cohort, others=None), models, folds)[0]


def train_models(cohort: Cohort, settings: Settings) -> dict[ModelKey, CohortModel]:
    """The models that `validate` scores, fitted on the whole cohort."""
    return fit_models(make_models(cohort.samples, settings), cohort[id_order(cohort.samples.ids)])


def make_models(
    samples: Samples, settings: Settings, names: Iterable[str] | None = None
) -> dict[ModelKey, CohortModel]:
    """Unfitted models, one for each of the inputs that a name runs on."""
    return {
        (name, inputs): make_model(name, settings)
        for name in chosen_models(settings, names)
        for inputs in inputs_for(name, samples)
    }


def added_value(predictions: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """What a view adds: a model on `inputs`, less the same model on `reference_inputs`."""
    pairs = [
        ((str(name), inputs), (str(name), reference))
        for name, own in predictions.groupby("model", sort=False)["inputs"].unique().items()
        for inputs, reference in comparisons(list(own))
    ]
    return paired_differences(predictions, pairs, seed).drop(columns="reference")


def _run_folds(
    cohort: Cohort, models: Models, folds: Sequence[Fold]
) -> tuple[pd.DataFrame, list[_FoldResult]]:
    """The predictions, and all that each fold gave."""

    @shared_fits()
    def run(fold: Fold) -> _FoldResult:
        test, training = tested_part(cohort, fold, folds), training_part(cohort, fold)
        every = fit_models(with_stand_ins(models, cohort), training)
        fitted = {key: every[key] for key in models}
        rows = {
            key: prediction_rows(
                key, fold.repeat, fold.number, test, *score_as_measured(every, key, test.samples)
            )
            for key in models
        }
        left_out = {name: why for m in fitted.values() for name, why in m.left_out_.items()}
        importances = importance_rows(fitted, training.samples, fold.repeat, fold.number)
        others = other_predictions(fitted, training, others_of(cohort, fold, folds))
        return _FoldResult(rows, left_out, importances, others)

    usable = [f for f in folds if len(f.test) and cohort.label.iloc[f.train].nunique() == 2]
    results = forked_map(run, usable, cohort.samples.size)
    return prediction_table(result.rows[key] for key in models for result in results), results


def with_stand_ins(models: Models, cohort: Cohort) -> Models:
    """For a cohort in which some samples lack their taxa, also each model without them."""
    if cohort.without_taxa is None:
        return models
    narrower = {(name, without_taxa(inputs)): model for (name, inputs), model in models.items()}
    wanted = {inputs for _, inputs in narrower if inputs and measured_in(inputs)}
    return {**models, **{key: model for key, model in narrower.items() if key[1] in wanted}}


def tested_part(cohort: Cohort, fold: Fold, folds: Sequence[Fold]) -> Cohort:
    """The test rows, and the fold's share of the samples without taxa."""
    test, rest = cohort[fold.test], cohort.without_taxa
    if rest is None:
        return test
    return replace(test, without_taxa=rest[_dealt(rest.samples, cohort, fold, folds)]).scorable


def training_part(cohort: Cohort, fold: Fold) -> Cohort:
    """The training rows, and those unlabelled profiles that are not of a test subject."""
    training, unlabelled = cohort[fold.train], cohort.unlabelled
    if unlabelled is None:
        return training
    unlabelled = unlabelled[~unlabelled.groups.isin(cohort.samples.groups.iloc[fold.test])]
    unlabelled = unlabelled[id_order(unlabelled.ids)]
    return replace(training, unlabelled=unlabelled if len(unlabelled) else None)


def others_of(cohort: Cohort, fold: Fold, folds: Sequence[Fold]) -> Samples | None:
    """The samples of other diagnoses that a fold scores."""
    others = cohort.others
    return None if others is None else others[_dealt(others, cohort, fold, folds)]


def _dealt(samples: Samples, cohort: Cohort, fold: Fold, folds: Sequence[Fold]) -> pd.Series:
    """Which of some samples that train no model are scored by a fold.

    Those of a person whom the folds hold go with that person, and the rest are dealt out in turn.
    """
    groups, held = samples.groups, cohort.samples.groups
    in_repeat = [other.number for other in folds if other.repeat == fold.repeat]
    is_dealt = pd.factorize(groups, sort=True)[0] % len(in_repeat) == in_repeat.index(fold.number)
    return groups.isin(held.iloc[fold.test]) | (is_dealt & ~groups.isin(held))


def _commonest_reasons(by_fold: list[dict[str, str]]) -> list[tuple[str, str, int]]:
    """Each variable that was left out, why, and in how many folds."""
    reasons: dict[str, Counter[str]] = {}
    for left_out in by_fold:
        for variable, reason in left_out.items():
            reasons.setdefault(variable, Counter())[reason] += 1
    return [(name, seen.most_common(1)[0][0], seen.total()) for name, seen in reasons.items()]

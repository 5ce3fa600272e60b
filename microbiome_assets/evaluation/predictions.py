"""Fitting a model on a cohort, and the table that keeps what it says of held-out samples."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME, measured_in, with_measured
from microbiome_assets.evaluation.metrics import ModelKey
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.ensemble.importances import importances
from microbiome_assets.models.registry import HEADLINE_MODEL
from microbiome_assets.models.sharing import shared_fits

Models = Mapping[ModelKey, CohortModel]


def fit_models(models: Models, training: Cohort) -> dict[ModelKey, CohortModel]:
    """Fit a copy of each model on its inputs. What the models have in common is fitted once."""
    label, unlabelled = training.label.to_numpy(), training.unlabelled
    views = {inputs: training.samples.view(inputs) for _, inputs in models}
    with shared_fits():
        return {
            (name, inputs): clone(model).fit(
                views[inputs], label, None if unlabelled is None else unlabelled.view(inputs)
            )
            for (name, inputs), model in models.items()
        }


def has_seen_unlabelled(model: CohortModel) -> bool:
    """Whether it learned from the unlabelled profiles, whose people are then no test of it."""
    return bool(getattr(model, "co_training", False))


def score(model: CohortModel, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities, and calls at the threshold that the model chose on its training samples."""
    probability = model.predict_proba(samples)[:, 1]
    # Later on, NaN stands for a sample with nothing to be scored from, which is passed over.
    if np.isnan(probability).any():
        raise ValueError(f"{type(model).__name__} gave a probability that is not a number.")
    return probability, probability >= model.threshold_


def score_as_measured(
    models: Models, key: ModelKey, samples: Samples
) -> tuple[np.ndarray, np.ndarray]:
    """`score` as `predict` does it: each sample by the model of the views that it has.

    The probability is NaN for a sample that has nothing to be scored from.
    """
    inputs, model = key[1], models[key]
    views = measured_in(inputs)
    has = np.array([samples.has(view) for view in views], bool).reshape(len(views), len(samples)).T
    # Nobody lacks what the model kept out: with all views out, it still has the share of cases.
    if has[:, [view not in model.left_out_ for view in views]].all():
        return score(model, samples.view(inputs))
    probability, call = np.full(len(samples), np.nan), np.zeros(len(samples), bool)
    for pattern in np.unique(has[has.any(axis=1)], axis=0):
        own, rows = list(compress(views, pattern)), (has == pattern).all(axis=1)
        if (scorer := _model_of(models, key, own)) is not None:
            chosen = samples.view(with_measured(inputs, own))[rows]
            probability[rows], call[rows] = score(scorer, chosen)
    return probability, call


def _model_of(models: Models, key: ModelKey, views: list[str]) -> CohortModel | None:
    """The one that `Predictor.model_for` gives for samples with only these measured views."""
    (name, inputs), model = key, models[key]
    if (narrower := (name, with_measured(inputs, views))) in models:
        return models[narrower]
    lacking = {*measured_in(inputs)} - {*views}
    if isinstance(model, Ensemble):
        return model.without(lacking)
    return None if MICROBIOME in lacking else model


def importance_rows(models: Models, training: Samples, repeat: int, fold: int) -> pd.DataFrame:
    """The importances of the headline model, or no rows if it is not among these."""
    model = models.get((HEADLINE_MODEL, training.main_inputs))
    if not isinstance(model, Ensemble):
        return Validation.importances.conformed([])
    table = importances(model, training.view(training.main_inputs))
    table = table[table["importance"] > 0].assign(repeat=repeat, fold=fold)
    return Validation.importances.conformed(table)


def importance_table(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([Validation.importances.conformed([]), *parts], ignore_index=True)


def prediction_rows(
    key: ModelKey, repeat: int, fold: int, test: Cohort, probability: np.ndarray, call: np.ndarray
) -> dict[str, np.ndarray]:
    """One model's predictions for one fold, as columns for `prediction_table`. NaN is no score."""
    about: tuple[Any, ...] = (*key, repeat, fold)
    values = [np.full(len(test), value, dtype=object) for value in about]
    values += [test.samples.ids.to_numpy(), test.samples.groups.to_numpy(), test.label.to_numpy()]
    columns = zip(Validation.predictions.columns, [*values, probability, call], strict=True)
    return {name: column[~np.isnan(probability)] for name, column in columns}


def prediction_table(parts: Iterable[dict[str, np.ndarray]]) -> pd.DataFrame:
    """Join the rows of many folds and models. With none, the table still has its columns."""
    parts = list(parts)
    columns = {
        name: np.concatenate([part[name] for part in parts] or [np.empty(0)])
        for name in Validation.predictions.columns
    }
    return Validation.predictions.conformed(columns)

"""Fitting a model on a cohort, and the table that keeps what it says of held-out samples."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import (
    MICROBIOME,
    measured_in,
    views_of,
    without_taxa,
)
from microbiome_assets.evaluation.metrics import ModelKey
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.ensemble.importances import importances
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
    """`score`, with the samples that lack their taxa left to the same model without taxa.

    The probability is NaN for a sample that has nothing to be scored from.
    """
    (name, inputs), model = key, models[key]
    views, narrower = measured_in(inputs), without_taxa(inputs)
    is_measured = samples.has_any(views)
    lacking = ~samples.has(MICROBIOME) & (MICROBIOME in views)
    # Variables are always there, and so is the share of cases where all views were kept out.
    needs_none = views != views_of(inputs) or model.left_out_.keys() >= set(views)
    own = ~lacking & (is_measured | needs_none)
    if own.all():
        return score(model, samples.view(inputs))
    stand_in = models.get((name, narrower))
    if stand_in is None and isinstance(model, Ensemble) and lacking.any() and views[1:]:
        stand_in = model.without([MICROBIOME])
    probability, call = np.full(len(samples), np.nan), np.zeros(len(samples), bool)
    scorers = (model, inputs, own), (stand_in, narrower, lacking & is_measured)
    for scorer, used, rows in scorers:
        if scorer is not None and rows.any():
            probability[rows], call[rows] = score(scorer, samples.view(used)[rows])
    return probability, call


def importance_rows(models: Models, training: Samples, repeat: int, fold: int) -> pd.DataFrame:
    """The importances of the headline model, or no rows if it is not among these."""
    model = models.get(("ensemble", training.main_inputs))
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

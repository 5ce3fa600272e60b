"""From a table of held-out predictions to metrics and paired differences, with intervals."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.evaluation.resampling import METRICS, Estimate, Resamples, Scored

ModelKey = tuple[str, str]
"""A model's name and its inputs."""


def summarise(
    predictions: pd.DataFrame, seed: int = 0, by: Sequence[str] = ("model", "inputs")
) -> pd.DataFrame:
    """Each metric's mean over folds, with a 95% interval from resampling subjects.

    Args:
        predictions: The columns of `by`, and repeat, fold, group, label, probability and call.
        by: The columns that tell one model's predictions from another's.

    Returns:
        The columns of `by`, and metric, value, low and high.
    """
    resamples = _resamples(predictions, seed)
    rows = {
        key: _estimate(resamples, part).interval()
        for key, part in predictions.groupby(list(by), sort=False)
    }
    return metric_table(rows, by)


def paired_differences(
    predictions: pd.DataFrame, pairs: Iterable[tuple[ModelKey, ModelKey]], seed: int = 0
) -> pd.DataFrame:
    """Each model's metrics less its reference's, on the samples and folds that both scored.

    Both get the same resamples of subjects, so what they have in common cancels.

    Args:
        pairs: (model, reference). A pair with either side not in `predictions` is left out.

    Returns:
        model, inputs, reference, reference_inputs, metric, value, low and high.
    """
    resamples = _resamples(predictions, seed)
    parts = dict(iter(predictions.groupby(["model", "inputs"], sort=False)))
    rows = {}
    for key, reference_key in pairs:
        if key not in parts or reference_key not in parts:
            continue
        model, reference = parts[key], parts[reference_key]
        model, reference = _among(model, reference), _among(reference, model)
        if len(model):
            estimates = _estimate(resamples, model), _estimate(resamples, reference)
            rows[(*key, *reference_key)] = Estimate.difference(*estimates)
    return metric_table(rows, ["model", "inputs", "reference", "reference_inputs"])


def metric_table(rows: dict[Any, np.ndarray], keys: Sequence[str]) -> pd.DataFrame:
    """The long table of some estimates: `rows` maps values of `keys` to value, low and high."""
    names = pd.DataFrame(list(rows), columns=list(keys), dtype=None if rows else "str")
    table = names.loc[names.index.repeat(len(METRICS))].reset_index(drop=True)
    table["metric"] = pd.Series(METRICS * len(rows), dtype="str")
    table[["value", "low", "high"]] = np.reshape(list(rows.values()), (-1, 3))
    return table


def _resamples(predictions: pd.DataFrame, seed: int) -> Resamples:
    return Resamples(predictions["group"], predictions["label"].to_numpy(dtype=float), seed)


def _estimate(resamples: Resamples, predictions: pd.DataFrame) -> Estimate:
    columns = [resamples.positions(predictions["group"])]
    columns += [predictions[name].to_numpy() for name in ("label", "probability", "call")]
    folds = predictions.groupby(["repeat", "fold"]).indices.values()
    return resamples.estimate([Scored(*(column[rows] for column in columns)) for rows in folds])


def _among(predictions: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    place = predictions.columns.intersection(["repeat", "fold", "sample_id"])
    if predictions[place].reset_index(drop=True).equals(other[place].reset_index(drop=True)):
        return predictions
    own, others = (pd.MultiIndex.from_frame(table[place]) for table in (predictions, other))
    return predictions[own.isin(others)]

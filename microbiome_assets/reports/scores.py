"""Looking up rows of the long tables of metrics and predictions."""

import pandas as pd

from microbiome_assets.cohorts.views import EXPOSOME, VARIABLE_KINDS, headline_inputs, views_of
from microbiome_assets.evaluation.headline import headline_model
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.models.registry import MODELS


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def first(table: pd.DataFrame, **values: object) -> pd.Series | None:
    """The first row that has these values and a `value` that is defined."""
    found = where(table, **values).dropna(subset="value")
    return found.iloc[0] if len(found) else None


def inputs_of(table: pd.DataFrame) -> list[str]:
    """The inputs in a table, from narrow to wide."""

    def width(inputs: str) -> tuple[int, list[bool], str]:
        views = views_of(inputs)
        return len(views), [view in VARIABLE_KINDS for view in views], inputs

    return sorted(table["inputs"].unique(), key=width)


def headline(table: pd.DataFrame) -> dict[str, str]:
    """The model and inputs that a report is about. They are fixed, never the best scoring."""
    model = headline_model(table["model"].unique())
    return {"model": model, "inputs": headline_inputs(inputs_of(where(table, model=model)))}


def sets_threshold(model: str) -> bool:
    return model in MODELS and MODELS[model].sets_threshold


def class_sizes(samples: pd.DataFrame) -> tuple[int, int]:
    """The cases and the controls among rows with `sample_id` and `label`."""
    label = samples.drop_duplicates("sample_id")["label"]
    return int(label.sum()), int((label == 0).sum())


def fold_count(predictions: pd.DataFrame) -> int:
    return predictions.groupby(["repeat", "fold"]).ngroups


def exposures_of(scores: Validation) -> list[str]:
    return list(where(scores.single_variables, kind=VARIABLE_KINDS[EXPOSOME].role)["variable"])


def clinical_variables(scores: Validation) -> list[str]:
    """The exposures that most folds gave to their models."""
    unused = unused_variables(scores)
    return [name for name in exposures_of(scores) if name not in unused]


def unused_variables(scores: Validation) -> list[str]:
    """The variables that most folds kept from their models."""
    left_out = scores.left_out
    return list(left_out["variable"][2 * left_out["folds"] > fold_count(scores.predictions)])

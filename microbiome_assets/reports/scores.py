"""Looking up rows of the long tables of metrics and predictions."""

from collections.abc import Mapping

import pandas as pd

from microbiome_assets.cohorts.views import BOTH_VIEWS, MICROBIOME
from microbiome_assets.reports.wording import INPUTS

# The other models call a case from a probability of 0.5.
SET_A_THRESHOLD = ("ensemble", "random_forest")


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
    present = set(table["inputs"])
    return [inputs for inputs in INPUTS if inputs in present]


def headline(table: pd.DataFrame) -> dict[str, str]:
    """The model and inputs that a report is about. They are fixed, never the best scoring."""
    models = list(table["model"].unique())
    model = "ensemble" if "ensemble" in models or not models else models[0]
    both = BOTH_VIEWS in inputs_of(where(table, model=model))
    return {"model": model, "inputs": BOTH_VIEWS if both else MICROBIOME}


def class_sizes(samples: pd.DataFrame) -> tuple[int, int]:
    """The cases and the controls among rows with `sample_id` and `label`."""
    label = samples.drop_duplicates("sample_id")["label"]
    return int(label.sum()), int((label == 0).sum())


def fold_count(predictions: pd.DataFrame) -> int:
    return predictions.groupby(["repeat", "fold"]).ngroups


def unused_variables(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The variables that most folds kept from their models."""
    left_out = tables["left_out"]
    return list(left_out["variable"][2 * left_out["folds"] > fold_count(tables["predictions"])])

"""The model and inputs that a verdict and a report are about: fixed, never the best scoring."""

from collections.abc import Iterable

import pandas as pd

from microbiome_assets.cohorts.views import headline_inputs
from microbiome_assets.models.registry import HEADLINE_MODEL


def headline_model(models: Iterable[str]) -> str:
    models = list(models)
    return HEADLINE_MODEL if HEADLINE_MODEL in models or not models else models[0]


def headline_rows(table: pd.DataFrame, *by: str) -> pd.DataFrame:
    """In each group of rows, those of the group's own headline inputs."""
    main = table.groupby(list(by))["inputs"].transform(lambda own: headline_inputs(set(own)))
    return table[table["inputs"] == main]

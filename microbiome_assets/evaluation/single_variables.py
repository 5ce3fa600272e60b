"""What each exposure and marker scores alone, which shows when one of them carries a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.views import VARIABLE_KINDS
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.evaluation.splits import Fold
from microbiome_assets.stats.basics.auroc import auroc


def single_variables(cohort: Cohort, folds: Sequence[Fold]) -> pd.DataFrame:
    """Each variable's mean AUROC over folds, on the samples in which it was observed, best first.

    A number's direction, and the order of a category's levels, come from the training part.
    """
    label = cohort.label.to_numpy()
    rows = [
        (name, VARIABLE_KINDS[view].role, _mean_auroc(column, label, folds), column.notna().sum())
        for view, table in cohort.samples.variable_tables.items()
        for name, column in table.items()
    ]
    table = Validation.single_variables.conformed(rows)
    return table.sort_values("auroc", ascending=False, kind="stable", ignore_index=True)


def _mean_auroc(column: pd.Series, label: np.ndarray, folds: Sequence[Fold]) -> float:
    observed, is_number = column.notna().to_numpy(), pd.api.types.is_numeric_dtype(column)
    values = column.to_numpy(dtype=float) if is_number else pd.factorize(column)[0]
    scores = []
    for fold in folds:
        train, test = fold.train[observed[fold.train]], fold.test[observed[fold.test]]
        if len(np.unique(label[train])) < 2:
            continue
        if is_number:
            risk = values[test] * np.sign(auroc(label[train], values[train]) - 0.5)
        else:
            cases = np.bincount(values[train], label[train], values.max() + 1)
            sizes = np.bincount(values[train], minlength=len(cases))
            risk = ((cases + label[train].mean()) / (sizes + 1))[values[test]]
        scores.append(auroc(label[test], risk))
    return float(pd.Series(scores, dtype=float).mean())

"""Variables that tell the label for a reason that will not hold for the next patient."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.cohorts.gaps import beyond_chance, uneven_gaps
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.stats.basics.auroc import auroc

# High, because age is a strong predictor in a badly matched cohort and is still an exposure.
LABEL_AUROC = 0.97
# Numbers with so few values may be codes, whose order means nothing.
CODE_VALUES = 10


def giveaways_of(samples: Samples, label: ArrayLike) -> dict[str, str]:
    """`find_giveaways` in every view of variables, and each further view by its absence."""
    found: dict[str, str] = {}
    for name, table in samples.variable_tables.items():
        are_tests = samples.views[name].scale == "tests"
        found |= find_giveaways(table, label, are_tests=are_tests, origin=samples.origin)
    for name, view in samples.further_views.items():
        # Its empty cells count too: two classes measured with two panels differ in nothing else.
        gaps = pd.DataFrame({name: view.table.isna().mean(axis=1).where(view.present)})
        for reason in find_giveaways(gaps, label, origin=samples.origin).values():
            found[name] = reason if reason.startswith("missing") else f"its gaps are {reason}"
    return found


def find_giveaways(
    variables: pd.DataFrame,
    label: ArrayLike,
    *,
    are_tests: bool = False,
    origin: ArrayLike | None = None,
) -> dict[str, str]:
    """The variables that give the label away, each with the reason.

    A variable does so when it is missing for far more of one class than of the other, or when it
    is an exposure that all but is the label.

    Args:
        label: 1 for a case and 0 for a control, by sample id or in the order of the rows.
        are_tests: Clinical tests are meant to tell the label, so only their gaps count.
        origin: Each sample's cohort. Gaps are then judged within each cohort too.

    Example:
        >>> stage = pd.DataFrame({"stage": [1, 2, 3] * 4 + [None] * 12})
        >>> find_giveaways(stage, [1] * 12 + [0] * 12)
        {'stage': 'missing for 0 of 12 cases and 12 of 12 controls'}
    """
    is_case = np.asarray(by_sample_id(variables, label)) == 1
    parts = {"": np.ones(len(is_case), bool)}
    if origin is not None:
        codes, cohorts = pd.factorize(np.asarray(origin))
        if len(cohorts) > 1:
            parts |= {f" of {name}": codes == code for code, name in enumerate(cohorts)}
    found = {}
    for name, column in variables.items():
        missing = column.isna().to_numpy()
        for where, rows in parts.items():
            if reason := uneven_gaps(missing[rows], is_case[rows]):
                found[str(name)] = reason + where
                break
        else:
            if not are_tests and (reason := _copies_label(column, ~missing, is_case)):
                found[str(name)] = reason
    return found


def _copies_label(column: pd.Series, known: np.ndarray, is_case: np.ndarray) -> str | None:
    values, is_case = column.to_numpy()[known], is_case[known]
    if is_case.all() or not is_case.any():
        return None
    codes, levels = pd.factorize(values)
    is_number = pd.api.types.is_numeric_dtype(column)
    scores = [values.astype(float)] if is_number else []
    # Levels with about one sample each would fit any label.
    if len(levels) <= min(len(values) / 4, CODE_VALUES if is_number else np.inf):
        sizes = np.bincount(codes)
        shares = np.bincount(codes, is_case) / sizes
        scores.append(np.where(sizes > 1, shares, is_case.mean())[codes])
    for score in scores:
        strength = abs(auroc(is_case, score) - 0.5) + 0.5
        if strength >= LABEL_AUROC:
            midway = (score[is_case].mean() + score[~is_case].mean()) / 2
            halves = score > midway, score > np.median(score)
            if any(beyond_chance(half, is_case) for half in halves):
                return f"all but the label itself (AUROC {strength:.2f} alone)"
    return None

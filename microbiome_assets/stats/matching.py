"""Case-control pairs that agree on their exposures, and pairs that disagree as much as they can."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.inputs.exposures import usable_exposures
from microbiome_assets.stats.inputs.subjects import one_per_subject

# Two values of a numeric variable agree within this many of its standard deviations.
_CALIPER = 0.5


def build_subcohorts(
    cohort: Cohort, exposures: pd.DataFrame, settings: Settings
) -> dict[str, list[str]]:
    """The sample ids of a matched and an unmatched subcohort of one size: case, control, case…

    They hold pairs for at most half of the smaller class, because with all of it both subcohorts
    would be nearly the whole cohort. Both are empty without exposures or without a close pair.
    """
    usable, cohort = usable_exposures(cohort, exposures), one_per_subject(cohort)
    variables = usable.loc[cohort.label.index]
    limit = settings.max_differing_variables
    if limit is None:
        limit = round(variables.shape[1] / 5)
    smaller_class = min(cohort.label.eq(0).sum(), cohort.label.eq(1).sum())
    matched = matched_pairs(variables, cohort.label, (smaller_class + 1) // 2, limit)
    unmatched = unmatched_pairs(variables, cohort.label, len(matched))
    return {
        name: pairs[["case", "control"]].to_numpy().ravel().tolist()
        for name, pairs in {"matched": matched, "unmatched": unmatched}.items()
    }


def matched_pairs(
    variables: pd.DataFrame, label: pd.Series, pairs: int, limit: int
) -> pd.DataFrame:
    """Optimal matching (Rosenbaum 1989) of up to `pairs` cases with controls.

    Of the largest sets of pairs that differ on at most `limit` variables each, this is one with
    the fewest differences in all.

    >>> variables = pd.DataFrame({"age": [40, 70, 71, 41], "diet": ["a", "b", "b", "a"]})
    >>> matched_pairs(variables, pd.Series([1, 1, 0, 0]), pairs=2, limit=0)
       case  control  differing
    0     0        3          0
    1     1        2          0
    """
    differing, _, distance = _compare(variables, label)
    pairs = pairs if variables.shape[1] else 0
    # Distance only breaks ties: over all pairs it adds up to less than one difference.
    return _assign(differing + distance / (pairs + 1), differing, label, pairs, limit)


def unmatched_pairs(variables: pd.DataFrame, label: pd.Series, pairs: int) -> pd.DataFrame:
    """The pairs that differ on the most variables, the way that cases and controls do on average.

    Differences the other way are not counted, because they would balance the classes again.
    """
    differing, with_the_trend, distance = _compare(variables, label)
    cost = variables.shape[1] - with_the_trend + (1 - distance) / (pairs + 1)
    return _assign(cost, differing, label, pairs, limit=variables.shape[1])


def _compare(
    variables: pd.DataFrame, label: pd.Series
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For cases by controls: differences, those along the classes' own, and Gower's distance."""
    is_case = label.to_numpy() == 1
    shape = is_case.sum(), (~is_case).sum()
    differing, with_the_trend = np.zeros((2, *shape), dtype=np.int32)
    distance = np.zeros(shape)
    for _, column in variables.items() if distance.size else ():
        if pd.api.types.is_numeric_dtype(column):
            values = column.fillna(column.median()).to_numpy(dtype=float)
            gap = values[is_case, None] - values[~is_case]
            differs, trend = np.abs(gap) > _CALIPER * values.std(), gap * gap.mean()
            distance += np.abs(gap) / (np.ptp(values) or 1)
        else:
            levels, _ = pd.factorize(column, use_na_sentinel=False)
            case_share = (np.bincount(levels, is_case) / np.bincount(levels))[levels]
            differs = levels[is_case, None] != levels[~is_case]
            trend = case_share[is_case, None] - case_share[~is_case]
            distance += differs
        differing += differs
        with_the_trend += differs & (trend >= 0)
    return differing, with_the_trend, distance / max(variables.shape[1], 1)


def _assign(
    cost: np.ndarray, differing: np.ndarray, label: pd.Series, pairs: int, limit: int
) -> pd.DataFrame:
    """The cheapest set of up to `pairs` pairs within the limit, for costs of at least 0."""
    pairs = min(pairs, *cost.shape)
    forbidden = (cost.max(initial=0) + 2) * (pairs + 1)
    cost = np.where(differing <= limit, cost + 1, forbidden)
    # The solver is far quicker with the smaller class in the rows.
    flipped = cost.shape[0] > cost.shape[1]
    wide = cost.T if flipped else cost
    # Those who stay single take stand-in partners, which cost less than any real one.
    padded = np.pad(wide, ((0, 0), (0, len(wide) - pairs)))
    rows, columns = linear_sum_assignment(padded)
    real = (columns < wide.shape[1]) & (padded[rows, columns] < forbidden)
    rows, columns = (columns[real], rows[real]) if flipped else (rows[real], columns[real])
    return pd.DataFrame(
        {
            "case": label.index[label == 1][rows],
            "control": label.index[label != 1][columns],
            "differing": differing[rows, columns],
        }
    )

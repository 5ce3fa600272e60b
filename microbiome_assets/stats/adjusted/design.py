"""Who is compared, and what is held equal: the design that every feature's model shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.sparse import csr_array

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.covariates import require_covariates
from microbiome_assets.stats.basics.correlation import unit_columns
from microbiome_assets.stats.inputs.categories import as_floats

# A covariate may not leave fewer people in a class, or fewer degrees of freedom, than this.
_FEWEST = 5
_MOST_LEVELS = 100
_ALIASED = 1e-8
# The share of the label's variance beyond which a covariate is worth a warning.
_NEARLY_THE_LABEL = 0.8


@dataclass(frozen=True, eq=False)
class Design:
    """A row is one person in one class: the mean of their samples there.

    Attributes:
        means: Rows by the cohort's samples, to multiply values with.
        basis: Orthonormal columns that span the intercept and the covariates.
        pairs: The case's row and the control's row of each person who has both.
        covariates: For each, its name, whether it is used, and what a reader should know.
    """

    means: csr_array
    label: np.ndarray
    basis: np.ndarray
    pairs: np.ndarray
    covariates: list[tuple[str, bool, str]]

    @property
    def label_left(self) -> float:
        """The share of the label's variance that the covariates do not explain."""
        return _unexplained(self.label, self.basis)

    @property
    def is_estimable(self) -> bool:
        fewest = min(self.label.sum(), (1 - self.label).sum())
        return bool(fewest >= 2 and self.label_left > _ALIASED)


def covariates_of(cohort: Cohort, names: Sequence[str] = ()) -> pd.DataFrame:
    """The cohort's own covariates and the exposures in `names`, with their gaps."""
    own, exposures = cohort.covariates, cohort.samples.exposures
    require_covariates(names, [*exposures, *own], cohort.name)
    named = [name for name in dict.fromkeys(names) if name not in own]
    return pd.concat([own, exposures[named]], axis=1)


def design_of(label: pd.Series, people: pd.Series, covariates: pd.DataFrame) -> Design:
    """Leave out the samples that lack a covariate, and the covariates that cannot be used.

    Filling a gap would leave that sample's confounding in place. A covariate that is close to the
    label stays: the intervals then say how little the cohort can tell.
    """
    is_case, person = label.to_numpy(dtype=int), pd.factorize(people.to_numpy())[0]
    unit = 2 * person + is_case
    known = np.ones(len(unit), bool)
    columns, notes = np.empty((len(unit), 0)), {}
    fewest = np.minimum(_class_sizes(unit), _FEWEST)
    # Those with the fewest gaps come first, so that a sparse one cannot displace them.
    for name in covariates.isna().sum().sort_values(kind="stable").index:
        own, remarks = _encoded(covariates[name], person)
        has_it = ~np.isnan(own).any(axis=1)
        rows = known & has_it
        if (_class_sizes(unit[rows]) < fewest).any():
            notes[name] = False, f"it is known for fewer than {_FEWEST} cases or controls"
            continue
        means, units = _means(unit, rows)
        before, alone = _basis(means @ columns), _basis(means @ own)
        after = _basis(means @ np.hstack([columns, own]))
        if alone.shape[1] == 1:
            notes[name] = False, "it is the same for everyone, or no two people share a level"
        elif after.shape[1] == before.shape[1]:
            notes[name] = False, "the other covariates already hold it"
        elif len(units) - after.shape[1] - 1 < _FEWEST:
            notes[name] = False, "there are too few people for one more covariate"
        else:
            if not has_it.all():
                remarks.append(f"samples that lack it are left out ({(~has_it).sum():,})")
            if _unexplained(units % 2, alone) < 1 - _NEARLY_THE_LABEL:
                remarks.append("it all but equals the label, so little is left to compare")
            notes[name] = True, "; ".join(remarks)
            known, columns = rows, np.hstack([columns, own])
    means, units = _means(unit, known)
    controls = np.flatnonzero(np.diff(units // 2) == 0)
    return Design(
        means,
        (units % 2).astype(float),
        _basis(means @ columns),
        np.column_stack([controls + 1, controls]),
        [(str(name), *notes[name]) for name in covariates],
    )


def _encoded(values: pd.Series, person: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A number as it is, and text as indicators, with NaN in a gap; and any remark on that."""
    if pd.api.types.is_numeric_dtype(values):
        return as_floats(values)[:, None], []
    codes, levels = pd.factorize(values.to_numpy(dtype=object), sort=True)
    holders = np.unique(np.column_stack([codes, person])[codes >= 0], axis=0)[:, 0]
    sizes = np.bincount(holders, minlength=len(levels))
    commonest = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
    kept = commonest[sizes[commonest] > 1]
    indicators = np.column_stack([codes[:, None] == kept, ~np.isin(codes, kept)]).astype(float)
    indicators[codes < 0] = np.nan
    merged = len(levels) - len(kept)
    return indicators, [f"its {merged:,} rarest levels count as one"] * (merged > 1)


def _class_sizes(unit: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(unit) % 2, minlength=2)


def _means(unit: np.ndarray, known: np.ndarray) -> tuple[csr_array, np.ndarray]:
    units, row, sizes = np.unique(unit[known], return_inverse=True, return_counts=True)
    cells = 1 / sizes[row], (row, np.flatnonzero(known))
    return csr_array(cells, shape=(len(units), len(unit))), units


def _basis(columns: np.ndarray) -> np.ndarray:
    # The mean of equal values can differ from them by rounding, which is no variation.
    varies = np.ptp(columns, axis=0) > 1e-12 * np.abs(columns).max(axis=0)
    intercept = np.full((len(columns), 1), len(columns) ** -0.5)
    if not varies.any():
        return intercept
    return np.hstack([intercept, orth(unit_columns(columns[:, varies]), _ALIASED)])


def _unexplained(label: np.ndarray, basis: np.ndarray) -> float:
    total = label.var() * len(label)
    return float(np.sum((label - basis @ (basis.T @ label)) ** 2) / total) if total else 0.0

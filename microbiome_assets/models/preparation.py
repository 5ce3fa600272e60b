"""From `Samples` to the arrays that learners take, fitted on training samples alone."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.models.imputation import MissForest, as_numbers, categories
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.stats.giveaways import find_giveaways
from microbiome_assets.stats.normalisation import Normaliser


class TaxonFilter(TransformerMixin, BaseEstimator):
    """Keep the taxa that enough training samples hold, and normalise them.

    Where no taxon is that common, the commonest are kept. Samples without a microbiome view give
    an array without columns.

    Attributes:
        taxa_: The names of the columns of `transform`.
    """

    def __init__(self, min_prevalence: float = 0.1, normalisation: str = "relative") -> None:
        self.min_prevalence = min_prevalence
        self.normalisation = normalisation

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the taxa. `y` is ignored."""
        samples = Samples.of(X)
        prevalence = (samples.abundance.to_numpy() > 0).mean(axis=0)
        kept = (prevalence > 0) & (
            prevalence >= min(self.min_prevalence, prevalence.max(initial=0))
        )
        self.taxa_: list[str] = samples.abundance.columns[kept].tolist()
        self.normaliser_ = Normaliser(self.normalisation).fit(samples.shares_of(self.taxa_))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Samples by `taxa_`."""
        check_is_fitted(self)
        return self.normaliser_.transform(Samples.of(X).shares_of(self.taxa_))


class VariableEncoder(TransformerMixin, BaseEstimator):
    """Turn exposures and markers into complete numeric columns, on their own scales.

    Variables that give the label away are left out, and constant or empty ones dropped. Text
    becomes indicators. missForest fills exposures from exposures alone. A marker that was not
    measured takes a middle value: guessing its result would count the exposures twice.

    Attributes:
        names_: The columns of `transform`: a variable's name, or ``name=value`` for text.
        sources_: The variable behind each column.
        exposures_: The exposures in use.
        markers_: The markers in use.
        left_out_: Why each give-away was left out.
    """

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit. The label `y` serves only to find give-aways; the imputers never see it."""
        samples = Samples.of(X)
        self.left_out_: dict[str, str] = {}
        if y is not None:
            for table, are_tests in ((samples.exposures, False), (samples.table(MARKERS), True)):
                self.left_out_ |= find_giveaways(
                    table, y, are_tests=are_tests, origin=samples.origin
                )
        self.exposures_ = self._usable(samples.exposures)
        self.markers_ = self._usable(samples.table(MARKERS))
        imputer = MissForest(random_state=self.random_state)
        self.imputer_ = fit_shared(imputer, samples.exposures[self.exposures_])
        self.sources_: list[str] = []
        self.levels_: list[str | None] = []
        tables = (samples.exposures, self.exposures_), (samples.table(MARKERS), self.markers_)
        for table, names in tables:
            for name in names:
                levels = _indicated_levels(table[name])
                self.sources_ += [name] * len(levels)
                self.levels_ += levels
        self.names_ = [
            name if level is None else f"{name}={level}"
            for name, level in zip(self.sources_, self.levels_, strict=True)
        ]
        known = self._encoded(samples.exposures, samples.table(MARKERS)).T
        self.middles_ = np.array([np.interp(0.5, *mid_ranks(column)[::-1]) for column in known])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Samples by `names_`. An absent variable counts as missing."""
        check_is_fitted(self)
        samples = Samples.of(X)
        encoded = self._encoded(self.imputer_.transform(samples.exposures), samples.table(MARKERS))
        return np.where(np.isnan(encoded), self.middles_, encoded)

    def _usable(self, table: pd.DataFrame) -> list[str]:
        return [
            name
            for name, column in table.items()
            if name not in self.left_out_
            and ((levels := categories(column)) is None or len(levels) > 1)
        ]

    def _encoded(self, exposures: pd.DataFrame, markers: pd.DataFrame) -> np.ndarray:
        encoded = np.full((len(exposures), len(self.names_)), np.nan)
        for j, (name, level) in enumerate(zip(self.sources_, self.levels_, strict=True)):
            column = (exposures if name in self.exposures_ else markers).get(name)
            if column is not None and level is None:
                encoded[:, j] = as_numbers(column)
            elif column is not None:
                encoded[:, j] = np.where(column.isna(), np.nan, column == level)
        return encoded


def mid_ranks(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct known values, and the share of samples below each, with ties counted half.

    The value at share 0.5 is a median (Parzen's), which for a yes/no variable is the share of yes.
    """
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return values, (np.cumsum(counts) - counts / 2) / counts.sum()


def _indicated_levels(column: pd.Series) -> list[Any]:
    """The text values that get an indicator, or [None] for a number."""
    if pd.api.types.is_numeric_dtype(column):
        return [None]
    levels = categories(column) or []
    return [max(levels)] if len(levels) == 2 else levels

"""From `Samples` to the arrays that learners take, fitted on training samples alone."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import EXPOSOME, MICROBIOME, joined
from microbiome_assets.models.imputation import MissForest
from microbiome_assets.models.labels import cases_and_controls
from microbiome_assets.models.sharing import fit_shared, shared
from microbiome_assets.stats.giveaways import giveaways_of
from microbiome_assets.stats.inputs.categories import categories, encode, encoded_levels
from microbiome_assets.stats.inputs.taxa import is_common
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
        kept = is_common(samples.abundance, self.min_prevalence, or_commonest=True)
        self.taxa_: list[str] = samples.abundance.columns[kept].tolist()
        self.normaliser_ = Normaliser(self.normalisation).fit(samples.shares_of(self.taxa_))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Samples by `taxa_`."""
        return shared(self._normalised, Samples.of(X).view(MICROBIOME))

    def _normalised(self, samples: Samples) -> np.ndarray:
        check_is_fitted(self)
        return self.normaliser_.transform(samples.shares_of(self.taxa_))


class VariableEncoder(TransformerMixin, BaseEstimator):
    """Turn exposures and markers into complete numeric columns, on their own scales.

    Variables that give the label away are left out, and constant or empty ones dropped. Text
    becomes indicators. missForest fills exposures from exposures alone. A marker that was not
    measured takes a middle value: guessing its result would count the exposures twice.

    Attributes:
        names_: The columns of `transform`: a variable's name, or ``name=value`` for text.
        sources_: The variable behind each column.
        exposures_: The exposures in use.
        left_out_: Why each give-away was left out.
    """

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit. The label `y` serves only to find give-aways; the imputers never see it."""
        samples = Samples.of(X)
        self.left_out_ = {} if y is None else giveaways_of(samples, cases_and_controls(X, y)[1])
        usable = {
            name: column
            for table in samples.variable_tables.values()
            for name, column in table.items()
            if name not in self.left_out_
            and ((levels := categories(column)) is None or len(levels) > 1)
        }
        self.exposures_ = [name for name in usable if name in samples.exposures]
        imputer = MissForest(random_state=self.random_state)
        self.imputer_ = fit_shared(imputer, samples.exposures[self.exposures_])
        encoded = {name: encoded_levels(column, of_two=max) for name, column in usable.items()}
        self.sources_ = [source for source, columns in encoded.items() for _ in columns]
        self.names_ = [name for columns in encoded.values() for name in columns]
        self.levels_ = [level for columns in encoded.values() for level in columns.values()]
        known = self._encoded(samples, samples.exposures).T
        self.middles_ = np.array([np.interp(0.5, *mid_ranks(column)[::-1]) for column in known])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Samples by `names_`. An absent variable counts as missing."""
        return shared(self._filled, variables_of(Samples.of(X)))

    def _filled(self, samples: Samples) -> np.ndarray:
        check_is_fitted(self)
        encoded = self._encoded(samples, samples.exposures)
        if np.isnan(encoded[:, np.isin(self.sources_, self.exposures_)]).any():
            encoded = self._encoded(samples, shared(self.imputer_.transform, samples.exposures))
        return np.where(np.isnan(encoded), self.middles_, encoded)

    def _encoded(self, samples: Samples, exposures: pd.DataFrame) -> np.ndarray:
        encoded = np.full((len(samples), len(self.names_)), np.nan)
        for table in (samples.variable_tables | {EXPOSOME: exposures}).values():
            # Floats are read from one array, since pandas is slow to hand out a column.
            cells = zip(table.columns.tolist(), table.to_numpy().T, table.dtypes, strict=True)
            columns = {
                name: column if dtype == np.float64 else None for name, column, dtype in cells
            }
            for j, (name, level) in enumerate(zip(self.sources_, self.levels_, strict=True)):
                if name in columns:
                    is_plain = level is None and columns[name] is not None
                    encoded[:, j] = columns[name] if is_plain else encode(table[name], level)
        return np.where(np.isinf(encoded), np.nan, encoded)


def fit_filter(
    samples: Samples, min_prevalence: float, normalisation: str = "relative"
) -> TaxonFilter:
    """The one that all of a fold's models with these settings share."""
    return fit_shared(TaxonFilter(min_prevalence, normalisation), samples.view(MICROBIOME))


def fit_encoder(samples: Samples, label: np.ndarray, seed: int | None) -> VariableEncoder:
    """The one that all of a fold's models with these variables share."""
    return fit_shared(VariableEncoder(seed), variables_of(samples), label)


def variables_of(samples: Samples) -> Samples:
    """Only the views of exposures and markers."""
    return samples.view(joined(*samples.variable_tables))


def mid_ranks(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct known values, and the share of samples below each, with ties counted half.

    The value at share 0.5 is a median (Parzen's), which for a yes/no variable is the share of yes.
    """
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return values, (np.cumsum(counts) - counts / 2) / counts.sum()

"""Filling the gaps in host variables, without ever seeing the label."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.forest import ForestClassifier, ForestRegressor
from microbiome_assets.stats.basics.correlation import centred_ranks, unit_columns
from microbiome_assets.stats.inputs.categories import as_floats, categories

# A node of so few samples is not split. Finer trees are slower, and impute no better.
_NODE_SIZE = 5
# Further ones would mostly dilute the forests, and make the time grow faster than the columns.
_MOST_PREDICTORS = 30
_MOST_LEVELS_COMPARED = 5


class _OnDemand(list[Any]):
    """Values that are made when first read. Saved, pickled or copied, it is a plain list of them.

    Most forests are of columns in which no later sample has a gap, as in nearly every fold.
    """

    def __init__(self, makers: Sequence[Callable[[], Any]]) -> None:
        super().__init__(map(cache, makers))

    def __getitem__(self, position: Any) -> Any:
        return super().__getitem__(position)()

    def __iter__(self) -> Iterator[Any]:
        return (make() for make in super().__iter__())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(iter(self)),)


class MissForest(TransformerMixin, BaseEstimator):
    """Impute a table of numbers and text by iterated forests (Stekhoven and Buehlmann 2012).

    Text columns, and numeric ones with at most two values, are categories. Known cells never
    change, and a column with nothing known stays empty. Unlike the R package it keeps a forest
    for every column, so it can fill any gap in a new sample, whoever else is in the batch.

    Args:
        given: Columns that only help to predict the others, and are not filled themselves.

    Attributes:
        levels_: Each column's categories, commonest first, or None for a numeric column.
        n_iter_: The passes whose result was kept.
        nearest_: In a wide table, the columns that predict each. Otherwise all the others do.

    Example:
        >>> work = ["yes"] * 45 + ["no"] * 14 + [None]
        >>> table = pd.DataFrame({"age": range(20, 80), "work": work})
        >>> MissForest(random_state=0).fit_transform(table)["work"].iloc[-1]
        'no'
    """

    nearest_: np.ndarray | None = None

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_iter: int = 10,
        given: Sequence[str] = (),
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_iter = max_iter
        self.given = given
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a table. `y` is ignored."""
        self._fit(pd.DataFrame(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Learn from a table and return it filled. `y` is ignored."""
        table = pd.DataFrame(X)
        return self._filled(table, *self._fit(table))

    def transform(self, X: Any) -> pd.DataFrame:
        """The fitted columns of new samples, filled. An absent column counts as missing."""
        check_is_fitted(self)
        table = pd.DataFrame(X).reindex(columns=self.columns_)
        values, gaps = self._coded(table)
        values = np.where(gaps, self.start_, values)
        needed = np.flatnonzero(gaps[:, self.order_].any(axis=0))
        for _ in range(self.n_iter_):
            before = values.copy()
            for position in needed:
                self._predict_gaps(self.forests_[position], values, gaps, self.order_[position])
            if np.array_equal(values, before):
                break
        return self._filled(table, values, gaps)

    def _fit(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        self.columns_ = table.columns.tolist()
        self.levels_ = [categories(column) for _, column in table.items()]
        values, gaps = self._coded(table)
        known = np.maximum((~gaps).sum(axis=0), 1)
        is_number = np.array([levels is None for levels in self.levels_], bool)
        self.start_ = np.where(is_number, np.where(gaps, 0, values).sum(axis=0) / known, 0)
        values = np.where(gaps, self.start_, values)
        is_wide = values.shape[1] > _MOST_PREDICTORS + 1
        self.nearest_ = _nearest(values, gaps, is_number) if is_wide else None
        varying = (values != values[:1]).any(axis=0)
        self.order_ = [
            int(column)
            for column in np.argsort(gaps.sum(axis=0), kind="stable")
            if varying[column] and varying.sum() > 1 and self.columns_[column] not in self.given
        ]
        new_seed = partial(np.random.default_rng(self.random_state).integers, 2**31)
        incomplete = [column for column in self.order_ if gaps[:, column].any()]
        forests: dict[int, Any] = {}
        last_change, self.n_iter_ = np.full(2, np.inf), 0
        for _ in range(self.max_iter):
            updated, refitted = values.copy(), {}
            for column in incomplete:
                refitted[column] = self._forest(updated, gaps, column, new_seed())
                self._predict_gaps(refitted[column], updated, gaps, column)
            change = _change(values, updated, is_number)
            if not (change < last_change).any():
                break
            values, forests, last_change = updated, refitted, change
            self.n_iter_ += 1
            # With one incomplete column, a later pass would learn from the same rows again.
            if len(incomplete) < 2 or not change.any():
                break
        makers = [
            partial(forests.get, column)
            if column in forests
            else partial(self._forest, values, gaps, column, new_seed())
            for column in self.order_
        ]
        self.forests_: list[Any] = _OnDemand(makers)
        return values, gaps

    def _forest(
        self, values: np.ndarray, gaps: np.ndarray, column: int, seed: np.integer
    ) -> ForestClassifier | ForestRegressor:
        levels, target, rows = self.levels_[column], values[:, column], ~gaps[:, column]
        predictors = self._predictors(values, column)
        settings: dict[str, Any] = {
            "n_estimators": self.n_estimators,
            "max_features": int(np.sqrt(predictors.shape[1] + 1)),
            "min_samples_split": _NODE_SIZE + 1,
            "random_state": int(seed),
        }
        if levels is None:
            return ForestRegressor(**settings).fit(predictors[rows], target[rows])
        rows = rows & (target < len(levels))
        forest = ForestClassifier(class_weight="balanced", **settings)
        return forest.fit(predictors[rows], target[rows].astype(int))

    def _predictors(self, values: np.ndarray, column: int) -> np.ndarray:
        if self.nearest_ is None:
            return np.delete(values, column, axis=1)
        return values.take(self.nearest_[column], axis=1)

    def _predict_gaps(self, forest: Any, values: np.ndarray, gaps: np.ndarray, column: int) -> None:
        rows = gaps[:, column]
        values[rows, column] = forest.predict(self._predictors(values[rows], column))

    def _coded(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Numbers as they are and categories by position, and where the gaps are."""
        values, gaps = np.zeros(table.shape), np.zeros(table.shape, bool)
        for j, ((_, column), levels) in enumerate(zip(table.items(), self.levels_, strict=True)):
            if levels is None:
                values[:, j] = as_floats(column)
                gaps[:, j] = np.isnan(values[:, j])
            else:
                position = {level: code for code, level in enumerate(levels)}
                values[:, j] = [position.get(cell, len(levels)) for cell in column.tolist()]
                gaps[:, j] = pd.isna(column.array)
        return values, gaps

    def _filled(self, table: pd.DataFrame, values: np.ndarray, gaps: np.ndarray) -> pd.DataFrame:
        filled = table.copy()
        for j in np.flatnonzero(gaps.any(axis=0)):
            levels, rows = self.levels_[j], gaps[:, j]
            if levels == [] or self.columns_[j] in self.given:
                continue
            if levels is None:
                filled.isetitem(j, values[:, j])
            else:
                cells = table.iloc[:, j].to_numpy(dtype=object, copy=True)
                cells[rows] = [levels[int(code)] for code in values[rows, j]]
                filled.isetitem(j, pd.Series(cells, table.index).infer_objects())
        return filled


def impute_variables(samples: Samples, seed: int) -> Samples:
    """Fill exposures from exposures alone, then markers from both.

    A marker is nearly the label, so an exposure that was filled from it would be too.
    """
    filled, tables = pd.DataFrame(index=samples.ids), {}
    for view, table in samples.variable_tables.items():
        imputer = MissForest(given=filled.columns.tolist(), random_state=seed)
        filled = imputer.fit_transform(pd.concat([filled, table], axis=1))
        tables[view] = filled[table.columns]
    return samples.with_tables(tables)


def _nearest(values: np.ndarray, gaps: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """By the strongest correlation of levels, of ranks, or of distances from the middle rank."""
    codings = []
    for column, known, is_measured in zip(values.T, ~gaps.T, is_number, strict=True):
        own = column[known, None] == np.arange(_MOST_LEVELS_COMPARED)
        if is_measured:
            ranks = centred_ranks(column[known, None])
            own = np.column_stack([ranks, np.abs(ranks)])
        codings.append(np.zeros((len(values), own.shape[1])))
        codings[-1][known] = own - own.sum(axis=0) / max(len(own), 1)
    units = unit_columns(np.hstack(codings))
    starts = np.cumsum([0, *(coding.shape[1] for coding in codings[:-1])])
    ties = np.maximum.reduceat(np.maximum.reduceat(np.abs(units.T @ units), starts), starts, axis=1)
    np.fill_diagonal(ties, -1)
    return np.argsort(-ties, axis=1, kind="stable")[:, :_MOST_PREDICTORS].copy()


def _change(old: np.ndarray, new: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """The paper's two measures of a pass: for the numbers, and for the categories."""
    numbers = np.square(new - old)[:, is_number].sum() / (np.square(new[:, is_number]).sum() or 1)
    return np.array([numbers, (new != old)[:, ~is_number].sum()])

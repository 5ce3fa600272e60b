"""What drove a sample's score, by occlusion (Zeiler and Fergus 2014), for any model.

A feature's effect is the fall in the sample's log-odds when that feature alone is set to its
typical training value. Every variable is tried. Trying every taxon would cost a prediction each,
so a sample's most promising taxa are picked first, by how each moves the typical sample's score.
Those of a further view are picked by how unusual they are, and how closely they follow the label.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.samples import Samples, View
from microbiome_assets.cohorts.views import MICROBIOME, VARIABLE_KINDS
from microbiome_assets.cohorts.views.values import values_of
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.view_ranks import ViewRanker, fit_rankers
from microbiome_assets.parallel import parallel_map

COLUMNS = ["sample_id", "feature", "kind", "value", "typical", "log_odds"]

_REMAINDER = "(other taxa)"
_BLOCK_CELLS = 2_000_000
_NEGLIGIBLE = 1e-6
# Trying a taxon costs a row of all taxa. Up to 10,000 are all tried, and of more the commonest.
_MOST_CELLS_TRIED = 100_000_000


class Explainer(BaseEstimator):
    """Finds the taxa and variables that move a sample's score the most.

    Args:
        candidates: How many taxa are tried for each sample.

    Attributes:
        typical_: Each taxon's median relative abundance in training.
        variables_: By kind, each variable's median or commonest value.
        absent_effect_, high_effect_: How the typical sample's log-odds move when a taxon is
            zero, and when it is at `high_`.
        leads_: By further view, each feature's squared correlation with the label.
    """

    leads_: Mapping[str, dict[str, float]] = MappingProxyType({})

    def __init__(self, candidates: int = 20) -> None:
        self.candidates = candidates

    def fit(self, samples: Samples, model: CohortModel, label: np.ndarray | None = None) -> Self:
        """Learn from the training samples and a fitted model of their microbiome."""
        self.taxa_: list[str] = samples.abundance.columns.tolist()
        values = samples.relative.to_numpy()
        holders = np.count_nonzero(values, axis=0)
        tried = np.argsort(-holders, kind="stable")[: _MOST_CELLS_TRIED // max(len(holders), 1)]
        tried, usual = np.sort(tried[holders[tried] > 0]), 2 * holders >= len(values)
        self.typical_, self.high_ = np.zeros((2, len(holders)))
        self.typical_[usual] = np.median(values[:, usual], axis=0)
        self.high_[tried] = [np.quantile(v[v > 0], 0.9) for v in values.T[tried]]
        self.floor_ = values.min(axis=0, where=values > 0, initial=1.0) / 2
        self.variables_ = {
            VARIABLE_KINDS[view].role: {name: _typical(x.dropna()) for name, x in table.items()}
            for view, table in samples.variable_tables.items()
        }
        if label is not None:
            self.leads_ = {r.view: _leads(r, samples, label) for r in fit_rankers(samples, label)}
        self.absent_effect_, self.high_effect_ = np.zeros((2, len(self.taxa_)))
        if not self.taxa_:
            return self
        typical = self._closed(Samples.of(self.typical_[None]), self.typical_[None])
        for effect, level in (
            (self.absent_effect_, 0 * self.high_),
            (self.high_effect_, self.high_),
        ):
            taxa = tried[(level != self.typical_)[tried]]
            effect[taxa] = -_taxon_effects(model, typical, 0 * taxa, taxa, level[taxa])
        return self

    @property
    def reach(self) -> np.ndarray:
        """How far each taxon moves the typical sample's log-odds, from absent to abundant."""
        return np.abs(self.high_effect_ - self.absent_effect_)

    def explain(self, model: CohortModel, samples: Samples) -> pd.DataFrame:
        """A row for each feature with an effect, each sample's strongest first.

        Positive `log_odds` push towards a case. `value` and `typical` are relative abundances for
        a taxon or a compositional view, and otherwise the values themselves.
        """
        values, most = (
            samples.shares_of(self.taxa_),
            self.candidates * (MICROBIOME in samples.views),
        )
        known = self._closed(samples, values)
        picks = [self._promising(row)[:most] for row in values]
        rows, taxa = np.repeat(np.arange(len(picks)), list(map(len, picks))), np.concatenate(picks)
        usual = self.typical_[taxa]
        effects = _taxon_effects(model, known, rows, taxa, usual)
        found: list[tuple[Any, ...]] = [
            (row, self.taxa_[taxon], "taxon", values[row, taxon], level, effect)
            for row, taxon, level, effect in zip(rows, taxa, usual, effects, strict=True)
        ]
        found += self._variable_effects(model, known)
        for ranker in model.rankers_:
            found += self._view_effects(model, known, ranker)
        found.sort(key=lambda item: (item[0], -round(abs(item[-1]), 9)))
        kept = [(samples.ids[row], *rest) for row, *rest in found if abs(rest[-1]) > _NEGLIGIBLE]
        return pd.DataFrame(kept, columns=COLUMNS).astype({"log_odds": float})

    def _closed(self, samples: Samples, values: np.ndarray) -> Samples:
        """The samples on the training taxa, with one more column that keeps their totals at 1."""
        rest = np.maximum(1 - values.sum(axis=1), 0)
        table = pd.DataFrame(np.column_stack([values, rest]), columns=[*self.taxa_, _REMAINDER])
        return _numbered(table, samples, slice(None))

    def _promising(self, row: np.ndarray) -> np.ndarray:
        """The taxa with the largest effects, as interpolated on a log scale."""
        above = row > self.typical_
        centre = self.typical_ + self.floor_
        span = np.log((np.where(above, self.high_, 0) + self.floor_) / centre)
        way = np.log((row + self.floor_) / centre) / np.where(span == 0, 1, span)
        size = np.abs(way * np.where(above, self.high_effect_, self.absent_effect_))
        order = np.argsort(-size, kind="stable")[: self.candidates]
        return order[row[order] != self.typical_[order]]

    def _view_effects(
        self, model: CohortModel, samples: Samples, ranker: ViewRanker
    ) -> list[tuple[Any, ...]]:
        view, table, leads = (
            ranker.view,
            samples.table(ranker.view),
            self.leads_.get(ranker.view, {}),
        )
        values = values_of(table, ranker.features_, ranker.is_compositional_)
        promise = abs(ranker.transform(samples)) * [leads.get(n, 0) for n in ranker.features_]
        promise[np.isnan(values) | (values == ranker.medians)] = 0
        best = np.argsort(-promise, axis=1, kind="stable")[:, : self.candidates]
        rows, places = np.nonzero(np.take_along_axis(promise, best, axis=1))
        if not len(rows):
            return []
        picks = best[rows, places]
        usual, names = ranker.medians[picks].astype(float), pd.Index(ranker.features_)[picks]
        # A share that the table does not list is zero, and needs a column to be raised in.
        table = table.reindex(
            columns=table.columns.union(names.unique(), sort=False), fill_value=0.0
        )
        columns = table.columns.get_indexer(names)

        def change(block: Samples, chosen: slice) -> Samples:
            edited, level = block.table(view).to_numpy(copy=True), usual[chosen]
            cells = np.arange(len(block)), columns[chosen]
            if ranker.is_compositional_:
                level = level / (1 - level) * (np.nansum(edited, axis=1) - edited[cells])
            edited[cells] = level
            return block.with_tables(
                {view: pd.DataFrame(edited, columns=table.columns, copy=False)}
            )

        effects = _effects(model, samples.with_tables({view: table}), rows, change)
        kinds = [view] * len(rows)
        return list(
            zip(rows, names, kinds, values[rows, picks].tolist(), usual, effects, strict=True)
        )

    def _variable_effects(self, model: CohortModel, samples: Samples) -> list[tuple[Any, ...]]:
        views = {VARIABLE_KINDS[view].role: view for view in samples.variable_tables}
        tables = {kind: samples.table(view) for kind, view in views.items()}
        trials = [
            (row, name, kind, value, usual)
            for kind, table in tables.items()
            for name, usual in self.variables_.get(kind, {}).items()
            if name in table and usual is not None
            for row, value in table[name].dropna().items()
            if value != usual
        ]

        def change(block: Samples, chosen: slice) -> Samples:
            edited = {view: table.copy() for view, table in block.variable_tables.items()}
            places: dict[tuple[str, str], list[int]] = {}
            for position, (_, name, kind, _, _) in enumerate(trials[chosen]):
                places.setdefault((kind, name), []).append(position)
            for (kind, name), positions in places.items():
                edited[views[kind]].loc[positions, name] = self.variables_[kind][name]
            return block.with_tables(edited)

        rows = np.array([trial[0] for trial in trials], dtype=int)
        effects = _effects(model, samples, rows, change)
        return [(*trial, effect) for trial, effect in zip(trials, effects, strict=True)]


def _numbered(abundance: pd.DataFrame, samples: Samples, rows: np.ndarray | slice) -> Samples:
    """These abundances with the other views of those rows, numbered from 0."""
    numbered = Samples.of(abundance)
    others = {
        name: View(view.table.iloc[rows].reset_index(drop=True), view.scale)
        for name, view in samples.views.items()
        if name != MICROBIOME
    }
    return replace(numbered, views={**numbered.views, **others})


def _leads(ranker: ViewRanker, samples: Samples, label: np.ndarray) -> dict[str, float]:
    x, contrast = ranker.transform(samples), (label - label.mean()) / label.std()
    squares = (contrast @ x / len(x)) ** 2 / x.var(axis=0).clip(1e-9)
    return dict(zip(ranker.features_, squares.tolist(), strict=True))


def _typical(column: pd.Series) -> float | str | None:
    if column.empty:
        return None
    if pd.api.types.is_numeric_dtype(column):
        return float(column.quantile(0.5, interpolation="lower"))
    return str(column.mode().iloc[0])


def _taxon_effects(
    model: CohortModel, samples: Samples, rows: np.ndarray, taxa: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    def change(block: Samples, chosen: slice) -> Samples:
        values, cells = block.abundance.to_numpy(copy=True), (np.arange(len(block)), taxa[chosen])
        others = 1 - values[cells]
        values *= ((1 - levels[chosen]) / np.where(others > 0, others, 1))[:, None]
        values[cells] = levels[chosen]
        table = pd.DataFrame(values, columns=block.abundance.columns, copy=False)
        return block.with_tables({MICROBIOME: table})

    return _effects(model, samples, rows, change)


def _effects(
    model: CohortModel,
    samples: Samples,
    rows: np.ndarray,
    change: Callable[[Samples, slice], Samples],
) -> np.ndarray:
    """The fall in log-odds of each of `rows` under its change, in blocks that bound the memory."""
    if not len(rows):
        return np.zeros(0)
    step = max(
        1, _BLOCK_CELLS // sum(view.table.shape[1] for view in samples.measured_views.values())
    )
    abundance = samples.abundance.to_numpy()

    def changed(chosen: slice) -> np.ndarray:
        picked = rows[chosen]
        table = pd.DataFrame(abundance[picked], columns=samples.abundance.columns, copy=False)
        return _log_odds(model, change(_numbered(table, samples, picked), chosen))

    blocks = [slice(start, start + step) for start in range(0, len(rows), step)]
    return _log_odds(model, samples)[rows] - np.concatenate(parallel_map(changed, blocks))


def _log_odds(model: CohortModel, samples: Samples) -> np.ndarray:
    return logit(np.clip(model.predict_proba(samples)[:, 1], 1e-9, 1 - 1e-9))

"""`Samples`: the predictors of some samples, without anything that tells their diagnosis."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.cohorts.scales import scale_of
from microbiome_assets.cohorts.views import (
    EXPOSOME,
    MARKERS,
    MICROBIOME,
    VARIABLE_KINDS,
    VIEW_SCALES,
    Scale,
    check_view_name,
    headline_inputs,
    inputs_served_by,
    is_further,
    joined,
    views_of,
)
from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class View:
    """One table of measurements, with a row for each sample.

    Abundances are float64, as their file has them. A variable is float64 (yes and no as 1 and 0)
    or text, with NaN where it is missing. A further view is float64, with NaN in a cell that was
    not measured, and in the whole row of a sample that lacks the view.
    """

    table: pd.DataFrame
    scale: Scale

    @cached_property
    def present(self) -> np.ndarray:
        """Whether each sample has the view at all."""
        return self.table.notna().to_numpy().any(axis=1)

    @cached_property
    def holds_any(self) -> np.ndarray:
        """Whether each sample has any abundance."""
        return self.table.to_numpy().any(axis=1)

    @cached_property
    def totals(self) -> np.ndarray:
        """What each sample's abundances are divided by, as a column."""
        totals = self.table.to_numpy(dtype=float).sum(axis=1, keepdims=True)
        # Dividing by a total that is 1 or 100 but for rounding would break the file's tied ranks.
        for whole in (1.0, 100.0):
            totals[np.abs(totals / whole - 1) < 1e-5] = whole
        totals[totals == 0] = 1
        return totals

    @cached_property
    def sparse_shares(self) -> csr_array:
        """The relative abundances."""
        from scipy.sparse import csr_array

        # SciPy's own conversion takes several times as long.
        values = self.table.to_numpy(dtype=float)
        held = np.ascontiguousarray(values != 0)
        counts, columns = np.count_nonzero(held, axis=1), np.flatnonzero(held) % held.shape[1]
        places = columns.astype(np.int32), np.append(0, counts.cumsum()).astype(np.int32)
        return csr_array((values[held] / self.totals.repeat(counts), *places), held.shape)


@dataclass(frozen=True, eq=False)
class Samples:
    """The `X` of every model. All tables share one index.

    Attributes:
        views: By name, in the order of `inputs`. A table without columns is no view.
        lineages: Each taxon's ``k__…;p__…;g__…;s__…``, as far as it is known.
        groups: Samples with one value (a subject, a duplicated profile) are never split apart.
        origin: The name of each sample's cohort.
    """

    views: Mapping[str, View]
    lineages: pd.Series
    groups: pd.Series
    origin: pd.Series

    @classmethod
    def of(
        cls,
        abundance: Any,
        exposures: pd.DataFrame | None = None,
        markers: pd.DataFrame | None = None,
        lineages: pd.Series | None = None,
        groups: pd.Series | None = None,
        origin: str = "cohort",
        scale: Scale | None = None,
    ) -> Samples:
        """Build from a samples-by-taxa table or array. `Samples` pass through unchanged.

        Variables and groups are matched by sample id, and those of an array by row order.
        """
        if isinstance(abundance, Samples):
            return abundance
        try:
            table = pd.DataFrame(abundance)
            ids, taxa, values = table.index, table.columns.astype(str), table.to_numpy(dtype=float)
        except (TypeError, ValueError) as error:
            raise UserError(
                "Give a cohort's `samples`, or a table of numbers with samples in rows and their "
                f"ids as its index ({error})."
            ) from None
        microbiome = View(pd.DataFrame(values, ids, taxa, copy=False), scale or scale_of(values))
        variables = {
            name: by_sample_id(abundance, part, VARIABLE_KINDS[name].key, gaps=True).set_axis(ids)
            for name, part in {EXPOSOME: exposures, MARKERS: markers}.items()
            if part is not None and part.shape[1]
        }
        groups = ids if groups is None else by_sample_id(abundance, groups, "groups")
        return cls(
            {MICROBIOME: microbiome} if len(taxa) else {},
            pd.Series("", taxa) if lineages is None else lineages.reindex(taxa).fillna(""),
            pd.Series(groups).astype(str).set_axis(ids),
            pd.Series(origin, ids),
        ).with_tables(variables)

    def with_tables(self, tables: Mapping[str, pd.DataFrame]) -> Samples:
        """The same samples with other tables for some views."""
        views = dict(self.views)
        for name, table in tables.items():
            kind = VARIABLE_KINDS.get(name)
            if name in self.further_views:
                views[name] = View(table, views[name].scale)
            else:
                views[name] = View(table, kind.scale if kind else scale_of(table.to_numpy()))
        return self._with_views(views)

    def with_view(self, name: str, table: pd.DataFrame, scale: Scale) -> Samples:
        """The same samples with a further view, whose rows are matched by sample id."""
        check_view_name(name)
        if scale not in VIEW_SCALES:
            raise UserError(f"A view's scale is one of {', '.join(VIEW_SCALES)}, not {scale!r}.")
        table = by_sample_id(self, table, f"values of {name}", gaps=True)
        values = table.to_numpy(dtype=float)
        table = pd.DataFrame(values, self.ids, table.columns.astype(str), copy=False)
        return self._with_views({**self.views, name: View(table, scale)})

    def without_views(self, names: Collection[str]) -> Samples:
        """The same samples without any measured views of these names."""
        return self.view(joined(*(n for n in self.views if n in VARIABLE_KINDS or n not in names)))

    def _with_views(self, views: Mapping[str, View]) -> Samples:
        order = [MICROBIOME, *filter(is_further, views), *VARIABLE_KINDS]
        return replace(
            self, views={n: views[n] for n in order if n in views and views[n].table.shape[1]}
        )

    def followed_by(self, others: Samples) -> Samples:
        """These samples and then the others, whose profiles are empty if they have no taxa."""
        tables = {name: others.table(name) for name in self.views}
        tables[MICROBIOME] = others.abundance.reindex(
            columns=self.abundance.columns, fill_value=0.0
        )
        views = {n: View(pd.concat([v.table, tables[n]]), v.scale) for n, v in self.views.items()}
        groups, origin = pd.concat([self.groups, others.groups]), [self.origin, others.origin]
        return Samples(views, self.lineages, groups, pd.concat(origin))

    def has(self, view: str) -> np.ndarray:
        """Which samples have a view. One with an empty profile has no microbiome."""
        if view not in self.views:
            return np.zeros(len(self), bool)
        own = self.views[view]
        return own.holds_any if view == MICROBIOME else own.present

    def has_any(self, views: Iterable[str]) -> np.ndarray:
        return np.any([np.zeros(len(self), bool), *map(self.has, views)], axis=0)

    def table(self, view: str) -> pd.DataFrame:
        """A view's table, which has no columns if the samples lack that view."""
        return self.views[view].table if view in self.views else self._nothing

    @cached_property
    def _nothing(self) -> pd.DataFrame:
        return pd.DataFrame(index=self.ids)

    @property
    def abundance(self) -> pd.DataFrame:
        return self.table(MICROBIOME)

    @property
    def exposures(self) -> pd.DataFrame:
        return self.table(EXPOSOME)

    @property
    def measured_views(self) -> dict[str, View]:
        """The views that are not made of metadata columns."""
        return {name: view for name, view in self.views.items() if name not in VARIABLE_KINDS}

    @property
    def further_views(self) -> dict[str, View]:
        """The measured views but for the microbiome."""
        return {name: view for name, view in self.views.items() if is_further(name)}

    @property
    def variable_tables(self) -> dict[str, pd.DataFrame]:
        """The views that are made of metadata columns."""
        return {name: view.table for name, view in self.views.items() if name in VARIABLE_KINDS}

    @property
    def variables(self) -> pd.DataFrame:
        """All of `variable_tables`, side by side."""
        return pd.concat([self._nothing, *self.variable_tables.values()], axis=1)

    @property
    def ids(self) -> pd.Index:
        return self.groups.index

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), sum(view.table.shape[1] for view in self.views.values())

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: Any) -> Samples:
        """Rows by position or mask. scikit-learn's splitters index with ``[rows, ...]``."""
        rows = self.positions(rows[0] if isinstance(rows, tuple) else rows)
        views = {name: View(view.table.iloc[rows], view.scale) for name, view in self.views.items()}
        return Samples(views, self.lineages, self.groups.iloc[rows], self.origin.iloc[rows])

    def positions(self, rows: Any) -> Any:
        """A slice or an array for `iloc`. A mask with sample ids is matched by them."""
        is_mask = isinstance(rows, pd.Series) and rows.dtype == bool
        rows = by_sample_id(self, rows, "mask's values") if is_mask else rows
        return rows if isinstance(rows, slice) else np.asarray(rows)

    def with_ids(self, ids: pd.Index) -> Samples:
        views = {name: View(v.table.set_axis(ids), v.scale) for name, v in self.views.items()}
        return Samples(views, self.lineages, self.groups.set_axis(ids), self.origin.set_axis(ids))

    @cached_property
    def relative(self) -> pd.DataFrame:
        """Each sample's abundances as fractions of its own total."""
        own = self.microbiome
        values = own.table.to_numpy(dtype=float) / own.totals
        return pd.DataFrame(values, self.ids, own.table.columns, copy=False)

    @property
    def microbiome(self) -> View:
        """The view of taxa, which may have no columns."""
        return self.views.get(MICROBIOME) or View(self._nothing, "other")

    def shares_of(self, taxa: list[str]) -> np.ndarray:
        """The relative abundances of these taxa, in this order. An absent taxon is zero."""
        if MICROBIOME not in self.views:
            return np.zeros((len(self), len(taxa)))
        positions = self.abundance.columns.get_indexer(taxa)
        table = self.abundance.to_numpy(dtype=float)
        # `take` is ten times as fast as indexing, but first copies a table that is not by rows.
        values = table.take(positions, axis=1) if table.flags.c_contiguous else table[:, positions]
        values = np.ascontiguousarray(values)
        values /= self.microbiome.totals
        values[:, positions < 0] = 0
        return values

    @property
    def is_counts(self) -> bool:
        return MICROBIOME in self.views and self.views[MICROBIOME].scale == "counts"

    @property
    def available_inputs(self) -> list[str]:
        return inputs_served_by(self.views)

    @property
    def main_inputs(self) -> str:
        return headline_inputs(self.available_inputs)

    def view(self, inputs: str) -> Samples:
        """Only the views that `inputs` names."""
        views = {name: view for name, view in self.views.items() if name in views_of(inputs)}
        lineages = self.lineages if MICROBIOME in views else self.lineages.iloc[:0]
        return replace(self, views=views, lineages=lineages)

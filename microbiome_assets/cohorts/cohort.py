"""`Cohort`: one study's samples with what is known of them, and several studies pooled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME, VARIABLE_KINDS
from microbiome_assets.cohorts.views.shared import shared_views
from microbiome_assets.errors import UserError


@dataclass(frozen=True, eq=False)
class Records:
    """What is known of a cohort's samples and is no predictor, by sample id.

    Attributes:
        diagnoses: Each sample's own value in the label column, or "" where it has none.
        covariates: Variables to adjust for.
        subgroups: Variables to report by.
        metadata: Every column of the metadata, as text.
        roles: What some of those columns are known to be, as `Manifest.roles` names it.
    """

    diagnoses: pd.Series = field(default_factory=lambda: pd.Series(dtype=str))
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    subgroups: pd.DataFrame = field(default_factory=pd.DataFrame)
    metadata: pd.DataFrame = field(default_factory=pd.DataFrame)
    roles: pd.Series = field(default_factory=lambda: pd.Series(dtype=str))


@dataclass(frozen=True, eq=False)
class Cohort:
    """One study, unimputed and unfiltered.

    Attributes:
        samples: The cases and the controls.
        label: 1 for a case and 0 for a control, on the index of `samples`.
        unlabelled: Profiles without any diagnosis, which co-training may learn from.
        others: Samples whose diagnosis is neither case nor control. No model learns from them.
        without_taxa: Cases and controls that have only further views. They are scored from those,
            and no model or statistic learns from them.
        records: Of all of these samples.
        rank, recipes: How its taxa and variables were made, for a saved model to do the same.
    """

    name: str
    samples: Samples
    label: pd.Series
    unlabelled: Samples | None = None
    others: Samples | None = None
    records: Records = field(default_factory=Records)
    rank: str | None = None
    recipes: list[dict[str, Any]] | None = None
    without_taxa: Cohort | None = None

    def __post_init__(self) -> None:
        if not pd.api.types.is_numeric_dtype(self.label):
            raise UserError("A Cohort's label is 1 or 0. For words, use `Cohort.from_frames`.")
        object.__setattr__(self, "label", by_sample_id(self.samples, self.label))

    @staticmethod
    def from_frames(
        abundance: pd.DataFrame,
        metadata: pd.DataFrame,
        *,
        label: str,
        case: Any,
        control: Any,
        **options: Any,
    ) -> Cohort:
        """Check and join two tables that have samples in rows and sample ids as their index.

        `options` are `name`, `taxonomy`, `rank`, `views` (more frames by name) and their `scales`,
        and a manifest's keys, such as `exposures`.
        """
        # By a relative name, which keeps the readers out of the fingerprint of every analysis.
        frames = import_module(".frames", __package__)
        return frames.cohort_of_frames(abundance, metadata, label, case, control, **options)

    @property
    def has_taxa(self) -> bool:
        return MICROBIOME in self.samples.views

    @property
    def diagnosis(self) -> pd.Series:
        return self.records.diagnoses.reindex(self.samples.ids)

    @property
    def covariates(self) -> pd.DataFrame:
        return self.records.covariates.reindex(self.samples.ids)

    @property
    def subgroups(self) -> pd.DataFrame:
        return self.records.subgroups.reindex(self.samples.ids)

    @property
    def metadata(self) -> pd.DataFrame:
        return self.records.metadata.reindex(self.samples.ids)

    @property
    def parts(self) -> dict[str, Samples]:
        """Every profile, with a label or not, by the field that holds it."""
        parts = {"samples": self.samples, "unlabelled": self.unlabelled, "others": self.others}
        parts["without_taxa"] = None if self.without_taxa is None else self.without_taxa.samples
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def diagnosed(self) -> Samples:
        """The cases and controls, and then the `others`."""
        if self.others is None or not len(self):
            return self.samples if self.others is None else self.others
        return self.samples.followed_by(self.others)

    @property
    def scorable(self) -> Cohort:
        """Every case and control, to score or to count. Those without taxa have empty profiles."""
        if (rest := self.without_taxa) is None:
            return self
        samples, label = self.samples.followed_by(rest.samples), pd.concat([self.label, rest.label])
        return replace(self, samples=samples, label=label, without_taxa=None)

    def with_parts(self, change: Callable[[Samples], Samples]) -> Cohort:
        changed: dict[str, Any] = {name: change(part) for name, part in self.parts.items()}
        if self.without_taxa is not None:
            changed["without_taxa"] = replace(self.without_taxa, samples=changed["without_taxa"])
        return replace(self, **changed)

    def in_order(self) -> list[pd.DataFrame | pd.Series]:
        """What a model learns from, whatever the order of its files' rows and columns."""
        tables = [view.table.sort_index(axis=1) for view in self.samples.views.values()]
        return [part.sort_index() for part in (*tables, self.label, self.samples.groups)]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, rows: Any) -> Cohort:
        rows = self.samples.positions(rows)
        return replace(self, samples=self.samples[rows], label=self.label.iloc[rows])


def pool(cohorts: Sequence[Cohort], name: str = "pooled") -> Cohort:
    """Stack cohorts on the union of their taxa (absent is zero) and the variables they share.

    A further view joins by its features' names, or is left out as `shared_views` decides.
    With several cohorts, sample ids become ``cohort/id``. Groups are kept as they are, so a group
    that two cohorts have in common stays one group.
    """
    if len(cohorts) == 1:
        return replace(cohorts[0], name=name)
    parts = [cohort.samples for cohort in cohorts]
    ids = pd.Index([f"{c.name}/{sample}" for c in cohorts for sample in c.samples.ids])
    lineages = pd.concat([part.lineages for part in parts])
    lineages = lineages.sort_values(key=lambda text: -text.str.len(), kind="stable")
    lineages = lineages[~lineages.index.duplicated()].sort_index()
    counts = all(part.is_counts for part in parts)
    tables = [part.abundance if counts else part.relative for part in parts]
    values = np.vstack([table.reindex(columns=lineages.index, fill_value=0.0) for table in tables])
    samples = Samples.of(
        pd.DataFrame(values, ids, lineages.index, copy=False),
        lineages=lineages,
        groups=pd.Series(np.concatenate([part.groups for part in parts]), ids),
        scale="counts" if counts else "fractions",
    ).with_tables(
        {view: _shared_variables([p.table(view) for p in parts], ids) for view in VARIABLE_KINDS}
    )
    by_name = {str(at): part for at, part in enumerate(parts)}
    for view, shared in shared_views(by_name).items():
        if not shared.why_not:
            stacked = shared.stacked(by_name, ids)
            samples = samples.with_view(view, stacked.table, stacked.scale)
    origin = pd.Series([cohort.name for cohort in cohorts for _ in range(len(cohort))], ids)
    label = pd.Series(np.concatenate([cohort.label for cohort in cohorts]), ids)
    return Cohort(name, replace(samples, origin=origin), label)


def with_pooled_views(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """Each with the further views and features of their pool, which any of them then pool to.

    Otherwise a view that two of them have would be gone from every fit that leaves one out.
    """
    pooled = shared_views({cohort.name: cohort.samples for cohort in cohorts})

    def as_pooled(cohort: Cohort) -> Cohort:
        samples = cohort.samples.without_views(pooled)
        for name, shared in pooled.items():
            if not shared.why_not:
                view = shared.stacked({cohort.name: samples}, samples.ids)
                samples = samples.with_view(name, view.table, view.scale)
        return replace(cohort, samples=samples)

    return [as_pooled(cohort) for cohort in cohorts]


def _shared_variables(tables: list[pd.DataFrame], ids: pd.Index) -> pd.DataFrame:
    """The variables that every table has, as numbers in all of them or as text in all."""
    shared = [
        name
        for name in tables[0].columns
        if all(name in table for table in tables)
        and len({pd.api.types.is_numeric_dtype(table[name]) for table in tables}) == 1
    ]
    if not shared:
        return pd.DataFrame(index=ids)
    return pd.concat([table[shared] for table in tables]).set_axis(ids)

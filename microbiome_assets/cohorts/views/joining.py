"""Pairing a further view's rows with a cohort's samples, of which some may lack it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, Finding, listing
from microbiome_assets.cohorts.formats.profiles import TAXA
from microbiome_assets.cohorts.metadata.sample_ids import match_ids
from microbiome_assets.cohorts.metadata.tables import ID, find_rows
from microbiome_assets.cohorts.results import RawAbundance, RawViews
from microbiome_assets.cohorts.samples import Samples, View
from microbiome_assets.cohorts.strays import copies_of_label
from microbiome_assets.cohorts.views import COMPOSITIONAL, MICROBIOME, TRANSFORMED, Scale
from microbiome_assets.cohorts.views.scales import as_view_scale
from microbiome_assets.errors import UserError


@dataclass
class ReadView:
    """A view under the ids of its own file, and how it was read."""

    table: pd.DataFrame
    about: dict[str, Any]
    remarks: list[str] = field(default_factory=list)

    @property
    def scale(self) -> Scale:
        return as_view_scale(self.about["scale"])


def by_id(raw: pd.DataFrame) -> pd.DataFrame:
    """A raw table's numbers, with its first column as their index."""
    values = raw.iloc[:, 1:].to_numpy(dtype=float)
    return pd.DataFrame(values, pd.Index(raw[ID].tolist(), dtype=str), raw.columns[1:], copy=False)


def views_among(abundance: RawAbundance, raw: RawViews | None) -> dict[str, ReadView]:
    """The further views. An abundance table that holds no taxa is one, named after its kind."""
    views = {}
    source = abundance.abundance_source.iloc[0].to_dict()
    if (kind := source.get("kind", TAXA)) != TAXA:
        views[kind] = ReadView(by_id(abundance.raw_abundance), source)
    raw = raw or RawViews.empty()
    for about in raw.raw_views.to_dict("records"):
        name = about["view"]
        if name in views:
            raise UserError(f"The abundance table holds {name} already. Rename the view {name!r}.")
        views[name] = ReadView(by_id(raw[f"raw_{name}"]), about)
    return views


def samples_named(
    ids: list[str], metadata: pd.DataFrame, members: pd.Series, profiles: Mapping[str, str]
) -> dict[str, list[str]]:
    """The samples that each of a view's ids names, by a metadata column or as the profiles do.

    Args:
        members: The sample of each row of the metadata that belongs to one.
        profiles: The sample of each id of the abundance table.
    """
    direct = {id: [profiles[known]] for id, known in match_ids(ids, list(profiles)).items()}
    if len(direct) == len(ids) or metadata.empty:
        return direct
    sample_of = members.to_dict()
    through = {
        id: list(dict.fromkeys(sample_of[row] for row in rows if row in sample_of))
        for id, rows in find_rows(ids, metadata)[1].items()
    }
    # As between two columns, a few more matches are chance.
    is_better = sum(map(bool, through.values())) > 1.5 * len(direct)
    agrees = all(through.get(id) == samples for id, samples in direct.items())
    return through if is_better or agrees else {id: [] for id in through} | direct


def aligned(name: str, view: ReadView, named: Mapping[str, list[str]], ids: pd.Index) -> View:
    """The view on these samples, with a row of NaN for each that lacks it."""
    table = view.table
    pairs = [(id, sample) for id, samples in named.items() for sample in samples]
    if not pairs:
        raise BlockedError(
            "ids_in_common",
            f"The view {name!r} has no sample ids in common with the other files: it has "
            f"{listing(table.index, 3)}, and they have {listing(ids, 3)}. Check that the files "
            "belong together, or add a column with the view's ids to the metadata.",
        )
    if strangers := [id for id in table.index if id not in named]:
        view.remarks.append(f"{len(strangers):,} of its ids are unknown: {listing(strangers, 3)}.")
    own, samples = map(list, zip(*pairs, strict=True))
    table = (table if own == list(table.index) else table.loc[own]).set_axis(samples)
    if view.scale != TRANSFORMED and (empty := ~(table.to_numpy() > 0).any(axis=1)).any():
        # In a panel of a few features, all can truly be zero.
        table = table[~empty] if view.scale == COMPOSITIONAL or table.shape[1] >= 20 else table
    if not table.index.is_unique:
        view.remarks.append("Several measurements of one sample are averaged.")
        table = table.groupby(level=0).mean()
    return View(table.reindex(ids), view.scale)


def without_strays(name: str, read: ReadView, view: View, label: pd.Series) -> View:
    """Without the features that no case or control has, and those that are the label again."""
    labelled = label.notna().to_numpy() & view.present
    if not labelled.any():
        raise BlockedError(
            "ids_in_common",
            f"No case or control has the view {name!r}: its ids are "
            f"{listing(read.table.index, 3)}. Check the file, or leave the view out.",
        )
    values = view.table.to_numpy()
    kept = np.any((values > 0) | (values < 0), axis=0, where=labelled[:, None])
    if copies := copies_of_label(view.table, label):
        read.remarks.append(f"Left out, as codes that follow the label: {listing(copies)}.")
        kept &= ~view.table.columns.isin(copies)
    if not kept.any():
        raise UserError(f"The view {name!r} has no feature with a value but 0. Check the file.")
    return view if kept.all() else View(view.table.loc[:, kept], view.scale)


def views_finding(read: Mapping[str, ReadView], samples: Samples) -> Finding:
    """`samples` are all the cases and controls."""
    parts = []
    for name in samples.measured_views:
        remarks = list(read[name].remarks) if name in read else []
        if len(lacking := samples.ids[~samples.has(name)]):
            remarks[:0] = [
                f"{len(lacking):,} of {len(samples):,} samples lack it, and are scored from "
                f"their other views: {listing(lacking, 3)}."
            ]
            remarks += ["They train no model, and are in no statistic."] * (name == MICROBIOME)
        parts += [f"{name}: {' '.join(remarks)}"] * bool(remarks)
    return Finding.of("views_joined", not parts, " ".join(parts) or "Every sample has every view.")


def view_rows(
    read: Mapping[str, ReadView], views: Mapping[str, View], label: pd.Series
) -> list[dict[str, Any]]:
    """The rows of the table `cohort_views`."""
    return [
        read[name].about
        | {"view": name, "scale": view.scale, "features": view.table.shape[1]}
        | {"samples": view.present.sum(), "cases": label[view.present].sum()}
        | {"controls": (1 - label[view.present]).sum()}
        for name, view in views.items()
    ]

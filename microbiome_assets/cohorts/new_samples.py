"""Unlabelled samples for a trained model to score, read as its training cohorts were."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, listing
from microbiome_assets.cohorts.formats.combining import combine
from microbiome_assets.cohorts.formats.profiles import TAXA, Hints, Profiles, no_profiles
from microbiome_assets.cohorts.formats.reading import Document, profile_files
from microbiome_assets.cohorts.formats.taxonomy_tables import with_taxonomy
from microbiome_assets.cohorts.manifest import Variable
from microbiome_assets.cohorts.metadata.tables import (
    ID,
    find_rows,
    matching_column,
    require_samples_in_rows,
    with_ids,
)
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import at_rank
from microbiome_assets.cohorts.values import find_column, value_key
from microbiome_assets.cohorts.views import EXPOSOME, VARIABLE_KINDS, check_view_name
from microbiome_assets.cohorts.views.joining import ReadView, aligned, samples_named
from microbiome_assets.cohorts.views.scales import as_view_scale
from microbiome_assets.errors import UserError

Table: TypeAlias = Path | str | pd.DataFrame
Recipe = Mapping[str, Any]
# So many values that are all so many times their cut are in another unit.
_FEWEST_TO_TELL_A_UNIT, _ANOTHER_UNIT = 10, 5


def read_new_samples(
    abundance: Table | None,
    metadata: Table | None = None,
    taxonomy: Table | None = None,
    recipes: Sequence[Recipe] = (),
    rank: str | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    measured: Collection[str] = (),
    known_taxa: Collection[str] = (),
    hints: Hints | None = None,
    views: Mapping[str, Table] | None = None,
    view_scales: Mapping[str, str] | None = None,
    view_features: Mapping[str, Collection[str]] | None = None,
) -> tuple[Samples, dict[str, Any]]:
    """Read files (or a folder of profiles, or data frames) in any supported format.

    Args:
        recipes: `Manifest.recipes()` of the training cohorts. A variable may come under its final
            name, or as any of those cohorts had it. One that is not there gets no column.
        kinds: "number" or "category" for each variable as it was trained. One sample's value
            cannot show it: "no" may be a yes/no answer or one category of several.
        measured: The variables that were trained as quantities, for which no word can stand.
        known_taxa: The model's taxa. They tell which way round the table is, and its taxa get
            these names however it spells them.
        hints: The user's options for reading the abundance table. Their decimal mark also
            holds for the metadata.
        views: The file of each further view. With any, `abundance` may be None.
        view_scales, view_features: As each was trained, which a few samples cannot show.

    Returns:
        The samples, and the table's format, profiler, scale and notes, with the ids that are
        `without_metadata`.
    """
    described = None if metadata is None else _open(metadata, "The metadata")
    columns = [recipe[key] for recipe in recipes for key in ("column", "name")]

    def known_ids() -> list[str]:
        return described.id_candidates() if described else []

    hints = hints or Hints()
    hints = replace(
        hints,
        rank=rank,
        variables=(*hints.variables, *columns),
        known_ids=known_ids,
        known_taxa=frozenset(known_taxa),
    )
    if abundance is None and not views:
        raise UserError("Give the samples' table with --abundance, or a view with --view.")
    profiles = (
        no_profiles() if abundance is None else _read(abundance, "The abundance table", hints)
    )
    read = {}
    if profiles.kind != TAXA:
        # As in training, a table that holds no taxa is a view.
        views, profiles = {profiles.kind: abundance, **(views or {})}, no_profiles()
    for name, given in (views or {}).items():
        check_view_name(name)
        scale = (view_scales or {}).get(name)
        reading = replace(
            Hints(decimal=hints.decimal, variables=hints.variables)
            if len(profiles.table)
            else hints,
            known_ids=lambda: [*profiles.table.index, *known_ids()],
            known_taxa=frozenset((view_features or {}).get(name, ())),
            is_view=True,
            scale=as_view_scale(scale) if scale else None,
        )
        view = _read(given, f"The view {name}", reading)
        read[name] = ReadView(view.table, view.source())
    if not len(profiles.table):
        profiles, rank = no_profiles(next(iter(read.values())).table.index.tolist()), None
    if taxonomy is not None and profiles.taxa:
        profiles = with_taxonomy(profiles, _open(taxonomy, "The taxonomy"))
    table, lineages = at_rank(profiles.table, profiles.lineages, rank, hints.naming)
    decimal = hints.decimal or next((r["decimal"] for r in recipes if r["decimal"]), None)
    cells = (
        _cells_of(described, list(table.index), columns, decimal) if described else pd.DataFrame()
    )
    ids, members, named = _every_sample(list(table.index), read, cells)
    rows = cells.loc[members.index].set_axis(members.to_numpy())
    made: dict[str, dict[str, pd.Series]] = {kind.role: {} for kind in VARIABLE_KINDS.values()}
    for name in dict.fromkeys(recipe["name"] for recipe in recipes):
        own = [recipe for recipe in recipes if recipe["name"] == name]
        values = _variable(rows, own, (kinds or {}).get(name), hints.decimal, name in measured)
        if values is not None:
            made[own[0]["role"]][name] = values
    table = table.reindex(ids, fill_value=0.0) if len(ids) > len(table) else table
    variables = {
        view: pd.DataFrame(made[k.role], table.index) for view, k in VARIABLE_KINDS.items()
    }
    without = [id for id in ids if id not in rows.index]
    samples = Samples.of(table, lineages=lineages, origin="new", scale=profiles.scale)
    source: dict[str, Any] = {**profiles.source(), "without_metadata": without}
    for name, own_view in read.items():
        joined = aligned(name, own_view, named[name], samples.ids)
        samples = samples.with_view(name, joined.table, joined.scale)
        remarks = (f"{name}: {remark}" for remark in own_view.remarks)
        source["notes"] = " ".join([source["notes"], *remarks]).strip()
    return samples.with_tables(variables), source


def _every_sample(
    profiles: list[str], views: Mapping[str, ReadView], metadata: pd.DataFrame
) -> tuple[list[str], pd.Series, dict[str, dict[str, list[str]]]]:
    """The samples that have a profile or any view, by metadata row, and by each view's ids.

    The metadata may hold the ids that another laboratory gave the same samples.
    """

    def rows_of(ids: list[str]) -> dict[str, list[int]]:
        return find_rows(ids, metadata)[1] if len(metadata) else {}

    samples, named = dict(zip(profiles, profiles, strict=True)), {}
    row_of = {id: rows[0] for id, rows in rows_of(profiles).items()}
    for name, view in views.items():
        ids, members = list(view.table.index), pd.Series(list(row_of), list(row_of.values()), str)
        own = named[name] = samples_named(ids, metadata, members, samples)
        # A view that shares neither samples nor metadata with the rest is refused as a stranger.
        found: dict[str, list[int]] = {id: [] for id in ids} if any(own.values()) else {}
        for id, rows in (found | rows_of(ids)).items():
            if not own.get(id):
                sample = f"{id} ({name})" if id in samples else id
                own[id], samples[sample] = [sample], sample
                row_of |= dict(zip([sample], rows, strict=False))
    return list(samples), pd.Series(list(row_of), list(row_of.values()), str), named


def _read(table: Table, description: str, hints: Hints) -> Profiles:
    files = [table] if isinstance(table, pd.DataFrame) else profile_files(Path(table))
    documents = (_open(file, description) for file in files)
    parts = [
        d.profiles(replace(hints, sheet=hints.sheet or d.abundance_sheet(hints))) for d in documents
    ]
    return combine(parts, hints.naming, hints)


def _open(table: Table, description: str) -> Document:
    if isinstance(table, pd.DataFrame):
        return Document.of_frame(table, description)
    return Document.open(Path(table))


def _cells_of(
    document: Document, ids: list[str], columns: list[str], decimal: str | None
) -> pd.DataFrame:
    name = document.content.name
    table = document.metadata(document.metadata_sheet(ids, columns), decimal)
    require_samples_in_rows(table, name, ids)
    table = with_ids(table, name, matching_column(table, ids)[0], {})
    if not find_rows(ids, table)[1]:
        raise BlockedError(
            "ids_in_common",
            f"{name} has no sample ids in common with the abundance table: it has "
            f"{listing(table[ID], 3)}, and the table has {listing(ids, 3)}.",
        )
    return table


def _variable(
    rows: pd.DataFrame, recipes: list[Recipe], kind: str | None, decimal: str | None, measured: bool
) -> pd.Series | None:
    name = recipes[0]["name"]
    as_named = {**recipes[0], "column": name, "recode": {}, "above": None}
    column = next(
        filter(None, (find_column(rows, r["column"]) for r in [*recipes, as_named])), None
    )
    if column is None:
        return None
    readers = [r for r in recipes if find_column(rows, r["column"]) == column] or [as_named]
    if len({recipe["above"] for recipe in readers}) > 1:
        raise UserError(
            f"The training cohorts cut the column {column!r} at different thresholds, so its "
            f"values could be read in two ways. Make {name!r} alike in their manifests, or leave "
            "the column out."
        )
    variable = Variable.model_validate(
        {"name": name, "column": column, "recode": _agreed_recode(rows[column], readers)}
        | {"above": readers[0]["above"], "type": kind or readers[0]["type"]}
    )
    missing = [word for recipe in recipes for word in recipe["missing"]]
    if measured:
        _refuse_words(rows[column], variable, missing)
    decimal = decimal or readers[0]["decimal"]
    reading = {**readers[0], "missing": missing, "decimal": decimal}
    refuse_beyond_cut(rows[column], variable, reading)
    return make_variable(rows[column], variable, missing, decimal)


def refuse_beyond_cut(cells: pd.Series, variable: Variable, recipe: Recipe) -> None:
    """A cut hides its column's unit, as of ages in months. A marker may well be high in all."""
    if (cut := variable.above or 0) <= 0 or recipe["role"] != VARIABLE_KINDS[EXPOSOME].role:
        return
    uncut = variable.model_copy(update={"above": None, "type": "number"})
    numbers = make_variable(cells, uncut, recipe["missing"], recipe["decimal"]).dropna()
    if len(numbers) >= _FEWEST_TO_TELL_A_UNIT and numbers.min() > _ANOTHER_UNIT * cut:
        raise UserError(
            f"The model cuts the column {variable.column!r} at {cut:g}, and here it runs from "
            f"{numbers.min():g} to {numbers.max():g}. Give it in the training cohorts' unit."
        )


def _refuse_words(cells: pd.Series, variable: Variable, missing: list[str]) -> None:
    """`positive` would be read as 1, which as a measurement is next to nothing."""
    texts = make_variable(cells, variable.model_copy(update={"type": "category"}), missing).dropna()
    words = texts[~texts.str.contains(r"\d|^none$|^-?inf")]
    if len(words):
        raise UserError(
            f"The model takes {variable.name!r} as a measured number, but sample "
            f"{words.index[0]!r} has {listing(words.iloc[:1])}. Give the number, in the unit of "
            "the training cohorts, or leave it empty."
        )


def _agreed_recode(cells: pd.Series, recipes: list[Recipe]) -> dict[str, str | None]:
    """All the cohorts' recodings as one. Refuses a cell that they would read differently."""
    recodes = [
        {value_key(old): new and value_key(new) for old, new in recipe["recode"].items()}
        for recipe in recipes
    ]
    if not all(recodes):
        # A cohort that recodes nothing has the final codes, which stand for themselves.
        recodes.append({new: new for recode in recodes for new in recode.values() if new})
    for cell in cells.unique():
        if len({recode[value_key(cell)] for recode in recodes if value_key(cell) in recode}) > 1:
            raise UserError(
                f"The training cohorts give {cell!r} in the column {cells.name!r} different "
                "meanings. Write the values as words: yes and no for a final 1 and 0, or the "
                "names that the manifests recode them to."
            )
    return {old: new for recipe in recipes for old, new in recipe["recode"].items()}

"""What every abundance reader gives, and the steps that all of them share."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.layouts.stacked import hides_ranks, one_rank
from microbiome_assets.cohorts.formats.naming import renamed_lineages, taxa_of
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.cohorts.scales import scale_of, transformation_of
from microbiome_assets.cohorts.taxa.host import HOST_SHARE, is_host
from microbiome_assets.cohorts.taxa.identity import Naming, Taxon, decide_names
from microbiome_assets.cohorts.taxa.levels import is_lineage
from microbiome_assets.cohorts.taxa.lineages import sum_columns
from microbiome_assets.cohorts.values import is_missing, squashed
from microbiome_assets.cohorts.views import Scale, ViewScale
from microbiome_assets.errors import UserError

UNKNOWN_PROFILER = "unknown"
TAXA, FUNCTIONS, METABOLITES, FEATURES = "taxa", "functions", "metabolites", "features"


@dataclass(frozen=True)
class Hints:
    """What is known about an abundance file from outside it.

    Attributes:
        variables: Names that are metadata even where they stand among the taxa.
        known_ids: Gives the metadata's sample ids. Only called if the names leave a doubt.
        known_taxa: The taxa of the model that is to score the samples.
        renamings: The user's own: other names of taxa, each with the name to use.
        is_view: Whether it is a further view, which may hold any numbers, and gaps.
        holds_taxa: Whether it is known to be of taxa, whatever its names and values.
        scale: That view's scale, if it is not to be found from the values.
    """

    sheet: str | None = None
    samples_in: str | None = None
    decimal: str | None = None
    missing_as_zero: bool = False
    rank: str | None = None
    variables: tuple[str, ...] = ()
    known_ids: Callable[[], Sequence[str]] = field(default=tuple, repr=False)
    known_taxa: frozenset[str] = frozenset()
    renamings: tuple[tuple[str, str], ...] = ()
    is_view: bool = False
    scale: ViewScale | None = None
    holds_taxa: bool = False

    @property
    def naming(self) -> Naming:
        return Naming(dict(self.renamings), self.known_taxa)


@dataclass
class RawProfiles:
    """A samples-by-features table as its file has it, with every rank and unclassified row."""

    format: str
    samples: list[str]
    features: list[str]
    values: np.ndarray
    lineages: list[str] | None = None
    profiler: str = UNKNOWN_PROFILER
    metadata: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    # None leaves it to the values to show whether a parent includes its children.
    stacked: bool | None = None
    # What shows that rows are absent, in a format that can tell.
    shortfall: str = ""
    taxon_ids: list[str] | None = None
    database: str = ""
    kind: str = TAXA


@dataclass
class Profiles:
    """Samples by taxa at one rank, and whatever metadata the same file held, as text."""

    table: pd.DataFrame
    lineages: pd.Series
    metadata: pd.DataFrame
    format: str
    profiler: str
    scale: Scale
    notes: list[str]
    # The rank that was taken from a table of stacked ranks.
    rank: str | None = None
    # Who each of the table's columns is, to be named again beside those of other files.
    taxa: list[Taxon] = field(default_factory=list)
    file: str = ""
    database: str = ""
    kind: str = TAXA
    # Each sample's reads of the host, in the table's unit, if the file has any.
    host: pd.Series | None = None
    renamings: tuple[tuple[str, str], ...] = ()

    def source(self) -> dict[str, str]:
        about = {"format": self.format, "profiler": self.profiler, "scale": self.scale}
        return about | {
            "notes": " ".join(self.notes),
            "kind": self.kind,
            "database": self.database,
            "set_aside": json.dumps(list(self.metadata.columns), ensure_ascii=False),
            "renamings": json.dumps(dict(self.renamings), ensure_ascii=False),
        }

    def described(self) -> pd.DataFrame:
        """`metadata`, with the host's share of each sample."""
        if self.host is None:
            return self.metadata
        host = self.host.reindex(self.table.index, fill_value=0.0)
        share = (host / (host + self.table.sum(axis=1))).fillna(0.0)
        return self.metadata.assign(**{HOST_SHARE: share.map("{:.6f}".format)})


def no_profiles(ids: Sequence[str] = ()) -> Profiles:
    """What stands for the taxa of samples that have only further views."""
    nothing = pd.DataFrame(index=pd.Index(ids, dtype=str), columns=pd.Index([], dtype=str))
    return Profiles(nothing, pd.Series(dtype=str), nothing, "", UNKNOWN_PROFILER, "other", [])


def abundances(grid: Grid, rows: Sequence[int], columns: Sequence[int], hints: Hints) -> np.ndarray:
    """The numbers in some rows and columns. Refuses the first cell that is no abundance."""
    if not len(rows) or not len(columns):
        raise UserError(f"{grid.name} holds no abundances. Is it the right file, and whole?")
    values = grid.block(rows, columns)
    if grid.doubt:
        raise grid.doubt
    faulty = ~np.isfinite(values) if hints.is_view else ~(values >= 0)
    # An outer join of profiles leaves gaps for absent taxa, and then no zero anywhere.
    gaps_are_zero = hints.missing_as_zero or (faulty.mean() > 0.1 and not (values == 0).any())
    for position in np.flatnonzero(faulty.any(axis=1)).tolist():
        row, cells = rows[position], grid.raw_row(rows[position])
        for column in (columns[at] for at in np.flatnonzero(faulty[position]).tolist()):
            cell = cells[column].strip()
            if column >= grid.widths[row]:
                problem = "the line ends early. Is the file cut short?"
            elif grid.numbers[row, column] < 0 and not hints.is_view:
                problem = (
                    f"{cell} is negative, as in a transformed table. Give counts or shares. A "
                    "table that holds no taxa goes in --view NAME=FILE."
                )
            elif not is_missing(cell):
                problem = f"{listing([cell])} is not a number. Correct the cell."
            elif gaps_are_zero or hints.is_view:
                continue
            else:
                problem = (
                    f"{repr(cell) if cell else 'an empty cell'} is not a number. If that means "
                    "absent, use --missing-as-zero (`missing_as_zero: true` in the manifest)."
                )
            names_of_cell = listing([cells[0].strip(), grid.header[column]])
            message = f"{grid.place(row, column)} ({names_of_cell}): {problem}"
            raise BlockedError("valid_abundances", message)
    return np.where(faulty, np.nan if hints.is_view else 0, values) if faulty.any() else values


def require_unique(ids: Sequence[str], where: str, what: str = "sample") -> None:
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise BlockedError(
            "unique_ids",
            f"{where} has duplicate {what} ids: {listing(repeated)}. "
            f"Give each {what} its own id, or remove the copies.",
        )


def check_table(raw: RawProfiles, name: str) -> None:
    """Refuse a table that is too large, or whose ids do not tell its rows apart."""
    check_limit(name, "samples", len(raw.samples))
    check_limit(name, "features", len(raw.features))
    require_unique(raw.samples, name)
    require_unique([f for f in raw.features if names.is_feature_id(f)], name, "feature")
    if "" in raw.samples:
        raise UserError(f"{name}: sample {raw.samples.index('') + 1} has no id. Give it one.")


def finish(raw: RawProfiles, name: str, hints: Hints) -> Profiles:
    """Keep the taxa of one rank, under the names that other cohorts have for them too."""
    check_table(raw, name)
    notes, ids = list(raw.notes), pd.Index(raw.samples, dtype=str)
    metadata = pd.DataFrame(index=ids) if raw.metadata is None else raw.metadata.set_axis(ids)
    totals = {at for at, feature in enumerate(raw.features) if names.is_total(feature)}
    unplaced = {at for at, f in enumerate(raw.features) if not f or names.is_unclassified(f)}
    if not_taxa := totals | unplaced:
        dropped = [raw.features[at] or "(no name)" for at in sorted(not_taxa)]
        notes.append(f"Not {raw.kind}: {listing(dropped, 50)}.")
    for at in (at for at in totals if squashed(raw.features[at]) in names.DEPTH):
        metadata[raw.features[at]] = [f"{reads:.0f}" for reads in raw.values[:, at]]
    every_rank = [at for at in range(len(raw.features)) if at not in not_taxa]
    kept, rank = one_rank(raw.features, raw.values, every_rank, raw.stacked, hints.rank, name)
    lineages = raw.lineages or raw.features
    may_hide = not rank and raw.stacked is None and names.share(is_lineage, lineages) > 0.5
    if may_hide and (trimmed := hides_ranks(lineages, raw.values, every_rank)):
        kept, rank = one_rank(trimmed, raw.values, every_rank, True, hints.rank, name)
    if rank:
        notes.append(f"Of its ranks, the {rank} rows are used.")
    # One sample's profile may well be empty, and is then left out like any empty sample.
    if not kept and not (raw.stacked and len(raw.samples) == 1):
        raise UserError(f"{name} holds no {raw.kind}. Is it the right file, and whole?")
    values = raw.values if len(kept) == len(raw.features) else raw.values[:, kept]
    rest = raw.values[:, sorted(unplaced)]
    refuse_transformed(values, name, rest)
    features = [raw.features[at] for at in kept]
    if raw.kind == FUNCTIONS:
        taxa, lineages, columns = [Taxon(f) for f in features], [""] * len(kept), features
    else:
        given, numbers = (
            [own[at] if own else "" for at in kept] for own in (raw.lineages, raw.taxon_ids)
        )
        taxa, lineages = taxa_of(features, given, numbers, are_distinct=raw.stacked is False)
        columns = decide_names(taxa, hints.naming)
        lineages = renamed_lineages(taxa, lineages, hints.naming) if hints.renamings else lineages
    if repeated := [taxon for taxon, count in Counter(columns).items() if count > 1]:
        notes.append(f"Rows of one taxon are added up: {listing(repeated)}.")
    if renamed := [t.name for t, new in zip(taxa, columns, strict=True) if _is_new(t.name, new)]:
        notes.append(f"Known here by another name: {listing(renamed, 3)}.")
    first = np.flatnonzero(~pd.Index(columns).duplicated()).tolist()
    table = sum_columns(pd.DataFrame(values, ids, copy=False), columns)
    whole = values.sum(axis=1) + rest.sum(axis=1)
    scale = scale_of(values, whole)
    # Functions come in reads per kilobase unless they were made to add up.
    if raw.kind == FUNCTIONS and scale == "percent" and (abs(whole - 100) > 2).any():
        scale = "other"
    profiles = Profiles(
        table,
        pd.Series([lineages[at] for at in first], table.columns, dtype=str),
        metadata,
        raw.format,
        raw.profiler,
        scale,
        notes,
        rank,
        [taxa[at] for at in first],
        name,
        raw.database,
        raw.kind,
        renamings=hints.renamings,
    )
    return without_host(profiles) if raw.kind == TAXA else profiles


def _is_new(written: str, name: str) -> bool:
    return written != name and squashed(name.split(" ")[0]) not in squashed(written)


def refuse_transformed(values: np.ndarray, name: str, unplaced: np.ndarray | None = None) -> None:
    step = 1 + len(values) // 200
    tried = values[::step] if unplaced is None else np.hstack([values[::step], unplaced[::step]])
    if found := transformation_of(tried):
        raise BlockedError(
            "valid_abundances",
            f"{name} is transformed: {found}. Give the counts or shares that it was made from.",
        )


def without_host(profiles: Profiles) -> Profiles:
    """Take the host's reads out of the taxa."""
    pairs = zip(profiles.taxa, profiles.lineages.tolist(), strict=True)
    found = np.array([is_host(taxon.name, lineage, taxon.id) for taxon, lineage in pairs], bool)
    if not found.any():
        return profiles
    table, earlier = profiles.table, 0.0 if profiles.host is None else profiles.host
    note = f"Host reads are kept apart, as {HOST_SHARE!r}: {listing(table.columns[found])}."
    return replace(
        profiles,
        table=table.loc[:, ~found],
        lineages=profiles.lineages[~found],
        taxa=[taxon for taxon, host in zip(profiles.taxa, found, strict=True) if not host],
        host=table.loc[:, found].sum(axis=1) + earlier,
        notes=[*profiles.notes, note],
    )

"""What every abundance reader gives, and the steps that all of them share."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError, listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.grid import Grid
from microbiome_assets.cohorts.formats.stacked import one_rank
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.cohorts.scales import scale_of
from microbiome_assets.cohorts.taxa import lineages as taxonomy
from microbiome_assets.cohorts.values import is_missing, squashed
from microbiome_assets.cohorts.views import Scale
from microbiome_assets.errors import UserError

UNKNOWN_PROFILER = "unknown"
_UNRESOLVED_SPECIES = re.compile(r"s__([A-Z]\w+_unclassified)$")


@dataclass(frozen=True)
class Hints:
    """What is known about an abundance file from outside it.

    Attributes:
        variables: Names that are metadata even where they stand among the taxa.
        known_ids: Gives the metadata's sample ids. Only called if the names leave a doubt.
        known_taxa: The taxa of the model that is to score the samples.
    """

    sheet: str | None = None
    samples_in: str | None = None
    decimal: str | None = None
    missing_as_zero: bool = False
    rank: str | None = None
    variables: tuple[str, ...] = ()
    known_ids: Callable[[], Sequence[str]] = field(default=tuple, repr=False)
    known_taxa: frozenset[str] = frozenset()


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

    def source(self) -> dict[str, str]:
        about = {"format": self.format, "profiler": self.profiler, "scale": self.scale}
        return about | {"notes": " ".join(self.notes)}


def abundances(grid: Grid, rows: Sequence[int], columns: Sequence[int], hints: Hints) -> np.ndarray:
    """The numbers in some rows and columns. Refuses the first cell that is no abundance."""
    if not len(rows) or not len(columns):
        raise UserError(f"{grid.name} holds no abundances. Is it the right file, and whole?")
    values = grid.numbers[np.ix_(rows, columns)]
    if grid.doubt:
        raise grid.doubt
    faulty = ~(values >= 0)
    # An outer join of profiles leaves gaps for absent taxa, and then no zero anywhere.
    gaps_are_zero = hints.missing_as_zero or (faulty.mean() > 0.1 and not (values == 0).any())
    for position in np.flatnonzero(faulty.any(axis=1)).tolist():
        row, cells = rows[position], grid.raw_row(rows[position])
        for column in (columns[at] for at in np.flatnonzero(faulty[position]).tolist()):
            cell = cells[column].strip()
            if column >= grid.widths[row]:
                problem = "the line ends early. Is the file cut short?"
            elif grid.numbers[row, column] < 0:
                problem = f"{cell} is negative. Give counts or shares, not transformed values."
            elif not is_missing(cell):
                problem = f"{listing([cell])} is not a number. Correct the cell."
            elif gaps_are_zero:
                continue
            else:
                problem = (
                    f"{repr(cell) if cell else 'an empty cell'} is not a number. If that means "
                    "absent, use --missing-as-zero (`missing_as_zero: true` in the manifest)."
                )
            names_of_cell = listing([cells[0].strip(), grid.header[column]])
            message = f"{grid.place(row, column)} ({names_of_cell}): {problem}"
            raise BlockedError("valid_abundances", message)
    values[faulty] = 0
    return values


def require_unique(ids: Sequence[str], where: str, what: str = "sample") -> None:
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise BlockedError(
            "unique_ids",
            f"{where} has duplicate {what} ids: {listing(repeated)}. "
            f"Give each {what} its own id, or remove the copies.",
        )


def finish(raw: RawProfiles, name: str, hints: Hints) -> Profiles:
    """Keep the taxa of one rank, under the names that other cohorts have for them too."""
    check_limit(name, "samples", len(raw.samples))
    check_limit(name, "features", len(raw.features))
    require_unique(raw.samples, name)
    require_unique([f for f in raw.features if names.is_feature_id(f)], name, "feature")
    if "" in raw.samples:
        raise UserError(f"{name}: sample {raw.samples.index('') + 1} has no id. Give it one.")
    notes = list(raw.notes)
    totals = {at for at, feature in enumerate(raw.features) if squashed(feature) in names.TOTAL}
    unplaced = {at for at, f in enumerate(raw.features) if not f or names.is_unclassified(f)}
    if not_taxa := totals | unplaced:
        notes.append(f"Not taxa: {listing(raw.features[at] for at in sorted(not_taxa))}.")
    kept = [at for at in range(len(raw.features)) if at not in not_taxa]
    kept, rank = one_rank(raw.features, raw.values, kept, raw.stacked, hints.rank)
    if rank:
        notes.append(f"Of its ranks, the {rank} rows are used.")
    # One sample's profile may well be empty, and is then left out like any empty sample.
    if not kept and not (raw.stacked and len(raw.samples) == 1):
        raise UserError(f"{name} holds no taxa. Is it the right file, and whole?")
    values = raw.values if len(kept) == len(raw.features) else raw.values[:, kept]
    lineages = [raw.lineages[at] if raw.lineages else "" for at in kept]
    taxa, lineages = _named([raw.features[at] for at in kept], lineages)
    ids = pd.Index(raw.samples, dtype=str)
    table = taxonomy.sum_columns(pd.DataFrame(values, ids, copy=False), taxa)
    if repeated := [taxon for taxon, count in Counter(taxa).items() if count > 1]:
        notes.append(f"Rows of one taxon are added up: {listing(repeated)}.")
    by_taxon = pd.Series(lineages, taxa, dtype=str)
    whole = values.sum(axis=1) + raw.values[:, sorted(unplaced)].sum(axis=1)
    return Profiles(
        table,
        by_taxon[~by_taxon.index.duplicated()],
        pd.DataFrame(index=ids) if raw.metadata is None else raw.metadata.set_axis(ids),
        raw.format,
        raw.profiler,
        scale_of(values, whole),
        notes,
        rank,
    )


def _named(features: list[str], given_lineages: list[str]) -> tuple[list[str], list[str]]:
    """Each feature's name and lineage. A feature that is a lineage is called by its last name."""
    ranked = {f: taxonomy.parse_lineage(f) for f in features if taxonomy.is_lineage(f)}
    depths = [taxonomy.RANKS.index(list(lineage)[-1]) for lineage in ranked.values() if lineage]
    finest = taxonomy.RANKS[max(depths, default=0)]
    taxa, lineages = [], []
    for feature, given in zip(features, given_lineages, strict=True):
        if feature in ranked and (unresolved := _UNRESOLVED_SPECIES.search(feature)):
            # MetaPhlAn 2 counts these among its species.
            lineage = ranked[feature]
            taxa.append(taxonomy.plain_name(unresolved[1]))
        elif lineage := ranked.get(feature, {}):
            rank, taxon = list(lineage.items())[-1]
            taxa.append(taxon if rank in (finest, "genus") else f"{taxon} ({rank})")
        else:
            lineage = taxonomy.lineage_of_name(feature)
            taxa.append(taxonomy.plain_name(feature))
        if given or feature in ranked:
            lineage = taxonomy.completed(taxonomy.parse_lineage(given) or lineage)
            lineage = {rank: taxonomy.without_tag(name) for rank, name in lineage.items()}
        lineages.append(taxonomy.format_lineage(lineage))
    # Above the species, one last name can end different lineages, which stay apart.
    uses = Counter(taxa)
    return [
        feature if uses[taxon] > 1 and "species" not in ranked.get(feature, ["species"]) else taxon
        for feature, taxon in zip(features, taxa, strict=True)
    ], lineages

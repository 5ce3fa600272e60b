"""Open a file as abundances or metadata. A new format is one line in `READERS`."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats import kinds, profilers, sample_tables
from microbiome_assets.cohorts.formats.biom_tables import is_biom, read_biom
from microbiome_assets.cohorts.formats.containers import r_objects, spreadsheets
from microbiome_assets.cohorts.formats.containers.delimited import read_delimited
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.containers.unpacking import Content, unpack
from microbiome_assets.cohorts.formats.functions import read_humann
from microbiome_assets.cohorts.formats.layouts.long_tables import widened
from microbiome_assets.cohorts.formats.layouts.plain import with_ids_on_top
from microbiome_assets.cohorts.formats.measurements import finish_view, zero_below_limit
from microbiome_assets.cohorts.formats.profiles import TAXA, Hints, Profiles, RawProfiles, finish
from microbiome_assets.cohorts.formats.taxonomy_tables import (
    is_taxonomy,
    read_taxonomy_grid,
    with_lineages,
)
from microbiome_assets.cohorts.formats.taxpasta import read_taxpasta
from microbiome_assets.cohorts.metadata.tables import id_candidates, matching_column
from microbiome_assets.cohorts.values import find_column
from microbiome_assets.errors import UserError

# Tried in order; a table that none of them takes is read as a plain one.
READERS: tuple[Callable[[Grid, Hints], RawProfiles | None], ...] = (
    read_humann,
    profilers.read_sylph,
    profilers.read_metaphlan,
    profilers.read_motus,
    profilers.read_kraken_report,
    profilers.read_kraken_mpa,
    profilers.read_bracken,
    read_taxpasta,
    profilers.read_mothur,
    profilers.read_mothur_summary,
)


@dataclass
class Document:
    """An opened file. A text or Parquet table is a workbook of one unnamed sheet.

    The sheets of an R file are its objects.
    """

    content: Content
    sheets: dict[str, Grid | UserError] = field(default_factory=dict)
    phyloseqs: dict[str, r_objects.RTable] = field(default_factory=dict)

    @classmethod
    def open(cls, path: Path, name: str | None = None) -> "Document":
        content = unpack(Path(path), name or Path(path).name)
        if content.data.startswith(spreadsheets.WORKBOOK):
            return cls(content, spreadsheets.read_sheets(content))
        if content.data.startswith(spreadsheets.PARQUET):
            return cls(content, {"": spreadsheets.read_parquet(content)})
        if r_objects.is_r_file(content):
            found = r_objects.read_r_tables(content)
            phyloseqs = {title: table for title, table in found.items() if table.is_phyloseq}
            return cls(content, {title: table.grid for title, table in found.items()}, phyloseqs)
        if re.match(rb"\s*<(!doctype html|html)", content.data[:200], re.IGNORECASE):
            raise UserError(f"{content.name} is a web page. Download the raw file instead.")
        if is_biom(content) or re.match(rb"(\xef\xbb\xbf)?\s*<(\?xml|SAMPLE|!)", content.data):
            return cls(content)
        return cls(content, {"": read_delimited(content)})

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, name: str) -> "Document":
        """A data frame, whose index is a column unless it only counts the rows."""
        text = frame.to_csv(sep="\t", index=not isinstance(frame.index, pd.RangeIndex))
        content = Content(name, text.encode())
        return cls(content, {"": read_delimited(content)})

    def tables(self) -> dict[str, Grid]:
        """The sheets that hold more than notes."""
        grids = {title: grid for title, grid in self.sheets.items() if isinstance(grid, Grid)}
        return {t: grid for t, grid in grids.items() if min(len(grid), len(grid.header)) > 1}

    def id_candidates(self) -> list[str]:
        """Whatever could be a sample id, on any sheet."""
        titles = filter(self._has_metadata, self.tables() or [""])
        return [id for title in titles for id in id_candidates(self.metadata(title))]

    def _has_metadata(self, title: str) -> bool:
        return title not in self.phyloseqs or self.phyloseqs[title].samples is not None

    def phyloseq(self, sheet: str | None) -> r_objects.RTable | None:
        return next((p for p in self.phyloseqs.values() if p.grid is self.grid(sheet)), None)

    def metadata_sheet(self, ids: Sequence[str], columns: Sequence[str]) -> str | None:
        """Of several sheets, the one that stands out by holding the columns and the ids."""
        fit = {}
        for title, grid in self.tables().items():
            grid = (title in self.phyloseqs and self.phyloseqs[title].samples) or grid
            if len(self.tables()) > 1 and len(grid.header) < 2000 and self._has_metadata(title):
                _, matches = matching_column(self.metadata(title), ids)
                fit[title] = (
                    (matches > 0) * sum(bool(find_column(grid.header, c)) for c in columns),
                    matches,
                )
        best = [title for title in fit if fit[title] == max(fit.values()) and fit[title][1]]
        return best[0] if len(best) == 1 else None

    def abundance_sheet(self, hints: Hints) -> str | None:
        """Of several sheets, the only one that reads as abundances."""
        readable = []
        for title in self.tables() if len(self.tables()) > 1 else []:
            with suppress(UserError):
                self.profiles(replace(hints, sheet=title, known_ids=tuple))
                readable.append(title)
        return readable[0] if len(readable) == 1 else None

    def grid(self, sheet: str | None) -> Grid:
        """The named sheet, or the only one that holds a table."""
        if not self.sheets:
            raise UserError(f"{self.content.name} is not a table of rows and columns.")
        titles = list(self.tables()) or list(self.sheets)[:1]
        title = find_column(self.sheets, sheet) if sheet and "" not in self.sheets else titles[0]
        if title is None or (not sheet and len(titles) > 1):
            problem = f"has no sheet {sheet!r}" if sheet else "has several sheets"
            raise UserError(
                f"{self.content.name} {problem}. Choose one with --sheet or "
                "--abundance-sheet (`sheet:` in the "
                f"manifest): {listing(self.sheets, 50)}."
            )
        grid = self.sheets[title]
        if isinstance(grid, UserError):
            raise grid
        return grid

    def profiles(self, hints: Hints) -> Profiles:
        name = self.content.name
        if is_biom(self.content):
            return _finished(read_biom(self.content), name, hints)
        grid = self.grid(hints.sheet)
        if phyloseq := self.phyloseq(hints.sheet):
            return _read_phyloseq(phyloseq, name, hints)
        if hints.decimal and not grid.decimal:
            grid = replace(grid, decimal=hints.decimal)
        if hints.is_view or hints.holds_taxa or kinds.holds_metabolites(grid):
            return self._read(grid, replace(hints, is_view=hints.is_view or not hints.holds_taxa))
        return self._read(grid, hints) if hints.known_taxa else self._taxa_or_view(grid, hints)

    def _taxa_or_view(self, grid: Grid, hints: Hints) -> Profiles:
        """Under names that say nothing, numbers that cannot be reads are no taxa's."""
        try:
            profiles = self._read(grid, hints)
        except UserError:
            if not kinds.names_taxa(grid) and (view := self._measurements(grid, hints)):
                return view
            raise
        if not kinds.is_anonymous(profiles) or kinds.names_taxa(grid):
            return profiles
        if _could_be_taxa(profiles) or not (view := self._measurements(grid, hints)):
            return replace(profiles, notes=[*profiles.notes, kinds.ASSUMED_TAXA])
        return view

    def _measurements(self, grid: Grid, hints: Hints) -> Profiles | None:
        """The table as a further view, unless it may be one of taxa or of metadata."""
        try:
            view = self._read(grid, replace(hints, is_view=True))
        except UserError:
            return None
        is_wide = view.table.shape[1] >= max(5, 2 * view.metadata.shape[1])
        if view.kind == TAXA or not is_wide or _could_be_taxa(view):
            return None
        note = "Neither its names nor its values are those of taxa. If they are, add --holds-taxa."
        return replace(view, notes=[*view.notes, note])

    def _read(self, grid: Grid, hints: Hints) -> Profiles:
        name = self.content.name
        below_limit = hints.is_view and zero_below_limit(grid)
        if is_taxonomy(grid):
            kind = f" ({self.content.artifact})" if self.content.artifact else ""
            raise UserError(
                f"{name} is a taxonomy{kind}, not an abundance table. Give it as --taxonomy, "
                "beside the feature table."
            )
        grid, described = widened(grid, hints) or (with_ids_on_top(grid), None)
        if described is not None:
            hints = replace(hints, samples_in="columns")
        raw = next(filter(None, (read(grid, hints) for read in READERS)), None)
        if raw and raw.shortfall:
            # Profilers end their last line. With that in place, the rows were filtered on purpose.
            if grid.ends_open:
                raise UserError(f"{name} is cut short: {raw.shortfall}. Copy it again.")
            raw.notes.append(f"Rows may have been removed: {raw.shortfall}.")
        raw = raw or profilers.read_table(grid, hints)
        if described is not None:
            raw.notes[:1] = ["It has a row for each sample and feature."]
            if len(described) == len(raw.samples):
                own = [] if raw.metadata is None else [raw.metadata.set_axis(described.index)]
                raw.metadata = pd.concat([described, *own], axis=1)
        if below_limit:
            raw.notes.append(f"{below_limit:,} cells below the limit of detection are read as 0.")
        profiles = _finished(raw, name, hints)
        profiles.metadata.columns = sample_tables.distinct_names(profiles.metadata.columns)
        return profiles

    def metadata(self, sheet: str | None = None, decimal: str | None = None) -> pd.DataFrame:
        """Every cell as text, with "" where it is empty. `decimal` is the user's decimal mark."""
        if phyloseq := self.phyloseq(sheet):
            if phyloseq.samples is None:
                raise UserError(f"{self.content.name} is a phyloseq object without sample data.")
            return sample_tables.table_of_grid(phyloseq.samples)
        if self.sheets:
            return sample_tables.table_of_grid(self.grid(sheet), decimal)
        if is_biom(self.content):
            return self.profiles(Hints()).metadata.reset_index(names="sample_id")
        return sample_tables.table_of_xml(self.content.data, self.content.name)


def _could_be_taxa(profiles: Profiles) -> bool:
    table = profiles.table
    return not kinds.are_peaks(table.columns.tolist()) and kinds.could_be_reads(table.to_numpy())


def _finished(raw: RawProfiles, name: str, hints: Hints) -> Profiles:
    return (finish_view if hints.is_view else finish)(raw, name, hints)


def profile_files(path: Path) -> list[Path]:
    """The file itself, or the files of a folder that has one profile for each sample."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
    if not files:
        raise UserError(f"The folder {path} holds no files.")
    return files


def _read_phyloseq(phyloseq: r_objects.RTable, name: str, hints: Hints) -> Profiles:
    raw = profilers.read_table(phyloseq.grid, replace(hints, samples_in="columns"))
    raw.format = "phyloseq"
    if phyloseq.samples:
        table = sample_tables.table_of_grid(phyloseq.samples)
        raw.metadata = table.set_index(table.columns[0]).reindex(raw.samples).fillna("")
    profiles = _finished(raw, name, hints)
    if phyloseq.taxonomy is None:
        return profiles
    return with_lineages(profiles, read_taxonomy_grid(phyloseq.taxonomy), name)

"""Open a file as abundances, metadata or a taxonomy. A new format is one line in `READERS`."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats import profilers, sample_tables, spreadsheets
from microbiome_assets.cohorts.formats.biom_tables import is_biom, read_biom
from microbiome_assets.cohorts.formats.delimited import read_delimited
from microbiome_assets.cohorts.formats.grid import Grid
from microbiome_assets.cohorts.formats.profiles import (
    Hints,
    Profiles,
    RawProfiles,
    finish,
    require_unique,
)
from microbiome_assets.cohorts.formats.taxonomy_tables import is_taxonomy, read_taxonomy_grid
from microbiome_assets.cohorts.formats.unpacking import Content, unpack
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.cohorts.metadata.tables import id_candidates, matching_column
from microbiome_assets.cohorts.taxa.lineages import RANKS
from microbiome_assets.cohorts.values import find_column
from microbiome_assets.errors import UserError

# Tried in order; a table that none of them takes is read as a plain one.
READERS: tuple[Callable[[Grid, Hints], RawProfiles | None], ...] = (
    profilers.read_metaphlan,
    profilers.read_motus,
    profilers.read_kraken_report,
    profilers.read_kraken_mpa,
    profilers.read_bracken,
    profilers.read_mothur,
    profilers.read_mothur_summary,
)


@dataclass
class Document:
    """An opened file. A text or Parquet table is a workbook of one unnamed sheet."""

    content: Content
    sheets: dict[str, Grid | UserError] = field(default_factory=dict)

    @classmethod
    def open(cls, path: Path, name: str | None = None) -> "Document":
        content = unpack(Path(path), name or Path(path).name)
        if content.data.startswith(spreadsheets.WORKBOOK):
            return cls(content, spreadsheets.read_sheets(content))
        if content.data.startswith(spreadsheets.PARQUET):
            return cls(content, {"": spreadsheets.read_parquet(content)})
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
        return [id for title in self.tables() or [""] for id in id_candidates(self.metadata(title))]

    def metadata_sheet(self, ids: Sequence[str], columns: Sequence[str]) -> str | None:
        """Of several sheets, the one that stands out by holding the columns and the ids."""
        fit = {}
        for title, grid in self.tables().items():
            if len(self.tables()) > 1 and len(grid.header) < 2000:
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
            return finish(read_biom(self.content), name, hints)
        grid = self.grid(hints.sheet)
        if hints.decimal:
            grid = replace(grid, decimal=hints.decimal)
        if is_taxonomy(grid):
            kind = f" ({self.content.artifact})" if self.content.artifact else ""
            raise UserError(
                f"{name} is a taxonomy{kind}, not an abundance table. Give it as --taxonomy, "
                "beside the feature table."
            )
        raw = next(filter(None, (read(grid, hints) for read in READERS)), None)
        if raw and raw.shortfall:
            # Profilers end their last line. With that in place, the rows were filtered on purpose.
            if grid.ends_open:
                raise UserError(f"{name} is cut short: {raw.shortfall}. Copy it again.")
            raw.notes.append(f"Rows may have been removed: {raw.shortfall}.")
        profiles = finish(raw or profilers.read_table(grid, hints), name, hints)
        profiles.metadata.columns = sample_tables.distinct_names(profiles.metadata.columns)
        return profiles

    def metadata(self, sheet: str | None = None) -> pd.DataFrame:
        """Every cell as text, with "" where it is empty."""
        if self.sheets:
            return sample_tables.table_of_grid(self.grid(sheet))
        if is_biom(self.content):
            return self.profiles(Hints()).metadata.reset_index(names="sample_id")
        return sample_tables.table_of_xml(self.content.data, self.content.name)


def profile_files(path: Path) -> list[Path]:
    """The file itself, or the files of a folder that has one profile for each sample."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
    if not files:
        raise UserError(f"The folder {path} holds no files.")
    return files


def combine(parts: Sequence[Profiles]) -> Profiles:
    """The samples of several files, on the union of their taxa."""
    if len(parts) == 1:
        return parts[0]
    if len(kinds := {part.format for part in parts if len(part.lineages)}) > 1:
        raise UserError(f"The abundance files mix formats: {listing(sorted(kinds))}. Give one.")
    # A sample with no read at the others' rank is empty, not a table of a higher rank.
    finest = max((part.rank for part in parts if part.rank), key=RANKS.index, default=None)
    parts = [
        part
        if part.rank in (None, finest)
        else replace(part, table=part.table.iloc[:, :0], lineages=part.lineages.iloc[:0])
        for part in parts
    ]
    ids = [sample for part in parts for sample in part.table.index]
    require_unique(ids, "The set of abundance files")
    lineages = pd.concat([part.lineages for part in parts])
    lineages = lineages[~lineages.index.duplicated()]
    check_limit("The set of abundance files", "cells", len(ids) * len(lineages))
    scales = [part.scale for part in parts]
    return replace(
        parts[0],
        table=pd.concat([p.table.reindex(columns=lineages.index, fill_value=0.0) for p in parts]),
        lineages=lineages,
        metadata=pd.concat([part.metadata for part in parts]).fillna(""),
        scale=max(scales, key=scales.count),
    )


def with_taxonomy(profiles: Profiles, document: Document, sheet: str | None = None) -> Profiles:
    """Take the lineages from a taxonomy file."""
    lineages = read_taxonomy_grid(document.grid(sheet))
    taxa = profiles.table.columns
    found = lineages.reindex(taxa)
    if found.isna().all():
        raise UserError(
            f"{document.content.name} names none of the table's features: it has "
            f"{listing(lineages.index, 3)}, and the table has {listing(taxa, 3)}. "
            "Give the taxonomy that was made with this table."
        )
    absent = taxa[found.isna()]
    notes = [f"Not in the taxonomy: {listing(absent)}."] if len(absent) else []
    return replace(profiles, lineages=found.fillna(profiles.lineages), notes=profiles.notes + notes)

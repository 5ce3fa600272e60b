"""From a cohort's folder to its raw tables, and on to a `Cohort`."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.assembly import Assembly, assemble, require_rows
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.formats.parse_cache import parse_once
from microbiome_assets.cohorts.formats.profiles import Hints, Profiles
from microbiome_assets.cohorts.formats.reading import Document, combine, with_taxonomy
from microbiome_assets.cohorts.manifest import (
    IdColumns,
    Manifest,
    Source,
    read_manifest,
    read_settings,
)
from microbiome_assets.cohorts.metadata.tables import (
    ID,
    id_candidates,
    join_tables,
    passes,
    with_ids,
)
from microbiome_assets.cohorts.remote import ena
from microbiome_assets.cohorts.remote.mgnify import study_table
from microbiome_assets.cohorts.remote.sources import ENA_RUNS, MIRROR_VARIABLE, locate, study_folder
from microbiome_assets.cohorts.values import find_column
from microbiome_assets.errors import UnavailableError, UserError

__all__ = [
    "Assembly",
    "CohortFiles",
    "assemble",
    "load_cohort",
    "read_ena_runs",
    "read_raw_abundance",
    "read_raw_metadata",
]

Tables = dict[str, pd.DataFrame]


def read_raw_abundance(folder: Path, cache: Path) -> Tables:
    """`raw_abundance`, each taxon's `lineages`, and the `abundance_source` that describes them."""
    return CohortFiles.of(folder, cache).abundance_tables()


def read_raw_metadata(folder: Path, cache: Path) -> Tables:
    """`raw_metadata` as text, and the manifest's `subcohort_lists`."""
    return CohortFiles.of(folder, cache).metadata_tables()


def read_ena_runs(folder: Path, cache: Path) -> Tables:
    """The study's run table, which is empty for a manifest without an accession."""
    manifest = read_manifest(folder)
    if not manifest.ena:
        return {"raw_ena_runs": pd.DataFrame(columns=list(ena.RUN_FIELDS), dtype=str)}
    fetched = (study_folder(manifest.ena, cache) / ENA_RUNS).exists()
    offline = os.environ.get(MIRROR_VARIABLE) and not os.environ.get(ena.URL_VARIABLE)
    if offline and not (fetched or manifest.uses_ena_metadata):
        raise UnavailableError(
            f"The run table of {manifest.ena} is not fetched while {MIRROR_VARIABLE} is set. "
            "Nothing else needs it."
        )
    return {"raw_ena_runs": ena.run_table(manifest.ena, cache)}


def load_cohort(folder: Path | str, cache: Path | None = None) -> Cohort:
    """Read and check the cohort in a folder such as ``data/pdac/spain``, without Dagster."""
    folder = Path(folder).absolute()
    in_project = folder.parent.parent.name == "data"
    files = CohortFiles.of(
        folder, cache or (folder.parents[2] if in_project else folder) / ".cache"
    )
    settings = read_settings(folder.parent, files.manifest)
    tables = files.abundance_tables() | files.metadata_tables()
    return assemble(folder.name, files.manifest, settings, tables).checked()


@dataclass
class CohortFiles:
    """The files of one manifest, each read when it is first needed."""

    manifest: Manifest
    folder: Path
    cache: Path
    rank: str | None = None

    @classmethod
    def of(cls, folder: Path, cache: Path) -> "CohortFiles":
        manifest = read_manifest(folder)
        return cls(manifest, folder, cache, read_settings(folder.parent, manifest).rank)

    def abundance_tables(self) -> Tables:
        profiles = self.profiles
        if source := self.manifest.taxonomy:
            profiles = with_taxonomy(profiles, self.open(source), source.sheet)
        profiles = replace(profiles, profiler=self.manifest.profiler or profiles.profiler)
        if ID in profiles.table:
            raise UserError(f"The abundance table has a taxon called {ID!r}. Is it the right file?")
        ids = pd.DataFrame({ID: profiles.table.index})
        return {
            "raw_abundance": pd.concat([ids, profiles.table.reset_index(drop=True)], axis=1),
            "lineages": profiles.lineages.rename_axis("taxon").reset_index(name="lineage"),
            "abundance_source": pd.DataFrame([profiles.source()]),
        }

    def metadata_tables(self) -> Tables:
        tables = {"raw_metadata": self.metadata}
        if self.manifest.subcohorts:
            rows = [
                (name, id) for name, ids in self.manifest.subcohorts for id in self._listed(ids)
            ]
            tables["subcohort_lists"] = pd.DataFrame(rows, columns=["subcohort", ID], dtype=str)
        return tables

    def open(self, source: Source) -> Document:
        return Document.open(locate(source, self.folder, self.cache), source.name)

    @property
    def metadata_is_embedded(self) -> bool:
        return not (self.manifest.metadata or self.manifest.uses_ena_metadata)

    @cached_property
    def profiles(self) -> Profiles:
        manifest = self.manifest
        sources = manifest.abundance or [
            Source(path=str(study_table(str(manifest.ena), self.cache).absolute()))
        ]
        profiles = combine([self._profiles_in(source) for source in sources])
        if not (self.metadata_is_embedded and manifest.filter):
            return profiles
        # One file of many studies: the other studies' samples are no part of this cohort.
        require_rows(profiles.metadata, manifest.filter)
        kept = passes(profiles.metadata, manifest.filter)
        return replace(profiles, table=profiles.table[kept], metadata=profiles.metadata[kept])

    def _profiles_in(self, source: Source) -> Profiles:
        path = locate(source, self.folder, self.cache)
        hints = Hints(
            source.sheet,
            source.samples_in,
            self.manifest.decimal,
            source.missing_as_zero,
            self.rank,
            tuple(self.manifest.columns()),
            self.known_ids,
        )

        def parse() -> Profiles:
            return Document.open(path, source.name).profiles(hints)

        if self.metadata_is_embedded and self.manifest.filter:
            return parse_once(path, source.name, hints, self.cache / "parsed", parse)
        return parse()

    def known_ids(self) -> list[str]:
        return [] if self.metadata_is_embedded else id_candidates(self._metadata_of_files)

    @cached_property
    def metadata(self) -> pd.DataFrame:
        """All the metadata. Rows among the taxa are read if the manifest needs them."""
        if self.metadata_is_embedded:
            if self.profiles.metadata.columns.empty:
                raise UserError(
                    "The abundance table holds no metadata. Give a metadata file with --metadata "
                    "(`metadata:` in the manifest)."
                )
            return self._metadata_among_taxa()
        table = self._metadata_of_files
        absent = [name for name in self.manifest.columns() if not find_column(table, name)]
        if any(find_column(self.profiles.metadata, name) for name in absent):
            return join_tables(table, self._metadata_among_taxa(), "The abundance table")
        return table

    def _metadata_among_taxa(self) -> pd.DataFrame:
        embedded = self.profiles.metadata.drop(columns=ID, errors="ignore")
        return embedded.rename_axis(ID).reset_index()

    @cached_property
    def _metadata_of_files(self) -> pd.DataFrame:
        manifest = self.manifest
        tables = [
            (s.name, with_ids(self.open(s).metadata(s.sheet), s.name, s.id, manifest.filter))
            for s in manifest.metadata
        ]
        if manifest.uses_ena_metadata:
            # The user's own columns keep their names where ENA has the same ones.
            own = {column for _, table in tables for column in table.columns[1:]}
            runs = with_ids(ena.sample_table(str(manifest.ena), self.cache), "ENA", None, {})
            tables.insert(0, ("ENA", runs.rename(columns={c: f"{c} (ENA)" for c in own})))
        joined = tables[0][1]
        for name, table in tables[1:]:
            joined = join_tables(joined, table, name)
        return joined

    def _listed(self, ids: IdColumns | list[str]) -> list[str]:
        if not isinstance(ids, IdColumns):
            return ids
        grid = self.open(ids.file).grid(ids.file.sheet)
        if max(ids.columns, default=0) > len(grid.header):
            raise UserError(f"{grid.name} has no column {max(ids.columns)}. Correct `subcohorts`.")
        # A heading that is too sparse to be a header is already gone, and no id must go with it.
        start = 0 if grid.comments else 1
        return [id for column in ids.columns for id in grid.column(column - 1)[start:] if id]

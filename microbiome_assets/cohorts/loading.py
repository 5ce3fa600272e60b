"""From a cohort's files to its raw tables, and on to a `Cohort`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.assembly import Assembly, assemble
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.combining import combine
from microbiome_assets.cohorts.formats.parse_cache import parse_once
from microbiome_assets.cohorts.formats.profiles import Hints, Profiles, no_profiles, require_unique
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.formats.renamings import read_renamings
from microbiome_assets.cohorts.formats.taxonomy_tables import with_taxonomy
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
    require_rows,
    require_samples_in_rows,
    with_ids,
)
from microbiome_assets.cohorts.remote import ena, mgnify
from microbiome_assets.cohorts.remote.sources import Files
from microbiome_assets.cohorts.remote.study_profiles import study_profiles
from microbiome_assets.cohorts.results import RawAbundance, RawMetadata, RawViews
from microbiome_assets.cohorts.taxa.host import HOST_SHARE
from microbiome_assets.cohorts.values import find_column
from microbiome_assets.errors import UserError


def load_cohort(folder: Path | str, cache: Path | None = None) -> Cohort:
    """Read and check the cohort in a folder such as ``data/pdac/spain``, without Dagster."""
    return read_cohort(Path(folder).absolute(), cache).checked()


def read_cohort(folder: Path, cache: Path | None = None) -> Assembly:
    """The cohort in a folder, with what its checks found."""
    in_project = folder.parent.parent.name == "data"
    files = Files(folder, cache or (folder.parents[2] if in_project else folder) / ".cache")
    manifest = read_manifest(folder)
    rank = read_settings(folder.parent, manifest).rank
    archived = ena.study_metadata(manifest, files.cache)
    abundance = read_abundance(manifest, files, rank, archived)
    views = read_views(manifest, files, abundance.embedded_metadata[ID], archived)
    in_view = views.view_metadata if views else None
    metadata = read_metadata(manifest, files, abundance.embedded_metadata, archived, in_view)
    return assemble(folder.name, manifest, rank, abundance, metadata, views)


def read_abundance(
    manifest: Manifest,
    files: Files,
    rank: str | None,
    archived: pd.DataFrame | None,
    known_ids: Callable[[], Sequence[str]] | None = None,
) -> RawAbundance:
    """The abundance files as one table.

    Args:
        archived: ENA's metadata, for a cohort that uses it.
        known_ids: Tells which way round a doubtful table is. By default, the metadata's ids do.
    """
    if not manifest.abundance and not manifest.ena:
        return abundance_tables(no_profiles())

    @cache
    def ids_in_metadata() -> list[str]:
        table = _metadata_of_files(manifest, files, archived)
        return [] if table is None else id_candidates(table)

    # One file of many studies: the other studies' samples are no part of this cohort.
    is_renamed = any(source.id for source in manifest.abundance)
    is_shared = bool(manifest.filter) and (
        is_renamed or (not manifest.metadata and archived is None)
    )

    renamings = read_renamings(_open(files, manifest.renamings)) if manifest.renamings else ()

    def parse(source: Source) -> Profiles:
        hints = Hints(
            source.sheet,
            source.samples_in,
            manifest.decimal,
            source.missing_as_zero,
            rank,
            (*manifest.columns(), *filter(None, [source.id])),
            known_ids or ids_in_metadata,
            renamings=renamings,
            holds_taxa=manifest.is_of_taxa,
        )
        path = files.locate(source)
        if is_shared:
            return parse_once(path, source.name, hints, files.cache / "parsed")
        return Document.open(path, source.name).profiles(hints)

    sources = manifest.abundance or [
        Source(
            path=str(mgnify.study_table(str(manifest.ena), files.cache).absolute()),
            samples_in="columns",
        )
    ]
    profiles = combine([parse(source) for source in sources])
    if manifest.ena:
        ids = known_ids or ids_in_metadata
        profiles = study_profiles(profiles, manifest, files.cache, archived, ids)
    if is_shared:
        own = {
            column: values
            for column, values in manifest.filter.items()
            if not manifest.metadata or find_column(profiles.metadata, column)
        }
        require_rows(profiles.metadata, own)
        kept = passes(profiles.metadata, own)
        profiles = replace(profiles, table=profiles.table[kept], metadata=profiles.metadata[kept])
    profiles = _with_stated_ids(profiles, sources[0])
    if source := manifest.taxonomy:
        profiles = with_taxonomy(profiles, _open(files, source), source.sheet)
    return abundance_tables(replace(profiles, profiler=manifest.profiler or profiles.profiler))


def read_views(
    manifest: Manifest,
    files: Files,
    ids: Iterable[str],
    archived: pd.DataFrame | None,
    known_ids: Callable[[], Sequence[str]] | None = None,
) -> RawViews | None:
    """The further views, if there are any. `ids` are those of the abundance table."""

    @cache
    def every_id() -> list[str]:
        if known_ids:
            return [*ids, *known_ids()]
        table = _metadata_of_files(manifest, files, archived)
        return [*ids, *([] if table is None else id_candidates(table))]

    def hints(source: Source) -> Hints:
        return Hints(
            source.sheet,
            source.samples_in,
            manifest.decimal,
            source.missing_as_zero,
            variables=(*manifest.columns(), *filter(None, [source.id])),
            known_ids=every_id,
            is_view=True,
            scale=source.scale,
        )

    views = {}
    for name, sources in manifest.views.items():
        parts = [_with_stated_ids(_open(files, s).profiles(hints(s)), s) for s in sources]
        views[name] = combine(parts, hints=hints(sources[0]))
    return view_tables(views)


def _with_stated_ids(profiles: Profiles, source: Source) -> Profiles:
    """Under the ids that the manifest says the file has, in a variable or after a prefix."""
    if not source.id and not source.id_prefix:
        return profiles
    old, column = profiles.table.index, find_column(profiles.metadata, source.id or "")
    if source.id and not column:
        raise UserError(
            f"{source.name} has no variable {source.id!r} beside its ids ({listing(old, 3)}). "
            f"Leave `id` out, or choose from: {listing(profiles.metadata.columns)}."
        )
    ids = pd.Index(profiles.metadata[column] if column else old, dtype=str).rename(None)
    ids = ids.str.removeprefix(source.id_prefix or "")
    require_unique(list(ids), source.name)
    return replace(
        profiles,
        table=profiles.table.set_axis(ids),
        metadata=profiles.metadata.set_axis(ids),
        host=None if profiles.host is None else profiles.host.reindex(old).set_axis(ids),
    )


def view_tables(views: Mapping[str, Profiles]) -> RawViews | None:
    if not views:
        return None
    rows = [
        {"view": name, **view.source(), "samples": len(view.table), "features": view.table.shape[1]}
        for name, view in views.items()
    ]
    tables = RawViews(
        raw_views=pd.DataFrame(rows), view_metadata=_embedded(next(iter(views.values())))
    )
    tables.update({f"raw_{name}": _with_id_column(view) for name, view in views.items()})
    return tables


def _with_id_column(profiles: Profiles) -> pd.DataFrame:
    if ID in profiles.table:
        raise UserError(f"The abundance table has a taxon called {ID!r}. Is it the right file?")
    ids = pd.DataFrame({ID: profiles.table.index})
    return pd.concat([ids, profiles.table.reset_index(drop=True)], axis=1)


def _embedded(profiles: Profiles) -> pd.DataFrame:
    return profiles.described().drop(columns=ID, errors="ignore").rename_axis(ID).reset_index()


def abundance_tables(profiles: Profiles) -> RawAbundance:
    return RawAbundance(
        raw_abundance=_with_id_column(profiles),
        lineages=profiles.lineages.rename_axis("taxon").reset_index(name="lineage"),
        abundance_source=pd.DataFrame([profiles.source()]),
        embedded_metadata=_embedded(profiles),
    )


def read_metadata(
    manifest: Manifest,
    files: Files,
    embedded: pd.DataFrame,
    archived: pd.DataFrame | None,
    in_view: pd.DataFrame | None = None,
) -> RawMetadata:
    """All the metadata as text. What is `embedded` among the taxa joins if it is needed.

    In a cohort without taxa, what stands `in_view` takes its place.
    """
    embedded = in_view if embedded.empty and in_view is not None else embedded
    table = _metadata_of_files(manifest, files, archived, embedded[ID].tolist())
    if table is None:
        if set(embedded.columns) <= {ID, HOST_SHARE}:
            raise UserError(
                "The abundance table holds no metadata. Give a metadata file with --metadata "
                "(`metadata:` in the manifest)."
            )
        table = embedded
    absent = [name for name in manifest.columns() if not find_column(table, name)]
    if any(find_column(embedded, name) for name in absent):
        table = join_tables(table, embedded, "The abundance table")
    lists = manifest.subcohorts or ()
    listed = [(name, id) for name, ids in lists for id in _listed(files, ids)]
    return RawMetadata(raw_metadata=table, subcohort_lists=listed)


def _open(files: Files, source: Source) -> Document:
    return Document.open(files.locate(source), source.name)


def _metadata_of_files(
    manifest: Manifest, files: Files, archived: pd.DataFrame | None, ids: Sequence[str] = ()
) -> pd.DataFrame | None:
    tables = []
    for source in manifest.metadata:
        table = _open(files, source).metadata(source.sheet, manifest.decimal)
        require_samples_in_rows(table, source.name, ids)
        tables.append((source.name, with_ids(table, source.name, source.id, manifest.filter)))
    if archived is not None:
        # The user's own columns keep their names where ENA has the same ones.
        own = {column for _, table in tables for column in table.columns[1:]}
        runs = with_ids(archived, "ENA", None, {})
        tables.insert(0, ("ENA", runs.rename(columns={c: f"{c} (ENA)" for c in own})))
    joined = tables[0][1] if tables else None
    for name, table in tables[1:]:
        joined = join_tables(joined, table, name)
    return joined


def _listed(files: Files, ids: IdColumns | list[str]) -> list[str]:
    if not isinstance(ids, IdColumns):
        return ids
    grid = _open(files, ids.file).grid(ids.file.sheet)
    if max(ids.columns, default=0) > len(grid.header):
        raise UserError(f"{grid.name} has no column {max(ids.columns)}. Correct `subcohorts`.")
    # A heading that is too sparse to be a header is already gone, and no id must go with it.
    start = 0 if grid.comments else 1
    return [id for column in ids.columns for id in grid.column(column - 1)[start:] if id]

"""Which way round a plain table is, from its names and never from its shape."""

from collections.abc import Callable, Sequence

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.taxonomy_tables import taxonomy_columns
from microbiome_assets.cohorts.metadata.sample_ids import match_ids
from microbiome_assets.cohorts.taxa.identity import taxon_name
from microbiome_assets.cohorts.taxa.levels import with_semicolons
from microbiome_assets.cohorts.taxa.spelling import is_latin, plain_name
from microbiome_assets.cohorts.values import squashed
from microbiome_assets.errors import UserError


class OrientationError(UserError):
    """Nothing tells which way round a table is."""


def orientation_of(grid: Grid, hints: Hints, text_columns: Sequence[int]) -> str:
    """Whether the samples are in "rows" or in "columns". The surest evidence is tried first."""
    across = [name for name in grid.header[1:] if squashed(name) not in names.ANNOTATION]
    texts = (grid.column(c)[1:] for c in text_columns[:5] if c)
    down = [grid.column(0)[1:], *(cells for cells in texts if len(set(cells)) > len(cells) / 2)]
    if hints.is_view and (found := _orientation_of_view(grid, across, down, hints)):
        return found
    across, down = with_semicolons(across), [with_semicolons(labels) for labels in down]

    def scores(test: Callable[[str], bool]) -> tuple[float, float]:
        return names.share(test, across), max(names.share(test, labels) for labels in down)

    sure_across, sure_down = scores(names.is_surely_feature)
    latin_across, latin_down = scores(is_latin)
    # Samples may be named by hashes too, so Latin names on the other side leave a doubt.
    if sure_across > 0.3 and sure_down < 0.1 and latin_down < 0.5:
        return "rows"
    if sure_down > 0.3 and sure_across < 0.1 and latin_across < 0.5:
        return "columns"
    taxa_across, taxa_down = scores(
        lambda name: not hints.known_taxa.isdisjoint([plain_name(name), taxon_name(name)])
    )
    if bool(taxa_across) != bool(taxa_down):
        return "rows" if taxa_across else "columns"
    if known := list(hints.known_ids()):
        ids_across = len(match_ids(across, known)) / max(len(across), 1)
        ids_down = max(len(match_ids(labels, known)) / len(labels) for labels in down)
        fewer, more = sorted([ids_across, ids_down])
        if (more > 0 and fewer == 0) or (more > 0.9 and fewer < 0.5):
            return "columns" if ids_across > ids_down else "rows"
    if max(latin_across, latin_down) >= 0.5 and min(latin_across, latin_down) < 0.25:
        return "rows" if latin_across > latin_down else "columns"
    headers = set(grid.headings)
    if grid.headings[0] in set(names.TAXON_ID) - {"name"} or headers & set(names.LINEAGE):
        return "columns"
    if len(taxonomy_columns(grid)) > 2:
        return "columns"
    raise OrientationError(
        f"{grid.name}: neither its columns ({listing(across, 3)}) nor its rows "
        f"({listing(down[0], 3)}) are plainly taxa or match the metadata's sample ids. Say where "
        "the samples are: --samples-in rows or --samples-in columns (`samples_in:` in a manifest)."
    )


def _orientation_of_view(
    grid: Grid, across: list[str], down: list[list[str]], hints: Hints
) -> str | None:
    """Its features may have any names, so what is known of this very table goes first."""
    for known, sides in ((hints.known_taxa, 1), (list(hints.known_ids()), -1)):
        found_across = len(match_ids(across, list(known)))
        found_down = max(len(match_ids(labels, list(known))) for labels in down)
        if min(found_across, found_down) < max(found_across, found_down) / 4:
            return "rows" if sides * (found_across - found_down) > 0 else "columns"
    compounds_across = names.share(names.is_compound, across)
    compounds_down = max(names.share(names.is_compound, labels) for labels in down)
    if abs(compounds_across - compounds_down) > 0.2:
        return "rows" if compounds_across > compounds_down else "columns"
    return "rows" if grid.headings[0] in names.SAMPLE_ID[:3] else None

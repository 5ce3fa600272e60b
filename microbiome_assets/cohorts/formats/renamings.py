"""A user's own list of taxa to rename."""

from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.taxa.spelling import one_spelling
from microbiome_assets.errors import UserError


def read_renamings(document: Document) -> tuple[tuple[str, str], ...]:
    """A file of two columns: another name of a taxon, and the name to use for it."""
    grid = document.grid(None)
    # A header does no harm, since no taxon has its name.
    rows = [grid.row(row)[:2] for row in range(len(grid))]
    if len(grid.header) < 2 or not all(map(all, rows)):
        raise UserError(
            f"{grid.name} must have two names in every line: one that a table has, and the one "
            "to use for it."
        )
    used: dict[str, str] = {}
    for other, name in rows:
        if used.setdefault(one_spelling(other), name) != name:
            raise UserError(f"{grid.name} gives {other!r} two new names. Keep one.")
    return tuple(used.items())

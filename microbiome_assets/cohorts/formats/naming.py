"""From the labels of a table's rows to the taxa that they stand for."""

import re
from collections.abc import Sequence

from microbiome_assets.cohorts.taxa import lineages as taxonomy
from microbiome_assets.cohorts.taxa.identity import Naming, Taxon, taxon_name
from microbiome_assets.cohorts.taxa.levels import RANKS, is_lineage, levels_of
from microbiome_assets.cohorts.taxa.spelling import (
    is_placeholder,
    one_spelling,
    plain_name,
    without_tag,
)

_UNRESOLVED_SPECIES = re.compile(r"s__([A-Z]\w+_unclassified)$")


def renamed_lineages(taxa: Sequence[Taxon], lineages: list[str], naming: Naming) -> list[str]:
    """A species that the user renames moves to the genus of its new name."""
    renamed = naming.followed
    moved = []
    for taxon, text in zip(taxa, lineages, strict=True):
        new = taxonomy.lineage_of_name(renamed.get(taxon_name(taxon.name), ""))
        moved.append(taxonomy.format_lineage(taxonomy.parse_lineage(text) | new) if new else text)
    return moved


def taxa_of(
    features: list[str], given_lineages: Sequence[str], ids: Sequence[str], are_distinct: bool
) -> tuple[list[Taxon], list[str]]:
    """Each feature's taxon and lineage. A feature that is a lineage is called by its last name.

    Args:
        are_distinct: Whether the format lists each node of its tree once, named or not.
    """
    ranked = {f: taxonomy.parse_lineage(f) for f in features if is_lineage(f)}
    depths = [RANKS.index(list(lineage)[-1]) for lineage in ranked.values() if lineage]
    finest = RANKS[max(depths, default=0)]
    bare = [feature for feature in features if not ranked.get(feature)]
    told = dict(zip(bare, taxonomy.lineages_of_names(list(map(one_spelling, bare))), strict=True))
    taxa, lineages = [], []
    for feature, given, id in zip(features, given_lineages, ids, strict=True):
        written: tuple[str, ...]
        if lineage := ranked.get(feature, {}):
            rank, name = list(lineage.items())[-1]
            parent, (last_rank, last) = taxonomy.parent_in(lineage), levels_of(feature)[-1]
            is_lost = last != name and plain_name(last) != name and not is_placeholder(last)
            # The first release took such words as `human gut` for the name.
            written = (feature, plain_name(last)) if is_lost else (feature,)
            if unresolved := _UNRESOLVED_SPECIES.search(feature):
                # MetaPhlAn 2 counts these among its species.
                name, parent = unresolved[1], ""
            elif is_lost and last_rank == rank == "kingdom":
                name, written = f"{last} (kingdom)", (*written, f"{name} (kingdom)")
            elif are_distinct and last and last_rank not in lineage:
                name, written = (
                    f"{one_spelling(last)} ({name})",
                    (*written, f"{name} ({rank})", name),
                )
            elif rank not in (finest, "genus"):
                name = f"{name} ({rank})"
        else:
            lineage, name = told[feature], feature
            parent = taxonomy.parent_in(taxonomy.parse_lineage(given)) if given else ""
            written = (plain_name(feature),)
        if given or feature in ranked:
            lineage = taxonomy.completed(taxonomy.parse_lineage(given) or lineage)
            lineage = {rank: without_tag(own) for rank, own in lineage.items()}
        taxa.append(Taxon(plain_name(name), parent, id, written=written))
        lineages.append(taxonomy.format_lineage(lineage))
    return taxa, lineages

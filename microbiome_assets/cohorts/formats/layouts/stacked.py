"""Tables that list several ranks, so that each read is counted several times."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from microbiome_assets.cohorts.taxa.levels import RANKS, UNRANKED, is_lineage, levels_of
from microbiome_assets.cohorts.taxa.spelling import (
    is_latin,
    is_species,
    one_spelling,
    rank_of_word,
)
from microbiome_assets.errors import UserError

Parents = dict[int, int]

_EMPTY_END = re.compile(r"([;|] ?([a-z]?__)?(NA|nan|None)?)+$")


def one_rank(
    features: list[str],
    values: np.ndarray,
    kept: list[int],
    stacked: bool | None,
    rank: str | None,
    name: str,
) -> tuple[list[int], str | None]:
    """The features of the wanted rank (else the finest one) and that rank, if ranks are stacked."""
    if stacked is False:
        return kept, None
    are_bare = not any(is_lineage(features[at]) for at in kept)
    ranks = {at: _rank_of(features[at], are_bare) for at in kept}
    by_rank = defaultdict(list)
    for at, own in ranks.items():
        by_rank[own].append(at)
    present = [own for own in RANKS if own in by_rank]
    if not present or (len(by_rank) < 2 and not stacked):
        return kept, None
    parents = parents_of(features, kept)
    levels = [by_rank[own] for own in present]
    if not (stacked or parents_include_children(values, parents, len(kept))):
        has_ancestors = not are_bare and any(len(levels_of(features[at])) > 1 for at in kept)
        if has_ancestors or not _levels_hold_the_same(values, levels, name, are_bare):
            return kept, None
    # A bare name tells a species or a genus, but the higher ranks only by their usual endings.
    chosen = rank if rank is not None and rank in present else present[-1]
    rows = by_rank[chosen]
    return [at for at in rows if ranks.get(parents.get(at, -1)) != chosen], chosen


def hides_ranks(lineages: Sequence[str], values: np.ndarray, kept: list[int]) -> list[str] | None:
    """Lineages without their empty last levels, if rows are then the exact sums of others.

    A table may pad every lineage to one length, or keep it beside ids.
    """
    trimmed = [
        _EMPTY_END.sub("", text) if ";" in text or "|" in text else text for text in lineages
    ]
    paths = [trimmed[at] for at in kept]
    if len(set(paths)) < len(paths) or not all(paths):
        return None
    return trimmed if _are_sums(*_pairs(values, parents_of(trimmed, kept))) else None


def _rank_of(feature: str, is_bare: bool) -> str:
    if not is_bare and is_lineage(feature):
        levels = levels_of(feature)
        return levels[-1][0] if levels else UNRANKED
    if feature.endswith("]") or is_species(feature):
        return "species"
    return rank_of_word(feature) if is_bare or is_latin(feature) else UNRANKED


def parents_of(features: Sequence[str], rows: Sequence[int]) -> Parents:
    """Each row's nearest ancestor among the rows: by its lineage, or else by its name's words."""
    paths = {}
    for at in rows:
        names = [name for _, name in levels_of(features[at])] if is_lineage(features[at]) else []
        if len(names) > 1:
            paths[at] = tuple(names)
        else:
            paths[at] = tuple(one_spelling(names[0] if names else features[at]).split(" "))
    row_of = {path: at for at, path in paths.items()}
    parents = {}
    for at, path in paths.items():
        above = (row_of.get(path[:depth]) for depth in range(len(path) - 1, 0, -1))
        if (parent := next((row for row in above if row is not None), None)) is not None:
            parents[at] = parent
    return parents


def parents_include_children(values: np.ndarray, parents: Parents, rows: int) -> bool:
    """MGnify and QIIME list ancestors too, but with only the reads that were placed no deeper."""
    above, sums = _pairs(values, parents)
    if parents and len(parents) >= rows / 3:
        return not len(sums) or bool((above >= 0.98 * sums).mean() > 0.95)
    return _are_sums(above, sums)


def _pairs(values: np.ndarray, parents: Parents) -> tuple[np.ndarray, np.ndarray]:
    """The parents' cells and their children's sums, wherever the children have reads."""
    children = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(child)
    sums = np.array([values[:, below].sum(axis=1) for below in children.values()]).ravel()
    return values[:, list(children)].T.ravel()[sums > 0], sums[sums > 0]


def _are_sums(above: np.ndarray, sums: np.ndarray) -> bool:
    """A few parents may be larger than their children by chance, but not equal to them."""
    if len(sums) < 5:
        return False
    is_sum = abs(above - sums) <= 0.02 * sums
    return bool(is_sum.mean() > 0.5 and (above >= 0.98 * sums).mean() > 0.95)


def _levels_hold_the_same(
    values: np.ndarray, levels: list[list[int]], name: str, are_bare: bool
) -> bool:
    """Without lineages, each rank must hold the reads of the next."""
    totals = [values[:, rows].sum(axis=1) for rows in levels]
    ratios = [below[above > 0] / above[above > 0] for above, below in pairwise(totals)]
    if not ratios or not all(map(len, ratios)):
        return False
    holds = [(ratio <= 1.02).mean() > 0.95 for ratio in ratios]
    equal = [(abs(ratio - 1) <= 0.005).mean() > 0.95 for ratio in ratios]
    if not are_bare:
        return all(holds)
    is_full = all(np.median(ratio) > 0.5 for ratio in ratios)
    if holds[-1] and (equal[-1] or any(equal) or (all(holds) and is_full and len(ratios) > 1)):
        return True
    if any(equal) and len(values) > 1:
        raise UserError(
            f"{name} lists the same reads at several ranks, and its names do not show the rank of "
            "every row. Add a column `rank`, or keep the rows of one rank."
        )
    return False

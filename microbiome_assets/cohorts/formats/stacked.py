"""Tables that list every rank, so that each read is counted several times."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from microbiome_assets.cohorts.taxa.lineages import RANKS, is_lineage, ranked_parts

Path = tuple[tuple[str, str], ...]


def one_rank(
    features: list[str], values: np.ndarray, kept: list[int], stacked: bool | None, rank: str | None
) -> tuple[list[int], str | None]:
    """The features of the wanted rank (else the finest one) and that rank, if ranks are stacked."""
    paths = {at: tuple(ranked_parts(features[at])) for at in kept if is_lineage(features[at])}
    by_rank = defaultdict(list)
    for at, path in paths.items():
        by_rank[path[-1][0] if path else "strain"].append(at)
    present = [name for name in RANKS if name in by_rank]
    if not present or stacked is False or (len(by_rank) < 2 and not stacked):
        return kept, None
    if not (stacked or _parents_include_children(paths, values, by_rank)):
        return kept, None
    chosen = rank if rank is not None and rank in present else present[-1]
    return by_rank[chosen], chosen


def _parents_include_children(
    paths: dict[int, Path], values: np.ndarray, by_rank: dict[str, list[int]]
) -> bool:
    """MGnify and QIIME list ancestors too, but with only the reads that were placed no deeper."""
    if all(len(path) == 1 for path in paths.values()):
        levels = [by_rank[rank] for rank in (*RANKS, "strain") if rank in by_rank]
        pairs = list(pairwise(levels))
    else:
        row_of = {path: at for at, path in paths.items()}
        children = defaultdict(list)
        for at, path in paths.items():
            if path[:-1] in row_of:
                children[row_of[path[:-1]]].append(at)
        if sum(map(len, children.values())) < len(paths) / 3:
            return False
        pairs = [([parent], below) for parent, below in children.items()]
    parents = np.array([values[:, above].sum(axis=1) for above, _ in pairs])
    sums = np.array([values[:, below].sum(axis=1) for _, below in pairs])
    seen = sums > 0
    return not seen.any() or bool((parents[seen] >= 0.98 * sums[seen]).mean() > 0.95)

"""Profiles that are copies or replicates of each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Distances are 1 - cosine of the fourth roots of the abundances. The root gives rare taxa a say,
# so two people in whom one species has taken over still differ.
FARTHEST_REPLICATE = 0.05
# In a table of few taxa all people are close, so a pair must also stand out from its cohort.
SHARE_OF_USUAL_DISTANCE = 0.2
FEWEST_TAXA = 5
# How often a whole cohort of few taxa may show one pair by chance.
FALSE_ALARM_RATE = 1e-3
_ROUNDING = 1e-6
_BLOCK = 500


def near_duplicates(table: pd.DataFrame) -> np.ndarray:
    """The pairs of rows, by position, that are the same profile but for scale and noise."""
    return close_pairs(unit_roots(table))


def unit_roots(table: pd.DataFrame) -> np.ndarray:
    """Rows whose products are the similarities of the profiles."""
    roots = table.to_numpy(dtype=np.float32, copy=True)
    np.sqrt(np.sqrt(roots, out=roots), out=roots)
    roots /= np.maximum(np.sqrt(np.vecdot(roots, roots))[:, None], 1e-30)
    return roots


def close_pairs(roots: np.ndarray) -> np.ndarray:
    """`near_duplicates`, from `unit_roots`."""
    telling = np.flatnonzero(np.count_nonzero(roots, axis=1) >= FEWEST_TAXA)
    if len(telling) < 2:
        return np.empty((0, 2), dtype=int)
    roots = roots[telling] if len(telling) < len(roots) else roots
    neighbour = usual_neighbour(len(roots))
    usual, pairs, distances = np.empty(len(roots)), [], []
    for start in range(0, len(roots), _BLOCK):
        block = 1 - roots[start : start + _BLOCK] @ roots.T
        nearest = np.argpartition(block, neighbour, axis=1)[:, : neighbour + 1]
        near = np.take_along_axis(block, nearest, axis=1)
        usual[start : start + _BLOCK] = near.max(axis=1)
        rows, ranks = np.nonzero(near < FARTHEST_REPLICATE)
        pairs.append(np.column_stack([rows + start, nearest[rows, ranks]]))
        distances.append(near[rows, ranks])
    found, distance = np.vstack(pairs), np.concatenate(distances)
    found = found[distance <= farthest_replicate(usual, np.count_nonzero(roots, axis=1))]
    return telling[np.unique(np.sort(found[found[:, 0] != found[:, 1]], axis=1), axis=0)]


def usual_neighbour(profiles: int) -> int:
    """The fifth, so that a study in triplicate still shows how far apart people are."""
    return min(5, profiles - 1)


def farthest_replicate(usual: np.ndarray, taxa: np.ndarray, strangers: int = 0) -> float:
    """The distance up to which two profiles of a cohort are one.

    Args:
        usual: How far its profiles, or a fair part of them, are from their `usual_neighbour`.
        taxa: How many each of its profiles holds.
        strangers: How many further profiles may be compared with them.
    """
    # With d free dimensions, neighbours within a share s of a squared distance thin out as s^(d/2).
    dimensions = np.median(taxa) - 1
    chances = usual_neighbour(len(taxa)) * max(len(taxa), strangers)
    by_chance = (FALSE_ALARM_RATE / chances) ** (2 / dimensions)
    farthest = min(SHARE_OF_USUAL_DISTANCE, by_chance) * np.median(usual)
    return float(np.clip(farthest, _ROUNDING, FARTHEST_REPLICATE))


def join_groups(groups: Sequence[str], pairs: np.ndarray) -> list[str]:
    """Merge the groups that the pairs of positions link. Each takes its first name in order."""
    codes, names = pd.factorize(pd.Index(groups), sort=True)
    links = coo_array((np.ones(len(pairs)), tuple(codes[pairs].T)), shape=(len(names),) * 2)
    parts = connected_components(links, directed=False)[1]
    return names[np.unique(parts, return_index=True)[1][parts[codes]]].tolist()

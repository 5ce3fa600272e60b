"""Profiles that are copies or replicates of each other, within a cohort or across cohorts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.results import CohortLinks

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
    return _close_pairs(unit_roots(table))


def unit_roots(table: pd.DataFrame) -> np.ndarray:
    """Rows whose products are the similarities of the profiles."""
    roots = table.to_numpy(dtype=np.float32, copy=True)
    np.sqrt(np.sqrt(roots, out=roots), out=roots)
    roots /= np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-30)
    return roots


def _close_pairs(roots: np.ndarray) -> np.ndarray:
    telling = np.flatnonzero(np.count_nonzero(roots, axis=1) >= FEWEST_TAXA)
    if len(telling) < 2:
        return np.empty((0, 2), dtype=int)
    roots = roots[telling]
    # The fifth neighbour, so that a study in triplicate still shows how far apart people are.
    neighbour = min(5, len(roots) - 1)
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
    # With d free dimensions, neighbours within a share s of a squared distance thin out as s^(d/2).
    dimensions = np.median(np.count_nonzero(roots, axis=1)) - 1
    by_chance = (FALSE_ALARM_RATE / (neighbour * len(roots))) ** (2 / dimensions)
    farthest = min(SHARE_OF_USUAL_DISTANCE, by_chance) * np.median(usual)
    found = found[distance <= max(farthest, _ROUNDING)]
    return telling[np.unique(np.sort(found[found[:, 0] != found[:, 1]], axis=1), axis=0)]


def join_groups(groups: Sequence[str], pairs: np.ndarray) -> list[str]:
    """Merge the groups that the pairs of positions link. Each takes its first name in order."""
    codes, names = pd.factorize(pd.Index(groups), sort=True)
    links = coo_array((np.ones(len(pairs)), tuple(codes[pairs].T)), shape=(len(names),) * 2)
    parts = connected_components(links, directed=False)[1]
    return names[np.unique(parts, return_index=True)[1][parts[codes]]].tolist()


def find_links(cohorts: Sequence[Cohort]) -> CohortLinks:
    """The samples that have one profile in two cohorts."""
    cohorts = sorted(cohorts, key=lambda cohort: cohort.name)
    samples, pairs = _sample_keys(cohorts), np.empty((0, 2), dtype=int)
    if len(cohorts) > 1:
        tables = [cohort.samples.abundance for cohort in cohorts]
        ends = np.cumsum([0, *map(len, cohorts)])
        taxa = pd.Index(sorted({taxon for table in tables for taxon in table.columns}))
        roots = np.zeros((len(samples), len(taxa)), dtype=np.float32)
        for table, start, end in zip(tables, ends, ends[1:], strict=False):
            roots[start:end, taxa.get_indexer(table.columns)] = unit_roots(table)
        pairs = _close_pairs(roots)
    rows = [(*samples[a], *samples[b]) for a, b in pairs if samples[a][0] != samples[b][0]]
    return CohortLinks(cross_cohort_duplicates=rows)


def linked(cohorts: Sequence[Cohort], links: CohortLinks | None = None) -> list[Cohort]:
    """The cohorts by name, with groups that are their own, but for those that `links` joins."""
    cohorts = sorted(cohorts, key=lambda cohort: cohort.name)
    rows = (links or find_links(cohorts)).cross_cohort_duplicates.itertuples(index=False)
    position = {key: at for at, key in enumerate(_sample_keys(cohorts))}
    pairs = np.array(
        [
            (position[row[:2]], position[row[2:]])
            for row in rows
            if row[:2] in position and row[2:] in position
        ],
        dtype=int,
    )
    groups = [f"{cohort.name}/{group}" for cohort in cohorts for group in cohort.samples.groups]
    groups = join_groups(groups, pairs.reshape(-1, 2))
    ends = np.cumsum([0, *map(len, cohorts)])
    return [
        replace(c, samples=replace(c.samples, groups=pd.Series(groups[start:end], c.samples.ids)))
        for c, start, end in zip(cohorts, ends, ends[1:], strict=False)
    ]


def _sample_keys(cohorts: Sequence[Cohort]) -> list[tuple[str, str]]:
    return [(cohort.name, str(id)) for cohort in cohorts for id in cohort.samples.ids]

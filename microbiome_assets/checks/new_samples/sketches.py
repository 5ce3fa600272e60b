"""Recognising a re-run of a training sample, by the rule that finds replicates within a cohort.

A sketch is a random projection of a profile's `unit_roots`, which keeps distances to about a fifth.
It misses coarsely rounded copies, which have lost their rare taxa. Fingerprints find those.
"""

from collections.abc import Iterator
from hashlib import shake_128

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.people.duplicates import (
    FEWEST_TAXA,
    SHARE_OF_USUAL_DISTANCE,
    farthest_replicate,
    unit_roots,
    usual_neighbour,
)

# Saved sketches depend on these three.
SKETCH_SIZE, _STEPS, _SEED = 64, 2**15, b"sketch"
_CELLS_AT_ONCE = 500_000
# More samples than these say no more about how far apart people usually are.
_SAMPLES_JUDGED = 500


def sketches_of(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's sketch, and the distance within which a re-run lies. No id or order is kept."""
    sketches, taxa, greatest = _projected(shares)
    order = np.lexsort(sketches.T)
    telling = order[taxa[order] >= FEWEST_TAXA]
    if len(telling) < 2:
        return sketches[:0], np.empty(0)
    sketches, taxa, greatest = sketches[telling], taxa[telling], greatest[telling]
    judged, neighbour = sketches[:: -(-len(taxa) // _SAMPLES_JUDGED)], usual_neighbour(len(taxa))
    usual = [np.partition(d, neighbour)[:, neighbour] for d in _distances(judged, sketches)]
    farthest = farthest_replicate(np.concatenate(usual), taxa, _SAMPLES_JUDGED)
    # Strangers in whom one taxon has taken over are no farther apart than their other taxa weigh.
    return sketches, np.minimum(farthest, SHARE_OF_USUAL_DISTANCE * (1 - greatest**2))


def is_rerun(shares: np.ndarray, sketches: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Which samples, given on the training taxa, lie within the radius of one of the sketches."""
    if not len(sketches) or not len(shares):
        return np.zeros(len(shares), dtype=bool)
    own, taxa, _ = _projected(shares)
    is_near = np.concatenate([(d <= radii).any(axis=1) for d in _distances(own, sketches)])
    return is_near & (taxa >= FEWEST_TAXA)


def _projected(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's sketch, its number of taxa, and its greatest root."""
    # From a hash, since NumPy's random streams may change between releases.
    stream = shake_128(_SEED).digest(shares.shape[1] * SKETCH_SIZE // 8)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(-1, SKETCH_SIZE)
    signs = (2 * bits.view(np.int8) - 1).astype(np.float32)
    sketches = np.empty((len(shares), SKETCH_SIZE), np.float32)
    taxa, greatest = np.empty(len(shares), int), np.empty(len(shares))
    for rows in _blocks(*shares.shape):
        roots = unit_roots(pd.DataFrame(shares[rows], copy=False))
        # Whole numbers add up alike in any order, so no batch or thread count changes a sketch.
        sketches[rows] = np.rint(roots * _STEPS) @ signs
        taxa[rows], greatest[rows] = (roots > 0).sum(axis=1), roots.max(axis=1, initial=0)
    return sketches, taxa, greatest


def _distances(ours: np.ndarray, theirs: np.ndarray) -> Iterator[np.ndarray]:
    """By blocks of our rows: 1 - cosine of the roots, which is half their squared distance."""
    ours, theirs = (side.astype(float) / (_STEPS * SKETCH_SIZE**0.5) for side in (ours, theirs))
    our_halves, their_halves = (np.vecdot(side, side) / 2 for side in (ours, theirs))
    for rows in _blocks(len(ours), len(theirs)):
        yield our_halves[rows, None] + their_halves - ours[rows] @ theirs.T


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    step = 1 + _CELLS_AT_ONCE // max(columns, 1)
    return (slice(start, start + step) for start in range(0, rows, step))

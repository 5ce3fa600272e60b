"""The steps of weighted correlation network analysis (Langfelder and Horvath 2008), unsigned."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.linalg import eigh
from scipy.spatial.distance import squareform

from microbiome_assets.stats.basics.correlation import column_blocks, correlate, unit_columns
from microbiome_assets.stats.wgcna.tree_cut import cut_tree

POWERS = (*range(1, 11), *range(12, 21, 2))
_SCALE_FREE_FIT = 0.85
_CUSTOMARY_POWER = 6
_BINS = 10


def similarity(values: np.ndarray) -> np.ndarray:
    """The absolute correlations between columns, with a zero diagonal."""
    units = unit_columns(values)
    strength = units.T @ units
    np.fill_diagonal(strength, 0)
    return np.minimum(np.abs(strength, out=strength), 1, out=strength)


def soft_threshold(strength: np.ndarray, powers: Sequence[int] = POWERS) -> pd.DataFrame:
    """How near each power of `similarity` comes to a scale-free network.

    `chosen` marks the first power with R² above 0.85, or else the one nearest to 6.
    """
    connectivity = np.empty((max(powers), len(strength)))
    for block in column_blocks(*strength.shape):
        adjacency = np.ones_like(strength[block])
        for sums in connectivity:
            adjacency *= strength[block]
            sums[block] = adjacency.sum(axis=1)
    table = pd.DataFrame(
        [(power, *_scale_free_fit(connectivity[power - 1])) for power in powers],
        columns=["power", "r_squared", "slope"],
    )
    fits = table["r_squared"] > _SCALE_FREE_FIT
    chosen = fits.idxmax() if fits.any() else (table["power"] - _CUSTOMARY_POWER).abs().idxmin()
    return table.assign(chosen=table.index == chosen)


def _scale_free_fit(connectivity: np.ndarray) -> tuple[float, float]:
    """R² and slope of the line through the log-log histogram of connectivity."""
    if len(connectivity) < 3 or np.ptp(connectivity) <= 1e-12 * connectivity.max():
        return np.nan, np.nan
    edges = np.linspace(connectivity.min(), connectivity.max(), _BINS + 1)
    bins = np.searchsorted(edges[1:-1], connectivity)
    counts, sums = np.bincount(bins, minlength=_BINS), np.bincount(bins, connectivity, _BINS)
    x = np.log10(np.where(sums > 0, sums / np.maximum(counts, 1), (edges[:-1] + edges[1:]) / 2))
    y = np.log10(counts / len(connectivity) + 1e-9)
    r = correlate(x[:, None], y[:, None]).item()
    return r**2, r * y.std() / x.std()


def topological_overlap(adjacency: np.ndarray) -> np.ndarray:
    """How much each two features share their neighbours, from 0 to 1."""
    connectivity = adjacency.sum(axis=1)
    overlap = adjacency @ adjacency.T
    overlap += adjacency
    for block in column_blocks(*adjacency.shape):
        overlap[block] /= np.minimum(connectivity[block, None], connectivity) + 1 - adjacency[block]
    np.fill_diagonal(overlap, 1)
    return overlap


def find_modules(
    overlap: np.ndarray, min_size: int = 10, deep_split: int = 2, assign_outliers: bool = True
) -> np.ndarray:
    """Each feature's module (0 for none), by average linkage of 1 - overlap and `cut_tree`."""
    if len(overlap) < 2:
        return np.zeros(len(overlap), dtype=int)
    distances = 1 - overlap
    np.maximum(distances, 0, out=distances)
    tree = linkage(squareform(distances, checks=False), method="average")
    return cut_tree(tree, distances, min_size, deep_split, assign_outliers)


def eigengene(values: np.ndarray) -> np.ndarray:
    """The first principal component of the standardised columns, rising with their mean."""
    units = unit_columns(values)
    wide = units.shape[1] > len(units)
    products = units @ units.T if wide else units.T @ units
    leading = eigh(products, subset_by_index=[len(products) - 1] * 2)[1][:, 0]
    component = leading if wide else units @ leading
    return component / np.copysign(np.linalg.norm(component), component @ units.mean(axis=1))

"""Diversity within samples (Shannon) and between them (Bray-Curtis, PCoA, PERMANOVA)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, sparse, special
from scipy.sparse.linalg import eigsh

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.compiled import compiled
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.correlation import column_blocks
from microbiome_assets.stats.differential import wilcoxon
from microbiome_assets.stats.inputs.subjects import one_per_subject
from microbiome_assets.stats.results import Diversity

# Above this many samples, permutations and the full spectrum are what the analysis costs.
_LARGE_COHORT = 1000
_TILE = 64
_EXACT_BELOW = 50


class Ordination(NamedTuple):
    """Each sample's first two principal coordinates, and those axes' shares of the variation."""

    axes: np.ndarray
    shares: np.ndarray


class Permanova(NamedTuple):
    """The pseudo-F statistic, its permutation p, and the share of variation that is explained."""

    statistic: float
    p: float
    r_squared: float


def diversity(cohort: Cohort, settings: Settings) -> Diversity:
    """Compare the diversity of cases and controls, on one sample a subject and all taxa.

    >>> from microbiome_assets.cohorts.samples import Samples
    >>> counts = [[9, 1], [8, 1], [7, 1], [6, 1], [5, 5], [5, 4], [5, 3], [6, 5]]
    >>> cohort = Cohort("small", Samples.of(counts), pd.Series([1] * 4 + [0] * 4))
    >>> diversity(cohort, Settings()).diversity["p"].round(2).tolist()
    [0.03, 0.03]
    """
    cohort = one_per_subject(cohort)
    relative, is_case = cohort.samples.relative.to_numpy(), cohort.label.to_numpy() == 1
    within = shannon(relative)
    centred = gower_centred(bray_curtis(relative))
    permutations = 999 if len(cohort) > _LARGE_COHORT else 9999
    between = permanova(centred, is_case, permutations, settings.seed)
    axes, shares = pcoa(centred)
    tests = [
        {"measure": "shannon", "test": "wilcoxon", **_rank_sum(within, is_case)},
        {"measure": "bray_curtis", "test": "permanova", **between._asdict()}
        | {"axis_1_share": shares[0], "axis_2_share": shares[1]},
    ]
    samples = {
        "sample_id": cohort.samples.ids,
        "label": is_case,
        "shannon": within,
        "axis_1": axes[:, 0],
        "axis_2": axes[:, 1],
    }
    return Diversity(diversity=pd.DataFrame(tests), sample_diversity=samples)


def shannon(abundance: np.ndarray) -> np.ndarray:
    """Shannon's index of each row, in natural logarithms; 0 for an empty row."""
    return np.array([special.entr(row[row > 0] / row.sum()).sum() for row in abundance])


def bray_curtis(abundance: np.ndarray) -> np.ndarray:
    """The square matrix of Bray and Curtis's (1957) dissimilarities between rows."""
    size, totals = len(abundance), abundance.sum(axis=1)
    rows = sparse.csr_array(abundance, dtype=float)
    distances = np.empty((size, size))

    def fill(start: int) -> None:
        stop = min(start + _TILE, size)
        tile = np.array(abundance[start:stop].T, dtype=float, order="C")
        shared = _shared_abundance(rows.indptr[: stop + 1], rows.indices, rows.data, tile)
        both = totals[:stop, None] + totals[start:stop]
        part = np.maximum(both - 2 * shared, 0) / np.where(both > 0, both, 1)
        distances[:stop, start:stop] = part
        distances[start:stop, :stop] = part.T

    parallel_map(fill, range(0, size, _TILE))
    # Equal profiles differ only by the order in which their totals were added up.
    distances[distances < 1e-12] = 0
    return distances


@compiled()
def _shared_abundance(
    starts: np.ndarray, taxa: np.ndarray, values: np.ndarray, tile: np.ndarray
) -> np.ndarray:
    """Sums of minima between sparse rows and a taxa-by-samples tile that stays in the cache."""
    shared = np.zeros((len(starts) - 1, tile.shape[1]))
    for row in range(len(shared)):
        sums = shared[row]
        for cell in range(starts[row], starts[row + 1]):
            value, others = values[cell], tile[taxa[cell]]
            for other in range(len(sums)):
                sums[other] += min(value, others[other])
    return shared


def gower_centred(distances: np.ndarray) -> np.ndarray:
    """Gower's (1966) inner products of points that lie at these distances, around their mean."""
    centred = distances**2
    centred *= -0.5
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def pcoa(centred: np.ndarray) -> Ordination:
    """Principal coordinates from `gower_centred`. Shares are of the positive eigenvalues' sum."""
    size = len(centred)
    if np.trace(centred) <= 0:
        return Ordination(np.zeros((size, 2)), np.zeros(2))
    if size > _LARGE_COHORT:
        start = np.random.default_rng(0).normal(size=size)
        leading, vectors = eigsh(centred, k=2, which="LA", v0=start)
        spectrum = linalg.eigvalsh(centred.astype(np.float32), overwrite_a=True)
    else:
        spectrum, vectors = np.linalg.eigh(centred)
        leading, vectors = spectrum[-2:], vectors[:, -2:]
    leading, vectors = np.maximum(leading[::-1], 0), vectors[:, ::-1]
    # An eigenvector's sign is arbitrary, and would otherwise differ between BLAS builds.
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    return Ordination(vectors * signs * np.sqrt(leading), leading / spectrum[spectrum > 0].sum())


def permanova(centred: np.ndarray, label: ArrayLike, permutations: int, seed: int) -> Permanova:
    """Anderson's (2001) test that two classes share a centroid, from `gower_centred`."""
    is_case = np.asarray(label, dtype=float)
    size, pairs, total = len(is_case), is_case.sum() * (1 - is_case).sum(), np.trace(centred)
    if size < 3 or pairs == 0 or total <= 0:
        return Permanova(np.nan, 1.0, 0.0)
    observed = is_case @ centred @ is_case
    generator, as_large = np.random.default_rng(seed), 0
    for block in column_blocks(size, permutations):
        copies = np.tile(is_case, (len(range(permutations)[block]), 1))
        shuffled = generator.permuted(copies, axis=1)
        between = np.einsum("ij,ij->i", shuffled @ centred, shuffled)
        as_large += int((between >= observed - 1e-10 * total).sum())
    r_squared = min(observed * size / pairs / total, 1.0)
    statistic = (size - 2) * r_squared / (1 - r_squared) if r_squared < 1 else np.inf
    return Permanova(float(statistic), (1 + as_large) / (1 + permutations), float(r_squared))


def _rank_sum(values: np.ndarray, is_case: np.ndarray) -> dict[str, float]:
    """Wilcoxon's test, exact where R's is: without ties, and under 50 samples in each class."""
    sizes = np.bincount(is_case, minlength=2)
    p, auroc = wilcoxon(pd.DataFrame(values), is_case)[["p", "auroc"]].iloc[0]
    if len(np.unique(values)) == len(values) and 0 < sizes.min() <= sizes.max() < _EXACT_BELOW:
        from scipy.stats import mannwhitneyu

        p = mannwhitneyu(values[is_case], values[~is_case], method="exact").pvalue
    return {"statistic": round(2 * auroc * sizes.prod()) / 2, "p": float(p)}

"""Ridge logistic regression that adds the taxon with the highest score statistic in turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from microbiome_assets.compiled import compiled

# The search among taxa is cut to those that follow the label best on their own.
_CANDIDATES = 200
# The quantile of the taxa's spreads that is added to each, so that a rare one needs more evidence.
_DAMPING = 0.4

# The callers allocate, which spares these loops most of their time to compile.
_compiled = compiled(error_model="numpy", fastmath={"reassoc", "contract"}, _nrt=False)


class Line(NamedTuple):
    """Log-odds from some columns."""

    columns: np.ndarray
    weights: np.ndarray
    intercept: float

    def scores(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.columns] @ self.weights + self.intercept


def forward(
    x: np.ndarray, label: np.ndarray, origin: np.ndarray, sizes: Sequence[int]
) -> list[Line]:
    """The fit with each of these numbers of taxa, or with as many as there are.

    Samples are compared within their own cohort, so no taxon is chosen for marking a study, and a
    cohort counts by the root of its size.
    """
    cohort = pd.factorize(origin)[0]
    members, counts = np.eye(cohort.max() + 1)[cohort], np.bincount(cohort)
    weight = counts[cohort] ** -0.5 / np.sqrt(counts).sum()
    offset = logit((label @ members + 0.5) / (counts + 1))[cohort]
    # Only the candidates are centred, since the table may be very wide.
    means, residual = members.T @ x / counts[:, None], weight * (label - expit(offset))
    variance = np.einsum("i,ij,ij->j", weight, x, x) - weight @ members @ means**2
    spread = np.sqrt(variance.clip(0))
    scale = spread + np.quantile(spread, _DAMPING) + 1e-9
    alone = np.abs(residual @ x - residual @ members @ means) / scale
    candidates = np.argsort(-alone, kind="stable")[:_CANDIDATES]
    z = (x[:, candidates] - means[:, candidates][cohort]) / scale[candidates]
    z = np.ascontiguousarray(z.T)
    most = min(max(sizes), len(z))
    chosen, slopes = np.zeros(most, np.int64), np.zeros((most, most))
    room = np.zeros(len(z)), np.zeros((3, len(x))), np.zeros((most, most + 1))
    _add_in_turn(
        z, z**2 @ weight + 1e-12, label.astype(float), weight, offset, chosen, slopes, *room
    )
    mean, prior, lines = weight @ members @ means, weight @ offset, []
    for size in np.minimum(sizes, most):
        columns = candidates[chosen[:size]]
        weights = slopes[size - 1, :size] / scale[columns]
        lines.append(Line(columns, weights, float(prior - mean[columns] @ weights)))
    return lines


@_compiled
def _add_in_turn(
    z: np.ndarray,
    variance: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    offset: np.ndarray,
    chosen: np.ndarray,
    slopes: np.ndarray,
    overlap: np.ndarray,
    by_sample: np.ndarray,
    system: np.ndarray,
) -> None:
    """Fill `chosen` with rows of `z`, and each row of `slopes` with the weights of one size."""
    penalty, residual, curvature = np.sqrt(100 / len(label)), by_sample[0], by_sample[1]
    _residuals(z, label, weight, offset, chosen[:0], slopes[0], by_sample)
    for last in range(len(chosen)):
        best = -1.0
        for taxon in range(len(z)):
            score = information = shared = 0.0
            newest = z[chosen[last - 1]]
            for i in range(len(label)):
                score += residual[i] * z[taxon, i]
                information += curvature[i] * z[taxon, i] * z[taxon, i]
                shared += weight[i] * newest[i] * z[taxon, i]
            if last > 0:
                likeness = shared * shared / (variance[taxon] * variance[chosen[last - 1]])
                overlap[taxon] = max(overlap[taxon], likeness)
            # Under so strong a penalty, a copy of a chosen taxon would otherwise add as much.
            gain = score * score / (information + penalty) * (1 - overlap[taxon])
            if gain > best and overlap[taxon] < np.inf:
                best, chosen[last] = gain, taxon
        overlap[chosen[last]] = np.inf
        for k in range(last):
            slopes[last, k] = slopes[last - 1, k]
        # From the last panel's weights, two of Newton's steps are enough under this penalty.
        for _ in range(2):
            _newton_step(z, chosen[: last + 1], residual, curvature, penalty, slopes[last], system)
            _residuals(z, label, weight, offset, chosen[: last + 1], slopes[last], by_sample)


@_compiled
def _residuals(
    z: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    offset: np.ndarray,
    chosen: np.ndarray,
    slopes: np.ndarray,
    by_sample: np.ndarray,
) -> None:
    """Write each sample's weighted residual and curvature, and what the taxa add to its odds."""
    residual, curvature, added = by_sample[0], by_sample[1], by_sample[2]
    for i in range(len(label)):
        added[i] = 0
    for k in range(len(chosen)):
        slope, taxon = slopes[k], z[chosen[k]]
        for i in range(len(label)):
            added[i] += slope * taxon[i]
    for i in range(len(label)):
        chance = 1 / (1 + np.exp(-offset[i] - added[i]))
        residual[i] = weight[i] * (label[i] - chance)
        curvature[i] = weight[i] * chance * (1 - chance)


@_compiled
def _newton_step(
    z: np.ndarray,
    chosen: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
    penalty: float,
    slopes: np.ndarray,
    system: np.ndarray,
) -> None:
    """Move `slopes`, by elimination in the upper triangle. The gradient is the last column."""
    size = len(chosen)
    for j in range(size):
        one, gradient = z[chosen[j]], -penalty * slopes[j]
        for i in range(len(residual)):
            gradient += residual[i] * one[i]
        system[j, size] = gradient
        for k in range(j, size):
            other, total = z[chosen[k]], penalty * (j == k)
            for i in range(len(residual)):
                total += curvature[i] * one[i] * other[i]
            system[j, k] = total
    for j in range(size):
        for below in range(j + 1, size):
            factor = system[j, below] / system[j, j]
            for k in range(below, size + 1):
                system[below, k] -= factor * system[j, k]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            system[j, size] -= system[j, k] * system[k, size]
        system[j, size] /= system[j, j]
        slopes[j] += system[j, size]

"""Whether abundances have the shape of the training samples', whatever their scale.

A shallow or low-diversity sample is sound. It differs from a transformed or trimmed one in that its
rarest taxa are single reads, or thin out gradually, and its commonest still dominate.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

Usual = Mapping[str, list[float]]

# With fewer taxa, a sample has no shape to speak of.
_FEWEST_TAXA = 15
# With fewer samples, their median is no steadier than one sample.
_FEWEST_SAMPLES = 5
_EDGE = 8


@dataclass(frozen=True)
class Shapes:
    """One value for each sample, over the taxa that it holds.

    Attributes:
        floor: The least share.
        spread: The standard deviation of the log shares, which a root or a logarithm shrinks.
        dominance: The shares' coefficient of variation.
        tied: How many taxa have the least share.
        edge: The log ratio of the eighth least share to the least, which is small after a cut.
        is_reads: Whether the rarest taxa are one, two, three … reads.
    """

    taxa: np.ndarray
    floor: np.ndarray
    spread: np.ndarray
    dominance: np.ndarray
    tied: np.ndarray
    edge: np.ndarray
    is_reads: np.ndarray

    @classmethod
    def of(cls, shares: np.ndarray) -> Shapes:
        return cls(*map(np.array, zip(*map(_measure, shares), strict=True)))

    def quantiles(self) -> dict[str, list[float]]:
        return {
            name: np.quantile(getattr(self, name), [0.05, 0.5, 0.95, 1]).tolist()
            for name in ("taxa", "floor", "spread", "dominance")
        }


def _measure(row: np.ndarray) -> tuple[int, float, float, float, int, float, bool]:
    held = np.sort(row[row > 0])
    if not len(held):
        return 0, 1.0, 0.0, 0.0, 0, 0.0, False
    steps = held / held[0]
    logs, low = np.log(steps), steps[steps < 8.5]
    # The slack is for counts that were turned into rounded percentages.
    is_reads = bool((abs(low - np.rint(low)) <= 0.03 * low).all())
    tied, edge = int((steps < 1 + 1e-6).sum()), logs[:_EDGE][-1]
    return len(held), held[0], logs.std(), held.std() / held.mean(), tied, edge, is_reads


def sample_faults(shapes: Shapes, known: np.ndarray, usual: Usual, model_taxa: int) -> list[str]:
    """What is wrong with each sample on its own, or "". `known` counts its taxa of the model's."""
    most, judged = usual["taxa"][3], shapes.taxa >= _FEWEST_TAXA
    has_zeros = usual["taxa"][1] < 0.9 * model_taxa
    is_padded = (known > most) & (shapes.tied > 0.3 * shapes.taxa) & ~shapes.is_reads
    is_padded |= (shapes.tied > 0.7 * shapes.taxa) & (shapes.tied > usual["taxa"][1])
    is_padded |= (known > most + 0.8 * (model_taxa - most)) & (most < 0.8 * model_taxa)
    is_padded |= known > max(1.5 * most, 3.5 * usual["taxa"][1])
    is_flat = ~shapes.is_reads & (shapes.spread < 0.6 * usual["spread"][1])
    is_flat &= (shapes.spread < 0.8 * usual["spread"][0]) & (
        shapes.dominance < 0.85 * usual["dominance"][1]
    )
    # Ranks and rounded logarithms are whole numbers too.
    is_flat |= shapes.dominance < min(0.8, 0.5 * usual["dominance"][0]) * (shapes.taxa >= 25)
    is_cut = ~shapes.is_reads & (shapes.floor > 4 * usual["floor"][2]) & (shapes.edge < 0.45)
    is_cut &= shapes.taxa < usual["taxa"][1]
    faults = {
        "all taxa have one value, as in a table of presence": (shapes.tied == shapes.taxa)
        & (shapes.taxa >= 5),
        "absent taxa seem to have been given a pseudocount": judged & is_padded & has_zeros,
        "the rarest taxa seem to have been cut off": judged & is_cut & ~is_flat,
        "the abundances are far more even than in training, as after a root, a logarithm, ranks "
        "or a cut-off": judged & is_flat,
    }
    return np.select(list(faults.values()), list(faults), "").tolist()


def table_fault(shapes: Shapes, usual: Usual) -> str:
    """What the samples show together, though each alone might be a rare patient, or ""."""
    judged = shapes.taxa >= 5
    if judged.sum() < _FEWEST_SAMPLES:
        return ""
    taxa, floors = shapes.taxa[judged], shapes.floor[judged]
    count, floor, is_reads = (
        np.median(taxa),
        np.median(floors),
        shapes.is_reads[judged].mean() > 0.5,
    )
    if (taxa == taxa.max()).mean() > 0.7 and taxa.max() < 0.9 * usual["taxa"][1]:
        return (
            f"it was cut down, since most samples hold exactly {taxa.max()} taxa, and a training "
            f"sample held about {usual['taxa'][1]:.0f}"
        )
    if (taxa == taxa.max()).all() and taxa.max() > usual["taxa"][3]:
        return (
            f"its zeros seem to have been filled in, since every sample holds {taxa.max():,} taxa, "
            f"and a training sample held about {usual['taxa'][1]:.0f}"
        )
    # After a cut-off, the samples' least shares crowd just above it.
    is_level = np.quantile(floors, 0.6) < (1.3 if len(floors) >= 12 else 1.12) * floors.min()
    is_cut = is_level and not is_reads and floor > 3 * usual["floor"][1]
    is_shallow = floor > 20 * usual["floor"][2] and count < 0.5 * usual["taxa"][1]
    is_flat = np.median(shapes.spread[judged]) < 0.67 * usual["spread"][1] and not is_reads
    if is_flat and count >= _FEWEST_TAXA and not is_cut:
        return (
            "its abundances are far more even than in training, as after a root, a logarithm, "
            "ranks or a cut-off"
        )
    if is_shallow or is_cut:
        return (
            f"it is cut down, rounded or far shallower, since its samples hold nothing under about "
            f"{100 * floor:.2g}%, and the training samples went down to "
            f"{100 * usual['floor'][1]:.2g}%"
        )
    return ""

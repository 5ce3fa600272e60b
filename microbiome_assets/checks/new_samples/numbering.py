"""Whether bare OTU numbers stand for the organisms that they stood for in training.

Every clustering numbers its OTUs anew, mostly by abundance, so a low number is common in any study.
Only the same clustering also agrees on which OTUs are more widespread than their neighbours.
"""

import re

import numpy as np

_NUMBERED = re.compile(r"[A-Za-z]{0,12}[ _.:-]?(\d+)")
_NEIGHBOURS = 4


def is_renumbered(taxa: list[str], shares: np.ndarray, chances: np.ndarray) -> bool:
    """For taxa that no lineage identifies, with the samples' shares and chances of them."""
    numbers = {at: int(m[1]) for at, name in enumerate(taxa) if (m := _NUMBERED.fullmatch(name))}
    if len(numbers) <= max(4 * _NEIGHBOURS, len(taxa) / 2):
        return False
    order = sorted(numbers, key=numbers.__getitem__)
    due, held = (_against_neighbours(x[:, order].mean(axis=0)) for x in (chances, shares > 0))
    if not due.any():
        return False
    # The slope is 1 for the same OTUs, and 0 for others.
    slope = due @ held / (due @ due)
    error = np.linalg.norm(due * (held - slope * due)) / (due @ due)
    return bool(slope < 0.5 and slope + 3 * error < 1)


def _against_neighbours(values: np.ndarray) -> np.ndarray:
    window = np.ones(2 * _NEIGHBOURS + 1)
    sums, counts = (np.convolve(x, window, "same") for x in (values, np.ones(len(values))))
    return values - sums / counts

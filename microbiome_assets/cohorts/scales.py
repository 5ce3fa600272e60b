"""Whether a table of abundances holds counts or shares, or values that were transformed."""

from collections.abc import Callable

import numpy as np

from microbiome_assets.cohorts.views import Scale

# Percentages that were rounded to whole numbers miss 100 by up to about this much.
_ROUNDING = 5
_SAMPLES_JUDGED, _SMALLEST_JUDGED = 60, 20
_WHOLES = (1, 100, 1e4, 1e6)
_UNDOINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "square roots": np.square,
    "cube roots": lambda x: x**3,
    "fourth roots": lambda x: x**4,
    "arcsines of square roots": lambda x: np.where(x < 1.571, np.sin(x) ** 2, np.nan),
    "logarithms, log2(x + 1),": lambda x: 2**x - 1,
    "logarithms, ln(x + 1),": np.expm1,
    "logarithms, log10(x + 1),": lambda x: 10**x - 1,
}


def scale_of(values: np.ndarray, totals: np.ndarray | None = None) -> Scale:
    """The scale of a samples-by-taxa table. `totals` may include what no taxon was given.

    >>> [scale_of(np.array(rows)) for rows in ([[60, 40], [33, 66]], [[60, 40], [330, 660]])]
    ['percent', 'counts']
    """
    totals = values.sum(axis=1) if totals is None else totals
    if totals.max(initial=0) <= 1.02:
        return "fractions"
    if all((row == np.rint(row)).all() for row in values):
        return "percent" if (abs(totals[totals > 0] - 100) <= _ROUNDING).all() else "counts"
    return "percent" if totals.max() <= 102 else "other"


def size_of_a_read(sample: np.ndarray) -> float:
    """The smallest gap between a sample's least values if they are multiples of it, or else NaN.

    >>> size_of_a_read(np.array([0, 0.5, 0.75, 12.25]))
    0.25
    """
    least = np.unique(sample[sample > 0])[:_SMALLEST_JUDGED]
    if len(least) < 3:
        return np.nan
    step = float(np.diff(least, prepend=0).min())
    reads = least / step
    return step if reads[0] < 100 and np.abs(reads - np.rint(reads)).max() < 0.1 else np.nan


def transformation_of(values: np.ndarray) -> str | None:
    """What was done to a samples-by-taxa table and what shows it, or None if it looks untouched.

    The answer completes "The table is transformed: ...". Rescaling a sample, as rarefying, CPM or
    dropping the unclassified part do, is no transformation.

    >>> shares = np.random.default_rng(0).dirichlet(np.full(30, 0.3), 10)
    >>> transformation_of(shares) is None, transformation_of(np.sqrt(shares))[:26]
    (True, 'it holds square roots of s')
    """
    values = np.asarray(values, dtype=float)
    if values.min(initial=0) < 0:
        return "it has negative values, as after a logarithm, CLR or z-scores"
    rows = values[:: 1 + len(values) // _SAMPLES_JUDGED]
    rows = rows[rows.any(axis=1)][:, rows.any(axis=0)]
    if rows.shape[1] < 5:
        return None
    found = _presence(rows) or _pseudocount(rows) or _ranks(rows)
    if found or (rows == np.rint(rows)).all():
        return found
    if len(values) >= 5 and np.isin(values.max(axis=0), (0, 1)).all():
        return "each taxon was scaled to a greatest value of 1"
    with np.errstate(over="ignore", invalid="ignore"):
        return _undone(rows) or _compressed(rows)


def _presence(rows: np.ndarray) -> str | None:
    present = rows > 0
    is_level = ((rows == rows.max(axis=1, keepdims=True)) | ~present).all()
    enough = present.sum() >= 30 and np.median(present.sum(axis=1)) >= 4
    if is_level and enough and not present.all():
        return "it only says which taxa are present, since all of a sample's have one value"
    return None


def _pseudocount(rows: np.ndarray) -> str | None:
    """Where many taxa have a single read, others have none. Here none has."""
    if not rows.all() or (rows == rows[:, :1]).all():
        return None
    at_floor = (rows == rows.min(axis=1, keepdims=True)).mean()
    # A lone profile lists only the taxa that were found, and many of them once.
    least, taxa = (0.2, 10) if len(rows) >= 4 else (0.8, 100)
    if at_floor >= least and rows.shape[1] >= taxa:
        return (
            f"a pseudocount was added, since no cell is zero and {at_floor:.0%} of them hold their "
            "sample's least value"
        )
    return None


def _ranks(rows: np.ndarray) -> str | None:
    taxa = rows.shape[1]
    ordered = np.sort(rows, axis=1)
    if taxa >= 10 and len(rows) >= 3 and (ordered[:, -3:] == np.arange(taxa - 2, taxa + 1)).all():
        return "it holds each taxon's rank in its sample"
    return None


def _undone(rows: np.ndarray) -> str | None:
    """The transformation whose inverse gives shares of a whole, or counts."""
    if _is_whole(rows.sum(axis=1)):
        return None
    distinct = np.unique(rows[rows != np.rint(rows)])[:300]
    digits = next((n for n in range(1, 6) if np.allclose(distinct, distinct.round(n), 0, 1e-9)), 6)
    for name, undo in _UNDOINGS.items():
        totals = undo(rows).sum(axis=1)
        if "log" in name and len(rows) >= 10 and _fills_percent(totals):
            return (
                f"it holds {name} of percent: undoing that brings the samples up to 100, not past"
            )
        if _is_whole(totals):
            return f"it holds {name} of shares: undoing that makes every sample add up to a whole"
        counts = undo(distinct)
        slack = abs(undo(distinct + 0.6 * 10.0**-digits) - counts)
        # Only values whose rounding leaves no doubt about the count can tell.
        telling = (slack < 0.1) & (counts > 0.5)
        whole = abs(counts - np.rint(counts)) <= slack
        if telling.sum() >= 8 and whole[slack < 0.1].all():
            return f"it holds {name} of counts: undoing that gives whole numbers"
    return None


def _is_whole(totals: np.ndarray) -> bool:
    tolerance = 3e-3 if len(totals) >= 3 else 1e-4
    return any((abs(totals / whole - 1) < tolerance).mean() >= 0.9 for whole in _WHOLES)


def _fills_percent(totals: np.ndarray) -> bool:
    """Percent without their unclassified part. Other values would be blown far past 100."""
    return bool(85 < totals.max() <= 100.5 and 55 < np.median(totals) < 99.7)


def _compressed(rows: np.ndarray) -> str | None:
    """Without an exact inverse, the shape tells: real abundances span orders of magnitude."""
    totals, taxa = rows.sum(axis=1), np.median((rows > 0).sum(axis=1))
    has_floor = (rows == rows.min()).mean() > 0.02
    if len(rows) < 5 or taxa < 8 or not has_floor or np.ptp(totals) < 0.03 * totals.max():
        return None
    squares = np.square(rows).sum(axis=1)
    for whole, usual in ((1, 0.2), (100, 0.7)):
        fits = squares.max() <= 1.02 * whole and np.median(squares) > usual * whole
        if fits and np.median(totals) > 1.5 * whole**0.5:
            return "it holds square roots of shares: their squares, not they, fit into a whole"
    raised = (row[row > rows.min()] for row in rows)
    spread = np.median([row.max() / np.median(row) for row in raised if len(row)])
    if 2 < rows.max() <= 35 and spread < 1 + 1.5 * np.log10(taxa):
        return (
            f"it looks logged, since no value is above {np.ceil(rows.max()):.0f} and a sample's "
            f"most abundant taxon has only {spread:.1f} times the value of its middle one"
        )
    return None

"""Moment-corrected correlation: permutation p-values for many features without permuting."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import betainc, gammaln

Floats = NDArray[np.float64]
_FEATURES_AT_ONCE = 256
_SHUFFLES_AT_ONCE = 1000
# With a smaller share of cells filled, a sparse product is the faster.
_SPARSE = 0.1
# A p-value from this many exceedances has a relative error of a tenth, which is enough.
_ENOUGH_HITS = 100


def mcc(
    table: ArrayLike,
    outcome: ArrayLike,
    strata: ArrayLike | None = None,
    permutations: int | None = None,
    seed: int | None = 0,
    *,
    doubled: bool = False,
    columns: ArrayLike | None = None,
) -> pd.DataFrame:
    """Test each column of `table` for a linear trend with `outcome` (Zhou and Wright 2015).

    A beta distribution takes the first four exact permutation moments of the cross-product. Where
    no beta has those moments, or the observed value lies outside its support, the outcome is
    really shuffled, within strata, up to `permutations` times. The default is enough for a lone
    signal to survive a correction for all the columns: 40 a column, and at least 10,000. No tail
    is less than the chance of the observed arrangement, which is large for a rare feature.

    p is the chance of a statistic as far from 0 on either side. Where a sample or two dominate a
    feature, the side that reaches less far can then never be significant. `doubled` takes twice
    the smaller tail instead, from twice as many shuffles.

    `columns` tests only these, by position, which spares a copy of a wide table.

    Returns:
        A row a column: `statistic` and its `variance`, `skewness` and excess `kurtosis`; the
        beta's tails `left` and `right`; the two-sided `p`; and whether p was `permuted`.

    Example:
        >>> table = np.column_stack([np.arange(20) % 12, np.ones(20)])
        >>> mcc(table, np.arange(20) >= 6)["p"].round(2).tolist()
        [0.05, 1.0]
    """
    values, y = np.asarray(table, dtype=float), np.asarray(outcome, dtype=float)
    codes = np.zeros(len(y)) if strata is None else np.asarray(strata)
    blocks = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    y = _centred(y[:, None], blocks)[:, 0]
    tested = np.arange(values.shape[1]) if columns is None else np.asarray(columns, dtype=int)
    parts = (values[:, part] for part in _parts(tested))
    *moments, least = np.hstack(
        [[*_moments(_centred(x, blocks), y, blocks), _chance_of_same(x, y, blocks)] for x in parts]
    )
    result = _beta_test(*moments)
    # Near the end of its support the beta's tail is thinner than any permutation's can be.
    tail = np.maximum(np.minimum(result["left"], result["right"]), least)
    result["p"] = np.fmin(2 * tail, 1) if doubled else np.maximum(result["p"], least)
    if (doubtful := tested[result["permuted"]]).size:
        limit = permutations or max(10_000, 40 * len(tested)) * (1 + doubled)
        shuffler = _Shuffler(y, blocks, min(limit, _SHUFFLES_AT_ONCE), seed)
        p = [
            _permutation_p(values[:, part].T, shuffler, limit, doubled) for part in _parts(doubtful)
        ]
        result.loc[result["permuted"], "p"] = np.concatenate(p)
    return result


def quantile_strata(values: ArrayLike, count: int = 4) -> NDArray[np.intp]:
    """Number the strata between quantiles of `values`; each is closed on the left."""
    numbers = np.asarray(values, dtype=float)
    return np.digitize(numbers, np.quantile(numbers, np.arange(1, count) / count))


def _parts(columns: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return np.split(columns, range(_FEATURES_AT_ONCE, len(columns), _FEATURES_AT_ONCE))


def _chance_of_same(x: Floats, y: Floats, blocks: list[NDArray[np.intp]]) -> Floats:
    """The chance that a shuffle changes no outcome where a column is above its least value."""
    log_factorial, total = gammaln(np.arange(len(y) + 1) + 1), np.zeros(x.shape[1])
    for rows in blocks:
        rows = rows[np.argsort(y[rows])]
        _, starts, sizes = np.unique(y[rows], return_index=True, return_counts=True)
        part = x[rows]
        free = np.add.reduceat(part == part.min(axis=0), starts, dtype=np.intp)
        total += log_factorial[sizes].sum() - log_factorial[free].sum(axis=0)
        total -= log_factorial[len(rows)] - log_factorial[free.sum(axis=0)]
    return np.exp(total)


def _centred(values: Floats, blocks: list[NDArray[np.intp]]) -> Floats:
    centred = np.empty(values.shape)
    for rows in blocks:
        # Taking away one member first leaves a constant column exactly zero.
        shifted = values[rows] - values[rows[0]]
        centred[rows] = shifted - shifted.mean(axis=0)
    return centred


def _moments(x: Floats, y: Floats, blocks: list[NDArray[np.intp]]) -> Floats:
    """The cross-product and its second to fourth cumulants, which add over strata."""
    total = np.zeros((4, x.shape[1]))
    for rows in blocks:
        n, part = float(len(rows)), x[rows]
        if n < 2:
            continue
        squares = part * part
        x2, x3, x4 = squares.sum(axis=0), (squares * part).sum(axis=0), (squares**2).sum(axis=0)
        y2, y3, y4 = (np.sum(y[rows] ** power) for power in (2, 3, 4))
        m2, m3 = x2 * y2 / (n - 1), np.zeros_like(x2)
        m4 = x4 * y4 / n + (4 * x4 * y4 + 3 * (x2**2 - x4) * (y2**2 - y4)) / (n * (n - 1))
        if n > 2:
            m3 = n * x3 * y3 / ((n - 1) * (n - 2))
            m4 += 6 * (2 * x4 - x2**2) * (2 * y4 - y2**2) / (n * (n - 1) * (n - 2))
        if n > 3:
            m4 += 9 * (x2**2 - 2 * x4) * (y2**2 - 2 * y4) / (n * (n - 1) * (n - 2) * (n - 3))
        total += [y[rows] @ part, m2, m3, m4 - 3 * m2**2]
    return total


def _beta_test(statistic: Floats, variance: Floats, third: Floats, fourth: Floats) -> pd.DataFrame:
    with np.errstate(all="ignore"):  # Moments that no beta has give NaN, and are then permuted.
        z, skewness = statistic / np.sqrt(variance), third / variance**1.5
        kurtosis = fourth / variance**2
        size = 6 * (kurtosis - skewness**2 + 2) / (3 * skewness**2 - 2 * kurtosis)
        size[size < 1e-8] = np.nan
        tilt = (size + 2) * skewness / np.sqrt((size + 2) ** 2 * skewness**2 + 16 * (size + 1))
        alpha, beta = size * (1 - tilt) / 2, size * (1 + tilt) / 2
        spread = np.sqrt(alpha * beta / (size**2 * (size + 1)))

        def below(score: Floats) -> Floats:
            return betainc(alpha, beta, np.clip(alpha / size + spread * score, 0, 1))

        def above(score: Floats) -> Floats:
            return betainc(beta, alpha, np.clip(beta / size - spread * score, 0, 1))

        left, right = below(z), above(z)
        chebyshev = 1 / z**2
        p = np.minimum(np.minimum(above(np.abs(z)) + below(-np.abs(z)), chebyshev), 1)
    varies = variance > 0
    return pd.DataFrame(
        {
            "statistic": statistic,
            "variance": variance,
            "skewness": skewness,
            "kurtosis": kurtosis,
            "left": left,
            "right": right,
            "p": np.where(varies, p, 1.0),
            "permuted": varies & ~(np.minimum(left, right) > 0),
        }
    )


class _Shuffler:
    """Cross-products with the outcome, shuffled within strata.

    Shuffling costs more than the products, so one batch of shuffled outcomes is kept, and the
    features are shuffled once for each further batch. Any two draws are still independent.
    """

    def __init__(self, y: Floats, blocks: list[NDArray[np.intp]], size: int, seed: int | None):
        self.y, self.blocks, self.size = y, blocks, size
        self.generator = np.random.default_rng(seed)
        self.outcomes = np.ascontiguousarray(y[self._orders(size)].T)

    def _orders(self, count: int) -> NDArray[np.intp]:
        orders = np.empty((count, len(self.y)), np.intp)
        for rows in self.blocks:
            orders[:, rows] = self.generator.permuted(np.tile(rows, (count, 1)), axis=1)
        return orders

    def draw(self, x: Floats, batches: int, first: bool) -> Floats:
        """For each row of `x`, so many batches of draws."""
        copies = x if first else x[:, self._orders(batches)].reshape(-1, len(self.y))
        is_sparse = np.count_nonzero(x) < _SPARSE * x.size
        return ((csr_array(copies) if is_sparse else copies) @ self.outcomes).reshape(len(x), -1)


def _permutation_p(x: Floats, shuffler: _Shuffler, limit: int, doubled: bool) -> Floats:
    """(1 + hits) / (1 + shuffles) of each row, shuffling on only where that is still small."""
    # The outcome sums to zero in each stratum, so this does as well as centring, and keeps zeros.
    x = x - x.min(axis=1, keepdims=True)
    observed = (x @ shuffler.y)[:, None]
    slack = 1e-10 * (x @ np.abs(shuffler.y))[:, None]  # Ties count despite rounding.
    hits, shuffles = np.zeros((1 + doubled, len(x))), np.zeros(len(x))
    done, undecided = 0, np.arange(len(x))
    while done < limit and undecided.size:
        batches = max(1, min(done // shuffler.size // 4, _FEATURES_AT_ONCE // len(undecided)))
        drawn = shuffler.draw(x[undecided], batches, first=not done)[:, : limit - done]
        for tail, side in enumerate((np.positive, np.negative) if doubled else (np.abs,)):
            least = side(observed[undecided]) - slack[undecided]
            hits[tail, undecided] += np.count_nonzero(side(drawn) >= least, axis=1)
        shuffles[undecided] = done = done + drawn.shape[1]
        undecided = np.flatnonzero(hits.min(axis=0) < _ENOUGH_HITS)
    return np.minimum(len(hits) * (1 + hits.min(axis=0)) / (1 + shuffles), 1)

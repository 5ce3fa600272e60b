"""Moment-corrected correlation: permutation p-values for many features without permuting."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, gammaln

Floats = NDArray[np.float64]
_FEATURES_AT_ONCE = 512
_SHUFFLES_AT_ONCE = 1000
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
) -> pd.DataFrame:
    """Test each column of `table` for a linear trend with `outcome` (Zhou and Wright 2015).

    A beta distribution takes the first four exact permutation moments of the cross-product. Where
    no beta has those moments, or the observed value lies outside its support, the outcome is
    really shuffled, within strata, up to `permutations` times. The default is enough for a lone
    signal to survive a correction for all the columns: 40 a column, and at least 10,000.

    p is the chance of a statistic as far from 0 on either side. Where a sample or two dominate a
    feature, the side that reaches less far can then never be significant. `doubled` takes twice
    the smaller tail instead, from twice as many shuffles.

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
    moments = np.zeros((4, values.shape[1]))
    for start in range(0, values.shape[1], _FEATURES_AT_ONCE):
        part = slice(start, start + _FEATURES_AT_ONCE)
        moments[:, part] = _moments(_centred(values[:, part], blocks), y, blocks)
    result = _beta_test(*moments)
    doubtful = np.flatnonzero(result["permuted"])
    x = _centred(values[:, doubtful], blocks)
    limit = permutations or max(10_000, 40 * values.shape[1]) * (1 + doubled)
    if doubled:
        # Near the end of its support the beta's tail is thinner than any permutation's can be.
        tail = np.minimum(result["left"], result["right"]).clip(lower=_chance_of_order(y, blocks))
        result["p"] = np.fmin(2 * tail, 1)
    result.loc[doubtful, "p"] = _permutation_p(x, y, blocks, limit, seed, doubled)
    return result


def quantile_strata(values: ArrayLike, count: int = 4) -> NDArray[np.intp]:
    """Number the strata between quantiles of `values`; each is closed on the left."""
    numbers = np.asarray(values, dtype=float)
    return np.digitize(numbers, np.quantile(numbers, np.arange(1, count) / count))


def _chance_of_order(y: Floats, blocks: list[NDArray[np.intp]]) -> float:
    """The chance that a shuffle within strata leaves the outcome as it is."""
    ties = [np.unique(y[rows], return_counts=True)[1] for rows in blocks]
    return float(np.exp(sum(gammaln(n + 1).sum() - gammaln(n.sum() + 1) for n in ties)))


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


def _permutation_p(
    x: Floats,
    y: Floats,
    blocks: list[NDArray[np.intp]],
    limit: int,
    seed: int | None,
    doubled: bool,
) -> Floats:
    """(1 + hits) / (1 + shuffles), shuffling on only for the features whose p is still small."""
    generator = np.random.default_rng(seed)
    observed = y @ x
    slack = 1e-10 * (np.abs(y) @ np.abs(x))  # Ties count despite rounding.
    hits, shuffles = np.zeros((1 + doubled, x.shape[1])), np.zeros(x.shape[1])
    for done in range(0, limit, _SHUFFLES_AT_ONCE):
        undecided = np.flatnonzero(hits.min(axis=0) < _ENOUGH_HITS)
        if not undecided.size:
            break
        shuffled = np.tile(y, (min(_SHUFFLES_AT_ONCE, limit - done), 1))
        for rows in blocks:
            shuffled[:, rows] = generator.permuted(shuffled[:, rows], axis=1)
        drawn, seen = shuffled @ x[:, undecided], observed[undecided]
        for tail, side in enumerate((np.positive, np.negative) if doubled else (np.abs,)):
            hits[tail, undecided] += (side(drawn) >= side(seen) - slack[undecided]).sum(axis=0)
        shuffles[undecided] += len(shuffled)
    return np.minimum(len(hits) * (1 + hits.min(axis=0)) / (1 + shuffles), 1)

"""Special functions without branches or calls, so that a loop over them runs on vector registers.

The C library's exp and log take one number at a time, and were most of the cost of a fit.
"""

import math

import numpy as np

from microbiome_assets.compiled import compiled

# Not all of fastmath: the optimiser relies on NaN to refuse a step.
_inlined = compiled(error_model="numpy", fastmath={"contract"}, forceinline=True)

_EXP_SERIES = np.array([1 / math.factorial(n) for n in range(13, -1, -1)])
_ATANH_SERIES = np.array([2 / n for n in range(21, 0, -2)])
# ln 2 in two parts, of which the first has exact multiples.
_LN2, _LN2_REST = 6.93147180369123816490e-01, 1.90821492927058770002e-10
# Adding this rounds a number to a whole one, and leaves that in the low bits.
_ROUNDER = 1.5 * 2**52
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
# From here up, Stirling's series is exact to ten digits.
_STIRLING_FROM = 7


@_inlined
def exp(x: float) -> float:
    """e to the x, which is held within 700 of 0."""
    x = -700.0 if x < -700 else 700.0 if x > 700 else x
    rounded = np.float64(x * (1 / _LN2) + _ROUNDER)
    twos = rounded - _ROUNDER
    rest, series = x - twos * _LN2 - twos * _LN2_REST, 0.0
    for at in range(len(_EXP_SERIES)):
        series = series * rest + _EXP_SERIES[at]
    return series * np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)


@_inlined
def log(x: float) -> float:
    """The natural logarithm, or NaN outside 1e-300 to 1e300."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio, series = (near_one - 1) / (near_one + 1), 0.0
    for at in range(len(_ATANH_SERIES)):
        series = series * (ratio * ratio) + _ATANH_SERIES[at]
    value = np.int32(twos) * (_LN2 + _LN2_REST) + ratio * series
    return value if (x > 1e-300) & (x < 1e300) else np.nan


@_inlined
def _stirling_tail(r: float) -> tuple[float, float, float]:
    """The terms of lgamma, digamma and trigamma that are powers of r = 1 / x."""
    s = r * r
    return (
        r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188))))),
        -r / 2 - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240)))),
        r + s / 2 + r * s * (1 / 6 - s * (1 / 30 - s * (1 / 42))),
    )


@_inlined
def _seven_factors(x: float) -> tuple[float, float, float]:
    """x (x + 1) ... (x + 6), and the first two derivatives of its logarithm."""
    product, slope, bend = x, 1.0, 0.0
    for step in range(1, _STIRLING_FROM):
        factor = x + step
        product, slope, bend = product * factor, slope * factor + product, bend * factor + slope
    inverse = 1 / product
    slope *= inverse
    return product, slope, 2 * bend * inverse - slope * slope


@_inlined
def log_rising(x: float, k: float) -> tuple[float, float, float, float]:
    """lgamma(x + k) - lgamma(x), as a term plus the log of a factor, and two derivatives in x.

    Stirling's series is applied to the difference, which keeps its digits when x is huge.
    """
    own, raised = _seven_factors(x), _seven_factors(x + k)
    shifted = (x < _STIRLING_FROM) & (k > 0)
    factor = own[0] / raised[0] if shifted else 1.0
    first = own[1] - raised[1] if shifted else 0.0
    second = own[2] - raised[2] if shifted else 0.0
    x = x + _STIRLING_FROM if x < _STIRLING_FROM else x
    u, v = 1 / x, 1 / (x + k)
    share = k * u
    # With what rounding took from 1 + share, as log1p has it.
    growth = log(1 + share) + (share - ((1 + share) - 1)) * x * v
    top, bottom = _stirling_tail(v), _stirling_tail(u)
    return (
        (x - 0.5) * growth + k * (log(x + k) - 1) + (top[0] - bottom[0]),
        factor,
        first + growth + (top[1] - bottom[1]),
        second + (top[2] - bottom[2]),
    )

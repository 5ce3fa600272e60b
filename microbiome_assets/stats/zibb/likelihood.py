"""One taxon's zero-inflated beta-binomial likelihood, its exact derivatives and its optimiser.

The parameter vector is (beta, psi, eta): the count model's coefficients, the logit of the
overdispersion, and the zero model's coefficients. A sample's log dispersion is psi plus the
polynomial `trend` at its linear predictor. The free fit has an empty trend; the constrained fit
holds psi at zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from microbiome_assets.compiled import compiled

Floats = NDArray[np.float64]
_MAX_STEPS = 200
# Not all of fastmath: the optimiser relies on NaN to refuse a step.
_compiled = compiled(error_model="numpy", fastmath={"arcp", "contract"})


class Design(NamedTuple):
    """What all taxa share. The matrices have a row a sample."""

    depth: Floats
    count_terms: Floats
    zero_terms: Floats
    trend: Floats


@_compiled
def _stirling_tail(r: float) -> tuple[float, float, float]:
    """The terms of lgamma, digamma and trigamma that are powers of r = 1 / x."""
    s = r * r
    return (
        r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188)))),
        -r / 2 - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s / 240))),
        r + s / 2 + r * s * (1 / 6 - s * (1 / 30 - s / 42)),
    )


@_compiled
def _log_rising(x: float, k: float) -> tuple[float, float, float]:
    """lgamma(x + k) - lgamma(x) and its first two derivatives in x.

    Stirling's series is applied to the difference, which keeps its digits when x is huge.
    """
    if k == 0:
        return 0.0, 0.0, 0.0
    value, first, second, ratio = 0.0, 0.0, 0.0, 1.0
    if x < 7:
        while x < 7:
            u, v = 1 / x, 1 / (x + k)
            ratio *= x * v
            first += u - v
            second += v * v - u * u
            x += 1
        value = math.log(ratio)
    u, v = 1 / x, 1 / (x + k)
    growth = math.log1p(k * u) if k < 0.01 * x else math.log(1 + k * u)
    top, bottom = _stirling_tail(v), _stirling_tail(u)
    return (
        value + (x - 0.5) * growth + k * (math.log(x + k) - 1) + (top[0] - bottom[0]),
        first + growth + (top[1] - bottom[1]),
        second + (top[2] - bottom[2]),
    )


@_compiled
def evaluate(
    theta: Floats, counts: Floats, design: Design, scores: Floats, hessian: Floats
) -> float:
    """The negative log-likelihood without binomial coefficients.

    Fills `scores` with each sample's gradient and `hessian` with the second derivatives.
    """
    depth, x, w, trend = design
    p, size = x.shape[1], len(theta)
    total, norms, last = 0.0, 1.0, np.nan
    mu = rest = precision = slope = bend = 0.0
    for j in range(size):
        for k in range(size):
            hessian[j, k] = 0.0
    for i in range(len(counts)):
        linear = zero_logit = 0.0
        for j in range(p):
            linear += x[i, j] * theta[j]
        for j in range(w.shape[1]):
            zero_logit += w[i, j] * theta[p + 1 + j]
        if linear != last:
            last, psi, slope, bend = linear, 0.0, 0.0, 0.0
            for j in range(len(trend) - 1, -1, -1):
                psi, slope, bend = (
                    psi * linear + trend[j],
                    slope * linear + psi,
                    bend * linear + slope,
                )
            odds = math.exp(linear)
            rest = 1 / (1 + odds)
            mu, precision = odds * rest, math.exp(-psi - theta[p])
        a, b, y = mu * precision, rest * precision, counts[i]
        fa, da, ta = _log_rising(a, y)
        fb, db, tb = _log_rising(b, depth[i] - y)
        fs, ds, ts = _log_rising(precision, depth[i])
        log_p = fa + fb - fs
        # Derivatives of log_p in the linear predictor (l) and the log dispersion (s).
        shift = a * rest
        d_l, d_s = shift * (da - db), precision * ds - a * da - b * db
        d_ll = shift * shift * (ta + tb) + (rest - mu) * d_l
        d_ls = -d_l - shift * (a * ta - b * tb)
        d_ss = -d_s + a * a * ta + b * b * tb - precision * precision * ts
        d_ll += slope * (2 * d_ls + slope * d_ss) + 2 * bend * d_s
        d_l, d_ls = d_l + slope * d_s, d_ls + slope * d_ss

        # `sampled` is the chance that this count came from the beta-binomial part.
        small = math.exp(-abs(zero_logit))
        pi = (1.0 if zero_logit > 0 else small) / (1 + small)
        sampled, norm = 1.0, 1 + small
        if y == 0:
            gap = log_p - zero_logit
            tail = math.exp(-abs(gap))
            sampled = (1.0 if gap > 0 else tail) / (1 + tail)
            log_p, norm = max(log_p, zero_logit), norm / (1 + tail)
        total += max(zero_logit, 0.0) - log_p
        # Each norm is from 1/2 to 2, so one logarithm serves many samples.
        norms *= norm
        if i % 512 == 511:
            total, norms = total + math.log(norms), 1.0
        doubt = sampled * (1 - sampled)
        h_ll, h_ls = sampled * d_ll + doubt * d_l * d_l, sampled * d_ls + doubt * d_l * d_s

        for j in range(p):
            scores[i, j] = -sampled * d_l * x[i, j]
            hessian[p, j] -= h_ls * x[i, j]
            for k in range(j + 1):
                hessian[j, k] -= h_ll * x[i, j] * x[i, k]
        scores[i, p] = -sampled * d_s
        hessian[p, p] -= sampled * d_ss + doubt * d_s * d_s
        for j in range(p + 1, size):
            term = w[i, j - p - 1]
            scores[i, j] = (pi + sampled - 1) * term
            hessian[j, p] += doubt * d_s * term
            for k in range(p):
                hessian[j, k] += doubt * d_l * term * x[i, k]
            for k in range(p + 1, j + 1):
                hessian[j, k] += (pi * (1 - pi) - doubt) * term * w[i, k - p - 1]
    for j in range(size):
        for k in range(j):
            hessian[k, j] = hessian[j, k]
    return total + math.log(norms)


@_compiled
def _newton_step(
    hessian: Floats, gradient: Floats, moving: NDArray[np.bool_], damping: float, step: Floats
) -> bool:
    """Solve for the damped step of the moving parameters; False unless positive definite."""
    size = len(gradient)
    system = hessian.copy()
    for j in range(size):
        step[j] = -gradient[j] if moving[j] else 0.0
        system[j, j] += damping
    for j in range(size):
        if not moving[j]:
            continue
        if not system[j, j] > 0:
            return False
        for row in range(size):
            if row != j and moving[row]:
                factor = system[row, j] / system[j, j]
                step[row] -= factor * step[j]
                for k in range(j, size):
                    system[row, k] -= factor * system[j, k]
    for j in range(size):
        if moving[j]:
            step[j] /= system[j, j]
    return True


@_compiled
def minimise(
    start: Floats, low: Floats, high: Floats, counts: Floats, design: Design, tolerance: float
) -> tuple[Floats, float, Floats, bool]:
    """Projected Newton steps with Levenberg damping. Equal bounds hold a parameter.

    Returns the parameters, their `evaluate` and Hessian, and whether they converged: the Hessian
    has no negative curvature, and a Newton step promises less than `tolerance`.
    """
    size = len(start)
    theta, trial, step, gradient = start.copy(), start.copy(), start.copy(), start.copy()
    scores, moving = np.empty((len(counts), size)), np.empty(size, np.bool_)
    hessian, trial_hessian = np.zeros((size, size)), np.zeros((size, size))
    best, damping = np.inf, 1e-9
    for _ in range(_MAX_STEPS):
        value = evaluate(trial, counts, design, scores, trial_hessian)
        if value < best:
            best, damping = value, max(damping / 30, 1e-9)
            theta, trial, hessian, trial_hessian = trial, theta, trial_hessian, hessian
            for j in range(size):
                gradient[j] = 0.0
                for i in range(len(counts)):
                    gradient[j] += scores[i, j]
                moving[j] = theta[j] > low[j] if gradient[j] > 0 else theta[j] < high[j]
            if _newton_step(hessian, gradient, moving, 1e-6, step):
                gain = 0.0
                for j in range(size):
                    gain -= gradient[j] * step[j]
                if gain < tolerance:
                    return theta, best, hessian, True
        elif best == np.inf or damping > 1e9:
            break
        else:
            damping = max(damping * 10, 1e-3)
        while damping < 1e12:
            if _newton_step(hessian, gradient, moving, damping, step):
                longest = 0.0
                for j in range(size):
                    longest = max(longest, abs(step[j]) / (2 + abs(theta[j]) / 2))
                if longest <= 1:
                    break
            damping *= 3
        for j in range(size):
            trial[j] = min(max(theta[j] + step[j], low[j]), high[j])
    return theta, best, hessian, False

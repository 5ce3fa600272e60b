"""The zero-inflated beta-binomial likelihood of a taxon, its exact derivatives and its optimiser.

The parameter vector is (beta, psi, eta): the count model's coefficients, the logit of the
overdispersion, and the zero model's coefficients. A sample's log dispersion is psi plus the
cubic `trend` at its linear predictor. The free fit has no trend; the constrained fit holds psi at
zero.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from microbiome_assets.compiled import compiled
from microbiome_assets.stats.zibb.special import exp, log, log_rising

Floats = NDArray[np.float64]
_MAX_STEPS = 200
# Samples are taken in chunks of a fixed size, which shows the compiler that rows do not overlap.
_CHUNK = 256
# A chunk's rows. The first three are the predictors: linear (l), log dispersion (s) and zero
# logit (z). The first and second derivatives are in these.
_COUNTS, _DEPTH, _VALUE, _FIRST, _SECOND, _ROWS = 3, 4, 5, 6, 9, 15
_compiled = compiled(error_model="numpy", fastmath={"contract"})


class Design(NamedTuple):
    """What all taxa share.

    Attributes:
        terms: What each parameter multiplies in each sample: parameters by samples.
        psi: The place of psi, which is the number of the count model's coefficients.
        trend: The cubic's coefficients, lowest first.
    """

    depth: Floats
    terms: Floats
    psi: int
    trend: Floats


class Optima(NamedTuple):
    """Where each taxon's search ended.

    Attributes:
        nll: The negative log-likelihood without binomial coefficients.
        scores: Each sample's slope of that in its linear predictor.
        converged: The Hessian has no negative curvature, and a Newton step promises too little.
    """

    theta: Floats
    nll: Floats
    gradient: Floats
    hessian: Floats
    scores: Floats
    converged: NDArray[np.bool_]


def minimise(
    starts: Floats, bounds: Floats, counts: Floats, design: Design, tolerance: float
) -> Optima:
    """Projected Newton steps with Levenberg damping, for each row of `counts`.

    Equal bounds hold a parameter. The search stops when a step promises less than `tolerance`.
    """
    taxa, size = starts.shape
    optima = Optima(
        np.array(starts.clip(*bounds), order="C"),
        nll=np.zeros(taxa),
        gradient=np.zeros((taxa, size)),
        hessian=np.zeros((taxa, size, size)),
        scores=np.zeros(counts.shape),
        converged=np.zeros(taxa, bool),
    )
    scratch = *np.zeros((3, size)), *np.zeros((2, size, size)), np.zeros(size, bool)
    _minimise(optima, bounds, np.array(counts, order="C"), design, tolerance, scratch)
    return optima


@compiled(error_model="numpy", fastmath={"contract", "reassoc"})
def _sum_of_products(a: Floats, b: Floats, c: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i] * c[i]
    return total


@_compiled
def _evaluate(
    theta: Floats, counts: Floats, design: Design, gradient: Floats, hessian: Floats, scores: Floats
) -> float:
    """The negative log-likelihood. Fills in its derivatives."""
    depth, terms, psi, trend = design
    size, total, rows = len(theta), 0.0, np.empty((_ROWS, _CHUNK))
    t0, t1, t2, t3 = trend[0], trend[1], trend[2], trend[3]
    for j in range(size):
        gradient[j] = 0.0
        for k in range(size):
            hessian[j, k] = 0.0
    for start in range(0, len(counts), _CHUNK):
        count, ones = min(_CHUNK, len(counts) - start), terms[0]
        found, reads, own_scores = counts[start:], depth[start:], scores[start:]
        for i in range(count):
            rows[0, i] = rows[1, i] = rows[2, i] = 0.0
            rows[_COUNTS, i], rows[_DEPTH, i] = found[i], reads[i]
        for j in range(size):
            predictor, term, weight = rows[(j >= psi) + (j > psi)], terms[j][start:], theta[j]
            for i in range(count):
                predictor[i] += weight * term[i]

        for i in range(count):
            linear, zero_logit, y, n = rows[0, i], rows[2, i], rows[_COUNTS, i], rows[_DEPTH, i]
            slope, bend = t1 + linear * (2 * t2 + 3 * t3 * linear), 2 * t2 + 6 * t3 * linear
            precision = exp(-rows[1, i] - t0 - linear * (t1 + linear * (t2 + linear * t3)))
            odds = exp(linear)
            rest = 1 / (1 + odds)
            mu = odds * rest
            a, b = mu * precision, rest * precision
            fa, pa, da, ta = log_rising(a, y)
            fb, pb, db, tb = log_rising(b, n - y)
            fs, ps, ds, ts = log_rising(precision, n)
            log_p = fa + fb - fs + log(pa * pb / ps)
            # Derivatives of log_p.
            shift = a * rest
            d_l, d_s = shift * (da - db), precision * ds - a * da - b * db
            d_ll = shift * shift * (ta + tb) + (rest - mu) * d_l
            d_ls = -d_l - shift * (a * ta - b * tb)
            d_ss = -d_s + a * a * ta + b * b * tb - precision * precision * ts
            d_ll += slope * (2 * d_ls + slope * d_ss) + bend * d_s
            d_l, d_ls = d_l + slope * d_s, d_ls + slope * d_ss

            # `sampled` is the chance that this count came from the beta-binomial part.
            small, gap = exp(-abs(zero_logit)), log_p - zero_logit
            tail = exp(-abs(gap)) if y == 0 else 0.0
            is_sampled = (gap > 0) | (y > 0)
            pi = (1.0 if zero_logit > 0 else small) / (1 + small)
            sampled = (1.0 if is_sampled else tail) / (1 + tail)
            doubt = sampled * (1 - sampled)
            rows[_VALUE, i] = (
                (zero_logit if zero_logit > 0 else 0.0)
                - (log_p if is_sampled else zero_logit)
                + log((1 + small) / (1 + tail))
            )
            rows[_FIRST, i], rows[_FIRST + 1, i] = -sampled * d_l, -sampled * d_s
            rows[_FIRST + 2, i] = pi + sampled - 1
            # In the order ll, sl, ss, zl, zs, zz.
            rows[_SECOND, i] = -sampled * d_ll - doubt * d_l * d_l
            rows[_SECOND + 1, i] = -sampled * d_ls - doubt * d_l * d_s
            rows[_SECOND + 2, i] = -sampled * d_ss - doubt * d_s * d_s
            rows[_SECOND + 3, i], rows[_SECOND + 4, i] = doubt * d_l, doubt * d_s
            rows[_SECOND + 5, i] = pi * (1 - pi) - doubt

        total += _sum_of_products(rows[_VALUE], ones, ones, count)
        for i in range(count):
            own_scores[i] = rows[_FIRST, i]
        for j in range(size):
            kind, term = (j >= psi) + (j > psi), terms[j][start:]
            gradient[j] += _sum_of_products(rows[_FIRST + kind], term, ones, count)
            for k in range(j + 1):
                second = rows[_SECOND + kind * (kind + 1) // 2 + (k >= psi) + (k > psi)]
                hessian[j, k] += _sum_of_products(second, term, terms[k][start:], count)
                hessian[k, j] = hessian[j, k]
    return total


@_compiled
def _newton_step(damping: float, scratch: tuple[np.ndarray, ...]) -> bool:
    """Solve for the damped step of the moving parameters; False unless positive definite."""
    _, step, gradient, hessian, system, moving = scratch
    size = len(gradient)
    for j in range(size):
        step[j] = -gradient[j] if moving[j] else 0.0
        for k in range(size):
            system[j, k] = hessian[j, k]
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
def _minimise(
    optima: Optima,
    bounds: Floats,
    counts: Floats,
    design: Design,
    tolerance: float,
    scratch: tuple[np.ndarray, ...],
) -> None:
    trial, step, best_gradient, best_hessian, _, moving = scratch
    size, low, high = len(trial), bounds[0], bounds[1]
    for taxon in range(len(counts)):
        theta, gradient, hessian = (
            optima.theta[taxon],
            optima.gradient[taxon],
            optima.hessian[taxon],
        )
        for j in range(size):
            step[j] = 0.0
        best, damping, converged, given_up = np.inf, 1e-9, False, False
        for steps in range(_MAX_STEPS + 1):
            # A search that fails ends with another look at its best point.
            given_up |= steps == _MAX_STEPS
            for j in range(size):
                trial[j] = theta[j] if given_up else min(max(theta[j] + step[j], low[j]), high[j])
            value = _evaluate(trial, counts[taxon], design, gradient, hessian, optima.scores[taxon])
            if given_up:
                break
            if value < best:
                best, damping = value, max(damping / 30, 1e-9)
                for j in range(size):
                    theta[j], best_gradient[j] = trial[j], gradient[j]
                    moving[j] = theta[j] > low[j] if gradient[j] > 0 else theta[j] < high[j]
                    for k in range(size):
                        best_hessian[j, k] = hessian[j, k]
                if _newton_step(1e-6, scratch):
                    gain = 0.0
                    for j in range(size):
                        gain -= gradient[j] * step[j]
                    if gain < tolerance:
                        converged = True
                        break
            else:
                given_up = best == np.inf or damping > 1e9
                damping = max(damping * 10, 1e-3)
            while damping < 1e12:
                if _newton_step(damping, scratch):
                    longest = 0.0
                    for j in range(size):
                        longest = max(longest, abs(step[j]) / (2 + abs(theta[j]) / 2))
                    if longest <= 1:
                        break
                damping *= 3
        optima.nll[taxon], optima.converged[taxon] = best, converged

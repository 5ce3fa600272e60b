"""Bayesian mediation with a sparse linear mixed model, by Gibbs sampling."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from microbiome_assets.compiled import compiled
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.correlation import ranks_of

Floats = NDArray[np.float64]
# Every variance is inverse-gamma with this shape, and with scale 1 but for the spikes'.
_SHAPE, _SPIKE_SCALE = 2.0, 1e-4
_KEPT_DRAWS = 1000
_OUTCOME_PATH, _EXPOSURE_PATH = 0, 1


def bayesian_mediation(
    outcome: ArrayLike,
    exposure: ArrayLike,
    mediators: ArrayLike,
    covariates: ArrayLike | None = None,
    *,
    chains: int = 4,
    sweeps: int = 15_000,
    standardise: bool = True,
    seed: int | None = 0,
) -> pd.DataFrame:
    """Find which of many `mediators` carry one exposure's effect (Song et al. 2020, BSLMM).

    Each path's coefficients come from a mixture of a narrow spike and a wide slab. A mediator is
    included when both of its coefficients are in the slab. The priors assume unit scale. The
    intercept and the `covariates` have flat priors, and are integrated out. The first sixth of
    each chain's `sweeps` is burn-in.

    Returns:
        A row a mediator: `inclusion_probability`; the same for its `exposure_path` and its
        `outcome_path`; the posterior means `exposure_effect`, `outcome_effect`, `indirect_effect`
        (with its 95% interval, `low` to `high`) and `direct_effect`; and `r_hat`, the worse split
        R-hat of its inclusion and its indirect effect. Chains agree when that is below 1.05.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> exposure, noise, mediators = *rng.normal(size=(2, 200)), rng.normal(size=(200, 3))
        >>> mediators[:, 0] += exposure
        >>> result = bayesian_mediation(mediators[:, 0] + noise, exposure, mediators)
        >>> (result["inclusion_probability"] > 0.5).tolist()
        [True, False, False]
    """
    data = np.column_stack([mediators, exposure, outcome]).astype(float)
    data -= data[0]
    if standardise:
        spread = data.std(axis=0, ddof=min(1, len(data) - 1))
        data /= np.where(spread > 0, spread, 1)
    known = np.column_stack([np.ones(len(data)), *([] if covariates is None else [covariates])])
    fitted, _, rank, _ = np.linalg.lstsq(known, data)
    data -= known @ fitted
    gram, count = data.T @ data, data.shape[1] - 2
    thinning = max(1, (sweeps - sweeps // 6) // _KEPT_DRAWS)
    kept = max(4, (sweeps - sweeps // 6) // thinning)

    def run(generator: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        effects, in_slab = np.zeros((2, kept, 2, count))
        direct = np.zeros(kept)
        freedom = float(len(data) - rank)
        _sample(gram, freedom, sweeps // 6, thinning, generator, effects, in_slab, direct)
        return effects, in_slab, direct

    runs = parallel_map(run, np.random.default_rng(seed).spawn(chains))
    effects, in_slab, direct = (np.array(part) for part in zip(*runs, strict=True))
    included, indirect = in_slab.prod(axis=2), effects.prod(axis=2)
    low, high = np.quantile(indirect.reshape(chains * kept, count), [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "inclusion_probability": included.mean(axis=(0, 1)),
            "exposure_path": in_slab[:, :, _EXPOSURE_PATH].mean(axis=(0, 1)),
            "outcome_path": in_slab[:, :, _OUTCOME_PATH].mean(axis=(0, 1)),
            "exposure_effect": effects[:, :, _EXPOSURE_PATH].mean(axis=(0, 1)),
            "outcome_effect": effects[:, :, _OUTCOME_PATH].mean(axis=(0, 1)),
            "indirect_effect": indirect.mean(axis=(0, 1)),
            "low": low,
            "high": high,
            "direct_effect": direct.mean(),
            "r_hat": np.maximum(split_r_hat(included > 0), split_r_hat(indirect)),
        }
    )


def split_r_hat(draws: Floats) -> Floats:
    """The rank-normalised split R-hat (Vehtari et al. 2021) of chains by draws by quantities."""
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, half : 2 * half]])
    total = len(halves) * half
    scores = halves
    # Any two values are as good as their normal scores.
    if draws.dtype != bool:
        ranks = ranks_of(halves.reshape(total, draws.shape[2]))
        scores = ndtri((ranks - 3 / 8) / (total + 1 / 4)).reshape(halves.shape)
    within = scores.var(axis=1, ddof=1).mean(axis=0)
    between = scores.mean(axis=1).var(axis=0, ddof=1)
    # The floor gives 1 for a constant, and a huge value for chains stuck at different values.
    return np.sqrt((half - 1) / half + between / np.maximum(within, 1e-12)).clip(min=1)


@compiled(error_model="numpy")
def _sample(
    gram: Floats,
    freedom: float,
    burn_in: int,
    thinning: int,
    rng: np.random.Generator,
    kept_effects: Floats,
    kept_in_slab: Floats,
    kept_direct: Floats,
) -> None:
    """One chain, from the cross-products of (mediators, exposure, outcome) alone."""
    q = len(gram) - 2
    exposure, outcome = q, q + 1
    effects, in_slab = np.zeros((2, q + 1)), np.zeros((2, q))
    noise, share, variances = np.empty(2), np.empty(2), np.empty((2, 2))
    # Each column's cross-product with the outcome's residual.
    leftover = gram[outcome].copy()
    # A lone mediator would have a prior share of 1, and be included whatever the data.
    lowest_share = 1 / max(q, 2)
    for path in range(2):
        share[path] = lowest_share ** rng.random() if q > 1 else lowest_share
        variances[path, 0], variances[path, 1] = _SPIKE_SCALE, 1.0
    direct_variance = 1.0

    for sweep in range(-burn_in, len(kept_direct) * thinning):
        outcome_squares, mediator_squares = leftover[outcome], 0.0
        for j in range(q + 1):
            outcome_squares -= effects[_OUTCOME_PATH, j] * leftover[j]
        for j in range(q):
            a = effects[_EXPOSURE_PATH, j]
            mediator_squares += gram[j, j] + a * (a * gram[q, q] - 2 * gram[q, j])
        noise[_OUTCOME_PATH] = _variance(1.0, freedom, outcome_squares, rng)
        noise[_EXPOSURE_PATH] = _variance(1.0, freedom * q, mediator_squares, rng)

        for path in range(2):
            spike, slab = variances[path, 0], variances[path, 1]
            odds_against = (1 - share[path]) / share[path] * math.sqrt(slab / spike)
            members = spike_squares = slab_squares = 0.0
            # The outcome's regression has the exposure too: that is the direct effect.
            for j in range(q + 1 if path == _OUTCOME_PATH else q):
                old = effects[path, j]
                if path == _OUTCOME_PATH:
                    information, signal = gram[j, j], leftover[j] + old * gram[j, j]
                else:
                    information, signal = gram[exposure, exposure], gram[exposure, j]
                information, signal = information / noise[path], signal / noise[path]
                narrow = 1 / (information + 1 / spike)
                wide = 1 / (information + 1 / (slab if j < q else direct_variance))
                against = math.sqrt(narrow / wide) * math.exp(signal**2 * (narrow - wide) / 2)
                chosen = j == q or rng.random() * (1 + odds_against * against) < 1
                variance = wide if chosen else narrow
                new = variance * signal + math.sqrt(variance) * rng.standard_normal()
                effects[path, j] = new
                if path == _OUTCOME_PATH:
                    for k in range(q + 2):
                        leftover[k] -= (new - old) * gram[j, k]
                if j < q:
                    in_slab[path, j] = chosen
                    members += chosen
                    slab_squares += chosen * new * new
                    spike_squares += (not chosen) * new * new
            variances[path, 0] = _variance(_SPIKE_SCALE, q - members, spike_squares, rng)
            variances[path, 1] = _variance(1.0, members, slab_squares, rng)
            # Proposed from its prior, so that the share can cross its whole range in one step.
            proposal = lowest_share ** rng.random()
            gain = members * math.log(proposal / share[path])
            gain += (q - members) * math.log((1 - proposal) / (1 - share[path]))
            if q > 1 and math.log(rng.random()) < gain:
                share[path] = proposal
        direct_variance = _variance(1.0, 1.0, effects[_OUTCOME_PATH, q] ** 2, rng)

        if sweep >= 0 and sweep % thinning == 0:
            draw = sweep // thinning
            kept_direct[draw] = effects[_OUTCOME_PATH, q]
            for path in range(2):
                for j in range(q):
                    kept_effects[draw, path, j] = effects[path, j]
                    kept_in_slab[draw, path, j] = in_slab[path, j]


@compiled(error_model="numpy")
def _variance(scale: float, count: float, squares: float, rng: np.random.Generator) -> float:
    """Draw a variance given `count` centred values with this sum of squares."""
    return (scale + squares / 2) / rng.standard_gamma(_SHAPE + count / 2)

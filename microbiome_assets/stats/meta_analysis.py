"""Each taxon's case-control difference, pooled over cohorts with random effects."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.people.links import linked
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.stats.adjusted.standardised import adjusted_hedges_g
from microbiome_assets.stats.multiple_testing import bh
from microbiome_assets.stats.results import MetaAnalysis
from microbiome_assets.stats.subjects import one_per_subject
from microbiome_assets.stats.taxon_tables import log_abundance, present_taxa

_Z_95 = ndtri(0.975)
_POOLED = ["effect", "standard_error", "tau_squared", "i_squared", "hartung_knapp_p"]


def meta_analysis(cohorts: Sequence[Cohort], links: CohortLinks | None = None) -> MetaAnalysis:
    """Pool Hedges' g of log abundance, with Paule and Mandel's (1982) between-cohort variance.

    A taxon is pooled over the cohorts in which it varies. With one such cohort the result is that
    cohort's effect, and heterogeneity is missing. A cohort's covariates are adjusted for.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> cohorts = [simulate_cohort(seed=seed, name=f"site{seed}").cohort for seed in range(3)]
    >>> int(meta_analysis(cohorts)["meta_analysis"]["cohorts"].max())
    3
    """
    effects = pd.concat(
        map(cohort_effects, _without_repeats(linked(cohorts, links))), ignore_index=True
    )
    effects = effects.sort_values(["taxon", "cohort"], ignore_index=True)
    estimates, errors = effects["effect"].to_numpy(), effects["standard_error"].to_numpy()
    rows_of = effects.groupby("taxon").indices
    pooled = pd.DataFrame(
        [_pool(estimates[rows], errors[rows]) for rows in rows_of.values()],
        columns=_POOLED,
        dtype=float,
    )
    pooled.insert(0, "taxon", pd.array(list(rows_of), dtype="str"))
    pooled.insert(1, "cohorts", np.array([len(rows) for rows in rows_of.values()], dtype=int))
    p = 2 * ndtr(-np.abs(pooled["effect"] / pooled["standard_error"]))
    pooled = _with_interval(pooled).assign(p=p, q=bh(p))
    return MetaAnalysis(
        meta_analysis=pooled.sort_values("p", kind="stable", ignore_index=True),
        cohort_effects=_with_interval(effects),
    )


def cohort_effects(cohort: Cohort) -> pd.DataFrame:
    """Hedges' g, positive where cases have more, of each taxon that varies within a class."""
    from statsmodels.stats.meta_analysis import effectsize_smd

    if cohort.covariates.shape[1]:
        return adjusted_hedges_g(cohort)
    cohort = one_per_subject(cohort)
    taxa, is_case = present_taxa(cohort), cohort.label.to_numpy() == 1
    names, effect, variance = taxa.columns[:0], np.empty(0), np.empty(0)
    if min(is_case.sum(), (~is_case).sum()) >= 2:
        moments = []
        for members in (is_case, ~is_case):
            values = log_abundance(taxa.to_numpy()[members])
            moments.append(np.broadcast_arrays(values.mean(0), values.std(0, ddof=1), len(values)))
        varies = moments[0][1] + moments[1][1] > 1e-9
        names = taxa.columns[varies]
        effect, variance = effectsize_smd(*np.vstack(moments)[:, varies])
    return pd.DataFrame(
        {
            "taxon": names.astype(str),
            "cohort": cohort.name,
            "effect": effect,
            "standard_error": np.sqrt(variance),
            "adjusted_for": "",
        }
    )


def _without_repeats(cohorts: Sequence[Cohort]) -> Iterator[Cohort]:
    """A person who is in several cohorts stays in the first of them, by name."""
    seen: set[str] = set()
    for cohort in cohorts:
        is_new = np.array([group not in seen for group in cohort.samples.groups])
        seen.update(cohort.samples.groups)
        if is_new.any():
            yield cohort if is_new.all() else cohort[is_new]


def _pool(effects: np.ndarray, errors: np.ndarray) -> tuple[float, ...]:
    from statsmodels.stats.meta_analysis import combine_effects

    if len(effects) == 1:
        return effects[0], errors[0], np.nan, np.nan, np.nan
    # Cohorts that agree exactly make statsmodels divide by Cochran's Q of 0.
    with np.errstate(divide="ignore"):
        fit = combine_effects(effects, errors**2, method_re="pm")
    # Knapp and Hartung's error may not fall below the usual one, as it can by chance.
    t = fit.mean_effect_re / max(fit.sd_eff_w_re, fit.sd_eff_w_re_hksj)
    i_squared = fit.i2 if fit.q > fit.df else 0.0
    return fit.mean_effect_re, fit.sd_eff_w_re, fit.tau2, i_squared, 2 * stdtr(fit.df, -abs(t))


def _with_interval(table: pd.DataFrame) -> pd.DataFrame:
    margin = _Z_95 * table["standard_error"]
    return table.assign(low=table["effect"] - margin, high=table["effect"] + margin)

"""Each feature's case-control difference, pooled over cohorts with random effects."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.people.links import linked
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.views import COMPOSITIONAL, MICROBIOME, TRANSFORMED
from microbiome_assets.cohorts.views.shared import shared_views
from microbiome_assets.cohorts.views.values import values_of
from microbiome_assets.stats.adjusted.logs import floored_logs
from microbiome_assets.stats.adjusted.standardised import adjusted_hedges_g
from microbiome_assets.stats.basics.multiple_testing import bh
from microbiome_assets.stats.between_views.features import usable_views
from microbiome_assets.stats.inputs.subjects import one_per_subject
from microbiome_assets.stats.inputs.taxa import log_abundance, present_taxa
from microbiome_assets.stats.results import MetaAnalysis

_Z_95 = ndtri(0.975)
_POOLED = ["effect", "standard_error", "tau_squared", "i_squared", "hartung_knapp_p"]


def meta_analysis(cohorts: Sequence[Cohort], links: CohortLinks | None = None) -> MetaAnalysis:
    """Pool Hedges' g of log abundance, with Paule and Mandel's (1982) between-cohort variance.

    A feature is pooled over the cohorts in which it varies. With one such cohort the result is that
    cohort's effect, and heterogeneity is missing. A cohort's covariates are adjusted for. Each
    further view that the cohorts share has a false discovery rate of its own.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> cohorts = [simulate_cohort(seed=seed, name=f"site{seed}").cohort for seed in range(3)]
    >>> int(meta_analysis(cohorts)["meta_analysis"]["cohorts"].max())
    3
    """
    people = list(_without_repeats(linked(cohorts, links)))
    shared = shared_views({cohort.name: cohort.samples for cohort in cohorts})
    views = [view for view in shared if len(cohorts) == 1 or not shared[view].why_not]
    of_taxa = _pooled(pd.concat(map(cohort_effects, people), ignore_index=True))
    if not views:
        return of_taxa
    by_view = {MICROBIOME: of_taxa}
    for view in views:
        if effects := [_view_effects(one, view) for one in people if view in usable_views(one)]:
            by_view[view] = _pooled(pd.concat(effects, ignore_index=True))
    return MetaAnalysis.stacked(
        [
            MetaAnalysis.of({name: table.assign(view=view) for name, table in result.items()})
            for view, result in by_view.items()
        ]
    )


def _pooled(effects: pd.DataFrame) -> MetaAnalysis:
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
        meta_analysis=pooled.sort_values("p", kind="stable", ignore_index=True)[
            list(MetaAnalysis.meta_analysis.columns)
        ],
        cohort_effects=_with_interval(effects)[list(MetaAnalysis.cohort_effects.columns)],
    )


def cohort_effects(cohort: Cohort) -> pd.DataFrame:
    """Hedges' g, positive where cases have more, of each taxon that varies within a class."""
    from statsmodels.stats.meta_analysis import effectsize_smd

    if cohort.covariates.shape[1]:
        taxa = present_taxa(cohort)
        logs = pd.DataFrame(log_abundance(taxa.to_numpy()), columns=taxa.columns, copy=False)
        return adjusted_hedges_g(cohort, logs)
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


def _view_effects(cohort: Cohort, name: str) -> pd.DataFrame:
    """The same in the samples that have a further view, on a log scale unless it is transformed."""
    cohort = cohort[cohort.samples.has(name)]
    view = cohort.samples.views[name]
    features = view.table.columns[(view.table.abs() > 0).any()]
    values = values_of(view.table, features, view.scale == COMPOSITIONAL).astype(float)
    logs = values if view.scale == TRANSFORMED else floored_logs(values)
    return adjusted_hedges_g(cohort, pd.DataFrame(logs, columns=features, copy=False))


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

"""Which of a dataset's cohorts are pooled, and at which rank."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from microbiome_assets.checks.pooling.agreement import Agreement, agreement
from microbiome_assets.checks.results import CONFOUNDED, PooledBackground, PooledCohorts, Verdict
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import at_rank, parse_lineage
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.cohorts.views.shared import shared_views

# "" is the taxa as the cohorts have them.
_RANKS = ("", "species", "genus", "family")
# Unmatched abundance. Studies of one profiler nearly all stay below the first. A wider one is
# taken only if it keeps more cohorts. The last is about that of 16S and shotgun genera.
_TOLERANCES = (0.07, 0.09, 0.11, 0.13, 0.15)
# Of a cohort's abundance. Tables would agree on "unclassified" whatever they held.
_LEAST_NAMED = 0.4


def choose_cohorts(
    cohorts: Sequence[Cohort], verdicts: Mapping[str, Verdict] | None = None
) -> PooledCohorts:
    """As many sound cohorts as agree on their taxa, at the finest rank at which they do.

    If every cohort is confounded, none is left out for that, and the model is held back.
    """
    cohorts = sorted(cohorts, key=lambda cohort: cohort.name)
    reasons = {name: own.reason for name, own in (verdicts or {}).items() if own.word == CONFOUNDED}
    reasons = reasons if len(reasons) < len(cohorts) else {}
    sound = {cohort.name: cohort.samples for cohort in cohorts if cohort.name not in reasons}
    reasons |= _without_a_common_view(sound)
    sound = {name: samples for name, samples in sound.items() if name not in reasons}
    names, rank, why = list(sound), "", ""
    if len(sound) > 1 and MICROBIOME in sound[names[0]].views:
        as_given = agreement(list(sound.values()))
        names, rank = _largest_pool(sound, as_given)
        inside = np.isin(list(sound), names)
        for at, name in enumerate(sound):
            if name not in names:
                reasons[name] = (
                    f"{_fault(as_given, np.arange(len(sound)) == at, inside)}, and no rank down to "
                    "family mends that. Profile all cohorts with one tool and database, or give "
                    "each its taxonomy."
                )
        if rank:
            first = _largest_part(as_given, _TOLERANCES[0], inside.astype(float)) & inside
            why = f"{_fault(as_given, first, inside & ~first)}, so taxa are summed to {rank} level."
    differ = sound.keys() if rank else sound.keys() - names
    rows = [
        (c.name, c.name in names, reasons.get(c.name, why), c.name in differ, rank) for c in cohorts
    ]
    return PooledCohorts(pooled_cohorts=rows)


def _without_a_common_view(cohorts: Mapping[str, Samples]) -> dict[str, str]:
    """A pool rests on its taxa, or where no cohort has any, on its largest cohort's first view."""
    if any(MICROBIOME in samples.views for samples in cohorts.values()):
        reason = "It has no table of taxa, which the dataset's model rests on."
        return {name: reason for name, own in cohorts.items() if MICROBIOME not in own.views}
    largest, *rest = sorted(cohorts, key=lambda name: -len(cohorts[name]))
    view, inside, reasons = next(iter(cohorts[largest].further_views)), [largest], {}
    for name in rest:
        shared = shared_views({own: cohorts[own] for own in [*inside, name]})[view]
        why_not = shared.why_not if name in shared.holders else "this cohort lacks it"
        if why_not:
            reasons[name] = f"The dataset's model rests on the view {view!r}, and {why_not}."
        else:
            inside.append(name)
    return reasons


def choose_background(
    cohorts: Mapping[str, Cohort], background: Mapping[str, Cohort], pooled: PooledCohorts
) -> PooledBackground:
    """The background cohorts that agree with the pool at its rank, which they never change."""
    if not background:
        return PooledBackground(pooled_background=[])
    members = [cohort.samples for cohort in pooled_members(cohorts, pooled)]
    if not all(c.has_taxa for c in [*map(cohorts.__getitem__, pooled.names), *background.values()]):
        why = "A model learns only taxa from its background, and a cohort here has none."
        return PooledBackground(pooled_background=[(name, 0, False, why) for name in background])
    candidates = pooled_members(background, pooled, list(background))
    found = agreement([*members, *(cohort.diagnosed for cohort in candidates)])
    positions, rows = np.arange(len(found.clash)), []
    inside = positions < len(members)
    for at, cohort in enumerate(candidates, len(members)):
        agrees = ((found.unmatched[at] <= _TOLERANCES[-1]) & ~found.clash[at])[inside].any()
        reason = "" if agrees else f"{_fault(found, positions == at, inside)}."
        rows.append((cohort.name, len(cohort.diagnosed) - cohort.label.sum(), agrees, reason))
    return PooledBackground(pooled_background=rows)


def pooled_members(
    cohorts: Mapping[str, Cohort], pooled: PooledCohorts, names: Sequence[str] | None = None
) -> list[Cohort]:
    """The cohorts that are pooled, or else those of `names`, at the pool's rank."""
    return [
        cohorts[name].with_parts(lambda part: _summed(part, pooled.rank))
        for name in (pooled.names if names is None else names)
    ]


def _summed(samples: Samples, rank: str | None) -> Samples:
    if not rank or MICROBIOME not in samples.views:
        return samples
    table, lineages = at_rank(samples.abundance, samples.lineages, rank)
    return replace(samples.with_tables({MICROBIOME: table}), lineages=lineages)


def _largest_pool(cohorts: Mapping[str, Samples], as_given: Agreement) -> tuple[list[str], str]:
    """Most cohorts, then most samples; then the closer agreement, and the finer rank."""
    everyone = sum(map(len, cohorts.values()))
    pools = []
    for fineness, rank in enumerate(_RANKS):
        able = {n: s for n, s in cohorts.items() if not rank or _named(s, rank) >= _LEAST_NAMED}
        if len(able) < 2:
            continue
        found = agreement([_summed(s, rank) for s in able.values()]) if rank else as_given
        weights = np.array([everyone + len(samples) for samples in able.values()])
        for tolerance in _TOLERANCES:
            inside = _largest_part(found, tolerance, weights)
            names = np.array(list(able))[inside].tolist()
            # A cohort that stands alone keeps its own taxa.
            if len(names) > 1 or not rank:
                pools.append((-weights[inside].sum(), tolerance, fineness, names))
            if len(names) == len(cohorts) and tolerance == _TOLERANCES[0]:
                return names, rank
    *_, fineness, names = min(pools)
    return names, _RANKS[fineness]


def _largest_part(found: Agreement, tolerance: float, weights: np.ndarray) -> np.ndarray:
    """Agreeing with one member is enough, since the gut differs between distant peoples too."""
    parts = connected_components((found.unmatched <= tolerance) & ~found.clash, directed=False)[1]
    return parts == np.bincount(parts, weights).argmax()


def _named(samples: Samples, rank: str) -> float:
    taxa = [str(taxon) for taxon, text in samples.lineages.items() if rank in parse_lineage(text)]
    return float(samples.shares_of(taxa).sum(axis=1).mean())


def _fault(found: Agreement, ones: np.ndarray, others: np.ndarray) -> str:
    block = np.ix_(ones, others)
    if found.clash[block].any():
        return "The same OTU numbers stand for other organisms in another cohort"
    unmatched = found.unmatched[block].min() if others.any() else found.unmatched.max()
    return (
        f"Taxa with {unmatched:.0%} of the abundance are common in one cohort and absent from "
        "another, as with two profilers or releases"
    )

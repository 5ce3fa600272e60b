"""The people who are in several cohorts, and groups that keep each on one side of every split."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.people.duplicates import close_pairs, join_groups, unit_roots
from microbiome_assets.cohorts.people.likeness import Signatures, same_people
from microbiome_assets.cohorts.results import CohortLinks
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.values import is_missing, value_key
from microbiome_assets.cohorts.views.likeness import repeated_rows
from microbiome_assets.cohorts.views.shared import shared_views

# Two samples, each by its cohort and its id.
_Pair = tuple[tuple[str, str], tuple[str, str]]


def find_links(cohorts: Sequence[Cohort], among: Collection[str] | None = None) -> CohortLinks:
    """The samples of one person in two cohorts, with or without a label.

    Profiles decide. Equal ids only confirm what they suggest, since many studies count from 1.

    Args:
        among: If given, only the pairs of cohorts with one of these are compared.
    """
    among = {cohort.name for cohort in cohorts} if among is None else set(among)
    if len(cohorts) < 2 or not among:
        return CohortLinks(cross_cohort_duplicates=[])
    cohorts = sorted(cohorts, key=lambda cohort: cohort.name)
    pairs = {*_alike_in_taxa([c for c in cohorts if c.has_taxa], among), *_copies_in_views(cohorts)}
    keys = [(c.name, str(id)) for c in cohorts for part in c.parts.values() for id in part.ids]
    place = {key: at for at, key in enumerate(keys)}
    rows = [(*a, *b) for a, b in sorted(pairs, key=lambda pair: [*map(place.get, pair)])]
    return CohortLinks(
        cross_cohort_duplicates=[r for r in rows if r[0] != r[2] and {r[0], r[2]} & among]
    )


def _alike_in_taxa(cohorts: Sequence[Cohort], among: Collection[str]) -> list[_Pair]:
    if len(cohorts) < 2:
        return []
    everyone = [_profiles(cohort) for cohort in cohorts]
    starts = np.cumsum([0, *map(len, everyone)])
    signatures = [Signatures.of(samples) for samples in everyone]
    ids = [_rows_by_id(cohort, samples) for cohort, samples in zip(cohorts, everyone, strict=True)]
    pairs = [_copies(everyone, starts)]
    for a, b in combinations(range(len(cohorts)), 2):
        if cohorts[a].name not in among and cohorts[b].name not in among:
            continue
        equal_ids = [
            np.array([(ours[id], theirs[id]) for id in shared])
            for ours in ids[a]
            for theirs in ids[b]
            if (shared := ours.keys() & theirs.keys())
        ]
        pairs.append(same_people(signatures[a], signatures[b], equal_ids) + starts[[a, b]])
    keys = [(c.name, str(id)) for c, own in zip(cohorts, everyone, strict=True) for id in own.ids]
    return [(keys[a], keys[b]) for a, b in np.sort(np.vstack(pairs))]


def _copies_in_views(cohorts: Sequence[Cohort]) -> Iterator[_Pair]:
    """One measurement of a further view that stands in two cohorts."""
    everyone = {c.name: c.scorable.diagnosed for c in cohorts if c.samples.further_views}
    for one, other in combinations(everyone, 2):
        both = {name: everyone[name] for name in (one, other)}
        keys = [(name, str(id)) for name, samples in both.items() for id in samples.ids]
        for shared in shared_views(both).values():
            if not shared.why_not:
                stacked = shared.stacked(both, pd.RangeIndex(len(keys)))
                yield from ((keys[a], keys[b]) for a, b in repeated_rows(stacked, exactly=True))


def linked(cohorts: Sequence[Cohort], links: CohortLinks | None = None) -> list[Cohort]:
    """The cohorts by name, with groups that are their own, but for those that `links` joins."""
    cohorts = sorted(cohorts, key=lambda cohort: cohort.name)
    rows = (links or find_links(cohorts)).cross_cohort_duplicates.itertuples(index=False)
    groups = {
        (cohort.name, str(id)): f"{cohort.name}/{group}"
        for cohort in cohorts
        for part in cohort.parts.values()
        for id, group in part.groups.items()
    }
    position = {key: at for at, key in enumerate(groups)}
    pairs = [
        (position[row[:2]], position[row[2:]])
        for row in rows
        if row[:2] in position and row[2:] in position
    ]
    joined = join_groups(list(groups.values()), np.array(pairs, dtype=int).reshape(-1, 2))

    def regrouped(name: str, part: Samples) -> Samples:
        own = [joined[position[name, str(id)]] for id in part.ids]
        return replace(part, groups=pd.Series(own, part.ids))

    return [cohort.with_parts(partial(regrouped, cohort.name)) for cohort in cohorts]


def _profiles(cohort: Cohort) -> Samples:
    parts = [part for part in cohort.parts.values() if part.abundance.shape[1]]
    if len(parts) == 1:
        return cohort.samples
    table = pd.concat([part.abundance for part in parts]).fillna(0)
    groups = pd.concat([part.groups for part in parts])
    return Samples.of(table, lineages=cohort.samples.lineages, groups=groups)


def _rows_by_id(cohort: Cohort, samples: Samples) -> list[dict[str, int]]:
    """For the sample ids, the groups and the subject column: a row that has each value."""
    records = cohort.records
    subjects = records.metadata.columns.intersection(
        records.roles.index[records.roles == "subject"]
    )
    columns = [samples.ids, samples.groups]
    columns += [records.metadata[name].reindex(samples.ids).fillna("") for name in subjects]
    return [
        {value_key(cell): row for row, cell in enumerate(cells) if not is_missing(cell)}
        for cells in dict.fromkeys(tuple(map(str, column)) for column in columns)
    ]


def _copies(everyone: Sequence[Samples], starts: np.ndarray) -> np.ndarray:
    """Near-identical profiles, which show even in a tiny cohort or a table of few taxa."""
    taxa = pd.Index(sorted({taxon for samples in everyone for taxon in samples.abundance}))
    roots = np.zeros((starts[-1], len(taxa)), dtype=np.float32)
    for samples, start in zip(everyone, starts, strict=False):
        table = samples.abundance
        roots[start : start + len(table), taxa.get_indexer(table.columns)] = unit_roots(table)
    return close_pairs(roots)

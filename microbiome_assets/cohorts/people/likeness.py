"""Which profiles are of one person, even through another profiler or as a second sample.

What marks a person is the taxa in which they depart from their own cohort. That survives the
offsets of a profiler or a laboratory. docs/checks.md gives the limits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import parse_lineage, sum_columns
from microbiome_assets.cohorts.values import squashed

# A pair's lead is how far its likeness is above that of both people's runners-up, in standard
# deviations of all pairs. The leads that link a pair: on its own; with several like it; as each
# other's best where there are such, or with one id.
_ALONE, _SEVERAL, _SUPPORTED = 6.5, 4.5, 2.5
_FEWEST_SEVERAL, _RUNNERS_UP = 4, 5
# Among more pairs than this, strangers get further.
_USUAL_PAIRS = 50_000
_FEWEST_PEOPLE, _FEWEST_TAXA, _MOST_TAXA = 8, 25, 1000
# Equal ids are believed, all of them, if half mark pairs that are among this share of the closest.
_CLOSEST, _FEWEST_EQUAL_IDS = 0.05, 8
_MANY_PARTNERED = 0.4
_NO_PAIRS = np.empty((0, 2), dtype=int)


@dataclass(frozen=True)
class Signatures:
    """How each sample departs from its cohort.

    Attributes:
        values: Samples by `taxa`, which are species and genera where lineages name them.
        person: A number for each sample's group, from 0.
    """

    values: np.ndarray
    taxa: pd.Index
    person: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> "Signatures":
        tables = _species_and_genera(samples)
        present = np.hstack([table.to_numpy() > 0 for table in tables])
        holders = present.sum(axis=0)
        commonest = np.argsort(-holders, kind="stable")[
            : min(np.count_nonzero(holders), _MOST_TAXA)
        ]
        taxa = tables[0].columns.append(tables[1].columns)[commonest]
        table = pd.concat([own.loc[:, own.columns.isin(taxa)] for own in tables], axis=1)
        values = table[taxa].rank(pct=True).to_numpy()
        values = values - values.mean(axis=0)
        values /= values.std(axis=0) + 0.1
        # Shallow samples, and those after antibiotics, are alike in all that they lack.
        richness = present.sum(axis=1) - present.sum(axis=1).mean()
        values -= np.outer(richness, richness @ values) / (richness @ richness or 1)
        person = pd.factorize(samples.groups)[0]
        return cls(_whitened(values).astype(np.float32), taxa, person)


def same_people(
    one: Signatures, other: Signatures, equal_ids: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """The pairs of rows that are of one person.

    Args:
        equal_ids: For each kind of id, the pairs of rows that share one.
    """
    likeness = _likeness(one, other)
    if likeness is None:
        return _NO_PAIRS
    by_person = _closest(_closest(likeness, one.person).T, other.person).T
    lead = _lead(by_person)
    linked = _standing_out(lead, _FEWEST_SEVERAL)
    for pairs in equal_ids:
        people = one.person[pairs[:, 0]] * lead.shape[1] + other.person[pairs[:, 1]]
        ours, theirs = np.divmod(np.unique(people), lead.shape[1])
        closer = (by_person[ours] > by_person[ours, theirs, None]).mean(axis=1)
        name_people = len(ours) >= _FEWEST_EQUAL_IDS and np.median(closer) < _CLOSEST
        linked[ours, theirs] |= name_people | (lead[ours, theirs] > _SUPPORTED + 1)
    return _closest_rows(likeness, one.person, other.person, linked)


def second_samples(samples: Samples) -> np.ndarray:
    """The same within one cohort, if many samples have a partner. A few may be relatives."""
    own = Signatures.of(samples)
    likeness = _likeness(own, own)
    if likeness is None:
        return _NO_PAIRS
    by_person = _closest(_closest(likeness, own.person).T, own.person)
    np.fill_diagonal(by_person, np.median(by_person))
    lead, fewest = _lead(by_person), max(2 * _FEWEST_SEVERAL, _MANY_PARTNERED * len(by_person))
    if (lead > _SEVERAL).any(axis=1).sum() < fewest:
        return _NO_PAIRS
    return _closest_rows(likeness, own.person, own.person, np.triu(_standing_out(lead, 0), 1))


def _species_and_genera(samples: Samples) -> list[pd.DataFrame]:
    species, genera = [], []
    for taxon, text in samples.lineages.reindex(samples.abundance.columns).fillna("").items():
        lineage = parse_lineage(text)
        genera.append(lineage.get("genus", ""))
        # With its genus, since each study numbers its own OTUs.
        species.append(squashed(lineage.get("species") or f"{genera[-1]} {taxon}"))
    sums = sum_columns(samples.relative, genera).drop(columns="", errors="ignore")
    return [sum_columns(samples.relative, species), sums.add_prefix("genus ")]


def _whitened(values: np.ndarray) -> np.ndarray:
    """Damp the directions in which many people vary together, such as enterotype and disease."""
    if not values.any():
        return values
    left, sizes, right = np.linalg.svd(values, full_matrices=False)
    variances = sizes**2
    return (
        left * sizes / np.sqrt(variances + 0.5 * variances @ variances / variances.sum())
    ) @ right


def _likeness(one: Signatures, other: Signatures) -> np.ndarray | None:
    """Fisher's z of the correlation on the shared taxa, if there is enough to tell people by."""
    places = other.taxa.get_indexer(one.taxa)
    shared = places >= 0
    if (
        shared.sum() < _FEWEST_TAXA
        or min(one.person.max(), other.person.max()) < _FEWEST_PEOPLE - 1
    ):
        return None
    ours, theirs = (
        values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
        for values in (one.values[:, shared], other.values[:, places[shared]])
    )
    return np.arctanh(np.clip(ours @ theirs.T, -0.999, 0.999))


def _closest(likeness: np.ndarray, person: np.ndarray) -> np.ndarray:
    """A row for each person: the highest of their samples' rows."""
    if person.max() + 1 == len(person):
        return likeness.copy()
    order = np.argsort(person, kind="stable")
    return np.maximum.reduceat(likeness[order], np.unique(person[order], return_index=True)[1])


def _lead(likeness: np.ndarray) -> np.ndarray:
    rows, columns = (
        np.sort(side, axis=1)[:, -1 - _RUNNERS_UP : -1].mean(axis=1)
        for side in (likeness, likeness.T)
    )
    # Correlations of centred values scatter around zero.
    spread = 1.48 * np.median(np.abs(likeness))
    return (likeness - (rows[:, None] + columns) / 2) / max(spread, 0.01)


def _standing_out(lead: np.ndarray, fewest: int) -> np.ndarray:
    lead = lead - max(np.log10(lead.size / _USUAL_PAIRS), 0)
    clear = lead > _SEVERAL
    if min(clear.any(axis=0).sum(), clear.any(axis=1).sum()) < fewest:
        return lead > _ALONE
    mutual = (lead == lead.max(axis=0)) & (lead == lead.max(axis=1, keepdims=True))
    # Where the clear pairs are copies, a faint one is not of their kind.
    return clear | (mutual & (lead > max(_SUPPORTED, np.median(lead[clear]) / 3)))


def _closest_rows(
    likeness: np.ndarray, ours: np.ndarray, theirs: np.ndarray, linked: np.ndarray
) -> np.ndarray:
    """For each linked pair of people, their two samples that are most alike."""
    pairs = []
    for one, other in np.argwhere(linked):
        rows, columns = np.flatnonzero(ours == one), np.flatnonzero(theirs == other)
        row, column = divmod(int(likeness[np.ix_(rows, columns)].argmax()), len(columns))
        pairs.append((rows[row], columns[column]))
    return np.array(pairs, dtype=int).reshape(-1, 2)

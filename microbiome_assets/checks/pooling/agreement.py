"""Whether a taxon's name means the same in two cohorts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import genera_of
from microbiome_assets.cohorts.taxa.spelling import is_latin

# A taxon that this share of one cohort holds, and nobody in another, is there under another name.
_COMMON = 0.5
_MANY_NAMESAKES = 0.3
_NUMBERED = re.compile(r"\D{0,12}(\d+)")
_FEWEST_COMPARED, _MOST_COMPARED = 10, 60
# Two halves of one cohort must agree this well for a pattern to be compared, and two cohorts clash
# below this share of that.
_RELIABLE, _LEAST_LIKE_ITSELF = 0.4, 0.3


class Agreement(NamedTuple):
    """Cohorts by cohorts.

    Attributes:
        unmatched: The share of the abundance in common taxa that the other lacks (mean of both).
        clash: Whether equal names stand for other organisms, as when each numbers its own OTUs.
    """

    unmatched: np.ndarray
    clash: np.ndarray


def agreement(cohorts: Sequence[Samples]) -> Agreement:
    means = _by_taxon([samples.relative.mean(skipna=False) for samples in cohorts]).fillna(0)
    holders = (
        _by_taxon([(samples.abundance > 0).mean() for samples in cohorts]).fillna(0).to_numpy()
    )
    lacking = (means.to_numpy() * (holders >= _COMMON)) @ (holders == 0).T
    unmatched = (lacking + lacking.T) / 2
    # Sparse tables, in which no taxon is common, may still have next to nothing in common.
    foreign = means.to_numpy() @ (holders == 0).T
    foreign = np.minimum(foreign, foreign.T)
    unmatched = np.where(foreign > 0.5, np.maximum(foreign, unmatched), unmatched)
    numbered = [name for name in means if _NUMBERED.fullmatch(name) and not is_latin(name)]
    genera = _by_taxon(
        [pd.Series(genera_of(s.lineages[s.lineages.index.isin(numbered)])) for s in cohorts]
    )
    compared, differing = _genera_compared(genera.reindex(columns=numbered))
    clash = differing > _MANY_NAMESAKES * compared
    if (compared == 0).any() and len(numbered) >= _FEWEST_COMPARED:
        commonest = means[numbered].mean().nlargest(_MOST_COMPARED).index.tolist()
        clash |= (compared == 0) & _behave_differently(cohorts, commonest)
    return Agreement(unmatched, clash)


def _by_taxon(rows: list[pd.Series]) -> pd.DataFrame:
    return pd.concat(rows, axis=1, ignore_index=True, sort=True).T


def _genera_compared(genera: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """How many taxa have a genus in both cohorts, and how many of those have two."""
    names = genera.to_numpy(dtype=object).ravel()
    codes = pd.factorize(np.where(names == "", None, names))[0].reshape(genera.shape)
    known = codes >= 0
    differing = [(known & (own >= 0) & (codes != own)).sum(axis=1) for own in codes]
    return known.astype(float) @ known.T, np.array(differing)


def _behave_differently(cohorts: Sequence[Samples], taxa: list[str]) -> np.ndarray:
    """Without lineages: whether the same numbers are plentiful, and go together, in both."""
    logs = [np.log(samples.shares_of(taxa) + 1e-4) for samples in cohorts]
    levels = np.array([[part.mean(axis=0) for part in (x, x[::2], x[1::2])] for x in logs])
    partners = np.array([[_partners(part) for part in (x, x[::2], x[1::2])] for x in logs])
    # Tools that number OTUs by size make the same numbers plentiful in any two studies.
    numbers = np.array([int(re.sub(r"\D", "", name)) for name in taxa], dtype=float)
    by_size = np.abs(_unit(levels[:, 0]) @ _unit(numbers.argsort().argsort())) > 0.6
    return _unlike(levels) | (_unlike(partners) & np.outer(by_size, by_size))


def _partners(logs: np.ndarray) -> np.ndarray:
    """The correlation of each two taxa, beyond what richness and depth give them all."""
    columns = _unit((logs - logs.mean(axis=1, keepdims=True)).T)
    return (columns @ columns.T)[np.triu_indices(len(columns), 1)]


def _unlike(patterns: np.ndarray) -> np.ndarray:
    """From each cohort's pattern in all of its samples, and in each half of them."""
    whole, one, other = _unit(patterns).swapaxes(0, 1)
    halves = (one * other).sum(axis=1).clip(0)
    own = 2 * halves / (1 + halves)  # Spearman and Brown's step from a half to the whole.
    own = np.where(own > _RELIABLE, own, np.nan)
    return whole @ whole.T < _LEAST_LIKE_ITSELF * np.sqrt(np.outer(own, own))


def _unit(values: np.ndarray) -> np.ndarray:
    """Along the last axis, so that products are correlations."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-9)

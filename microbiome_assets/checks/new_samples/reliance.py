"""Whether a table holds the taxa that the model relies on, which can be far from abundant.

Their mere absence proves nothing: the taxa of a disease are absent from a table of controls. So
what is lacking is set against what as many samples of either class, as deep as these, would show.
"""

import numpy as np

from microbiome_assets.checks.new_samples.training import TrainingSummary
from microbiome_assets.cohorts.findings import listing

# Samples of one place resemble each other, so many show fewer taxa than their number suggests.
_MOST_INDEPENDENT = 30
_LEAST_FOUND = 0.6
_LEAST_HARM = 0.15
_KEY_TAXA = 60
# The chance that a place lacks a taxon altogether, and that a key taxon escapes a removal.
_LOCAL_ABSENCE, _ESCAPE = 0.05, 0.25
# Log likelihood ratios. Taxa that are listed with zeros were looked for, so they need more.
_UNLISTED_EVIDENCE, _UNSEEN_EVIDENCE = 6.5, 10


def lack_of_taxa(
    training: TrainingSummary, shares: np.ndarray, chances: np.ndarray, listed: np.ndarray
) -> str:
    """What the table lacks beyond what as many ordinary samples would, or ""."""
    reliance, found = training.reliance, shares.sum(axis=0) > 0
    order, rates = np.argsort(-reliance, kind="stable"), -np.log1p(-chances).mean(axis=0)
    expected = -np.expm1(-rates * min(len(shares), _MOST_INDEPENDENT)).sum()
    unseen = _chance_unseen(rates * len(shares), found, training.in_rarer_class)
    # A table that lists nearly all the taxa that it has not found would list the key ones too.
    unlisted = unseen * min(4 * (~listed).sum() / max((~found).sum(), 1), 1)
    if found.sum() < _LEAST_FOUND * expected:
        lacking = ~found
        cause = f"it shows {found.sum():,} of the model's taxa, where about {expected:,.0f} are due"
    elif _evidence(listed[order], unlisted[order]) > _UNLISTED_EVIDENCE:
        lacking, cause = ~listed, "it lists the model's other taxa, but not its key ones"
    elif _evidence(found[order], unseen[order]) > _UNSEEN_EVIDENCE:
        lacking, cause = ~found, "the model's key taxa are zero in every sample"
    else:
        return ""
    if reliance @ lacking < _LEAST_HARM:
        return ""
    names = listing([training.taxa[at] for at in order if lacking[at]], 4)
    return f"{reliance @ lacking:.0%} of what the model relies on ({names}): {cause}"


def lacks_rare_taxa(
    training: TrainingSummary, shares: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """The samples that hold only generally abundant taxa, as from a table of the top ones."""
    mean = training.prevalence * np.exp(training.log_mean + training.log_spread**2 / 2)
    order = np.argsort(mean, kind="stable")
    held, due = (shares > 0)[:, order].cumsum(axis=1), chances[:, order].cumsum(axis=1)
    return ((due >= 22) & (held < 0.05 * due)).any(axis=1)


def _chance_unseen(rates: np.ndarray, found: np.ndarray, in_rarer_class: np.ndarray) -> np.ndarray:
    """With the rates lowered until they give no more taxa than the table has."""
    scale = 1.0
    for _ in range(30):
        due = (1 - _LOCAL_ABSENCE) * -np.expm1(-scale * rates).sum()
        scale = min(scale * found.sum() / max(due, 1e-9), 1)
    return np.exp(-scale * rates * in_rarer_class)


def _evidence(has: np.ndarray, chance_lacking: np.ndarray) -> float:
    """That the first few of these taxa were removed, for the likeliest number of them."""
    lacks = _LOCAL_ABSENCE + (1 - _LOCAL_ABSENCE) * chance_lacking
    ratios = np.where(has, _ESCAPE, (1 - _ESCAPE * (1 - lacks)) / lacks)
    return float(np.log(ratios[:_KEY_TAXA]).cumsum().max())

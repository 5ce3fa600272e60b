"""Whether the cohorts of a dataset hold the same taxa."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding
from microbiome_assets.cohorts.taxa.lineages import genera_of
from microbiome_assets.stats.taxon_tables import present_taxa

_FEW_TAXA = 0.3
_LITTLE_ABUNDANCE = 0.5
_MANY_NAMESAKES = 0.5


def shared_taxa_findings(cohorts: Sequence[Cohort]) -> dict[str, Finding]:
    """For each cohort, whether the dataset's other cohorts hold its taxa."""
    means = {cohort.name: present_taxa(cohort).mean() for cohort in cohorts}
    holders = Counter(taxon for mean in means.values() for taxon in mean.index)
    namesakes = _namesakes(cohorts)
    findings = {}
    for name, mean in means.items():
        shared = mean[np.array([holders[taxon] > 1 for taxon in mean.index], dtype=bool)]
        abundance = shared.sum() / (mean.sum() or 1)
        enough = len(shared) >= _FEW_TAXA * len(mean) and abundance >= _LITTLE_ABUNDANCE
        message = (
            f"{len(shared):,} of {len(mean):,} taxa, with {abundance:.0%} of the abundance, also "
            "occur in another cohort of the dataset."
        )
        if len(cohorts) == 1:
            enough, message = True, "Not checked: the dataset has no other cohort."
        elif namesakes[name] > _MANY_NAMESAKES:
            enough = False
            message += (
                f" But of those with a genus, {namesakes[name]:.0%} belong to another genus there, "
                "as when each study numbers its own OTUs. Taxa are pooled by name: set "
                "`rank: genus` in dataset.yaml."
            )
        elif not enough:
            message += " Check that the cohorts come from one profiler, database and rank."
        findings[name] = Finding.of("shared_taxa", enough, message)
    return findings


def _namesakes(cohorts: Sequence[Cohort]) -> dict[str, float]:
    """The share of each cohort's taxa that the others mostly put in another genus."""
    genera = {cohort.name: genera_of(cohort.samples.lineages) for cohort in cohorts}
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for taxon, genus in (pair for own in genera.values() for pair in own.items() if pair[1]):
        votes[taxon][genus] += 1
    shares = {}
    for name, own in genera.items():
        differs = [
            2 * (votes[taxon][genus] - 1) < votes[taxon].total() - 1
            for taxon, genus in own.items()
            if genus and votes[taxon].total() > 1
        ]
        shares[name] = sum(differs) / max(len(differs), 1)
    return shares

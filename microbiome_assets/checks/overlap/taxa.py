"""What each cohort is told of the taxa that it shares with its dataset."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from microbiome_assets.checks.pooling import choose_cohorts
from microbiome_assets.checks.results import PooledCohorts
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding
from microbiome_assets.stats.inputs.taxa import present_taxa


def shared_taxa_findings(
    cohorts: Sequence[Cohort], pooled: PooledCohorts | None = None
) -> dict[str, Finding]:
    """A cohort passes if it is pooled on its taxa as they are."""
    means = {cohort.name: present_taxa(cohort).mean(skipna=False) for cohort in cohorts}
    holders = Counter(taxon for mean in means.values() for taxon in mean.index)
    findings = {}
    for row in (pooled or choose_cohorts(cohorts)).pooled_cohorts.itertuples():
        if (mean := means[row.cohort]).empty:
            continue
        shared = mean[np.array([holders[taxon] > 1 for taxon in mean.index], dtype=bool)]
        message = (
            f"{len(shared):,} of {len(mean):,} taxa, with {shared.sum() / (mean.sum() or 1):.0%} "
            "of the abundance, have their name in another cohort of the dataset."
        )
        if len(cohorts) == 1:
            message = "Not checked: the dataset has no other cohort."
        elif row.taxa_differ:
            message += f" {'' if row.pooled else 'It is not pooled. '}{row.reason}"
        findings[row.cohort] = Finding.of("shared_taxa", not row.taxa_differ, message)
    return findings

"""The checks of a dataset's cohorts against each other."""

from collections.abc import Sequence
from dataclasses import astuple

from microbiome_assets.checks.overlap.taxa import shared_taxa_findings
from microbiome_assets.checks.overlap.variables import shared_variable_findings
from microbiome_assets.checks.overlap.views import shared_view_findings
from microbiome_assets.checks.results import PooledCohorts
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding, listing
from microbiome_assets.cohorts.results import CohortLinks, CohortOverlap


def cohort_overlap(
    cohorts: Sequence[Cohort], links: CohortLinks, pooled: PooledCohorts | None = None
) -> CohortOverlap:
    found = [
        *shared_taxa_findings(cohorts, pooled).items(),
        *shared_view_findings(cohorts, pooled).items(),
        *shared_variable_findings(cohorts).items(),
    ]
    for cohort in cohorts:
        own = links.partners_of(cohort.name)
        others = sorted({other for _, other in own})
        message = (
            f"The people of {len(dict(own)):,} of its profiles are also in "
            f"{listing(others)}, and are never on both sides of a split."
            if own
            else "No profile is like that of a person in another cohort."
        )
        found.append((cohort.name, Finding.of("duplicates_across_cohorts", not own, message)))
    return CohortOverlap(findings=[(name, *astuple(finding)) for name, finding in found])

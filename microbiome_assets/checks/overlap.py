"""The checks of a dataset's cohorts against each other."""

from collections.abc import Sequence
from dataclasses import astuple

from microbiome_assets.checks.shared_taxa import shared_taxa_findings
from microbiome_assets.checks.shared_variables import shared_variable_findings
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding
from microbiome_assets.cohorts.results import CohortLinks, CohortOverlap


def cohort_overlap(cohorts: Sequence[Cohort], links: CohortLinks) -> CohortOverlap:
    found = [*shared_taxa_findings(cohorts).items(), *shared_variable_findings(cohorts).items()]
    pairs = links.cross_cohort_duplicates
    for cohort in cohorts:
        count = ((pairs.cohort_a == cohort.name) | (pairs.cohort_b == cohort.name)).sum()
        message = (
            f"{count} profile pairs are shared with another cohort, and are never on both sides "
            "of a split."
            if count
            else "No profile is also in another cohort."
        )
        found.append((cohort.name, Finding.of("duplicates_across_cohorts", not count, message)))
    return CohortOverlap(findings=[(name, *astuple(finding)) for name, finding in found])

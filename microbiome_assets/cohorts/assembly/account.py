"""`Assembly`: a cohort with the account of how it was made."""

from dataclasses import astuple, dataclass, field
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import IN_MANIFEST, Advice, BlockedError, Finding
from microbiome_assets.cohorts.results import CheckedCohort


@dataclass
class Assembly:
    """A cohort, or None if a blocking check failed, and what the checks found on the way.

    Attributes:
        source: How the abundance table was read.
        left_out: The reason why each sample that is not in the cohort is not.
        subcohorts: The manifest's matched and unmatched samples, if it lists them.
        views: How each further view was read, and how many samples have it.
        advice: The words in which findings on this cohort name their remedies.
    """

    source: pd.DataFrame
    cohort: Cohort | None = None
    findings: list[Finding] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    subcohorts: pd.DataFrame = field(default_factory=pd.DataFrame)
    views: list[dict[str, Any]] = field(default_factory=list)
    advice: Advice = IN_MANIFEST

    def tables(self) -> CheckedCohort:
        cohort = self.checked().scorable
        failed = {finding.check for finding in self.findings if not finding.passed}
        samples, diagnoses = cohort.samples, cohort.records.diagnoses
        return CheckedCohort(
            checked_cohort=zip(samples.ids, cohort.label, samples.groups, strict=True),
            findings=[astuple(f) for f in self.findings if not (f.passed and f.check in failed)],
            excluded_samples=self.left_out.items(),
            listed_subcohorts=self.subcohorts,
            abundance_source=self.source,
            lineages=samples.lineages.items(),
            diagnoses=diagnoses.items(),
            cohort_views=pd.DataFrame(self.views) if self.views else [],
        )

    def checked(self) -> Cohort:
        """The cohort, or the error of the check that blocked it."""
        if self.cohort is None:
            raise BlockedError(self.findings[-1].check, self.findings[-1].message)
        return self.cohort

    def record(self, check: str, passed: bool, message: str) -> None:
        self.findings.append(Finding.of(check, passed, message))

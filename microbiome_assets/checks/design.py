"""What in a study's design could predict the label without being biology."""

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding
from microbiome_assets.stats.study_checks import study_findings


def design_findings(cohort: Cohort) -> list[Finding]:
    return study_findings(cohort, pd.DataFrame())

"""Which samples are of one person, within a cohort and across cohorts."""

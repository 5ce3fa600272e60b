"""Which of a cohort's samples, taxa and exposures an analysis takes, and as what numbers."""

"""The parts of the reports on a cohort and on a dataset, by subject."""

"""What can stop a cohort or a prediction, or change what a report may claim."""

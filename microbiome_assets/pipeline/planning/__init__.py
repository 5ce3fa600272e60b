"""What is current and what has to be made, worked out without importing Dagster."""

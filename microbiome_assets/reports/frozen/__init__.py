"""What is written about a saved model: its card, its external validation, a local threshold."""

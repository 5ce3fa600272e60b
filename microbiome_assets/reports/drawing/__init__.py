"""What figures are built from, whatever they show."""

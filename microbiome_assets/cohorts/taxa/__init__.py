"""What a taxon is called, and where it stands in the taxonomy."""

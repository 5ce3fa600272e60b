"""Who was studied, and how the headline model does in each subgroup of them. Nothing is fitted."""

"""Differential abundance, adjusted for covariates and for repeated samples of a person."""

from microbiome_assets.stats.adjusted.abundance import adjusted_abundance, adjusted_effects

__all__ = ["adjusted_abundance", "adjusted_effects"]

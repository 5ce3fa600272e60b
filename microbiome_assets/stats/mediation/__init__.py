"""Mediation between exposures and taxa, in both directions."""

from microbiome_assets.stats.mediation.links import mediation_links

__all__ = ["mediation_links"]

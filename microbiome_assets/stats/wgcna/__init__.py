"""Weighted correlation network analysis."""

from microbiome_assets.stats.wgcna.modules import find_modules

__all__ = ["find_modules"]

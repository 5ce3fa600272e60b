"""The zero-inflated beta-binomial test of counts."""

from microbiome_assets.stats.zibb.inference import zibb

__all__ = ["zibb"]

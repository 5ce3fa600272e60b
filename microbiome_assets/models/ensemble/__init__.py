"""The default model."""

from microbiome_assets.models.ensemble.model import Ensemble

__all__ = ["Ensemble"]

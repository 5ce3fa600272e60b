"""The Microbiome Host Trait Prediction pipeline."""

from microbiome_assets.models.mhtp.model import MHTP

__all__ = ["MHTP"]

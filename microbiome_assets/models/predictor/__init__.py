"""A dataset's model with all that it needs to score new samples, wherever it is copied."""

from microbiome_assets.models.predictor.model import Predictor

__all__ = ["Predictor"]

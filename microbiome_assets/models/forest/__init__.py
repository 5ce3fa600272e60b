"""The Numba random forest."""

from microbiome_assets.models.forest.estimators import ForestClassifier, ForestRegressor

__all__ = ["ForestClassifier", "ForestRegressor"]

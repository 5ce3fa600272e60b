"""The name under which each estimator is saved, which stays when its class moves or is renamed."""

from pkgutil import resolve_name
from typing import Any

from microbiome_assets.models.registry import MODELS

# The parts that models share. A model has its own saved name in the registry.
_PARTS = {
    "AUCRF": "microbiome_assets.models.aucrf.AUCRF",
    "AssociationSelector": "microbiome_assets.models.mhtp.selection.AssociationSelector",
    "BartClassifier": "microbiome_assets.models.bart.BartClassifier",
    "ClinicalView": "microbiome_assets.models.ensemble.committees.ClinicalCommittee",
    "ExcessScore": "microbiome_assets.models.ensemble.members.ExcessScore",
    "Explainer": "microbiome_assets.models.explanation.Explainer",
    "ForestClassifier": "microbiome_assets.models.forest.estimators.ForestClassifier",
    "ForestRegressor": "microbiome_assets.models.forest.estimators.ForestRegressor",
    "HFE": "microbiome_assets.models.hfe.HFE",
    "FurtherView": "microbiome_assets.models.ensemble.committees.FurtherCommittee",
    "MediatorSelector": "microbiome_assets.models.mhtp.mediators.MediatorSelector",
    "MicrobiomeSelector": "microbiome_assets.models.mhtp.selection.MicrobiomeSelector",
    "MicrobiomeView": "microbiome_assets.models.ensemble.committees.MicrobiomeCommittee",
    "MissForest": "microbiome_assets.models.imputation.MissForest",
    "Normaliser": "microbiome_assets.stats.normalisation.Normaliser",
    "TaxonFilter": "microbiome_assets.models.preparation.TaxonFilter",
    "VariableEncoder": "microbiome_assets.models.preparation.VariableEncoder",
    "ViewNetwork": "microbiome_assets.models.moco_gcn.network.ViewNetwork",
    "ViewRanker": "microbiome_assets.models.view_ranks.ViewRanker",
    "ViewScaler": "microbiome_assets.models.moco_gcn.inputs.ViewScaler",
    "ViewSummary": "microbiome_assets.checks.new_samples.further_views.ViewSummary",
    "WeightedLogistic": "microbiome_assets.models.ensemble.members.WeightedLogistic",
}
_CLASSES = _PARTS | {model.saved_as: model.class_path for model in MODELS.values()}
_NAMES = {path: name for name, path in _CLASSES.items()}


def saved_name(kind: type) -> str | None:
    return _NAMES.get(f"{kind.__module__}.{kind.__qualname__}")


def class_saved_as(name: str) -> Any:
    if name not in _CLASSES:
        raise ValueError(f"{name} is not one of its estimators")
    return resolve_name(_CLASSES[name])

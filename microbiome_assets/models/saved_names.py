"""The name under which each estimator is saved, which stays when its class moves or is renamed."""

from pkgutil import resolve_name
from typing import Any

_CLASSES = {
    "AUCRF": "microbiome_assets.models.aucrf.AUCRF",
    "AssociationSelector": "microbiome_assets.models.mhtp.selection.AssociationSelector",
    "BartClassifier": "microbiome_assets.models.bart.BartClassifier",
    "BoostedTrees": "microbiome_assets.models.plain_learners.BoostedTrees",
    "ClinicalView": "microbiome_assets.models.ensemble.committees.ClinicalView",
    "ElasticNet": "microbiome_assets.models.plain_learners.ElasticNet",
    "Ensemble": "microbiome_assets.models.ensemble.model.Ensemble",
    "ExcessScore": "microbiome_assets.models.ensemble.members.ExcessScore",
    "Explainer": "microbiome_assets.models.explanation.Explainer",
    "ForestClassifier": "microbiome_assets.models.forest.estimators.ForestClassifier",
    "ForestRegressor": "microbiome_assets.models.forest.estimators.ForestRegressor",
    "HFE": "microbiome_assets.models.hfe.HFE",
    "Lasso": "microbiome_assets.models.plain_learners.Lasso",
    "LinearDiscriminant": "microbiome_assets.models.plain_learners.LinearDiscriminant",
    "MHTP": "microbiome_assets.models.mhtp.model.MHTP",
    "MediatorSelector": "microbiome_assets.models.mhtp.mediators.MediatorSelector",
    "MicrobiomeSelector": "microbiome_assets.models.mhtp.selection.MicrobiomeSelector",
    "MicrobiomeView": "microbiome_assets.models.ensemble.committees.MicrobiomeView",
    "MissForest": "microbiome_assets.models.imputation.MissForest",
    "MocoGCN": "microbiome_assets.models.moco_gcn.model.MocoGCN",
    "NearestNeighbours": "microbiome_assets.models.plain_learners.NearestNeighbours",
    "NeuralNetwork": "microbiome_assets.models.plain_learners.NeuralNetwork",
    "Normaliser": "microbiome_assets.stats.normalisation.Normaliser",
    "RandomForest": "microbiome_assets.models.random_forest.RandomForest",
    "Ridge": "microbiome_assets.models.plain_learners.Ridge",
    "SupportVectorMachine": "microbiome_assets.models.plain_learners.SupportVectorMachine",
    "TaxonFilter": "microbiome_assets.models.preparation.TaxonFilter",
    "VariableEncoder": "microbiome_assets.models.preparation.VariableEncoder",
    "ViewNetwork": "microbiome_assets.models.moco_gcn.network.ViewNetwork",
    "ViewScaler": "microbiome_assets.models.moco_gcn.inputs.ViewScaler",
    "WeightedLogistic": "microbiome_assets.models.ensemble.members.WeightedLogistic",
}
_NAMES = {path: name for name, path in _CLASSES.items()}


def saved_name(kind: type) -> str | None:
    return _NAMES.get(f"{kind.__module__}.{kind.__qualname__}")


def class_saved_as(name: str) -> Any:
    if name not in _CLASSES:
        raise ValueError(f"{name} is not one of its estimators")
    return resolve_name(_CLASSES[name])

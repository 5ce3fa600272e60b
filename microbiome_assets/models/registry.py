"""Every model that a setting can name. A new model is one line here and its name in `ModelName`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from microbiome_assets.cohorts.samples import Samples
    from microbiome_assets.cohorts.settings import Settings
    from microbiome_assets.models.base import CohortModel

# Classes are named as text, so that a model's libraries load only when it is asked for.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "ensemble": ("ensemble.Ensemble", {}),
    "random_forest": ("random_forest.RandomForest", {}),
    "moco_gcn": ("moco_gcn.MocoGCN", {}),
    "mogonet": ("moco_gcn.MocoGCN", {"co_training": False}),
    "nn_vcdn": ("moco_gcn.MocoGCN", {"co_training": False, "graph": False}),
    "mhtp_rf": ("mhtp.MHTP", {"learner": "rf"}),
    "mhtp_bart": ("mhtp.MHTP", {"learner": "bart"}),
    "mhtp_hfe_rf": ("mhtp.MHTP", {"engineering": "hfe", "learner": "rf"}),
    "zibb_rf": ("mhtp.MHTP", {"engineering": None, "mediators": False, "learner": "rf"}),
    "zibb_bart": ("mhtp.MHTP", {"engineering": None, "mediators": False, "learner": "bart"}),
    "aucrf_zibb_rf": ("mhtp.MHTP", {"mediators": False, "learner": "rf"}),
    "aucrf_zibb_bart": ("mhtp.MHTP", {"mediators": False, "learner": "bart"}),
    "lasso": ("plain_learners.Lasso", {}),
    "ridge": ("plain_learners.Ridge", {}),
    "elastic_net": ("plain_learners.ElasticNet", {}),
    "svm": ("plain_learners.SupportVectorMachine", {}),
    "xgboost": ("plain_learners.BoostedTrees", {}),
    "knn": ("plain_learners.NearestNeighbours", {}),
    "lda": ("plain_learners.LinearDiscriminant", {}),
    "neural_network": ("plain_learners.NeuralNetwork", {}),
}
_ON_EVERY_INPUT = ("ensemble", "random_forest")


def make_model(name: str, settings: Settings) -> CohortModel:
    """The unfitted model of that name, with each of the settings that it has a parameter for.

    >>> from microbiome_assets.cohorts.settings import Settings
    >>> make_model("lasso", Settings(seed=3)).random_state
    3
    """
    if name not in MODELS:
        raise UserError(f"There is no model '{name}'. Use one of: {', '.join(MODELS)}.")
    path, fixed = MODELS[name]
    module, _, kind = path.rpartition(".")
    model = getattr(import_module(f"{__package__}.{module}"), kind)(**fixed)
    offered = {
        "random_state": settings.seed,
        "min_prevalence": settings.min_prevalence,
        "normalisation": settings.normalisation,
        "specificity": settings.specificity,
        "schedule": settings.gcn_schedule,
    }
    taken = offered.keys() & model.get_params(deep=False).keys()
    return model.set_params(**{parameter: offered[parameter] for parameter in taken})


def inputs_for(name: str, samples: Samples) -> list[str]:
    """The inputs that a model is run on: all there are, or the headline ones."""
    return samples.available_inputs if name in _ON_EVERY_INPUT else [samples.main_inputs]

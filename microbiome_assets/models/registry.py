"""Every model that a setting can name. A new model is one file, and one entry here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from microbiome_assets.cohorts.samples import Samples
    from microbiome_assets.models.base import CohortModel


@dataclass(frozen=True)
class Model:
    """All that the rest of the package knows of a model.

    Attributes:
        title: Its name in reports.
        saved_as: Its class's name in saved models, which must stay when the class is renamed.
        class_path: Text, so that its libraries load only when it is asked for.
        parameters: Those that set it apart from other entries of its class.
        trains_with: Modules that it imports only to be fitted. `run` loads them once, ahead.
        is_default: Whether every run validates it.
        on_every_input: Whether it is validated on all inputs, or only on the headline ones.
        sets_threshold: Whether reports say that it sets its threshold for a specificity.
        method: Its sentences in a methods text, to be filled by ``.format(settings=...)``.
    """

    title: str
    saved_as: str
    class_path: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    trains_with: tuple[str, ...] = ()
    is_default: bool = False
    on_every_input: bool = False
    sets_threshold: bool = False
    method: str = ""


_GCN = "MocoGCN", "microbiome_assets.models.moco_gcn.model.MocoGCN"
_MHTP = "MHTP", "microbiome_assets.models.mhtp.model.MHTP"
_ZIBB_ALONE = {"engineering": None, "mediators": False}

MODELS: dict[str, Model] = {
    "ensemble": Model(
        "Ensemble",
        "Ensemble",
        "microbiome_assets.models.ensemble.model.Ensemble",
        is_default=True,
        on_every_input=True,
        sets_threshold=True,
        method="The ensemble adds the calibrated log-odds of its committees: randomised trees, a "
        "correlation-weighted ridge logistic regression and a count of case-enriched taxa, on the "
        "log relative abundances of taxa and their genera; and a forest and a ridge logistic "
        "regression on any clinical variables. It takes every taxon found in two or more training "
        "samples. Its defaults were developed on public pancreatic and colorectal cancer cohorts, "
        "so its scores on those same cohorts are a little optimistic.",
    ),
    "random_forest": Model(
        "Random forest",
        "RandomForest",
        "microbiome_assets.models.random_forest.RandomForest",
        is_default=True,
        on_every_input=True,
        sets_threshold=True,
    ),
    "moco_gcn": Model(
        "MOCO-GCN",
        *_GCN,
        trains_with=("microbiome_assets.models.moco_gcn.training",),
        is_default=True,
        method="MOCO-GCN (co-trained graph convolutional networks) instead used its own scaling of "
        "them, and the {settings.gcn_schedule} training schedule.",
    ),
    "mogonet": Model("MOGONET", *_GCN, {"co_training": False}),
    "nn_vcdn": Model("NN-VCDN", *_GCN, {"co_training": False, "graph": False}),
    "mhtp_rf": Model(
        "MHTP (forest)",
        *_MHTP,
        {"learner": "rf"},
        is_default=True,
        method="MHTP narrowed the taxa by AUCRF and a per-taxon test, and the clinical variables "
        "by Bayesian mediation.",
    ),
    "mhtp_bart": Model("MHTP (BART)", *_MHTP, {"learner": "bart"}),
    "mhtp_hfe_rf": Model("MHTP (HFE, forest)", *_MHTP, {"engineering": "hfe", "learner": "rf"}),
    "zibb_rf": Model("ZIBB + forest", *_MHTP, _ZIBB_ALONE | {"learner": "rf"}),
    "zibb_bart": Model("ZIBB + BART", *_MHTP, _ZIBB_ALONE | {"learner": "bart"}),
    "aucrf_zibb_rf": Model("AUCRF + ZIBB + forest", *_MHTP, {"mediators": False, "learner": "rf"}),
    "aucrf_zibb_bart": Model(
        "AUCRF + ZIBB + BART", *_MHTP, {"mediators": False, "learner": "bart"}
    ),
    "lasso": Model("Lasso", "Lasso", "microbiome_assets.models.plain_learners.Lasso"),
    "ridge": Model("Ridge", "Ridge", "microbiome_assets.models.plain_learners.Ridge"),
    "elastic_net": Model(
        "Elastic net", "ElasticNet", "microbiome_assets.models.plain_learners.ElasticNet"
    ),
    "svm": Model(
        "SVM",
        "SupportVectorMachine",
        "microbiome_assets.models.plain_learners.SupportVectorMachine",
    ),
    "xgboost": Model(
        "XGBoost", "BoostedTrees", "microbiome_assets.models.plain_learners.BoostedTrees"
    ),
    "knn": Model(
        "k-NN", "NearestNeighbours", "microbiome_assets.models.plain_learners.NearestNeighbours"
    ),
    "lda": Model(
        "LDA", "LinearDiscriminant", "microbiome_assets.models.plain_learners.LinearDiscriminant"
    ),
    "neural_network": Model(
        "Neural network", "NeuralNetwork", "microbiome_assets.models.plain_learners.NeuralNetwork"
    ),
}
DEFAULT_MODELS = tuple(name for name, model in MODELS.items() if model.is_default)
# The one that the verdict is about, and that a dataset saves.
HEADLINE_MODEL = DEFAULT_MODELS[0]
# For a methods text, to be filled by ``.format(views=...)``.
FURTHER_VIEWS = (
    "All models took {views} as normal scores of each feature's ranks among the training samples. "
    "In the ensemble, each view had its own committee of randomised trees and a "
    "correlation-weighted ridge logistic regression, with each sample's scores centred if the view "
    "had 100 or more features and was not compositional. The committees' calibrated log-odds were "
    "added, after shrinking those that hardly beat chance. A sample that lacked a view was scored "
    "from the rest."
)

# By a model's parameter, the setting that fills it.
_SETTINGS = {
    "random_state": "seed",
    "min_prevalence": "min_prevalence",
    "normalisation": "normalisation",
    "specificity": "specificity",
    "schedule": "gcn_schedule",
}


def require_models(names: Iterable[str]) -> None:
    """Raise `UserError` unless each name is a model's."""
    for name in names:
        if name not in MODELS:
            raise UserError(f"There is no model '{name}'. Use one of: {', '.join(MODELS)}.")


def chosen_models(settings: Settings, among: Iterable[str] | None = None) -> tuple[str, ...]:
    """Those that `skip` leaves, by default of the usual ones and those that `models` adds."""
    among = (*DEFAULT_MODELS, *settings.models) if among is None else among
    return tuple(name for name in among if name not in settings.skip)


def make_model(name: str, settings: Settings | None = None) -> CohortModel:
    """The unfitted model of that name, with each of the settings that it has a parameter for.

    >>> make_model("lasso", Settings(seed=3)).random_state
    3
    """
    require_models([name])
    settings = settings or Settings()
    model = resolve_name(MODELS[name].class_path)(**MODELS[name].parameters)
    taken = _SETTINGS.keys() & model.get_params(deep=False).keys()
    return model.set_params(**{key: getattr(settings, _SETTINGS[key]) for key in taken})


def inputs_for(name: str, samples: Samples) -> list[str]:
    """The inputs that a model is run on: all there are, or the headline ones."""
    require_models([name])
    return samples.available_inputs if MODELS[name].on_every_input else [samples.main_inputs]

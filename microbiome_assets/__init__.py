"""From gut microbiome and exposome cohorts to strictly validated classifiers.

The names for a notebook load when first used, so that the command line starts without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort
    from microbiome_assets.cohorts.examples import load_example
    from microbiome_assets.cohorts.loading import load_cohort
    from microbiome_assets.cohorts.settings import Settings
    from microbiome_assets.evaluation.frozen.thresholds import local_threshold
    from microbiome_assets.evaluation.frozen.validation import evaluate
    from microbiome_assets.evaluation.verdicts import validate
    from microbiome_assets.models.predictor import Predictor
    from microbiome_assets.models.registry import make_model

__all__ = [
    "Cohort",
    "Predictor",
    "Settings",
    "evaluate",
    "load_cohort",
    "load_example",
    "local_threshold",
    "make_model",
    "validate",
]
_MODULES = {
    "Cohort": "cohorts.cohort",
    "Predictor": "models.predictor",
    "Settings": "cohorts.settings",
    "evaluate": "evaluation.frozen.validation",
    "load_cohort": "cohorts.loading",
    "load_example": "cohorts.examples",
    "local_threshold": "evaluation.frozen.thresholds",
    "make_model": "models.registry",
    "validate": "evaluation.verdicts",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Every model on the same folds, as the two papers compare theirs."""

from collections.abc import Sequence

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.metrics import ModelKey, paired_differences, summarise
from microbiome_assets.evaluation.results import MethodComparison
from microbiome_assets.evaluation.splits import Fold, make_folds
from microbiome_assets.evaluation.validation import cross_validate, make_models
from microbiome_assets.models.registry import MODELS

# The default model, and each paper's own.
REFERENCES = ("ensemble", "moco_gcn", "mhtp_rf")
_PLACE = ["repeat", "fold", "sample_id", "label"]


def method_comparison(
    cohort: Cohort,
    settings: Settings,
    predictions: pd.DataFrame | None = None,
    models: Sequence[str] | None = None,
) -> MethodComparison:
    """Cross-validate every registered model, and set each against the references.

    All models call a case at a probability of 0.5, as in the papers. `brier` is the mean squared
    error of the MHTP paper's Table 1.

    Args:
        predictions: Those of `validate` with the same settings. Their models are not fitted again.
        models: The models to compare; by default all.

    Returns:
        method_comparison, and paired_differences: a model less a reference.
    """
    folds = make_folds(cohort, settings)
    estimators = make_models(cohort.samples, settings, MODELS if models is None else models)
    parts = _reusable(predictions, cohort, folds)
    remaining = {key: model for key, model in estimators.items() if key not in parts}
    parts |= _by_model(cross_validate(cohort, remaining, folds))
    scored = pd.concat([parts[key] for key in estimators], ignore_index=True)
    scored["call"] = scored["probability"] >= 0.5
    pairs = [
        ((name, inputs), (reference, inputs))
        for reference in REFERENCES
        for name, inputs in estimators
        if name != reference
    ]
    return MethodComparison(
        method_comparison=summarise(scored, settings.seed),
        paired_differences=paired_differences(scored, pairs, settings.seed),
    )


def _reusable(
    predictions: pd.DataFrame | None, cohort: Cohort, folds: Sequence[Fold]
) -> dict[ModelKey, pd.DataFrame]:
    """The predictions that were made on exactly these folds and labels."""
    if predictions is None:
        return {}
    ids, label = cohort.samples.ids.astype(str), cohort.label.to_numpy()
    expected = sorted(
        (fold.repeat, fold.number, *sample)
        for fold in folds
        for sample in zip(ids[fold.test], label[fold.test], strict=True)
    )
    return {
        key: part
        for key, part in _by_model(predictions).items()
        if sorted(part[_PLACE].itertuples(index=False, name=None)) == expected
    }


def _by_model(predictions: pd.DataFrame) -> dict[ModelKey, pd.DataFrame]:
    return dict(iter(predictions.groupby(["model", "inputs"], sort=False)))

"""Which taxa and exposures MOCO-GCN's held-out predictions rest on."""

import math
from typing import cast

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.predictions import fit_models
from microbiome_assets.evaluation.results import Biomarkers
from microbiome_assets.evaluation.splits import Fold, make_folds
from microbiome_assets.evaluation.validation import training_part
from microbiome_assets.models.moco_gcn import MocoGCN
from microbiome_assets.models.registry import make_model
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.auroc import auroc

TOP = 45
# A large cohort needs no more held-out samples than these to settle the ranking.
MOST_OF_A_CLASS = 100
ENOUGH_FOLDS = 10
ENOUGH_SCORED = 800
_LEADING_SHARE = 0.1
_IDENTITY = ["kind", "source", "level"]
_LOSSES = ["f1_drop", "auroc_drop", "brier_rise"]


def biomarkers(cohort: Cohort, settings: Settings) -> Biomarkers:
    """Rank features by what their ablation costs on held-out folds (Zhang et al. 2024).

    In each fold's test samples, one feature at a time is set to its training mean. The losses are
    means over folds, and zero in a fold whose model did not take the feature.

    Returns:
        biomarkers: The drop in F1 and AUROC and the rise in Brier score. The last sets `rank`,
            since in a small fold most features change no call and no pair's order. `stability`
            is the share of folds with the feature in the top tenth, and `direction` the class
            in which it is higher.
        biomarker_values: The top 45 in every sample: relative abundances, and exposures as given.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> simulated = simulate_cohort(effect=3)
    >>> table = biomarkers(simulated.cohort, Settings(repeats=1)).biomarkers
    >>> table["feature"][0] in simulated.planted_taxa
    True
    """
    folds = _enough(make_folds(cohort, settings), len(cohort))
    losses = pd.concat(parallel_map(lambda fold: _ablate(cohort, fold, settings), folds))
    table = (losses.groupby(_IDENTITY).sum() / len(folds)).reset_index()
    table = table.sort_values("brier_rise", ascending=False, kind="stable", ignore_index=True)
    values = [_values(cohort.samples, *feature) for feature in table[_IDENTITY].to_numpy()]
    label = cohort.label.to_numpy()
    table["feature"] = [_name(cohort.samples, *feature) for feature in table[_IDENTITY].to_numpy()]
    table["direction"] = [_direction(column, label) for column in values]
    table["rank"] = table.index + 1
    shown = min(TOP, len(table))
    heat_map = {
        "sample_id": np.tile(cohort.samples.ids, shown),
        "label": np.tile(label, shown),
        "feature": table["feature"].to_numpy()[:shown].repeat(len(cohort)),
        "value": np.ravel(values[:shown]),
    }
    return Biomarkers(biomarkers=table, biomarker_values=heat_map)


def _enough(folds: list[Fold], samples: int) -> list[Fold]:
    """The first whole repeats that give enough folds, or score enough samples."""
    in_a_repeat = sum(fold.repeat == 0 for fold in folds)
    repeats = math.ceil(min(ENOUGH_FOLDS / in_a_repeat, ENOUGH_SCORED / samples))
    return [fold for fold in folds if fold.repeat < repeats]


def _ablate(cohort: Cohort, fold: Fold, settings: Settings) -> pd.DataFrame:
    """The losses of each feature that this fold's model takes."""
    key = ("moco_gcn", cohort.samples.main_inputs)
    training = training_part(cohort, fold)
    model = cast(MocoGCN, fit_models({key: make_model("moco_gcn", settings)}, training)[key])
    rng = np.random.default_rng([settings.seed, fold.repeat, fold.number])
    classes = [fold.test[cohort.label.to_numpy()[fold.test] == status] for status in (0, 1)]
    test = cohort[np.concatenate([rng.permutation(rows)[:MOST_OF_A_CLASS] for rows in classes])]
    features = [("taxon", taxon, "") for taxon in model.taxa_]
    variables = zip(model.encoder_.sources_, model.encoder_.levels_, strict=True)
    features += [("exposure", source, level or "") for source, level in variables]
    inputs, label = model.encode(test.samples), test.label.to_numpy()
    intact = _merits(label, model.score_encoded(inputs))
    losses = [intact - _merits(label, scores) for scores in model.ablate(inputs)[: len(features)]]
    table = pd.DataFrame(features, columns=_IDENTITY)
    # Rounding error must not order the features that change nothing.
    table[_LOSSES] = np.reshape(losses, (-1, len(_LOSSES))).round(12)
    leading = table["brier_rise"].rank(ascending=False) <= math.ceil(_LEADING_SHARE * len(table))
    table["stability"] = leading & (table["brier_rise"] > 0)
    return table


def _merits(label: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """F1, AUROC and the negative Brier score, so that more is better in each."""
    call = probability >= 0.5
    f1 = 2 * label[call].sum() / (label.sum() + call.sum())
    return np.array([f1, auroc(label, probability), -np.mean((probability - label) ** 2)])


def _values(samples: Samples, kind: str, source: str, level: str) -> np.ndarray:
    if kind == "taxon":
        return samples.relative[source].to_numpy()
    column = samples.exposures[source]
    return ((column == level).where(column.notna()) if level else column).to_numpy(dtype=float)


def _name(samples: Samples, kind: str, source: str, level: str) -> str:
    name = f"{source}={level}" if level else source
    return f"{name} (exposure)" if kind != "taxon" and name in samples.abundance else name


def _direction(values: np.ndarray, label: np.ndarray) -> str:
    observed = ~np.isnan(values)
    return "cases" if auroc(label[observed], values[observed]) > 0.5 else "controls"

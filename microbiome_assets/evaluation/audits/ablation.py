"""Which taxa and exposures MOCO-GCN's held-out predictions rest on."""

import math
from typing import cast

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import EXPOSOME, MICROBIOME
from microbiome_assets.evaluation.features import described
from microbiome_assets.evaluation.predictions import fit_models
from microbiome_assets.evaluation.results import Ablation
from microbiome_assets.evaluation.splits import Fold, make_folds
from microbiome_assets.evaluation.validation import training_part
from microbiome_assets.models.ensemble.importances import IDENTITY
from microbiome_assets.models.moco_gcn import MocoGCN
from microbiome_assets.models.registry import make_model
from microbiome_assets.parallel import forked_map
from microbiome_assets.stats.basics.auroc import auroc

# A large cohort needs no more held-out samples than these to settle the ranking.
MOST_OF_A_CLASS = 100
ENOUGH_FOLDS = 10
ENOUGH_SCORED = 800
_LEADING_SHARE = 0.1
_LOSSES = ["f1_drop", "auroc_drop", "brier_rise"]


def ablation(cohort: Cohort, settings: Settings) -> Ablation:
    """Rank features by what their ablation costs on held-out folds (Zhang et al. 2024).

    In each fold's test samples, one feature at a time is set to its training mean. The losses are
    means over folds, and zero in a fold whose model did not take the feature.

    The rise in Brier score sets `rank`, since in a small fold most features change no call and no
    pair's order. `stability` is the share of folds with the feature in the top tenth.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> simulated = simulate_cohort(effect=3)
    >>> table = ablation(simulated.cohort, Settings(repeats=1)).ablation
    >>> table["feature"][0] in simulated.planted_taxa
    True
    """
    folds = _enough(make_folds(cohort, settings), len(cohort))
    cells = cohort.samples.size
    losses = pd.concat(forked_map(lambda fold: _ablate(cohort, fold, settings), folds, cells))
    table = (losses.groupby(IDENTITY).sum() / len(folds)).reset_index()
    table = table.sort_values("brier_rise", ascending=False, kind="stable", ignore_index=True)
    return Ablation(ablation=described(table, cohort).assign(rank=table.index + 1))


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
    features = [(MICROBIOME, taxon, "") for taxon in model.taxa_]
    features += [(ranker.view, name, "") for ranker in model.rankers_ for name in ranker.features_]
    variables = zip(model.encoder_.sources_, model.encoder_.levels_, strict=True)
    features += [(EXPOSOME, source, level or "") for source, level in variables]
    inputs, label = model.encode(test.samples), test.label.to_numpy()
    intact = _merits(label, model.score_encoded(inputs))
    losses = [intact - _merits(label, scores) for scores in model.ablate(inputs)[: len(features)]]
    table = pd.DataFrame(features, columns=IDENTITY)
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

"""Which exposures leave a mark on the microbiome that a forest can read."""

import numpy as np
from scipy.special import stdtr, stdtrit

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.audits.abundance_forest import (
    FOLDS,
    forest_auroc,
    forest_probability,
)
from microbiome_assets.evaluation.results import ExposurePredictability
from microbiome_assets.evaluation.splits import Subjects
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.auroc import auroc
from microbiome_assets.stats.basics.multiple_testing import bh

REPEATS = 25


def exposure_predictability(
    cohort: Cohort, settings: Settings, repeats: int = REPEATS
) -> ExposurePredictability:
    """Predict each binary exposure from the microbiome, against a null of shuffled exposures.

    The forests and the 25 repeats of four folds are the MOCO-GCN paper's. Only samples in which
    the exposure was observed are used. An exposure that fewer than two subjects have, or lack,
    gets no figures.

    Repeats on the same samples are not independent evidence, so they count as one observation.
    Each null repeat has a shuffle of its own, and `p` says how rarely one shuffle would reach the
    observed mean. `null_low` and `null_high` hold 95% of shuffles.
    """
    rows = []
    for name, values in cohort.samples.exposures.items():
        levels = sorted(values.dropna().unique())
        if len(levels) != 2:
            continue
        observed = values.notna().to_numpy()
        label = (values[observed] == levels[1]).to_numpy(dtype=int)
        positive = f"{levels[1]:g}" if isinstance(levels[1], float) else str(levels[1])
        rows.append(
            {"exposure": name, "observed": len(label), "positive": positive}
            | {"positives": label.sum()}
            | _against_null(cohort.samples[observed], label, repeats, settings.seed)
        )
    table = ExposurePredictability.exposure_predictability.conformed(rows)
    table["q"] = bh(table["p"].to_numpy())
    table = table.sort_values("auroc", ascending=False, kind="stable", ignore_index=True)
    return ExposurePredictability(exposure_predictability=table)


def _against_null(samples: Samples, label: np.ndarray, repeats: int, seed: int) -> dict[str, float]:
    subjects, relative = Subjects(samples.groups), np.ascontiguousarray(samples.relative)
    if subjects.in_smaller_class(label) < 2:
        return {}

    def shuffled_auroc(repeat: int) -> float:
        shuffled = subjects.shuffle(label, np.random.default_rng([seed, repeat, 1]))
        scores = [
            auroc(shuffled[fold.test], forest_probability(relative, shuffled, fold, seed))
            for fold in subjects.split(shuffled, FOLDS, repeat, seed)
        ]
        return float(np.mean(scores))

    folds = [f for repeat in range(repeats) for f in subjects.split(label, FOLDS, repeat, seed)]
    found = forest_auroc(relative, label, samples.groups, folds, seed)
    return found | null_test(found["auroc"], np.array(parallel_map(shuffled_auroc, range(repeats))))


def null_test(observed: float, null: np.ndarray) -> dict[str, float]:
    """A one-sided t test of one AUROC against those of independent shuffles.

    The shuffles' expected AUROC is 0.5, so they serve only to measure its spread. The t tail lets
    p fall below one in the number of shuffles, which BH over many exposures needs.
    """
    spread = np.sqrt(np.mean((null - 0.5) ** 2))
    half = stdtrit(len(null), 0.975) * spread
    return {
        "null_auroc": float(null.mean()),
        "null_low": max(0.5 - half, 0.0),
        "null_high": min(0.5 + half, 1.0),
        "p": float(stdtr(len(null), (0.5 - observed) / spread)) if spread > 0 else 1.0,
    }

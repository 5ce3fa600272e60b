"""The strict AUROC of panels, by their number of taxa."""

import numpy as np
import pandas as pd

from benchmarks.cohorts import example
from microbiome_assets.checks.results import SIGNAL, Verdict
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.panels import dataset_panel, panel
from microbiome_assets.evaluation.splits import shuffle_labels
from microbiome_assets.models.panel.scoring import SIZES

COHORTS = {"Spain": "pdac.spain", "Baxter": "crc_16s.baxter", "Zeller": "crc_speci.zeller"}
SHUFFLES = 40
# Taken as given, so that shuffled labels get panels too.
VERDICT = Verdict(verdict=[(SIGNAL, "", "")], signal_tests=[], adjusted_scores=[])


def _aurocs(metrics: pd.DataFrame) -> np.ndarray:
    return metrics.query("metric == 'auroc'")["value"].to_numpy()


def table() -> pd.DataFrame:
    pooled = dataset_panel([example(key) for key in EXAMPLES["crc"]], Settings(), VERDICT)
    rows = {"`crc`, left-out cohorts": _aurocs(pooled.dataset_panel_metrics)}
    for name, key in COHORTS.items():
        rows[name] = _aurocs(panel(example(key), Settings(), VERDICT).panel_metrics)
    shuffled = (shuffle_labels(example("pdac.spain"), seed) for seed in range(SHUFFLES))
    null = [_aurocs(panel(one, Settings(repeats=1), VERDICT).panel_metrics) for one in shuffled]
    rows[f"Spain, {SHUFFLES} shuffles of the labels"] = np.mean(null, axis=0)
    return pd.DataFrame(rows, SIZES).T.map("{:.2f}".format).reset_index(names="Cohort")

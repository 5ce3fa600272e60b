"""The figures of docs/biomarkers.md: known markers, planted taxa, and panels by size."""

import time

import numpy as np
import pandas as pd

from benchmarks.cohorts import example
from microbiome_assets.checks.results import SIGNAL, Verdict
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.evaluation.biomarkers import biomarkers
from microbiome_assets.evaluation.panels import dataset_panel, panel
from microbiome_assets.evaluation.splits import shuffle_labels
from microbiome_assets.evaluation.validation import validate

COHORTS = ["pdac.spain", "crc_16s.baxter", "crc_speci.zeller"]
SHUFFLES, SIMULATIONS = 40, 10
ONCE = Settings(repeats=1)
# Taken as given, so that the cut is measured without the verdict's help.
VERDICT = Verdict(verdict=[(SIGNAL, "", "")], signal_tests=[], adjusted_scores=[])


def ranking(cohort: Cohort, settings: Settings) -> tuple[pd.DataFrame, float]:
    importances = validate(cohort, settings, ["ensemble"]).importances
    start = time.process_time()
    table = biomarkers(cohort, importances, settings, VERDICT).biomarkers
    return table, time.process_time() - start


def aurocs(metrics: pd.DataFrame) -> np.ndarray:
    return metrics.query("metric == 'auroc'")["value"].to_numpy()


def panels() -> None:
    print("Panels of 3, 5, 10, 20 and 40 taxa")
    pooled = dataset_panel([example(key) for key in EXAMPLES["crc"]], Settings(), VERDICT)
    print("crc, left out", aurocs(pooled.dataset_panel_metrics).round(3), flush=True)
    for key in COHORTS:
        cohort, start = example(key), time.process_time()
        scores = aurocs(panel(cohort, Settings(), VERDICT).panel_metrics)
        print(key, scores.round(3), f"{time.process_time() - start:.1f} s", flush=True)
    shuffled = (shuffle_labels(example(COHORTS[0]), seed) for seed in range(SHUFFLES))
    null = [aurocs(panel(cohort, ONCE, VERDICT).panel_metrics) for cohort in shuffled]
    print(f"{COHORTS[0]}, mean of {SHUFFLES} shuffles", np.mean(null, axis=0).round(3), flush=True)


def rankings() -> None:
    for key in COHORTS:
        table, seconds = ranking(example(key), Settings())
        print(f"\n{key}, {seconds:.1f} s\n{table.head(15).round(2).to_string()}", flush=True)
    rows = []
    for seed in range(SIMULATIONS):
        simulated = simulate_cohort(taxa=100, effect=2, seed=seed)
        taxa = ranking(simulated.cohort, ONCE)[0].query("kind == 'taxon'")
        planted, passed = taxa["feature"].isin(simulated.planted_taxa), taxa["above_cut"]
        rows.append([planted[:10].sum(), (passed & planted).sum(), (passed & ~planted).sum()])
    print("Of 10 planted: in the top 10, above the cut; others above it:", np.mean(rows, axis=0))


def main() -> None:
    panels()
    rankings()

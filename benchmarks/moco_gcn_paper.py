"""MOCO-GCN on the microbiome and the exposome, with the default settings and 95% intervals."""

from dataclasses import replace

import pandas as pd

from benchmarks.cohorts import example
from benchmarks.manual import span, with_interval
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import BOTH_VIEWS, EXPOSOME, MICROBIOME
from microbiome_assets.evaluation.audits.comparison import method_comparison
from microbiome_assets.evaluation.audits.graph_sensitivity import graph_sensitivity
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.predictions import fit_models
from microbiome_assets.evaluation.splits import id_order, make_folds
from microbiome_assets.evaluation.validation import cross_validate
from microbiome_assets.models.moco_gcn import MocoGCN

RIVALS = ("mogonet", "nn_vcdn", "random_forest", "xgboost", "lasso", "ridge", "svm")
SETTINGS = Settings()


def table() -> pd.DataFrame:
    spain, germany = example("pdac.spain"), example("pdac.germany")
    exposures = spain.samples.exposures.drop(columns="Jaundice")
    without = replace(spain, samples=spain.samples.with_tables({EXPOSOME: exposures}))
    strict = _strict(spain)
    by_k = graph_sensitivity(spain, SETTINGS).graph_sensitivity.query("metric == 'auroc'")
    gaps = method_comparison(spain, SETTINGS, models=("moco_gcn", *RIVALS)).paired_differences
    gaps = gaps.query("metric == 'auroc' and reference == 'moco_gcn'")
    apart = ((gaps["low"] > 0) | (gaps["high"] < 0)).sum()
    rows = [
        ("Spain, AUROC", "0.89", with_interval(strict.loc["auroc"])),
        ("Spain, accuracy", "0.90", with_interval(strict.loc["accuracy"])),
        ("Spain, F1", "0.90", with_interval(strict.loc["f1"])),
        ("AUROC without jaundice", "", f"{_strict(without).value['auroc']:.2f}"),
        ("AUROC from the microbiome alone", "", f"{_strict(spain, MICROBIOME).value['auroc']:.2f}"),
        ("AUROC for `k` from 2 to 10", "Stable", span(by_k["value"])),
        ("Rivals that differ clearly from it", "All are behind", f"{apart} of {len(gaps)}"),
        ("Germany, cross-validated AUROC", "0.81", with_interval(_strict(germany).loc["auroc"])),
        ("Germany, AUROC of the frozen Spanish model", "", with_interval(_frozen(spain, germany))),
    ]
    return pd.DataFrame(rows, columns=["Result", "Paper", "Here"])


def _strict(cohort: Cohort, inputs: str = BOTH_VIEWS) -> pd.DataFrame:
    models, folds = {("moco_gcn", inputs): MocoGCN()}, make_folds(cohort, SETTINGS)
    return summarise(cross_validate(cohort, models, folds), SETTINGS.seed).set_index("metric")


def _frozen(train: Cohort, test: Cohort) -> pd.Series:
    fitted = {
        cohort.name: fit_models(
            {("moco_gcn", BOTH_VIEWS): MocoGCN()}, cohort[id_order(cohort.samples.ids)]
        )
        for cohort in (train, test)
    }
    scores = cross_cohort([train, test], fitted.__getitem__, SETTINGS).cross_cohort_metrics
    return scores[(scores["train"] == train.name) & (scores["metric"] == "auroc")].iloc[0]

"""The MOCO-GCN paper's model figures under our protocol: ``python -m benchmarks.moco_gcn_paper``.

The last two tables train on the published schedule, and take a few minutes.
"""

from dataclasses import replace

import pandas as pd

from benchmarks.cohorts import example
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import EXPOSOME
from microbiome_assets.evaluation.audits.graph_sensitivity import graph_sensitivity
from microbiome_assets.evaluation.audits.leakage import leakage_audit
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.predictions import Models, fit_models
from microbiome_assets.evaluation.splits import id_order, make_folds
from microbiome_assets.evaluation.validation import cross_validate, make_models
from microbiome_assets.models.moco_gcn import MocoGCN

MODELS = ("moco_gcn", "random_forest")


def main() -> None:
    spain, germany, settings = example("pdac.spain"), example("pdac.germany"), Settings()
    _show("Spain, strict", _strict(spain, _models(spain), settings))
    exposures = spain.samples.exposures.drop(columns="Jaundice")
    without = replace(spain, samples=spain.samples.with_tables({EXPOSOME: exposures}))
    _show("Spain without jaundice", _aurocs(_strict(without, _models(without), settings)))
    _show("Germany, strict", _strict(germany, _models(germany), settings))
    _show("Frozen on the other cohort", _frozen([spain, germany], settings))
    _show("Audit", leakage_audit(spain, settings)["leakage_audit"])
    _show("Edges a node", _aurocs(graph_sensitivity(spain, settings)["graph_sensitivity"]))
    once = Settings(repeats=1, gcn_schedule="published")
    audit = leakage_audit(spain, once, shuffles=2, scaling="raw")["leakage_audit"]
    _show("Audit on the published schedule and scaling, one repeat, two shuffles", audit)
    inputs = spain.samples.main_inputs
    schedules = {(name, inputs): MocoGCN(schedule=name) for name in ("default", "published")}
    _show("Schedules on our inputs, one repeat", _aurocs(_strict(spain, schedules, once)))


def _models(cohort: Cohort) -> Models:
    """MOCO-GCN and the forest, on both views and on each alone."""
    models = make_models(cohort.samples, Settings(), MODELS)
    models |= {("moco_gcn", inputs): MocoGCN() for inputs in ("microbiome", "exposome")}
    return {key: model for key, model in models.items() if "markers" not in key[1]}


def _strict(cohort: Cohort, models: Models, settings: Settings) -> pd.DataFrame:
    """Every metric of MOCO-GCN on both views, and the AUROC of the rest."""
    table = summarise(cross_validate(cohort, models, make_folds(cohort, settings)), settings.seed)
    headline = (table["model"] == "moco_gcn") & (table["inputs"] == cohort.samples.main_inputs)
    return table[headline | (table["metric"] == "auroc")]


def _frozen(cohorts: list[Cohort], settings: Settings) -> pd.DataFrame:
    fitted = {c.name: fit_models(_models(c), c[id_order(c.samples.ids)]) for c in cohorts}
    table = cross_cohort(cohorts, fitted.__getitem__, settings)["cross_cohort_metrics"]
    return table[(table["train"] != "others") & table["metric"].isin(["auroc", "accuracy", "f1"])]


def _aurocs(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["metric"] == "auroc"]


def _show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string(index=False)}", flush=True)


if __name__ == "__main__":
    main()

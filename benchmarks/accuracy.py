"""Strict AUROC over five repeats of 4 (Spain), 5 (Baxter) or 10 (Zeller) folds. Both models get
the same folds, and the two rates are at the ensemble's own threshold.
"""

import tempfile
from collections.abc import Sequence
from functools import cache
from itertools import starmap
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.cohorts import example
from benchmarks.manual import with_interval
from microbiome_assets.cohorts.examples.public import EXAMPLES, example_manifest
from microbiome_assets.cohorts.loading import load_cohort
from microbiome_assets.cohorts.manifest import MANIFEST_NAME
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import ALL_VIEWS, BOTH_VIEWS, MICROBIOME
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.metrics import paired_differences, summarise
from microbiome_assets.evaluation.predictions import fit_models
from microbiome_assets.evaluation.splits import id_order, make_folds
from microbiome_assets.evaluation.validation import cross_validate, make_models, validate

MODELS = ("ensemble", "random_forest")
FOLDS = {"pdac.spain": 4, "crc_16s.baxter": 5, "crc_speci.zeller": 10}
# The task, where its predictions come from, and its inputs.
TASKS = (
    ("Spain, microbiome", "pdac.spain", MICROBIOME),
    ("with exposures", "pdac.spain", BOTH_VIEWS),
    ("and CA19-9", "pdac.spain", ALL_VIEWS),
    ("Spain to Germany, microbiome", "germany", MICROBIOME),
    ("Baxter, with exposures", "crc_16s.baxter", BOTH_VIEWS),
    ("and FIT", "crc_16s.baxter", ALL_VIEWS),
    ("Zeller, microbiome", "crc_speci.zeller", MICROBIOME),
    ("`crc`, left-out cohorts, microbiome", "crc", MICROBIOME),
    ("with exposures", "crc", BOTH_VIEWS),
)
COLUMNS = {
    "Ensemble": ("ensemble", "auroc"),
    "Forest": ("random_forest", "auroc"),
    "Sensitivity": ("ensemble", "sensitivity"),
    "Specificity": ("ensemble", "specificity"),
}
# Studies in the crc source table that played no part in choosing the defaults.
OTHER_DISEASES = {
    "HMP_2019_ibdmdb": "IBD",
    "JieZ_2017": "ACVD",
    "KarlssonFH_2013": "T2D",
    "NagySzakalD_2017": "ME/CFS",
    "NielsenHB_2014": "IBD",
    "QinJ_2012": "T2D",
    "QinN_2014": "cirrhosis",
    "RubelMA_2020": "STH",
    "SankaranarayananK_2015": "T2D",
    "XieH_2016": "migraine",
    "YeZ_2018": "BD",
    "ZhuF_2020": "schizofrenia",
}


@cache
def predictions(source: str) -> pd.DataFrame:
    if source in FOLDS:
        return validate(example(source), Settings(folds=FOLDS[source]), MODELS)["predictions"]
    if source == "crc":
        return _held_out(EXAMPLES["crc"])
    return _held_out(["pdac.spain", "pdac.germany"]).query("test == @source")


def _held_out(keys: Sequence[str]) -> pd.DataFrame:
    cohorts = {example(key).name: example(key) for key in keys}

    def frozen(name: str) -> dict:
        # Among more than two cohorts, only the pooled models score a left-out one.
        cohort, names = cohorts[name], MODELS if len(cohorts) == 2 else ()
        models = make_models(cohort.samples, Settings(), names)
        return fit_models(models, cohort[id_order(cohort.samples.ids)])

    return cross_cohort(list(cohorts.values()), frozen, Settings())["held_out_predictions"]


def _values(scored: pd.DataFrame) -> pd.Series:
    value = summarise(scored, 0).set_index(["model", "metric"])["value"]
    return pd.Series({title: value[key] for title, key in COLUMNS.items()})


def _row(task: str, values: pd.Series, gain: str = "") -> dict[str, str]:
    return {"Task": task, **values.map("{:.2f}".format), "Gain over the forest": gain}


def _task(task: str, source: str, inputs: str) -> dict[str, str]:
    scored = predictions(source).query("inputs == @inputs")
    gains = paired_differences(scored, [((MODELS[0], inputs), (MODELS[1], inputs))], 0)
    return _row(task, _values(scored), with_interval(gains.set_index("metric").loc["auroc"]))


def _other_disease(study: str, disease: str) -> pd.Series:
    manifest = yaml.safe_load(example_manifest("crc.FengQ_2015").replace("FengQ_2015", study))
    manifest["label"]["case"] = [disease]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, MANIFEST_NAME).write_text(yaml.safe_dump(manifest), encoding="utf-8")
        cohort = load_cohort(scratch, Path.cwd() / ".cache")
    samples, settings = cohort.samples.view(MICROBIOME), Settings()
    models, folds = make_models(samples, settings, MODELS), make_folds(cohort, settings)
    return _values(cross_validate(cohort, models, folds)).rename(len(cohort))


def table() -> pd.DataFrame:
    others = pd.DataFrame(starmap(_other_disease, OTHER_DISEASES.items())).sort_index()
    return pd.DataFrame(
        [
            *starmap(_task, TASKS),
            _row(f"{len(others)} studies of other diseases, microbiome", others.mean()),
            _row(f"the smallest ({others.index[0]} samples)", others.iloc[0]),
        ]
    )

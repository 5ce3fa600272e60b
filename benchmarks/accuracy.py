"""The strict table: the ensemble, and the forest on the same folds, with default settings."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import starmap
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.cohorts import example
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
from microbiome_assets.reports.export import markdown_table

MODELS = ("ensemble", "random_forest")
FOLDS = {"pdac.spain": 4, "crc_16s.baxter": 5, "crc_speci.zeller": 10}
# The task, where its predictions come from, its inputs, the published AUROC and the aim.
TASKS = (
    ("Spain, microbiome", "pdac.spain", MICROBIOME, "0.84", 0.81),
    ("Spain, + exposome", "pdac.spain", BOTH_VIEWS, "0.89", 0.84),
    ("Spain, + exposome + CA19-9", "pdac.spain", ALL_VIEWS, "0.94", 0.94),
    ("Spain to Germany, frozen, microbiome", "germany", MICROBIOME, "0.83", 0.86),
    ("Baxter, + exposome", "crc_16s.baxter", BOTH_VIEWS, "0.88", 0.88),
    ("Baxter, + exposome + FIT", "crc_16s.baxter", ALL_VIEWS, "", 0.975),
    ("Zeller, microbiome", "crc_speci.zeller", MICROBIOME, "0.91", 0.89),
    ("crc, mean over left-out cohorts, microbiome", "crc", MICROBIOME, "0.85", 0.81),
    ("crc, the same, + exposome", "crc", BOTH_VIEWS, "", 0.82),
)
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


def _rows() -> Iterator[dict[str, str]]:
    for task, source, inputs, published, aim in TASKS:
        scored = predictions(source).query("inputs == @inputs")
        metrics = summarise(scored, 0).set_index(["model", "metric"]).sort_index()
        ours, forest = (metrics.loc[name, "value"] for name in MODELS)
        gains = paired_differences(scored, [((MODELS[0], inputs), (MODELS[1], inputs))], 0)
        gain = gains.set_index("metric").loc["auroc"]
        yield {
            "Task": task,
            "Ensemble": f"{ours.auroc:.3f}",
            "Forest": f"{forest.auroc:.3f}",
            "Gain": f"{gain.value:.3f}",
            "95% interval": f"{gain.low:.3f} to {gain.high:.3f}",
            "Published": published,
            "Aim": f"{aim} {'met' if ours.auroc >= aim else 'missed'}",
            "Brier": f"{ours.brier:.3f}",
            "Forest's Brier": f"{forest.brier:.3f}",
            "Specificity": f"{ours.specificity:.2f}",
            "Sensitivity": f"{ours.sensitivity:.2f}",
        }


def _other_disease(study: str, disease: str) -> dict[str, object]:
    manifest = yaml.safe_load(example_manifest("crc.FengQ_2015").replace("FengQ_2015", study))
    manifest["label"]["case"] = [disease]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, MANIFEST_NAME).write_text(yaml.safe_dump(manifest), encoding="utf-8")
        cohort = load_cohort(scratch, Path.cwd() / ".cache")
    samples, settings = cohort.samples.view(MICROBIOME), Settings()
    models, folds = make_models(samples, settings, MODELS), make_folds(cohort, settings)
    metrics = summarise(cross_validate(cohort, models, folds), 0)
    value = metrics.set_index(["model", "metric"])["value"]
    return {
        "Study": f"{study} ({disease}, {len(cohort)} samples)",
        "Ensemble": value["ensemble", "auroc"],
        "Forest": value["random_forest", "auroc"],
        "Brier": value["ensemble", "brier"],
        "Forest's Brier": value["random_forest", "brier"],
        "Specificity": value["ensemble", "specificity"],
    }


def main() -> None:
    print(markdown_table(pd.DataFrame(_rows())))
    others = pd.DataFrame(starmap(_other_disease, OTHER_DISEASES.items())).set_index("Study")
    others.loc["Mean"] = others.mean()
    print("\nOther diseases, microbiome alone:\n")
    print(markdown_table(others.map("{:.3f}".format).reset_index()))


if __name__ == "__main__":
    main()

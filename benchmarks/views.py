"""Further views: their AUROCs, what a view of noise costs, false claims, and memory."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import example
from benchmarks.commands import cost
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import MICROBIOME, TRANSFORMED, joined
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.splits import make_folds
from microbiome_assets.evaluation.validation import cross_validate
from microbiome_assets.evaluation.verdicts import validate
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.pipeline.project import Project
from microbiome_assets.reports.export import markdown_table

METABOLITES = "metabolites"
BOTH = joined(MICROBIOME, METABOLITES)
AIMS = {"crc_mtb.yachida": "0.75", "crc_mtb_16s.sinha": "0.78", "crc_mtb_16s.kim": "no signal"}
NOISY = ("pdac.spain", "crc_speci.zeller", "crc_16s.baxter", "crc_mtb.yachida", "crc_mtb_16s.sinha")
NOISE_WIDTHS = (20, 100, 500)
NULL_COHORTS = 100
WIDE = 1000, 10_000


def with_noise(cohort: Cohort, widths: tuple[int, ...], seed: int) -> Cohort:
    samples, generator = cohort.samples, np.random.default_rng(seed)
    for width in widths:
        table = pd.DataFrame(generator.normal(size=(len(cohort), width)), samples.ids)
        samples = samples.with_view(f"noise{width}", table, TRANSFORMED)
    return replace(cohort, samples=samples, unlabelled=None, others=None)


def accuracy() -> pd.DataFrame:
    rows = []
    for key, aim in AIMS.items():
        result = validate(example(key), Settings(), ["ensemble", "random_forest"])
        areas = result.validation_metrics.query("metric == 'auroc'")
        area = areas.set_index(["model", "inputs"])["value"].map("{:.3f}".format)
        gains = result.added_value.query("metric == 'auroc' and model == 'ensemble'")
        gain = gains.set_index(["inputs", "reference_inputs"]).loc[BOTH, MICROBIOME]
        rows.append(
            {"Cohort": key}
            | {inputs: area["ensemble", inputs] for inputs in (MICROBIOME, METABOLITES, BOTH)}
            | {"Gain over taxa": f"{gain.value:.3f} ({gain.low:.3f} to {gain.high:.3f})"}
            | {"Forest on both": area["random_forest", BOTH], "Verdict": result.word, "Aim": aim}
        )
    return pd.DataFrame(rows)


def noise_costs() -> pd.DataFrame:
    rows = []
    for key in NOISY:
        cohort = with_noise(example(key), NOISE_WIDTHS, seed=0)
        noisy = {width: joined(MICROBIOME, f"noise{width}") for width in NOISE_WIDTHS}
        models = {("ensemble", inputs): Ensemble() for inputs in (MICROBIOME, *noisy.values())}
        metrics = summarise(cross_validate(cohort, models, make_folds(cohort, Settings())))
        area = metrics.query("metric == 'auroc'").set_index("inputs")["value"]
        costs = {f"{w} features": f"{area[MICROBIOME] - area[i]:.3f}" for w, i in noisy.items()}
        rows.append({"Cohort": key} | costs)
    return pd.DataFrame(rows)


def false_claims() -> str:
    claims = 0
    for seed in range(NULL_COHORTS):
        cohort = with_noise(simulate_cohort(effect=0, seed=seed).cohort, (20, 100), seed)
        measured = cohort.samples.view(joined(*cohort.samples.measured_views))
        result = validate(replace(cohort, samples=measured), Settings(repeats=1), ["ensemble"])
        claims += bool(result.inputs_with_signal)
    return f"Of {NULL_COHORTS} cohorts with three views of noise, {claims} claim any signal."


def memory() -> str:
    cohort = simulate_cohort(cases=WIDE[0] // 2, controls=WIDE[0] // 2).cohort
    amounts = np.random.default_rng(0).lognormal(3, 1, WIDE)
    amounts[:, :20] *= 1 + 0.5 * cohort.label.to_numpy()[:, None]
    names = [f"compound{number}" for number in range(WIDE[1])]
    tables = {
        "taxa.tsv": cohort.samples.abundance,
        "wide.tsv": pd.DataFrame(amounts, cohort.samples.ids, names),
        "metadata.tsv": cohort.label.map({1: "ill", 0: "well"}).to_frame("status"),
    }
    add = "add wide.one --abundance taxa.tsv --view compounds=wide.tsv --metadata metadata.tsv"
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        for name, table in tables.items():
            table.to_csv(Path(folder, name), sep="\t", float_format="%.5g", index_label="sample")
        cost(project, "init")
        added = cost(project, *f"{add} --label status --case ill --control well".split())
        # Further repeats take time in proportion, and no more memory than their predictions.
        (project.data_of("wide") / "dataset.yaml").write_text("repeats: 1\n")
        run = cost(project, "run", "wide")
    return (
        f"On {WIDE[0]:,} samples by {WIDE[1]:,} features, `add` peaks at "
        f"{added.peak_bytes / 1e9:.2f} GB, and `run` at {run.peak_bytes / 1e9:.2f} GB "
        f"({run.cpu:.0f} CPU seconds). The aim is under 3 GB."
    )


def main() -> None:
    print(markdown_table(accuracy()), "\nAUROC lost to a view of noise:\n", sep="\n", flush=True)
    print(markdown_table(noise_costs()), false_claims(), memory(), sep="\n\n")


if __name__ == "__main__":
    main()

"""The forest against ranger and scikit-learn, and missForest against the R package."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.cohorts import example
from benchmarks.peers import against, recorded, timed_in_r
from benchmarks.timing import Row, cpu_seconds
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.models.forest import ForestClassifier, ForestRegressor
from microbiome_assets.models.imputation import MissForest
from microbiome_assets.models.preparation import TaxonFilter

TREES = 512
RECORDED = {
    "Spain": {"ranger": 0.051, "YDF": 0.20, "LightGBM": 0.96},
    "Baxter": {"ranger": 0.14, "YDF": 0.34, "LightGBM": 2.9},
}
CLINICAL = """fit_result Hx_Prev Hx_of_Polyps Age Gender Smoke Diabetic Hx_Fam_CRC Height Weight BMI
White Native Black Asian Other Ethnic NSAID Abx Diabetes_Med"""


def rows() -> Iterator[Row]:
    for name, key in (("Spain", "pdac.spain"), ("Baxter", "crc_16s.baxter")):
        cohort = example(key)
        cohort = cohort[np.random.default_rng(0).permutation(len(cohort))]
        x = TaxonFilter().fit_transform(cohort.samples)
        yield from _forest_rows(name, x, cohort.label.to_numpy(), repeats=7)
    ages = cohort.samples.exposures["Age"].to_numpy()
    yield from _forest_rows("Baxter's ages", x, ages, repeats=3)
    large = simulate_cohort(cases=2500, controls=2500, taxa=5000).cohort
    large = large[np.random.default_rng(0).permutation(len(large))]
    x, y = large.samples.relative.to_numpy(), large.label.to_numpy()
    seconds = cpu_seconds(partial(_fit_and_predict, ForestClassifier(TREES), x, y), repeats=1)
    yield Row(f"{TREES}-tree forest, 3/4 of a simulated 5,000 x 5,000", seconds)
    yield from _imputation_rows()


def _forest_rows(name: str, x: np.ndarray, y: np.ndarray, repeats: int) -> Iterator[Row]:
    classify = y.dtype.kind == "i"
    kinds = (
        (ForestClassifier, RandomForestClassifier)
        if classify
        else (ForestRegressor, RandomForestRegressor)
    )
    ours, theirs = (
        partial(_fit_and_predict, kind(TREES, max_features="sqrt", random_state=0), x, y)
        for kind in kinds
    )
    work = f"{TREES}-tree {'forest' if classify else 'regression forest'}, 3/4 of {name}"
    seconds = cpu_seconds(ours, repeats)
    known, train = RECORDED.get(name, {}), len(x) * 3 // 4
    table = pd.DataFrame(np.column_stack([y, x]))
    split = f"x <- as.matrix(d[-1]); new <- x[-(1:{train}), ]; x <- x[1:{train}, ];"
    ranger = timed_in_r(
        "ranger",
        table,
        f"{split} y <- {'factor' if classify else 'c'}(d[1:{train}, 1])",
        f"predict(ranger(x = x, y = y, num.trees = {TREES}, min.node.size = 1, oob.error = FALSE,"
        "num.threads = 1, verbose = FALSE), new, num.threads = 1)",
        repeats,
    )
    if ranger or known:
        yield against(work, seconds, ranger or recorded("R ranger", known["ranger"]), aim=3)
    yield Row(work, seconds, "scikit-learn", cpu_seconds(theirs, repeats=2))
    if known:
        lightgbm = timed_in_r(
            "lightgbm",
            table,
            f"{split} y <- d[1:{train}, 1]",
            'predict(lgb.train(list(objective = "binary", boosting = "rf", bagging_freq = 1,'
            "bagging_fraction = 0.632, feature_fraction_bynode = 1 / sqrt(ncol(x)),"
            "min_data_in_leaf = 1, num_leaves = 128, num_threads = 1, verbose = -1),"
            f"lgb.Dataset(x, label = y), {TREES}), new)",
        )
        yield against(work, seconds, lightgbm or recorded("LightGBM", known["LightGBM"]))
        yield against(work, seconds, recorded("YDF", known["YDF"]))


def _fit_and_predict(forest, x: np.ndarray, y: np.ndarray) -> None:
    train = len(x) * 3 // 4
    forest.fit(x[:train], y[:train]).predict(x[train:])


def _imputation_rows() -> Iterator[Row]:
    """Baxter's 20 columns with a tenth hidden."""
    table = _baxter_clinical()
    hidden = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    runs = [partial(MissForest(random_state=seed).fit_transform, hidden) for seed in (1, 2, 3)]
    seconds = float(np.mean([cpu_seconds(run) for run in runs]))
    yield against("missForest, Baxter", seconds, recorded("R missForest 1.5", 2.92), aim=8)
    # From version 1.6 the package grows its forests with ranger, which would use every core.
    if peer := timed_in_r(
        "missForest",
        hidden,
        "d[] <- lapply(d, function(v) if (length(unique(v)) <= 3) factor(v) else v);"
        "options(ranger.num.threads = 1)",
        "for (seed in 1:3) { set.seed(seed); missForest(d, ntree = 100) }",
        share=1 / 3,
    ):
        yield against("missForest, Baxter", seconds, peer, aim=8)


def _baxter_clinical() -> pd.DataFrame:
    table = example("crc_16s.baxter").metadata[CLINICAL.split()]
    return table.replace({"f": "0", "m": "1"}).apply(pd.to_numeric, errors="coerce").dropna()

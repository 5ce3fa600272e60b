"""The forest against ranger, and missForest against the R package."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.cohorts import example
from benchmarks.methods.peers import against, recorded, timed_in_r
from benchmarks.timing import Row, cpu_seconds
from microbiome_assets.models.forest import ForestClassifier, ForestRegressor
from microbiome_assets.models.imputation import MissForest
from microbiome_assets.models.preparation import TaxonFilter

TREES = 512
RANGER_SECONDS = {"Spain": 0.051, "Baxter": 0.14}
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
    yield from _imputation_rows()
    yield from _wide_imputation_rows()


def _forest_rows(name: str, x: np.ndarray, y: np.ndarray, repeats: int) -> Iterator[Row]:
    classify = y.dtype.kind == "i"
    forest = (ForestClassifier if classify else ForestRegressor)(
        TREES, max_features="sqrt", random_state=0
    )
    work = f"{TREES}-tree {'forest' if classify else 'regression forest'}, {name}"
    seconds, train = cpu_seconds(partial(_fit_and_predict, forest, x, y), repeats), len(x) * 3 // 4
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
    if ranger or name in RANGER_SECONDS:
        yield against(work, seconds, ranger or recorded("R ranger", RANGER_SECONDS[name]), aim=3)


def _fit_and_predict(forest, x: np.ndarray, y: np.ndarray) -> None:
    train = len(x) * 3 // 4
    forest.fit(x[:train], y[:train]).predict(x[train:])


def _imputation_rows() -> Iterator[Row]:
    """Baxter's 20 columns with a tenth hidden."""
    table = _baxter_clinical()
    hidden = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    runs = [partial(MissForest(random_state=seed).fit_transform, hidden) for seed in (1, 2, 3)]
    seconds = float(np.mean([cpu_seconds(run) for run in runs]))
    # From version 1.6 the package grows its forests with ranger, which would use every core.
    peer = timed_in_r(
        "missForest",
        hidden,
        "d[] <- lapply(d, function(v) if (length(unique(v)) <= 3) factor(v) else v);"
        "options(ranger.num.threads = 1)",
        "for (seed in 1:3) { set.seed(seed); missForest(d, ntree = 100) }",
        share=1 / 3,
    ) or recorded("R missForest 1.5", 2.92)
    yield against("missForest, Baxter", seconds, peer, aim=8)


def _wide_imputation_rows() -> Iterator[Row]:
    """Real measurements stand in for many exposures, with a tenth of each hidden."""
    table = example("crc_mtb_16s.sinha").samples.table("metabolites")
    hidden = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    for width in (20, 200):
        runs = [
            partial(MissForest(random_state=seed).fit_transform, hidden.iloc[:, :width])
            for seed in (1, 2, 3)
        ]
        seconds = float(np.mean([cpu_seconds(run) for run in runs]))
        yield Row(f"missForest, {width} of Sinha's metabolites", seconds)


def _baxter_clinical() -> pd.DataFrame:
    table = example("crc_16s.baxter").metadata[CLINICAL.split()]
    return table.replace({"f": "0", "m": "1"}).apply(pd.to_numeric, errors="coerce").dropna()

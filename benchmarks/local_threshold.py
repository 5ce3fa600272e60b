"""The range over the cohorts of `crc` and `pdac` that have 40 controls, each scored from its
microbiome by a model of the others. Local rates are means over 1,000 draws of 30 controls, on the
remaining samples.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.cohorts import example
from benchmarks.manual import span
from microbiome_assets.cohorts.cohort import pool
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.frozen.scoring import score_frozen
from microbiome_assets.evaluation.pooled import train_pooled
from microbiome_assets.models.calibration import threshold_at
from microbiome_assets.models.predictor import Predictor

TARGET, GIVEN, DRAWS, FEWEST_REMAINING = 0.9, 30, 1000, 10
DATASETS = EXAMPLES["crc"], ("pdac.spain", "pdac.germany")


def left_out_scores() -> Iterator[pd.DataFrame]:
    for keys in DATASETS:
        for key in keys:
            others, site = [example(other) for other in keys if other != key], example(key)
            models = train_pooled(others, Settings(specificity=TARGET))
            by_inputs = {inputs: model for (_, inputs), model in models.items()}
            rows = score_frozen(Predictor.build(by_inputs, pool(others)), site).rows
            rows = rows[rows["inputs"] == MICROBIOME].drop_duplicates("group")
            yield rows.assign(label=rows["sample_id"].map(site.label)).dropna(subset="label")


def _rates(cases: np.ndarray, controls: np.ndarray, threshold: float) -> tuple[float, float]:
    return (controls < threshold).mean(), (cases >= threshold).mean()


def table() -> pd.DataFrame:
    own, local = [], []
    for rows in left_out_scores():
        cases, controls = (rows["probability"][rows["label"] == kind].to_numpy() for kind in (1, 0))
        if len(controls) >= GIVEN + FEWEST_REMAINING:
            own.append(_rates(cases, controls, rows["threshold"].iloc[0]))
            random = np.random.default_rng(0)
            deals = (np.split(random.permutation(controls), [GIVEN]) for _ in range(DRAWS))
            rates = [_rates(cases, rest, threshold_at(TARGET, given)) for given, rest in deals]
            local.append(np.mean(rates, axis=0))
    spans = [
        (title, *pd.DataFrame(found).apply(span, digits=3))
        for title, found in (("The model's own", own), ("Local", local))
    ]
    return pd.DataFrame(spans, columns=["Threshold", "Specificity", "Sensitivity"])

"""Whether a threshold from a site's own controls holds on that site's other controls.

Each cohort of `crc`, and of `pdac`, is scored by a model of the others. Its controls are then
dealt at random, again and again, into those that set the threshold and those that test it.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.cohorts import example
from microbiome_assets.cohorts.cohort import pool
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.cross_cohort import train_pooled
from microbiome_assets.evaluation.frozen.scoring import score_frozen
from microbiome_assets.models.calibration import threshold_at
from microbiome_assets.models.predictor import Predictor

TARGET, TOLERANCE, AIMED_AT = 0.9, 0.03, 30
SIZES, DRAWS, FEWEST_REMAINING = (10, 20, 30, 50, 100), 1000, 10
DATASETS = EXAMPLES["crc"], ("pdac.spain", "pdac.germany")


def left_out_scores() -> Iterator[tuple[str, pd.DataFrame]]:
    for keys in DATASETS:
        for key in keys:
            others, site = [example(other) for other in keys if other != key], example(key)
            models = train_pooled(others, Settings(specificity=TARGET))
            by_inputs = {inputs: model for (_, inputs), model in models.items()}
            rows = score_frozen(Predictor.build(by_inputs, pool(others)), site).rows
            rows = rows[rows["inputs"] == rows["scored_by"]].drop_duplicates(["inputs", "group"])
            yield key, rows.assign(label=rows["sample_id"].map(site.label)).dropna(subset="label")


def draws(rows: pd.DataFrame, size: int) -> pd.DataFrame:
    """Specificity on the remaining controls, and sensitivity, for each draw of `size` controls."""
    cases, controls = (rows["probability"][rows["label"] == kind].to_numpy() for kind in (1, 0))
    random, rates = np.random.default_rng(0), []
    for _ in range(DRAWS if len(controls) >= size + FEWEST_REMAINING else 0):
        given, remaining = np.split(random.permutation(controls), [size])
        threshold = threshold_at(TARGET, given)
        rates.append(((remaining < threshold).mean(), (cases >= threshold).mean()))
    return pd.DataFrame(rates, columns=["specificity", "sensitivity"], dtype=float)


def main() -> None:
    print("| Left out | Inputs | Controls | Specificity, before | after | 90% of draws ", end="")
    print("| Sensitivity, before | after | Aim |\n" + "|---" * 9 + "|")
    by_size: dict[int, list[pd.Series]] = {size: [] for size in SIZES}
    for key, scored in left_out_scores():
        for inputs, rows in scored.groupby("inputs", sort=False):
            called, rates = rows.groupby("label")["call"].mean(), draws(rows, AIMED_AT)
            cells = [key, inputs, (rows["label"] == 0).sum(), f"{1 - called[0]:.2f}"]
            if len(rates):
                mean, (low, high) = rates.mean(), rates["specificity"].quantile([0.05, 0.95])
                cells += [f"{mean['specificity']:.3f}", f"{low:.2f} to {high:.2f}"]
                cells += [f"{called[1]:.2f}", f"{mean['sensitivity']:.2f}"]
                cells.append("met" if abs(mean["specificity"] - TARGET) <= TOLERANCE else "missed")
            else:
                cells += ["", "", f"{called[1]:.2f}", "", "too small"]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
            for size, found in by_size.items():
                if len(specificity := draws(rows, size)["specificity"]):
                    found.append(specificity)
    print("\n| Local controls | Cohorts and inputs | Mean specificity |\n|---|---|---|")
    for size, found in by_size.items():
        means = [specificity.mean() for specificity in found]
        print(f"| {size} | {len(found)} | {min(means):.3f} to {max(means):.3f} |")


if __name__ == "__main__":
    main()

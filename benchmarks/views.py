"""The ensemble's strict AUROC on the example `multiomics`, with the default settings."""

import pandas as pd

from benchmarks.cohorts import example
from benchmarks.manual import with_interval
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME, joined
from microbiome_assets.evaluation.validation import validate

BOTH = joined(MICROBIOME, "metabolites")
INPUTS = {"Taxa": MICROBIOME, "Metabolites": "metabolites", "Both": BOTH}


def table() -> pd.DataFrame:
    rows = []
    for cohort in map(example, EXAMPLES["multiomics"]):
        result = validate(cohort, Settings(), ["ensemble"])
        area = result.validation_metrics.query("metric == 'auroc'").set_index("inputs")["value"]
        gains = result.added_value.set_index(["metric", "inputs", "reference_inputs"])
        rows.append(
            {"Cohort": cohort.name.title()}
            | {title: f"{area[inputs]:.2f}" for title, inputs in INPUTS.items()}
            | {"Gain over taxa": with_interval(gains.loc["auroc", BOTH, MICROBIOME])}
        )
    return pd.DataFrame(rows)

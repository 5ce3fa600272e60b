"""What a frozen model's scores of one cohort allow: each class's rate, and perhaps a verdict."""

import pandas as pd

from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.evaluation.diagnoses import called_share
from microbiome_assets.evaluation.results import OTHERS_CALLED


def class_rates(rows: pd.DataFrame) -> pd.DataFrame:
    """By inputs, the rate of each class that is there. Rows without a label are other diagnoses."""
    rates = []
    for inputs, own in rows.groupby("inputs", sort=False):
        classes = {
            "sensitivity": own[own["label"] == 1],
            "specificity": own[own["label"] == 0].assign(call=lambda part: 1 - part["call"]),
            OTHERS_CALLED: own[own["label"].isna()],
        }
        rates += [(inputs, m, *called_share(part)[1:]) for m, part in classes.items() if len(part)]
    return pd.DataFrame(rates, columns=["inputs", "metric", "value", "low", "high"])


def why_rates_only(rows: pd.DataFrame) -> str:
    """Why these scored rows are too few for a verdict, or ""."""
    cases, controls = (rows["group"][rows["label"] == kind].nunique() for kind in (1, 0))
    if min(cases, controls) >= FEWEST_PEOPLE_PER_CLASS:
        return ""
    return (
        f"A signal cannot be judged: that takes {FEWEST_PEOPLE_PER_CLASS} people in each class, "
        f"and there are {cases:,} among the cases and {controls:,} among the controls."
    )

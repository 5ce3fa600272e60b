"""The audit of `pdac.spain`, with 20 shuffles. The published schedule has one repeat and two
shuffles, so its rows are rough.
"""

import pandas as pd

from benchmarks.cohorts import example
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.audits.leakage import leakage_audit

LEAKS = {
    "strict": "None",
    "selection_on_all": "Species",
    "selection_and_test_epoch": "Species and epoch",
}


def table() -> pd.DataFrame:
    spain, once = example("pdac.spain"), Settings(repeats=1, gcn_schedule="published")
    default = leakage_audit(spain, Settings()).leakage_audit
    published = leakage_audit(spain, once, shuffles=2, scaling="raw").leakage_audit
    rows = []
    for title, model, audit in (
        ("Forest", "random_forest", default),
        ("MOCO-GCN", "moco_gcn", default),
        ("MOCO-GCN as published", "moco_gcn", published),
    ):
        own = audit[audit["model"] == model]
        area = own.set_index(["protocol", "labels"])["auroc"]
        for protocol in own["protocol"].unique():
            gain = area[protocol, "real"] - area["strict", "real"]
            added = "" if protocol == "strict" else f"{gain:+z.2f}"
            rows.append((title, LEAKS[protocol], added, f"{area[protocol, 'shuffled']:.2f}"))
    return pd.DataFrame(rows, columns=["Model", "Leak", "AUROC gained", "AUROC on shuffled labels"])

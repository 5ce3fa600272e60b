"""Which tests of differential abundance agree on each taxon."""

import numpy as np
import pandas as pd

from microbiome_assets.stats.basics.multiple_testing import FALSE_DISCOVERY_RATE
from microbiome_assets.stats.results import (
    AdjustedAbundance,
    DifferentialAbundance,
    MethodAgreement,
)


def method_agreement(
    adjusted: AdjustedAbundance,
    differential: DifferentialAbundance,
    ancombc: pd.DataFrame | None = None,
) -> MethodAgreement:
    """Each method's q, and how many find the taxon in the direction of the linear model."""
    ancombc = MethodAgreement.ancombc.conformed([]) if ancombc is None else ancombc
    linear = adjusted.of_view().set_index("taxon")
    others, corrected = (
        table.set_index("taxon").reindex(linear.index)
        for table in (differential.differential_abundance, ancombc)
    )
    tests = {
        "linear": (linear["q"], linear["effect"]),
        "presence": (linear["presence_q"], linear["presence_effect"]),
        "wilcoxon": (others["q"], others["auroc"] - 0.5),
        "mcc": (others["mcc_q"], others["mcc_direction"]),
    }
    if "zibb_q" in others:
        # A failed fit has no effect, and takes MCC's test.
        tests["zibb"] = others["zibb_q"], others["zibb_effect"].fillna(others["mcc_direction"])
    if len(ancombc):
        tests["ancombc"] = corrected["q"], corrected["effect"]
    q, sides = (pd.DataFrame({name: test[part] for name, test in tests.items()}) for part in (0, 1))
    opposed = sides.mul(linear["effect"], axis=0) < 0
    found = q < FALSE_DISCOVERY_RATE
    agreeing, names = found & ~opposed, np.array(list(tests))
    counts = {
        "effect": linear["effect"],
        "methods": q.notna().sum(axis=1),
        "agreeing": agreeing.sum(axis=1),
        "opposing": (found & opposed).sum(axis=1),
        "found_by": [", ".join(names[row]) for row in agreeing.to_numpy()],
    }
    table = pd.DataFrame(counts).join(q.add_suffix("_q")).reset_index()
    table = table.sort_values("agreeing", ascending=False, kind="stable", ignore_index=True)
    return MethodAgreement(method_agreement=table, ancombc=ancombc)

"""The one rule that keeps repeated samples of a subject from counting as independent evidence."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort


def one_per_subject(cohort: Cohort) -> Cohort:
    """Keep the sample with the first id of each group, in the cohort's order.

    A subject sampled both as a case and as a control goes to the class that is smaller at that
    point, so that a paired study keeps both classes. The choice never looks at abundances.
    """
    if cohort.samples.groups.is_unique:
        return cohort
    rows = pd.DataFrame(
        {
            "id": cohort.samples.ids.astype(str),
            "group": cohort.samples.groups.to_numpy(),
            "label": cohort.label.to_numpy(),
        }
    )
    rows = rows.sort_values("id").drop_duplicates(["group", "label"])
    in_both = rows["group"].duplicated(keep=False)
    kept = rows.index[~in_both].tolist()
    sizes = np.bincount(rows["label"][~in_both].astype(int), minlength=2)
    for _, pair in rows[in_both].groupby("group"):
        smaller = sizes.argmin()
        kept.append(pair["label"].eq(smaller).idxmax())
        sizes[smaller] += 1
    return cohort[sorted(kept)]

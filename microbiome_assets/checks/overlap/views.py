"""What each cohort is told of the further views that it shares with its dataset."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from microbiome_assets.checks.results import PooledCohorts
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding, listing
from microbiome_assets.cohorts.views import COMPOSITIONAL
from microbiome_assets.cohorts.views.shared import SharedView, shared_views

# A typical feature's medians lie this many interquartile ranges apart only in different units.
_OTHER_UNIT = 2


def shared_view_findings(
    cohorts: Sequence[Cohort], pooled: PooledCohorts | None = None
) -> dict[str, Finding]:
    """Why a cohort without taxa is not pooled, and which views the others are pooled on."""
    outside = (
        {}
        if not pooled
        else dict(pooled.pooled_cohorts.query("not pooled")[["cohort", "reason"]].values)
    )
    refused = {
        cohort.name: Finding.of("shared_views", False, f"It is not pooled. {outside[cohort.name]}")
        for cohort in cohorts
        if cohort.name in outside and not cohort.has_taxa
    }
    return _of_pool([cohort for cohort in cohorts if cohort.name not in outside]) | refused


def _of_pool(cohorts: Sequence[Cohort]) -> dict[str, Finding]:
    views = shared_views({cohort.name: cohort.samples for cohort in cohorts})
    if not views or len(cohorts) == 1:
        return {}
    parts, passed = [], True
    for name, shared in views.items():
        if shared.why_not:
            parts.append(f"The pooled model leaves out the view {name!r}: {shared.why_not}.")
            passed = False
            continue
        parts.append(f"The view {name!r} is pooled, with {len(shared.features):,} shared features.")
        if lacking := [cohort.name for cohort in cohorts if cohort.name not in shared.holders]:
            parts.append(f"The samples of {listing(lacking)} lack it, and use their other views.")
        if _differs_in_unit(shared):
            parts.append(
                "Its values lie far apart between the cohorts, as in different units, so a model "
                "will transfer badly. Bring them to one unit."
            )
            passed = False
    finding = Finding.of("shared_views", passed, " ".join(parts))
    return {cohort.name: finding for cohort in cohorts}


def _differs_in_unit(shared: SharedView) -> bool:
    views = list(shared.holders.values())
    if views[0].scale == COMPOSITIONAL:
        return False
    quartiles = [view.table[shared.features].quantile([0.25, 0.5, 0.75]) for view in views]
    medians = pd.DataFrame([own.loc[0.5] for own in quartiles])
    spread = pd.DataFrame([own.loc[0.75] - own.loc[0.25] for own in quartiles]).min()
    gaps = (medians.max() - medians.min())[spread > 0] / spread[spread > 0]
    return bool(len(gaps)) and bool(np.median(gaps) > _OTHER_UNIT)

"""What the pooled model's one threshold does in each left-out cohort, which a mean would hide."""

import pandas as pd

from microbiome_assets.cohorts.keys import OTHERS
from microbiome_assets.evaluation.resampling import METRICS
from microbiome_assets.evaluation.results import CrossCohort
from microbiome_assets.reports import wording
from microbiome_assets.reports.page import Block, Listing, Point
from microbiome_assets.reports.scores import headline, where
from microbiome_assets.reports.wording import percent
from microbiome_assets.tables import AnyTables

RATE_FAULTS = {"sensitivity": "misses too many cases", "specificity": "calls too many controls"}
_RATES = tuple(RATE_FAULTS)
_MOST_NAMED = 3
# A small cohort's interval is wide, so these fail by their value alone.
_LEAST_SENSITIVITY, _MOST_SHORTFALL = 0.2, 0.15


def left_out_rates(tables: AnyTables, target: float) -> pd.DataFrame:
    """A row a cohort: both rates with their intervals, and which of them fail.

    Specificity fails clearly below its `target`. Sensitivity fails clearly below what a threshold
    set in that cohort would give.
    """
    cells = where(CrossCohort.of(tables).cross_cohort_metrics, train=OTHERS)
    cells = where(cells, **headline(cells))
    rows = []
    for name, own in cells.groupby("test"):
        metrics = own.set_index("metric").reindex(METRICS)
        numbers = {
            rate + suffix: metrics[end][rate]
            for rate in _RATES
            for end, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
        }
        fails = " and ".join(failing_rates(metrics, target))
        rows.append({"cohort": name, **numbers, "fails": fails})
    table = pd.DataFrame(rows)
    return table.dropna(subset=list(_RATES), how="all") if rows else table


def failing_rates(metrics: pd.DataFrame, target: float) -> list[str]:
    """Of one model in one cohort, whose every metric has a row under its name."""
    found, cleared = (metrics.loc[rate] for rate in _RATES)
    # That figure is for 90% specificity, and says nothing of a stricter threshold.
    possible = metrics["value"]["sensitivity_at_90_specificity"] * (target <= 0.9)
    failing = (
        found["high"] < possible or found["value"] < _LEAST_SENSITIVITY,
        cleared["high"] < target or cleared["value"] < target - _MOST_SHORTFALL,
    )
    return [rate for rate, bad in zip(_RATES, failing, strict=True) if bad]


def rate_points(rates: pd.DataFrame) -> list[Point]:
    """For the opening: every cohort if they are few, and otherwise the range and the failures."""
    if rates.empty:
        return []
    failed = rates[rates["fails"] != ""]
    if len(rates) <= _MOST_NAMED:
        text = f"Sensitivity and specificity are {_named(rates)}."
    else:
        ranges = [
            f"{percent(rates[rate].min())} to {percent(rates[rate].max())}" for rate in _RATES
        ]
        text = f"Sensitivity runs from {ranges[0]}, and specificity from {ranges[1]}."
    if failed.empty:
        return [Point("In each cohort.", text)]
    for rate, fault in RATE_FAULTS.items():
        rows = failed[failed["fails"].str.contains(rate)].sort_values(rate)
        names = [f"{row['cohort']} ({rate} {percent(row[rate])})" for _, row in rows.iterrows()]
        text += f" It {fault} in {wording.listed(names, _MOST_NAMED)}." * bool(names)
    text += " Do not rely on it, or on mean rates, at a new site."
    lead = f"The threshold fails in {len(failed)} of {wording.counted(len(rates), 'cohort')}."
    return [Point(lead, text, warning=True)]


def rate_blocks(rates: pd.DataFrame) -> list[Block]:
    if rates.empty:
        return []
    shown = pd.DataFrame({"Cohort": rates["cohort"]})
    for rate in _RATES:
        ends = rates[[rate, f"{rate}_low", f"{rate}_high"]].map(percent).to_numpy()
        shown[rate.capitalize()] = [f"{value} ({low} to {high})" for value, low, high in ends]
    shown["Warning"] = [f"Low {fails}" if fails else "" for fails in rates["fails"]]
    title = "Sensitivity and specificity in each left-out cohort"
    caption = "At the threshold that the model chose on the other cohorts, with 95% intervals."
    figures = list(shown.columns[1:3])
    return [Listing("left_out_rates", title, shown, rates, caption, figures, len(rates) > 20)]


def _named(rates: pd.DataFrame) -> str:
    return "; ".join(
        f"{percent(row.sensitivity)} and {percent(row.specificity)} in {row.cohort}"
        for row in rates.itertuples()
    )

"""What in a study's design could predict the label without being biology, before any model."""

import pandas as pd

from microbiome_assets.checks.columns import Column, judge_columns
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import IN_MANIFEST, Advice, Finding, listing
from microbiome_assets.stats.study_checks import MEASURES, study_findings

_MOST_LEVELS = 100


def design_findings(cohort: Cohort, advice: Advice = IN_MANIFEST) -> list[Finding]:
    if cohort.label.nunique() < 2:
        return []
    columns = judge_columns(cohort)
    usable = [column for column in columns if column.standing != "consequence"]
    # A stated depth comes before the inferred one.
    known = {c.role: c.values for c in reversed(usable) if c.role in MEASURES}
    batches = {
        column.name: column.values.astype(str)
        for column in usable
        if column.role == "batch" or (not column.is_stated_flaw and _is_batch_like(column))
    }
    return [
        *study_findings(cohort, pd.DataFrame(batches | known)),
        _copies_of_label(columns, advice),
    ]


def why_inseparable(columns: list[Column], advice: Advice) -> str:
    """The sentences on columns within which no case can be compared with a control."""
    names = listing([column.name for column in columns], len(columns))
    text = f"Cases and controls are all but wholly separated by {names}"
    if all(column.is_stated_flaw for column in columns):
        return f"{text}, so its effect cannot be told from the disease's."
    doubt = "may be" if all(column.meaning == "unknown" for column in columns) else "seems to be"
    return (
        f"{text}, which {doubt} a site, kit, run or study, so its effect cannot be told from the "
        f"disease's. If it only follows from the diagnosis, {advice.listing('consequences')}."
    )


def _is_batch_like(column: Column) -> bool:
    levels = column.values.nunique()
    is_few = levels <= min(column.values.count() / 3, _MOST_LEVELS)
    return column.standing == "inseparable" or (column.meaning == "origin" and is_few)


def _copies_of_label(columns: list[Column], advice: Advice) -> Finding:
    copies = [column for column in columns if column.equals_label]
    parts = []
    if inseparable := [column for column in copies if column.standing == "inseparable"]:
        parts.append(why_inseparable(inseparable, advice))
    if tested := [column.name for column in copies if column.standing == "comparable"]:
        parts.append(
            f"Nearly equal to the label, and scored within: {listing(tested, len(tested))}."
        )
    if records := [column.name for column in copies if column.standing == "remark"]:
        parts.append(
            f"The classes differ wholly in {listing(records, len(records))}. If they come from "
            f"different studies or runs, {advice.listing('batch', 'that')}."
        )
    if harmless := [column.name for column in copies if column.standing == "consequence"]:
        parts.append(
            f"Taken to follow from the diagnosis: {listing(harmless, len(harmless))}. If one is a "
            f"site, kit, run or study, {advice.listing('batch')}."
        )
    message = " ".join(parts) or "No other column equals the label."
    return Finding.of("label_copies", not copies, message)

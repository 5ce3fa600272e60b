"""What a report says of its verdict: the flaw, or what remains of the score beside each one."""

import pandas as pd

from microbiome_assets.checks.results import CONFOUNDED, SIGNAL, Verdict
from microbiome_assets.checks.verdict import EXPLAINS_PART, column_title
from microbiome_assets.cohorts.views import capitalised, spoken, views_of
from microbiome_assets.reports import wording
from microbiome_assets.reports.page import Block, Listing, Point

VERDICT_METHOD = (
    "A signal was claimed only if a measured view's AUROC lay above 0.5 at a one-sided level of "
    "2.5%, which several views and their joint model shared by Holm's method; "
    "without one, the other inputs shared a one-sided level of 1%. For sequencing depth, host "
    "share and each metadata column that went with the diagnosis, the held-out scores were also "
    "compared between cases and controls alike in it, by regression on one sample per subject."
)
_MOST_NAMED, _CLEARLY = 3, 0.01
_ROLES = {"depth": "sequencing depth", "host": "host share", "age": "age"}


def verdict_points(verdict: Verdict) -> list[Point]:
    """For the opening. A plain verdict needs none, since the headline says it all."""
    points = []
    if verdict.word == CONFOUNDED:
        points.append(Point("Why.", verdict.reason, warning=True))
    elif verdict.word != SIGNAL and len(verdict.adjusted_scores):
        points.append(Point("Why.", verdict.reason))
    elif remark := verdict.verdict["remark"].iloc[0]:
        points.append(Point("Take note.", remark, warning=True))
    rows, tests = verdict.adjusted_scores, verdict.signal_tests
    # Of the inputs whose signal stands, the widest.
    standing = [inputs for inputs in rows["inputs"] if inputs in verdict.inputs_with_signal]
    rows = rows[rows["inputs"].isin(standing[-1:])]
    is_usual_suspect = rows["role"].isin(_ROLES) & (rows["label_p"] < _CLEARLY)
    rows = rows[is_usual_suspect | (rows["outcome"] == EXPLAINS_PART)]
    if verdict.word == SIGNAL and len(rows):
        # The stated and the inferred depth are one thing, of which the lower figure is given.
        rows = rows.assign(title=rows["role"].map(_ROLES).fillna(rows["column"].map(column_title)))
        rows = rows.sort_values("role", key=lambda role: ~role.isin(_ROLES), kind="stable")
        named = rows.drop_duplicates("title").head(_MOST_NAMED).itertuples()
        remains = "; ".join(f"{wording.estimate(row)} in {row.title}" for row in named)
        text = (
            "Cases and controls differ in more than the disease. "
            f"{capitalised(spoken(views_of(standing[-1])))}'s AUROC of "
            f"{tests.set_index('inputs')['auroc'][standing[-1]]:.2f} becomes, among samples that "
            f"are alike, {remains}."
        )
        points.append(Point("What remains.", text, rank=1))
    return points


def adjustment_blocks(verdict: Verdict) -> list[Block]:
    table = verdict.adjusted_scores
    if table.empty:
        return []
    shown = pd.DataFrame(
        {
            "Alike in": table["column"],
            "Goes with the label, p": table["label_p"].map(wording.probability),
            "Moves the score, p": table["profile_p"].map(wording.probability),
            "AUROC": wording.estimates(table),
            "The column": table["outcome"],
        }
    )
    title = f"{capitalised(spoken(views_of(table['inputs'].iloc[0])))}'s score"
    if table["inputs"].nunique() > 1:
        title = "Each view's score"
        shown["Inputs"] = table["inputs"].map(wording.inputs_name)
    title += " among samples that are alike"
    caption = "For every metadata column that goes with the label, and for depth and host share."
    figures = list(shown.columns[1:4])
    return [Listing("adjusted_scores", title, shown, table, caption, figures, len(table) > 10)]

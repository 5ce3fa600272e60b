"""A cohort's section on differential abundance, and its methods."""

import pandas as pd

from microbiome_assets.checks.results import CONFOUNDED, Verdict
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts import community
from microbiome_assets.reports.charts.agreement import q_by_method
from microbiome_assets.reports.lineages import lacks_taxa
from microbiome_assets.reports.page import Block, Listing, Point
from microbiome_assets.reports.sections.views import view_abundance_blocks
from microbiome_assets.stats.results import (
    AdjustedAbundance,
    DifferentialAbundance,
    MethodAgreement,
)
from microbiome_assets.tables import AnyTables

# Covariates that leave less of the label's variance than this double the intervals.
_LITTLE_LEFT = 0.25


def abundance_blocks(tables: AnyTables, verdict: Verdict) -> list[Block]:
    """What was adjusted for, every taxon, and then those that differ, unless confounded."""
    adjusted = AdjustedAbundance.of(tables)
    if not adjusted and not DifferentialAbundance.of(tables):
        return []
    notes = _adjustment(adjusted) if adjusted else []
    if lacks_taxa(tables):
        withheld = Point("Confounded.", "No feature is named as a finding.", warning=True)
        return (
            [withheld] * (verdict.word == CONFOUNDED)
            + notes
            + view_abundance_blocks(tables, verdict)
        )
    if verdict.word == CONFOUNDED:
        text = (
            "A difference here may mark the flaw and not the disease, so no taxon is named as a "
            "finding. The numbers are under the figure."
        )
        volcano = community.volcano_chart(tables, findings=False)
        return [Point("Confounded.", text, warning=True), *notes, volcano]
    blocks = [*notes, community.volcano_chart(tables), community.top_taxa_chart(tables)]
    return blocks + _agreement(tables) + view_abundance_blocks(tables, verdict)


def abundance_methods(tables: AnyTables) -> list[Point]:
    """What a methods text says of the adjusted tests."""
    if not (result := AdjustedAbundance.of(tables)) or lacks_taxa(tables):
        return []
    names = wording.listed(result.adjusted_for, 30)
    text = (
        "Each taxon's log2 abundance, relative to the median of the common taxa that did not "
        "differ, and its presence were regressed on the diagnosis"
        + f", adjusted for {names}"
        * bool(names)
        + ". If the classes' limits of detection differed, the deeper one was thinned. All of "
        "a person's samples in one class were averaged. Errors were robust and "
        "clustered by person (CR2, with Satterthwaite's degrees of freedom), and each p was "
        "raised to that of a saddlepoint score test where that was larger."
        + " ANCOM-BC (scikit-bio) used the same design."
        * bool(len(MethodAgreement.ancombc.or_empty(tables)))
    )
    return [Point("Differential abundance.", text)]


def _adjustment(result: AdjustedAbundance) -> list[Block]:
    (design,) = result.adjusted_design.itertuples()
    people = design.cases + design.controls - design.paired
    text = (
        f"The model compares {wording.counted(design.cases, 'case')} with "
        f"{wording.counted(design.controls, 'control')}"
        + f", from {design.samples:,} samples of {people:,} people" * (design.samples > people)
        + "."
    )
    for name, used, note in result.adjusted_covariates.query("note != ''").itertuples(index=False):
        text += f" As for {name}, {note}." if used else f" It does not use {name}: {note}."
    if not result.adjusted_for:
        advice = "Name whatever else differs between them, such as age, as covariates."
        return [Point("Not adjusted.", f"{text} {advice}")]
    point = Point(f"Adjusted for {wording.listed(result.adjusted_for, 30)}.", text)
    if design.label_left >= _LITTLE_LEFT:
        return [point]
    warning = (
        f" The covariates explain {wording.percent(1 - design.label_left)} of the diagnosis, so "
        "this cohort can hardly tell their effects from those of the disease."
    )
    return [point._replace(text=text + warning, warning=True)]


def _agreement(tables: AnyTables) -> list[Block]:
    table = MethodAgreement.method_agreement.or_empty(tables)
    found = table[table["agreeing"] > 0]
    if found.empty:
        return []
    top = found.head(community.MOST_TAXA)
    q = q_by_method(top)
    words = q.map(wording.probability).mask(q.isna(), wording.DASH)
    shown = pd.DataFrame(
        {
            "Taxon": wording.taxon_labels(tables, top["taxon"]),
            "Higher in": top["effect"].gt(0).map({True: "cases", False: "controls"}),
            "Agree": [f"{row.agreeing} of {row.methods}" for row in top.itertuples()],
        }
    ).join(words)
    caption = (
        "Each method's q. One agrees if that is below 0.05, in the direction of the linear model. "
        "Wilcoxon's test is never adjusted, so a taxon that only it finds may follow a covariate. "
        "ZIBB and MCC leave out a covariate that gives the diagnosis away."
    ) + wording.the_first(len(top), len(found), "that most methods find")
    title = "Which methods agree"
    return [Listing("method_agreement", title, shown, table, caption, list(shown.columns[2:]))]

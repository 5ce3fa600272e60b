"""What reports say of other diagnoses, of external cohorts and of the background."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from microbiome_assets.checks.results import SIGNAL, PooledBackground
from microbiome_assets.cohorts.keys import OTHERS
from microbiome_assets.cohorts.manifest import EXTERNAL
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.evaluation.headline import headline_model, headline_rows
from microbiome_assets.evaluation.results import RATES_ONLY, REFUSED, CrossCohort, External
from microbiome_assets.reports import wording
from microbiome_assets.reports.charts.other_cohorts import (
    RATES,
    diagnoses_among,
    diagnoses_chart,
    external_chart,
    headline_rates,
    share_words,
)
from microbiome_assets.reports.page import (
    Answer,
    Block,
    Listing,
    Point,
    Section,
    cohort_links,
    render,
)
from microbiome_assets.reports.scores import where
from microbiome_assets.reports.sections import listings
from microbiome_assets.reports.sections.common import methods_section
from microbiome_assets.reports.wording import counted, listed, percent
from microbiome_assets.tables import AnyTables

_MOST_NAMED = 2


def diagnosis_points(tables: AnyTables, specificity: float) -> list[Point]:
    """For the opening: how often other patients are called a case, or that nobody knows."""
    found, lead = diagnoses_among(tables), "Other diagnoses."
    if not found or found.other_diagnoses.empty:
        return [Point(lead, "How often other patients are called a case was not tested.")]
    shares, overall = found.other_diagnoses, found.all_other_diagnoses.iloc[0]
    who = shares["diagnosis"].iloc[0] if len(shares) == 1 else f"{len(shares)} other diagnoses"
    text = f"Of {counted(int(overall.samples), 'sample')} with {who}, {share_words(overall)} "
    text += "are called a case"
    if len(shares) > 1:
        # By the interval's low end, so that a diagnosis of two samples does not lead.
        worst = shares.nlargest(_MOST_NAMED, "low").itertuples()
        text += ": " + listed(f"{percent(row.value)} with {row.diagnosis}" for row in worst)
    is_high = max(overall.low, shares["low"].max()) > 1 - specificity
    text += f". The threshold is set to call {percent(1 - specificity)} of controls."
    text += _controls_called(tables, found.other_diagnoses_by_cohort, specificity)
    return [Point(lead, text, warning=bool(is_high))]


def _controls_called(tables: AnyTables, scored: pd.DataFrame, specificity: float) -> str:
    """Where the threshold fails in a left-out cohort, its patients' calls are not their illness."""
    matrix = CrossCohort.cross_cohort_metrics.or_empty(tables)
    own = headline_rows(scored, "cohort")[["cohort", "inputs"]].drop_duplicates()
    rows = where(matrix, train=OTHERS, metric="specificity")
    rows = rows.merge(own.rename(columns={"cohort": "test"}))
    rows = rows[(rows["model"] == headline_model(rows["model"])) & (rows["high"] < specificity)]
    each = [f"{percent(1 - row.value)} of those of {row.test}" for row in rows.itertuples()]
    return f" With the cohort left out, it calls {listed(each, _MOST_NAMED + 1)}." if each else ""


def external_points(tables: AnyTables) -> list[Point]:
    """For the opening: what the newest version does in the external cohorts."""
    external = External.of(tables)
    if not external or external.external_outcomes.empty:
        return []
    outcomes = external.newest
    rates = headline_rates(external).merge(outcomes[["version", "cohort", "outcome"]])
    parts = []
    if len(areas := rates[(rates["metric"] == "auroc") & (rates["outcome"] == SIGNAL)]):
        each = (f"{wording.estimate(row)} in {row.cohort}" for row in areas.itertuples())
        parts.append(f"The AUROC is {listed(each, _MOST_NAMED + 1)}.")
    for metric in ("sensitivity", "specificity"):
        if len(
            own := rates["value"][(rates["metric"] == metric) & (rates["outcome"] == RATES_ONLY)]
        ):
            ends = " to ".join(dict.fromkeys(map(percent, (own.min(), own.max()))))
            where = counted(len(own), "cohort that gives", "cohorts that give")
            parts.append(f"{RATES[metric]} is {ends} in {where} no AUROC.")
    doubts = outcomes[~outcomes["outcome"].isin([SIGNAL, RATES_ONLY])].groupby("outcome")["cohort"]
    parts += [f"{wording.plain(str(word))}: {listed(names, 3)}." for word, names in doubts]
    lead = counted(len(outcomes), "external cohort") + "."
    return [Point(lead, " ".join(parts), warning=bool(len(doubts)))] if parts else []


def is_tested_outside(tables: AnyTables) -> bool:
    """Whether an external cohort gave the newest version an AUROC."""
    external = External.of(tables)
    return bool(external) and not external.newest["outcome"].isin([RATES_ONLY, REFUSED]).all()


def closing_lines(tables: AnyTables, specificity: float) -> list[tuple[str, str]]:
    """The same points for the end of `run`, where there is something to tell."""
    tested = len(diagnoses_among(tables).other_diagnoses)
    points = [*external_points(tables), *diagnosis_points(tables, specificity)[: bool(tested)]]
    return [(point.lead.removesuffix("."), point.text) for point in points]


def diagnosis_blocks(tables: AnyTables) -> list[Block]:
    found = diagnoses_among(tables)
    blocks: list[Block] = []
    if found and len(rows := found.other_diagnoses_by_cohort):
        shown = _titled(rows[["diagnosis", "cohort", "inputs", "samples"]])
        shown["Inputs"] = rows["inputs"].map(wording.inputs_name)
        shown["Called a case"] = [share_words(row) for _, row in rows.iterrows()]
        title, figures = "Each diagnosis by cohort and inputs", list(shown.columns[-2:])
        listing = Listing("diagnoses_by_cohort", title, shown, rows, "", figures, len(rows) > 10)
        blocks += [diagnoses_chart(tables), listing]
    if found and len(rows := found.unscored_diagnoses):
        title = f"{counted(rows['samples'].sum(), 'sample')} of other diagnoses not scored"
        blocks.append(Listing("unscored_diagnoses", title, _titled(rows), rows, folded=True))
    return blocks


def external_blocks(tables: AnyTables) -> list[Block]:
    external = External.of(tables)
    if not external or external.external_outcomes.empty:
        return []
    outcomes = external.external_outcomes.drop(columns="fingerprint")
    outcomes = outcomes.sort_values("version", ascending=False, kind="stable", ignore_index=True)
    rates, pairs = headline_rates(external), outcomes[["version", "cohort"]]
    scores = _titled(pairs)
    for metric, title in RATES.items():
        own = pairs.merge(rates[rates["metric"] == metric], how="left")
        words = wording.estimate if metric == "auroc" else share_words
        if own["value"].notna().any():
            scores[title] = [
                wording.DASH if pd.isna(r.value) else words(r) for _, r in own.iterrows()
            ]
    scores["Outcome"] = outcomes["outcome"].map(wording.plain)
    title, figures = "Every version on every external cohort", list(scores.columns[2:-1])
    caption = "No version is trained on these cohorts, and none is promoted or held back by them."
    counts = "Shared samples are of people that the version was trained on, and are not scored."
    has_doubts = not external.newest["outcome"].isin([SIGNAL, RATES_ONLY]).all()
    return [
        external_chart(tables),
        Listing(
            "external_metrics",
            title,
            scores,
            rates,
            caption,
            figures,
            len(scores) > 24,
            cohort_links(pairs["cohort"]),
        ),
        Listing(
            "external_outcomes",
            "Who was scored, and what may be claimed",
            _titled(outcomes.drop(columns="outcome")),
            outcomes,
            counts,
            folded=not has_doubts,
        ),
    ]


def background_points(tables: AnyTables) -> list[Point]:
    """For the opening, only if a background cohort could not be used."""
    rows = PooledBackground.pooled_background.or_empty(tables).query("not pooled")
    text = f"The taxa of {listed(rows['cohort'], 3)} cannot be pooled with the training cohorts'."
    return [Point("Background not used.", text, warning=True)] if len(rows) else []


def background_blocks(tables: AnyTables) -> list[Block]:
    if not len(rows := PooledBackground.pooled_background.or_empty(tables)):
        return []
    shown = _titled(rows).assign(Pooled=rows["pooled"].map({True: "Yes", False: "No"}))
    title = counted(len(rows), "background cohort")
    caption = "Their controls and other diagnoses join the training as non-cases."
    return [
        Listing(
            "background",
            title,
            shown,
            rows,
            caption,
            ["Samples"],
            len(rows) > 20,
            cohort_links(rows["cohort"]),
        )
    ]


def role_methods(tables: AnyTables) -> list[Point]:
    sentences = []
    if len(diagnoses_among(tables).get("other_diagnoses", ())):
        sentences.append(
            "Samples of other diagnoses were scored only by models that had not seen their person, "
            "and the share called a case has a Wilson interval at the number of people."
        )
    if PooledBackground.pooled_background.or_empty(tables)["pooled"].any():
        sentences.append(
            "The microbiome part of the pooled model also learned from background cohorts, as "
            "non-cases. The threshold was set without them, and each was scored only by a fit "
            "that left it out."
        )
    if len(External.external_outcomes.or_empty(tables)):
        sentences.append(
            "External cohorts were scored by the saved model, without the people that it was "
            "trained on and without variables that give their labels away."
        )
    return [Point("Other patients and cohorts.", " ".join(sentences))]


def role_report(key: str, role: str, tables: AnyTables, about: Mapping[str, Any]) -> str:
    """The page of a cohort that has no analysis of its own: what it is for, and its checks."""
    checked = CheckedCohort.of(tables)
    counts = checked.diagnoses.query("diagnosis != ''")["diagnosis"].value_counts()
    use = (
        "Every version of the dataset's model is scored on it, and none is trained on it."
        if role == EXTERNAL
        else "Its non-cases join the training of the dataset's model."
    )
    where = f"See the report of the dataset {key.partition('.')[0]}."
    points = [
        Point("What it is for.", f"{use} {where}"),
        *listings.warning_points(checked.findings),
    ]
    opening = Answer(f"This cohort is {role}, and has no model of its own.", False, (), points)
    rows = counts.rename("samples").reset_index()
    sections = [
        Section("Samples", [Listing("diagnoses", "By diagnosis", _titled(rows), rows)]),
        Section("Checks", listings.check_listings(checked.findings)),
        methods_section([], about),
    ]
    return render(
        "Cohort", key, [counted(counts.sum(), "sample")], opening, sections, about, tables
    )


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=wording.plain).astype(str)

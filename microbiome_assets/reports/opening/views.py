"""What the opening of a report says of measured views beside the microbiome, or in its place."""

from collections.abc import Iterator, Sequence

import pandas as pd

from microbiome_assets.cohorts.views import joined, spoken
from microbiome_assets.evaluation.results import CrossCohort
from microbiome_assets.reports import wording
from microbiome_assets.reports.page import Point
from microbiome_assets.reports.scores import first, headline, where
from microbiome_assets.reports.wording import estimate
from microbiome_assets.tables import AnyTables

# The opening is one screen, and the section on performance has every view.
MOST_VIEWS = 4


def subject(views: Sequence[str]) -> str:
    """Measured views as the subject of a verb in the singular."""
    return "the measured data" if views[1:] else spoken(views)


def mixed_evidence(views: Sequence[str], carriers: Sequence[str], setting: str) -> str:
    """The headline where the `carriers` beat chance alone, and the whole model does not."""
    others = "the other views" if views[1:] else "the clinical variables"
    return (
        f"The evidence is mixed {setting}: {subject(carriers or views)} alone does better than "
        f"chance, but not clearly so together with {others}."
    )


def each_view(
    views: Sequence[str], metrics: pd.DataFrame, gains: pd.DataFrame, predictions: pd.DataFrame
) -> Iterator[Point]:
    """Each view's AUROC alone, and what it adds to the first. `metrics` has a column `signal`."""
    if not views[1:]:
        return
    sentences, sizes = [], predictions.groupby("inputs")["sample_id"].nunique()
    for view in views[:MOST_VIEWS]:
        if (alone := first(metrics, inputs=view, metric="auroc")) is None:
            continue
        text = f"{wording.inputs_name(view)} alone: {wording.point(alone)}"
        if view in sizes and sizes[view] < sizes.max():
            text += f" in the {sizes[view]:,} samples that have it"
        text += ", no clear signal" * (not alone["signal"])
        both = joined(views[0], view)
        if (gain := first(gains, inputs=both, reference_inputs=views[0])) is not None:
            is_sound = metrics["signal"][metrics["inputs"] == both].any()
            text += f"; added to {subject(views[:1])}, {estimate(gain, signed=True)}, "
            text += reading(gain, bool(is_sound))
        sentences.append(f"{text}.")
    if rest := views[MOST_VIEWS:]:
        sentences.append(f"See Performance for {wording.listed(rest)}.")
    yield Point("What each view adds.", " ".join(sentences))


def narrower_tests(tables: AnyTables) -> str:
    """A sentence on the left-out cohorts that could not test the headline model's inputs."""
    held_out = CrossCohort.held_out_predictions.or_empty(tables)
    main = headline(held_out)
    if not (others := sorted({*held_out["test"]} - {*where(held_out, **main)["test"]})):
        return ""
    return (
        f" It leaves out {wording.listed(others)}, where not all of its inputs can be used. Scores "
        "from fewer inputs include more cohorts, so compare them only by what a view adds."
    )


def reading(gain: pd.Series, beats_chance: bool) -> str:
    """What a difference in AUROC shows."""
    if gain["low"] > 0:
        return "a clear gain" if beats_chance else "but not to a score that beats chance"
    if gain["high"] < 0:
        return "a clear loss"
    return "so no gain is shown: the interval includes zero"

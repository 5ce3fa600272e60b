"""What an external validation opens with. Only its verdict allows a claim."""

from collections.abc import Iterator

import pandas as pd

from microbiome_assets.checks.results import CONFOUNDED, SIGNAL
from microbiome_assets.cohorts.views import VARIABLE_KINDS, measured_in, views_of
from microbiome_assets.evaluation.frozen.results import Evaluation
from microbiome_assets.evaluation.frozen.scoring import LOCAL_CONTROL, LOCAL_PERSON, OF_THE_MODEL
from microbiome_assets.evaluation.results import RATES_ONLY
from microbiome_assets.reports import wording
from microbiome_assets.reports.journal.subgroups import stage_points
from microbiome_assets.reports.opening.answer import auroc_tile, grade_of
from microbiome_assets.reports.opening.views import mixed_evidence, subject
from microbiome_assets.reports.page import Answer, Point, Tile
from microbiome_assets.reports.scores import first
from microbiome_assets.reports.sections import listings
from microbiome_assets.reports.sections.left_out_rates import RATE_FAULTS, failing_rates
from microbiome_assets.reports.sections.other_cohorts import diagnosis_points
from microbiome_assets.reports.sections.verdicts import verdict_points
from microbiome_assets.reports.wording import counted, percent

_RATES = {"sensitivity": "of cases", "specificity": "of controls"}


def opening(result: Evaluation) -> Answer:
    caveats = [
        *(Point("Take note.", note, warning=True) for note in result.notes.query("warning").note),
        *listings.warning_points(result.findings),
        *_left_out(result),
    ]
    if result.word == CONFOUNDED:
        text = "Every figure below may come from that flaw alone. None validates the model."
        points = [*verdict_points(result), Point("What follows.", text), *caveats]
        claim = "Confounded: the scores in these samples cannot be put down to the disease."
        return Answer(claim, False, (), points)
    points = [
        Point("What was tested.", _what_was_tested(result)),
        *([Point("Why.", result.reason)] if result.word == RATES_ONLY else verdict_points(result)),
        *_threshold(result),
        *_calibration(result),
        *stage_points(result),
        *diagnosis_points(result, result.evaluated["specificity"].iloc[0]),
        *caveats,
    ]
    claim, is_signal = _claim(result), result.word == SIGNAL
    claim += " Mind the warnings below." * (is_signal and any(point.warning for point in points))
    return Answer(claim, is_signal, list(_tiles(result)), points)


def _claim(result: Evaluation) -> str:
    inputs, area = result.evaluated["inputs"].iloc[0], first(result.metrics, metric="auroc")
    if result.word == RATES_ONLY or area is None:
        return "These samples test the threshold, but cannot show that the model finds the disease."
    views, passed = measured_in(inputs), result.inputs_with_signal
    if result.word != SIGNAL:
        if passed:
            return f"No signal in {subject(views)} in these samples: only clinical variables help."
        return "No signal: the model does not do clearly better than chance in these samples."
    if inputs not in passed:
        return mixed_evidence(views, [view for view in views if view in passed], "in these samples")
    return f"The model tells cases from controls {grade_of(area['value'])} in these new samples."


def _tiles(result: Evaluation) -> Iterator[Tile]:
    inputs = result.evaluated["inputs"].iloc[0]
    names = dict.fromkeys([inputs, *measured_in(inputs)[:1]])
    for name in names if result.word != RATES_ONLY else ():
        if (row := first(result.validation_metrics, inputs=name, metric="auroc")) is not None:
            yield auroc_tile(wording.inputs_name(name) + " alone" * (len(views_of(name)) == 1), row)
    for rate, meaning in _RATES.items():
        if (row := first(result.metrics, metric=rate)) is not None:
            interval = f"95% CI {percent(row.low)} to {percent(row.high)}"
            yield Tile(rate.capitalize(), percent(row.value), meaning, interval)


def _what_was_tested(result: Evaluation) -> str:
    about, people = result.evaluated.iloc[0], result.checked_cohort["group"].nunique()
    text = (
        f"{about['model'][:1].upper()}{about['model'][1:]}, as it was saved, on "
        f"{counted(people, 'person', 'people')}. Nothing was refitted."
    )
    if not VARIABLE_KINDS.keys().isdisjoint(views_of(about["inputs"])):
        text += f" The rates are for {wording.inputs_name(about['inputs']).lower()}."
    return text


def _threshold(result: Evaluation) -> Iterator[Point]:
    about = result.evaluated.iloc[0]
    where = f"controls of {about['site']}" if about["site"] else "the training samples"
    text = f"It was set on {where} for {percent(about['specificity'])} specificity."
    failing = failing_rates(result.metrics.set_index("metric"), about["specificity"])
    if not failing:
        yield Point("The threshold.", text)
    else:
        text = f"It {' and '.join(RATE_FAULTS[rate] for rate in failing)} here. {text}"
        text += " The threshold command sets one from this site's own controls." * (
            not about["site"] and result.word in (SIGNAL, RATES_ONLY)
        )
        yield Point("The threshold does not carry over.", text, warning=True)


def _calibration(result: Evaluation) -> Iterator[Point]:
    intercept, slope = (first(result.calibration, metric=name) for name in ("intercept", "slope"))
    if intercept is None or result.word != SIGNAL:
        return
    own = result.scores[result.scores["status"] != "other"]
    text = (
        f"The mean probability is {percent(own['probability'].mean())}, where "
        f"{percent((own['status'] == 'case').mean())} are cases"
    )
    text += _side(intercept, 0, ": clearly too high", ": clearly too low") + "."
    if slope is not None:
        reading = _side(slope, 1, "too extreme", "too timid")
        text += f" The slope is {wording.estimate(slope)}, where 1 is right"
        text += f": the probabilities are {reading}." if reading else "."
    yield Point("Calibration.", text)


def _side(row: pd.Series, ideal: float, below: str, above: str) -> str:
    return below if row["high"] < ideal else above if row["low"] > ideal else ""


def _left_out(result: Evaluation) -> Iterator[Point]:
    """Those that the model's side ruled out. The flow of samples has the rest."""
    reasons = result.excluded_samples["reason"].str.replace(r"(?s):.*", "", regex=True)
    counts = reasons[reasons.isin(OF_THE_MODEL)].value_counts()
    if len(counts):
        text = "; ".join(f"{counted(count, 'sample')}, {why}" for why, count in counts.items())
        is_planned = counts.index.isin([LOCAL_CONTROL, LOCAL_PERSON]).all()
        yield Point("Left out.", f"{text}.", warning=not is_planned)

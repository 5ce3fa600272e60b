"""The answer in plain words: how well, how sure, and what each view adds.

Only the verdict allows a claim of a signal. A difference is clear where its interval says so.
"""

from collections.abc import Iterator, Sequence

import pandas as pd

from microbiome_assets.checks.results import CONFOUNDED, SIGNAL, Verdict
from microbiome_assets.checks.signal import CHANCE
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import (
    CLINICAL,
    EXPOSOME,
    VARIABLE_KINDS,
    Scale,
    capitalised,
    joined,
    measured_in,
    views_of,
    with_markers,
)
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.reports import wording
from microbiome_assets.reports.opening.views import each_view, mixed_evidence, reading, subject
from microbiome_assets.reports.page import Answer, Point, Tile
from microbiome_assets.reports.scores import (
    clinical_variables,
    first,
    headline,
    sets_threshold,
    unused_variables,
    where,
)
from microbiome_assets.reports.sections.verdicts import verdict_points
from microbiome_assets.reports.wording import estimate, percent

# One variable carries the exposome when it has this share of the exposome's lead over chance.
_CARRYING_SHARE = 0.75
_GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.0, "only weakly"))
_TESTED = 10_000
_FEW = 3


def answer(
    scores: Validation,
    verdict: Verdict,
    settings: Settings,
    setting: str,
    evidence: str,
    caveats: Sequence[Point] = (),
    *,
    clinical: Sequence[str] | None = None,
    on_rates: Sequence[Point] = (),
) -> Answer:
    """The opening of a report.

    Args:
        setting: Where the scores hold, as the end of the headline.
        evidence: What the interval rests on.
        caveats: Points of the caller's own, to end with.
        clinical: The clinical variables that the model used, if `scores` do not tell.
        on_rates: Points on where the threshold holds. After a warning, no mean rate is given.
    """
    main = headline(scores.validation_metrics)
    metrics = where(scores.validation_metrics, model=main["model"])
    gains = where(scores.added_value, model=main["model"], metric="auroc")
    views, widest = measured_in(main["inputs"]), with_markers(main["inputs"])
    named = *views, joined(*views), EXPOSOME, widest, main["inputs"]
    metrics = metrics.assign(signal=metrics["inputs"].isin(verdict.inputs_with_signal))
    areas = {name: first(metrics, inputs=name, metric="auroc") for name in named}
    area = areas[main["inputs"]]
    if area is None:
        points = [*verdict_points(verdict), *caveats]
        return Answer("No signal: no model could be scored on held-out samples.", False, (), points)
    if verdict.word == CONFOUNDED:
        return _confounded(verdict, area, setting, caveats)
    own = where(metrics, inputs=main["inputs"])
    rates = first(own, metric="sensitivity"), first(own, metric="specificity")
    if any(point.warning for point in on_rates):
        rates = None, None
    clinical = clinical_variables(scores) if clinical is None else clinical
    gain = first(gains, inputs=main["inputs"], reference_inputs=EXPOSOME)

    tiles = [
        auroc_tile(wording.inputs_name(name) + " alone" * (len(views_of(name)) == 1), score)
        for name in dict.fromkeys([main["inputs"], joined(*views), EXPOSOME])
        if (score := areas[name]) is not None
    ]
    if gain is not None:
        tiles.append(auroc_tile(f"What {subject(views)} adds", gain, signed=True))
    points = [
        Point("How well.", _how_well(area, *rates, settings)),
        *(on_rates if _has_signal(area) else [point for point in on_rates if point.warning]),
        Point("How sure.", f"The 95% interval is {wording.span(area)}. {evidence}"),
        *each_view(views, metrics, gains, scores.predictions),
        Point(f"What {subject(views)} adds.", _what_it_adds(gain, area, areas[EXPOSOME], clinical)),
        *verdict_points(verdict),
        *_with_tests(scores, areas[widest], gains),
        *(_in_practice(*rates, settings.disease_prevalence) if _has_signal(area) else ()),
        *_kept_out(scores),
        *_carrying_variable(scores, areas[EXPOSOME]),
        *caveats,
    ]
    claim, is_signal = _headline(areas, main["inputs"], setting, gain), verdict.word == SIGNAL
    if is_signal and any(point.warning for point in points):
        claim += " Mind the warnings below."
    return Answer(claim, is_signal, tiles, points)


def _confounded(
    verdict: Verdict, area: pd.Series, setting: str, caveats: Sequence[Point]
) -> Answer:
    text = (
        f"The AUROC of {estimate(area)}, and every difference between cases and controls below, "
        "may come from that flaw alone. These samples are not pooled with sound cohorts, and their "
        "model is not used for predictions."
    )
    points = [*verdict_points(verdict), Point("What follows.", text), *caveats]
    claim = f"Confounded: the scores {setting} cannot be put down to the disease."
    return Answer(claim, False, (), points)


def grade_of(auroc: float) -> str:
    return next(words for least, words in _GRADES if round(auroc, 2) >= least)


def _has_signal(auroc: pd.Series | None) -> bool:
    return auroc is not None and bool(auroc["signal"])


def auroc_tile(label: str, row: pd.Series, signed: bool = False) -> Tile:
    return Tile(label, wording.point(row, signed), "AUROC", f"95% CI {wording.span(row, signed)}")


def _headline(
    areas: dict[str, pd.Series | None], main: str, setting: str, gain: pd.Series | None
) -> str:
    area = areas[main]
    assert area is not None
    views = measured_in(main)
    it, carriers = subject(views), [view for view in views if _has_signal(areas[view])]
    if not carriers and not _has_signal(areas[joined(*views)]):
        if _has_signal(areas[EXPOSOME]) or _has_signal(area):
            return f"No signal in {it} {setting}: only clinical variables beat chance."
        if _has_signal(areas[with_markers(main)]):
            return f"No signal in {it} {setting}: only the model with markers beats chance."
        return f"No signal: the model does not do clearly better than chance {setting}."
    if not _has_signal(area):
        return mixed_evidence(views, carriers, setting)
    grade = grade_of(area["value"])
    if gain is not None and not gain["low"] > 0:
        claim = (
            f"The model tells cases from controls {grade} {setting}, but {it} adds no clear gain "
            "to the clinical variables."
        )
    elif main in views:
        claim = f"{capitalised(it)} tells cases from controls {grade} {setting}."
    else:
        parts = wording.listed([*views, *["clinical variables"] * (EXPOSOME in views_of(main))])
        claim = f"{capitalised(parts)} tell cases from controls {grade} {setting}."
    if carriers and carriers != views:
        claim += f" Of the measured views, only {wording.listed(carriers)} beat chance alone."
    return claim


def _how_well(
    area: pd.Series, found: pd.Series | None, cleared: pd.Series | None, settings: Settings
) -> str:
    text = (
        f"Given one case and one control, the model ranks the case higher {percent(area['value'])} "
        "of the time (the AUROC), where guessing gets 50%."
    )
    if area["high"] < CHANCE:
        text += " That is clearly worse than guessing, as when labels are swapped."
    elif not _has_signal(area):
        text += " Chance could explain that, so the model should not be used."
        if area["high"] >= 0.7:
            text += " A real signal is not ruled out: it would take more samples to tell."
    elif found is not None and cleared is not None and sets_threshold(area["model"]):
        text += (
            f" With its threshold set on training data for {percent(settings.specificity)} "
            f"specificity, it finds {percent(found['value'])} of the cases and clears "
            f"{percent(cleared['value'])} of the controls."
        )
        if cleared["high"] < settings.specificity:
            text += " That is clearly short of the target: the threshold does not carry over."
    return text


def _what_it_adds(
    gain: pd.Series | None, area: pd.Series, clinical: pd.Series | None, names: Sequence[str]
) -> str:
    if gain is None or clinical is None:
        return (
            "Not known: the model was given no exposure, such as age, to compare it with "
            "(covariates are not predictors). If cases and controls differ in such things, part of "
            "any score may come from that."
        )
    inflated = bool(gain["low"] > 0 and round(clinical["value"], 2) < CHANCE)
    which = f" ({'only ' * (len(names) <= _FEW)}{wording.listed(names, 6)})" * bool(names)
    return (
        f"Clinical variables{which} alone reach an AUROC of {wording.point(clinical)}. Adding "
        f"{subject(measured_in(area['inputs']))} changes it by {estimate(gain, signed=True)} on "
        f"the same samples, {reading(gain, _has_signal(area))}."
    ) + " Part of that only makes up for a clinical score below chance." * inflated


def _with_tests(scores: Validation, area: pd.Series | None, gains: pd.DataFrame) -> Iterator[Point]:
    if area is None:
        return
    tests = _single(scores, "tests")
    if len(scores.single_variables) and tests.empty:
        yield Point("With markers.", "No clinical test (marker) could be used: see the checks.")
        return
    which = f": {wording.listed(tests['variable'])}" * bool(len(tests))
    text = f"With the clinical tests (markers{which}) as well, the AUROC is {estimate(area)}."
    for best in tests.head(1).itertuples():
        text += f" {best.variable} alone gives {best.auroc:.2f} where it was measured."
    gain = first(gains, inputs=area["inputs"], reference_inputs=CLINICAL)
    if gain is not None:
        text += (
            " Over everything that is known without sequencing, "
            f"{subject(measured_in(area['inputs']))} adds {estimate(gain, signed=True)}, "
            f"{reading(gain, _has_signal(area))}."
        )
    yield Point("With markers.", text, rank=1)


def _in_practice(
    found: pd.Series | None, cleared: pd.Series | None, prevalence: float
) -> Iterator[Point]:
    if found is None or cleared is None:
        return
    tested = _TESTED
    while tested * prevalence < 10:
        tested *= 10
    ill = round(tested * prevalence)
    hits, alarms = ill * found["value"], (tested - ill) * (1 - cleared["value"])
    text = (
        f"If {percent(prevalence)} of {tested:,} people tested have the disease, the model would "
        f"flag about {hits:,.0f} of those {ill:,}, and {alarms:,.0f} people who do not have it."
    )
    if not alarms:
        text += " No false alarm was seen, but a larger study would very likely find some."
    elif hits:
        text += f" So {percent(hits / (hits + alarms))} of its alarms would be right."
    yield Point("In practice.", text, rank=3)


def _carrying_variable(scores: Validation, clinical: pd.Series | None) -> Iterator[Point]:
    exposures = _single(scores, "variables")
    if clinical is None or not _has_signal(clinical) or len(exposures) < 2:
        return
    best = exposures.iloc[0]
    if best["auroc"] - CHANCE >= _CARRYING_SHARE * (clinical["value"] - CHANCE):
        text = (
            f"{best['variable']} alone gives an AUROC of {best['auroc']:.2f}, against "
            f"{wording.point(clinical)} for all the clinical variables together; the next best "
            f"gives {exposures['auroc'].iloc[1]:.2f}. If it is a symptom of the disease, or "
            "reflects how the controls were recruited, scores that use it will not hold in "
            "screening."
        )
        yield Point("One variable carries the clinical score.", text, warning=True)


def _kept_out(scores: Validation) -> Iterator[Point]:
    if unused := unused_variables(scores):
        text = f"The models did not use {wording.listed(unused)}. The checks say why."
        yield Point("Kept out.", text, rank=3)


def _single(scores: Validation, scale: Scale) -> pd.DataFrame:
    """The variables on a scale, best first, without those that were kept from the models."""
    roles = [kind.role for kind in VARIABLE_KINDS.values() if kind.scale == scale]
    table = scores.single_variables.dropna(subset="auroc")
    table = table[table["kind"].isin(roles)]
    return table[~table["variable"].isin(unused_variables(scores))].sort_values(
        "auroc", ascending=False
    )

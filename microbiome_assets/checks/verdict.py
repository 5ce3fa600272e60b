"""One verdict on whether the measured views tell cases from controls: all that may be claimed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.checks.adjustment import Adjusted, ScoredCohort, adjust
from microbiome_assets.checks.columns import INFERRED_DEPTH, Column
from microbiome_assets.checks.design import why_inseparable
from microbiome_assets.checks.results import CONFOUNDED, NO_SIGNAL, SIGNAL, Verdict
from microbiome_assets.checks.signal import CHANCE, main_tests, signal_tests
from microbiome_assets.cohorts.findings import IN_MANIFEST, Advice
from microbiome_assets.cohorts.views import capitalised, measured_in, spoken, views_of

HARMLESS, EXPLAINS_PART = "is harmless", "explains part"
UNCLEAR, EXPLAINS = "leaves doubt", "explains it"
# Lenient, since a column that is not scored within can never be caught.
_GOES_WITH_LABEL = 0.2
_LENIENT_LEVEL, _LEVEL, _STRICT_LEVEL = 0.25, 0.05, 0.01
_ALWAYS_TESTED = ("depth", "host")
_NOTABLE_FALL = 0.02
# A column that leaves more of the label's variance unexplained is only loosely tied to it.
_WEAK_TIE = 0.75


def judge(
    aurocs: pd.DataFrame,
    scored: Mapping[str, Sequence[ScoredCohort]] | None = None,
    remark: str = "",
    advice: Advice = IN_MANIFEST,
) -> Verdict:
    """The verdict on one model.

    A flaw that explains any view's signal confounds it, since the headline model has every view.

    Args:
        aurocs: Its AUROC on each of its inputs, with the interval.
        scored: By the inputs of `main_tests`, its held-out scores in one cohort or in several.
        remark: Ends the reason.
    """
    tests, scored = signal_tests(aurocs), scored or {}
    cohorts: Sequence[ScoredCohort] = next(iter(scored.values()), ())
    inseparable = [column for column in _columns_of(cohorts) if column.standing == "inseparable"]
    adjusted = Verdict.adjusted_scores.conformed([])
    if tests.empty:
        word, reason = NO_SIGNAL, "No model could be scored on held-out samples."
    elif inseparable:
        word, reason = (
            CONFOUNDED,
            why_inseparable(list({c.name: c for c in inseparable}.values()), advice),
        )
    else:
        passed, areas = set(tests["inputs"][tests["signal"]]), aurocs.set_index("inputs")
        found = [
            _tried(inputs, areas.loc[inputs], inputs in passed, scored.get(inputs, ()), advice)
            for inputs in main_tests(tests["inputs"]) or tests["inputs"][:1]
        ]
        adjusted = pd.concat([adjusted, *(one.adjusted for one in found)], ignore_index=True)
        has_variables = tests["inputs"].map(lambda inputs: measured_in(inputs) != views_of(inputs))
        word, reason = _together(found, bool((tests["signal"] & has_variables).any()))
        fallen = [one.inputs for one in found if one.inputs in passed and one.word != SIGNAL]
        tests.loc[tests["inputs"].isin(fallen), "signal"] = False
        if word != SIGNAL:
            tests["signal"] &= has_variables & (not fallen)
    if word == CONFOUNDED:
        tests["signal"] = False
    for cohort in cohorts:
        if records := [repr(c.name) for c in cohort.columns.values() if c.standing == "remark"]:
            who = f"In {cohort.name}, cases" if cohorts[1:] else "Cases"
            remark += f" {who} and controls differ wholly in {', '.join(records)}: see the checks."
    remark = remark.strip()
    verdict = [(word, f"{reason} {remark}".strip(), remark)]
    return Verdict(verdict=verdict, signal_tests=tests, adjusted_scores=adjusted)


class _Trial(NamedTuple):
    """The verdict on one of the main inputs. `objection` says why a score did not survive."""

    inputs: str
    score: str
    word: str
    objection: str
    adjusted: pd.DataFrame

    @property
    def name(self) -> str:
        return spoken(views_of(self.inputs))


def _tried(
    inputs: str, area: Any, beats_chance: bool, cohorts: Sequence[ScoredCohort], advice: Advice
) -> _Trial:
    score = f"AUROC {area.value:.2f}, {area.low:.2f} to {area.high:.2f}"
    if not beats_chance:
        return _Trial(inputs, score, NO_SIGNAL, "", Verdict.adjusted_scores.conformed([]))
    adjusted = _adjusted_scores(cohorts, _columns_of(cohorts), area.value).assign(inputs=inputs)
    word, objection = _after_adjustment(adjusted, spoken(views_of(inputs)), score, advice)
    return _Trial(inputs, score, word, objection, Verdict.adjusted_scores.conformed(adjusted))


def _together(found: Sequence[_Trial], variables_pass: bool) -> tuple[str, str]:
    standing = [one for one in found if one.word == SIGNAL]
    for flawed in (one for one in found if one.word == CONFOUNDED):
        sound = [one.name for one in standing if len(views_of(one.inputs)) == 1]
        advice = f" The signal of {' and '.join(sound)} stands, so run again without that view."
        return CONFOUNDED, flawed.objection + advice * bool(sound and "+" not in flawed.inputs)
    objections = [one.objection for one in found if one.objection]
    if standing:
        first, *rest = standing
        reason = f"{capitalised(first.name)} beats chance ({first.score})"
        reason += "".join(f", as does {one.name} ({one.score})" for one in rest)
        failed = [one for one in found if one.word != SIGNAL and not one.objection]
        sentences = [f"{reason}, and no flaw was found to explain it.", *map(_falls_short, failed)]
        return SIGNAL, " ".join([*sentences, *objections])
    if objections:
        return NO_SIGNAL, objections[0]
    reason = _falls_short(found[0])
    if found[1:]:
        scores = "; ".join(f"{one.inputs}: {one.score}" for one in found)
        reason = f"No view clearly beats chance, allowing for the {len(found)} tests ({scores})."
    return NO_SIGNAL, reason + " Only models with clinical variables do." * variables_pass


def _falls_short(trial: _Trial) -> str:
    return f"{capitalised(trial.name)} does not clearly beat chance ({trial.score})."


def _columns_of(cohorts: Sequence[ScoredCohort]) -> list[Column]:
    return [column for cohort in cohorts for column in cohort.columns.values()]


def column_title(name: str) -> str:
    return name if name == INFERRED_DEPTH or " and " in name else repr(name)


def _adjusted_scores(
    cohorts: Sequence[ScoredCohort], columns: list[Column], area: float
) -> pd.DataFrame:
    """A row for each column that goes with the label, and one for the worst of them together."""
    by_name: dict[str, list[Column]] = {}
    for column in sorted(columns, key=lambda column: column.p):
        if column.standing == "comparable":
            by_name.setdefault(column.name, []).append(column)
    rows = [
        _row(cohorts, [name], same[0], area)
        for name, same in by_name.items()
        if same[0].p < _GOES_WITH_LABEL or same[0].role in _ALWAYS_TESTED
    ]
    # Two flaws can each explain half of a score.
    both = [r["column"] for r in rows if max(r["label_p"], r["profile_p"]) < _STRICT_LEVEL]
    both = [name for name in both if by_name[name][0].is_batch_like]
    if len(both) > 1:
        rows.append(_row(cohorts, both, by_name[both[0]][0], area) | {"role": "together"})
    table = pd.DataFrame(rows, columns=list(Verdict.adjusted_scores.columns))
    return table.sort_values("value", kind="stable", ignore_index=True)


def _row(
    cohorts: Sequence[ScoredCohort], names: list[str], column: Column, area: float
) -> dict[str, Any]:
    found = adjust(cohorts, names)
    value, low, high = np.clip(area + np.array([found.change, found.low, found.high]), 0, 1)
    kept = (value - CHANCE) / (area - CHANCE)
    changes_profiles = found.profile_p < (_STRICT_LEVEL if column.equals_label else _LEVEL)
    if _is_excused(column, found, kept, changes_profiles):
        is_notable = column.p < _STRICT_LEVEL and area - value >= _NOTABLE_FALL
        outcome = (
            EXPLAINS_PART
            if is_notable and (changes_profiles or column.is_stated_flaw)
            else HARMLESS
        )
    else:
        # A signal at the edge of significance can fall short by any adjustment at all.
        is_cause = column.p < _LEVEL and (kept < 0.75 or column.unexplained < 0.5)
        outcome = EXPLAINS if is_cause else UNCLEAR
    return {
        "column": " and ".join(map(column_title, names)) if names[1:] else names[0],
        "role": column.role * column.is_stated_flaw,
        "label_p": column.p,
        "profile_p": found.profile_p,
        "value": value,
        "low": low,
        "high": high,
        "p": found.p,
        "outcome": outcome,
    }


def _is_excused(column: Column, found: Adjusted, kept: float, changes_profiles: bool) -> bool:
    """Whether a signal stands, of whose lead over chance the share `kept` is left."""
    if found.p < _LEVEL:
        return True
    if not column.is_batch_like:
        # One that equals the label leaves too little to estimate `kept` from.
        is_idle = not changes_profiles and (kept > 0.5 or column.equals_label)
        return found.p < _LENIENT_LEVEL or is_idle
    if column.unexplained > _WEAK_TIE:
        return not changes_profiles and kept > 0.5
    # The few exceptions show a batch's effect only faintly, so the burden is on the signal.
    return column.role not in _ALWAYS_TESTED and found.profile_p > _LENIENT_LEVEL and kept > 0.85


def _after_adjustment(
    adjusted: pd.DataFrame, name: str, score: str, advice: Advice
) -> tuple[str, str]:
    for outcome, word in ((EXPLAINS, CONFOUNDED), (UNCLEAR, NO_SIGNAL)):
        rows = adjusted[adjusted["outcome"] == outcome]
        if len(rows):
            single = rows[rows["role"] != "together"]
            row = (single if len(single) else rows).sort_values("profile_p").iloc[0]
            reason = (
                f"{capitalised(name)}'s score ({score}) does not survive a comparison of samples "
                f"that are alike in {column_title(row.column)}: it is then {row.value:.2f} "
                f"({row.low:.2f} to {row.high:.2f})."
            )
            also = [column_title(other) for other in single["column"] if other != row.column]
            reason += f" The same holds for {', '.join(also)}." if also else ""
            remedy = f" If that only follows from the diagnosis, {advice.listing('consequences')}."
            return word, reason + remedy * (word == CONFOUNDED and not row.role)
    return SIGNAL, ""

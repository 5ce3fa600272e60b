"""Turning a metadata column's text into an exposure or a marker."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.names import SEX
from microbiome_assets.cohorts.manifest import Variable
from microbiome_assets.cohorts.values import (
    YES_NO,
    NumberReader,
    folded,
    is_missing,
    squashed,
    value_key,
    without_full_stop,
)
from microbiome_assets.errors import UserError

_SEXES = {"m": "male", "man": "male", "f": "female", "w": "female", "woman": "female"}
_BOUND = re.compile(r"^[<>\u2264\u2265]=? ?")
_WITH_UNIT = re.compile(r"([-+]?[\d.,]*\d) ?((?:[^\W\d]|°)[\w/.^*°]*(?: [a-z]+)?)")
_SIGNS = {"+": "positive", "-": "negative", "\u2212": "negative", "\u2013": "negative"}
_BELOW_LIMIT = re.compile(
    r"[<>] ?[a-z]|(below|above|under|not) ?(lo|det|quant|lim)|b[dl][lq]$|undet"
)
_YEARS = re.compile(r"y|yr|y\.?o\.?|years? old")
# Missing among numbers, but a real answer among categories such as medication.
_NO_NUMBER = ("none", "inf", "-inf", "infinity")


def make_variable(
    cells: pd.Series, variable: Variable, missing: Sequence[str] = (), decimal: str | None = None
) -> pd.Series:
    """Numbers (yes and no as 1 and 0) or lower-case categories, with NaN where missing.

    >>> cells = pd.Series(["23,8", "n/a", "31"])
    >>> make_variable(cells, Variable(name="obese", column="bmi", above=30)).tolist()
    [0.0, nan, 1.0]
    """
    recode = dict.fromkeys(map(value_key, missing), "")
    recode |= {value_key(old): new or "" for old, new in variable.recode.items()}
    meaning = {
        cell: without_full_stop(folded(recode.get(value_key(cell), cell)))
        for cell in cells.unique()
    }
    # Beside a plus, a dash is a test's result and not a gap.
    if any(re.fullmatch(r"\++", text) for text in meaning.values()):
        meaning = {cell: _SIGNS.get(text, text) for cell, text in meaning.items()}
    texts = cells.map(
        {cell: text for cell, text in meaning.items() if not is_missing(text)}
    ).astype(str)
    kind = "number" if variable.above is not None else variable.type
    is_sex = squashed(variable.name) in SEX or squashed(variable.column) in SEX
    numbers = None if kind == "category" else _numbers(texts, variable, kind, decimal, is_sex)
    if numbers is None:
        names = {text: _category(text, is_sex) for text in texts.dropna().unique()}
        return texts.map(names).astype("str").rename(variable.name)
    _refuse_undetected(cells.map(meaning), numbers, variable)
    if variable.above is not None:
        numbers = (numbers > variable.above).astype(float).where(numbers.notna())
    return numbers.rename(variable.name)


def _refuse_undetected(texts: pd.Series, numbers: pd.Series, variable: Variable) -> None:
    """ND is "not determined" or "not detected". As the second, it is the lowest value."""
    doubtful = texts[texts.isin(["nd", "n.d", "n.d."])]
    if len(doubtful) > 0.2 * len(texts) and numbers.nunique() > 2:
        raise UserError(
            f"Column {variable.column!r} holds numbers, but {len(doubtful)} samples, such as "
            f'{doubtful.index[0]!r}, have {listing(doubtful.iloc[:1])}. If that is "not '
            'detected", give it a number (`recode:` in the manifest), and else use --missing.'
        )


def _without_unit(texts: list[str], is_number: bool) -> list[str]:
    """The texts without their usual unit. One in another unit stays a word."""
    matches = [_WITH_UNIT.fullmatch(text) for text in texts]
    units = [m[2].removesuffix("s") for m in matches if m]
    units = ["year" if _YEARS.fullmatch(unit) else unit for unit in units]
    if not units:
        return texts
    usual = max(units, key=units.count)
    sizes = {match[1] for match in matches if match} | {t for t in texts if t[:1].isdigit()}
    # A digit and a letter are a grade, as in 2b, and 16S is a name.
    is_grade = len(usual) < 2 and all(len(match[1]) == 1 for match in matches if match)
    if not is_number and (
        is_grade or not usual or usual in ("st", "nd", "rd", "th") or len(sizes) < 3
    ):
        return texts
    own = iter(units)
    return [m[1] if m and next(own) == usual else t for t, m in zip(texts, matches, strict=True)]


def _category(text: str, is_sex: bool) -> str:
    return _SEXES.get(text, text) if is_sex else re.sub(r"^(\d+)\.0+$", r"\1", text)


def _numbers(
    texts: pd.Series, variable: Variable, kind: str | None, decimal: str | None, is_sex: bool
) -> pd.Series | None:
    """The column as numbers, or None if it holds categories."""
    distinct = [text for text in texts.dropna().unique() if text not in _NO_NUMBER]
    bare = _without_unit([_BOUND.sub("", text) for text in distinct], bool(kind))
    reader = NumberReader(decimal or "point")
    reader.read(bare)
    mark = decimal or reader.settled_mark()
    if mark is None:
        raise reader.doubt(f"Column {variable.column!r}")
    values = dict(zip(distinct, NumberReader(mark).read(bare), strict=True))
    measured = {value for text, value in values.items() if text[0].isdigit() and value == value}
    if measured <= {0, 1} and not is_sex:
        values |= {text: YES_NO[text] for text in distinct if text in YES_NO}
    numbers = texts.map(values).astype(float)
    words = texts[texts.isin([text for text, value in values.items() if np.isnan(value)])]
    if not kind:
        only_bands = not measured and any(map(_BOUND.match, distinct))
        none_is_answer = not measured and (texts == "none").any()
        # Stages such as 1, 2 and 2b are categories; a stray word among measurements is a slip.
        graded = all(value in range(10) for value in measured) and words.str.match(r"\d").all()
        few_numbers = not measured or numbers.count() <= len(words)
        # However many the words are, numbers of many sizes or a limit of detection are measured.
        is_measured = (len(measured) >= 3 and not all(v in range(10) for v in measured)) or (
            bool(measured) and words.map(_BELOW_LIMIT.match).any()
        )
        are_bands = words.str.fullmatch(r"[\d.,]+ ?(\+|(-|\u2013|to) ?[\d.,]+).*").all()
        is_category = graded or (few_numbers and (are_bands or not is_measured))
        if only_bands or none_is_answer or (len(words) and is_category):
            return None
    if len(words):
        raise UserError(
            f"Column {variable.column!r} holds numbers, but sample {words.index[0]!r} has "
            f"{listing(words.iloc[:1])}. Write it as a number in the column's unit, or have it "
            "read as missing with --missing (`missing:` in the manifest, where the variable can "
            "also take `recode:` or `type: category`)."
        )
    return numbers

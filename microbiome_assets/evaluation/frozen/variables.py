"""Whether a model takes a variable as the tested cohort made it, or makes it by its own recipe.

A word means the same in every study, so the model's recipe reads it. Codes and units are each
study's own, so a cohort's translation of those into the model's terms stands.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.checks.new_samples.measurements import column_fault
from microbiome_assets.cohorts.manifest import Variable
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.new_samples import Recipe, refuse_beyond_cut
from microbiome_assets.cohorts.values import YES_NO, find_column, value_key
from microbiome_assets.errors import UserError
from microbiome_assets.models.predictor import Predictor

# Whole numbers within this range of each other are codes or grades, and no measurement.
_WIDEST_CODES = 9
# Two cuts of one column that are further apart than this factor are in different units.
_SAME_UNIT = 2


class _Reading(NamedTuple):
    """What one of the model's recipes makes of the cohort's cells."""

    recipe: Recipe
    cells: pd.Series
    values: pd.Series


def settled_variables(
    predictor: Predictor, variables: pd.DataFrame, metadata: pd.DataFrame, stated: Sequence[Recipe]
) -> tuple[dict[str, pd.Series], list[str]]:
    """The model's values for the variables that the cohort has made too, and notes on them.

    Raises `UserError` if the cohort's must be taken, and gives a word another meaning.

    Args:
        stated: The cohort's own recipes.
    """
    settled, notes, metadata = {}, [], metadata.fillna("")
    for name in (name for name in predictor.kinds if name in variables):
        own, recipes = variables[name], [r for r in predictor.recipes if r["name"] == name]
        readings = list(_readings(predictor, own, recipes, metadata))
        # Training cohorts may give one code different meanings, and then none of them counts.
        is_agreed = all(one.values.equals(readings[0].values) for one in readings)
        reading = readings[0] if readings and is_agreed else None
        is_meant = reading and (_is_stated(reading, stated) or _is_translated(reading, own))
        if reading and not (is_meant and _in_terms(predictor, name, own)):
            settled[name] = reading.values
            if not reading.values.equals(own):
                notes.append(f"{name!r} is made by the model's recipe, and not by the cohort's.")
        elif pd.api.types.is_numeric_dtype(own) == (predictor.kinds[name] == "number"):
            _refuse_other_meanings(predictor, own, recipes, metadata)
            settled[name] = own
            if reading and not reading.values.equals(own):
                notes.append(
                    f"{name!r} is taken as the cohort made it, since the column "
                    f"{reading.cells.name!r} seems to have its own meaning, codes or unit."
                )
    return settled, notes


def _readings(
    predictor: Predictor, own: pd.Series, recipes: Sequence[Recipe], metadata: pd.DataFrame
) -> Iterator[_Reading]:
    """Those that come out in the model's terms, of the first column that any recipe finds."""
    name, found = str(own.name), [find_column(metadata, r["column"]) for r in recipes]
    column = next(filter(None, found), None)
    for recipe in (r for r, at in zip(recipes, found, strict=True) if column and at == column):
        # The cohort knows its own marks for a missing value, such as 999.
        cells = metadata[column]
        known = {*map(value_key, [*recipe["recode"], *predictor.categories.get(name, ())])}
        cells = cells.where(cells.isin(cells[own.notna()]) | cells.map(value_key).isin(known), "")
        values = _made(cells, recipe, predictor.kinds[name])
        if values is not None and _in_terms(predictor, name, values):
            yield _Reading(recipe, cells, values)


def _made(cells: pd.Series, recipe: Recipe, kind: str) -> pd.Series | None:
    keys = {key: recipe[key] for key in ("name", "column", "recode", "above")}
    with suppress(UserError):
        variable = Variable.model_validate(keys | {"type": kind})
        refuse_beyond_cut(cells, variable, recipe)
        values = make_variable(cells, variable, recipe["missing"], recipe["decimal"])
        return values if values.count() else None
    return None


def _in_terms(predictor: Predictor, name: str, values: pd.Series) -> bool:
    """Whether these are training's categories or codes, or could be in its unit."""
    values = values.dropna()
    if name in predictor.categories or not pd.api.types.is_numeric_dtype(values):
        return bool(values.isin(predictor.categories.get(name, ())).all())
    low, high = predictor.ranges[name]
    trained = predictor.training.measurements.get(name, np.array([low, high]))
    if low < high <= low + _WIDEST_CODES and (trained == np.rint(trained)).all():
        return bool(values.between(low, high).all())
    return not column_fault(values.to_numpy(dtype=float), trained, is_marker=False)


def _is_stated(reading: _Reading, stated: Sequence[Recipe]) -> bool:
    """Whether the cohort's manifest picks another column, or says what a code or letter means."""
    return any(
        not find_column(reading.cells.to_frame(), recipe["column"])
        or any(not _is_word(value_key(old)) for old, new in recipe["recode"].items() if new)
        for recipe in stated
        if recipe["name"] == reading.recipe["name"]
    )


def _is_word(text: str) -> bool:
    return len(text) > 1 and text[0].isalpha()


def _is_translated(reading: _Reading, own: pd.Series) -> bool:
    """Whether the cohort knows better than the recipe what the numbers in the column stand for."""
    recipe, cells, values = reading
    as_written: Recipe = {**recipe, "recode": {}, "above": None}
    cells = cells.where(cells.str.contains(r"\d"), "")
    numbers = _made(cells, as_written, "number")
    if numbers is None or values.equals(own):
        return False
    if (numbers == pd.to_numeric(own, errors="coerce"))[numbers.notna()].all():
        # The column may hold the final codes already, which the recipe would then run together.
        own = own[values.notna()]
        return values.nunique() < own.nunique() <= _WIDEST_CODES
    if (cut := recipe["above"]) is None:
        return True
    below, above = numbers[own == 0].max(), numbers[own == 1].min()
    is_reversed = below > above
    is_far = cut > 0 and (below > _SAME_UNIT * cut or above < cut / _SAME_UNIT)
    return bool(is_far and not is_reversed)


def _refuse_other_meanings(
    predictor: Predictor, own: pd.Series, recipes: Sequence[Recipe], metadata: pd.DataFrame
) -> None:
    """The cohort's recoding is read off whichever column its variable follows."""
    name = str(own.name)
    meanings: dict[str, set[object]] = {}
    for recipe in recipes:
        words = pd.Series(list(recipe["recode"]), dtype="str")
        made = _made(words, recipe, predictor.kinds[name]) if len(words) else None
        for at, value in () if made is None else made.dropna().items():
            meanings.setdefault(value_key(words[at]), set()).add(value)
    columns = {find_column(metadata, recipe["column"]) for recipe in recipes}
    for column, cells in metadata[own.notna()].items() if meanings else ():
        recoded = own.dropna().groupby(cells.map(value_key))
        if not (recoded.nunique() == 1).all() or (column not in columns and own.nunique() < 2):
            continue
        given = recoded.first()
        # A letter means the same only among the same letters: M is male beside F, but not beside H.
        are_alike = set(given.index) == meanings.keys()
        for word, value in given.items():
            is_word = _is_word(str(word)) or (are_alike and str(word).isalpha())
            # In another column, yes and no may answer the opposite question.
            is_word &= column in columns or word not in YES_NO
            if is_word and value not in meanings.get(str(word), {value}):
                theirs = " or ".join(sorted(map(_shown, meanings[str(word)])))
                raise UserError(
                    f"The cohort makes {name!r} {_shown(value)} where the column {column!r} has "
                    f"{word!r}, and the model's training made it {theirs}. Recode it as the "
                    "training cohorts did."
                )


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else repr(value)

"""What is known of each sample's person, in words and units that a reader understands."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.manifest import VARIABLE_KEYS, Manifest, Variable
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.metadata.vocabulary import meaning_of
from microbiome_assets.cohorts.values import column_like, squashed, value_key
from microbiome_assets.errors import UserError

AGE, SEX = "age", "sex"
_CODE = "code "
_FEMALE = "f w female females woman women girl mujer femenino mulher feminino femme féminin "
_FEMALE += "weiblich frau femmina donna vrouw"
_MALE = "m male males man men boy hombre varón masculino homem homme masculin männlich mann "
_MALE += "maschio uomo"
_SEXES = dict.fromkeys(_FEMALE.split(), "female") | dict.fromkeys(_MALE.split(), "male")


@dataclass(frozen=True, eq=False)
class Traits:
    """Variables of some cases and controls, on one index.

    Attributes:
        subgroups: Those to report by: the listed ones, and sex and age if there are any.
        further: The other predictors and covariates.
        names: What sex and age are called among the subgroups.
    """

    label: pd.Series
    groups: pd.Series
    subgroups: pd.DataFrame
    further: pd.DataFrame
    names: Mapping[str, str]


def traits_of(cohort: Cohort, manifest: Manifest | None = None) -> Traits:
    """Sex and age are found in the metadata, whether or not they are listed."""
    cohort = cohort.scorable
    listed = [v for key in VARIABLE_KEYS for v in getattr(manifest, key)] if manifest else []
    subgroups, further = cohort.subgroups.copy(), cohort.samples.variables.copy()
    further = further.assign(**{n: v for n, v in cohort.covariates.items() if n not in further})
    stated = {role: str(column) for column, role in cohort.records.roles.items()}
    known = {}
    for trait, usual in ((SEX, names.SEX), (AGE, names.AGE)):
        column = stated.get(trait) or column_like(cohort.metadata, usual)
        # A variable that is cut in two, such as age over 65, is a trait of its own.
        aliases = {v.name for v in listed if v.column == column and v.above is None}
        own, others = (
            [name for name in table if name in aliases or squashed(name) in usual]
            for table in (subgroups, further)
        )
        name = own[0] if own else trait
        if not own:
            values = further[others[0]] if others else _read(cohort, column, manifest)
            if values is None:
                continue
            subgroups[name] = values
        if trait == SEX:
            recodes = [v.recode for v in listed if v.name in (own or others)[:1]]
            subgroups[name] = _sex_in_words(subgroups[name], recodes)
        further, known[trait] = further.drop(columns=others), name
    for name, values in subgroups.items():
        # Files give controls a stage such as 0, which for a case is a real one.
        is_control = cohort.label == 0
        if meaning_of(str(name)).meaning == "diagnosis" and values[is_control].nunique() == 1:
            subgroups[name] = values.mask(is_control)
    further = further.drop(columns=subgroups.columns, errors="ignore")
    return Traits(cohort.label, cohort.samples.groups, subgroups, further, known)


def joined(cohorts: Mapping[str, Traits]) -> Traits:
    """By ``cohort/id``: the subgroups that any cohort has, and the rest that all of them have."""
    known = {trait: name for own in cohorts.values() for trait, name in own.names.items()}
    subgroups = {}
    for cohort, own in cohorts.items():
        table = own.subgroups.rename(columns={name: known[t] for t, name in own.names.items()})
        if SEX in own.names:
            # One study's 1 may be another's 2.
            sex = table[known[SEX]]
            table[known[SEX]] = sex.mask(sex.str.startswith(_CODE, na=False), sex + f" in {cohort}")
        subgroups[cohort] = table
    return Traits(
        _stacked({name: own.label.to_frame("x") for name, own in cohorts.items()})["x"],
        _stacked({name: own.groups.to_frame("x") for name, own in cohorts.items()})["x"],
        _stacked(subgroups),
        _stacked({name: own.further for name, own in cohorts.items()}, shared=True),
        known,
    )


def as_words(values: pd.Series) -> pd.Series:
    """Text, with 2.0 as 2, and gaps left as they are."""
    words = values.map(lambda v: v if isinstance(v, str) else f"{v:.12g}", na_action="ignore")
    return words.astype("str")


def _stacked(tables: Mapping[str, pd.DataFrame], shared: bool = False) -> pd.DataFrame:
    parts = [table.rename(index=f"{name}/{{}}".format) for name, table in tables.items()]
    table = pd.concat(parts, join="inner" if shared else "outer").infer_objects()
    # Numbers in one cohort and words in another, as stages 2 and 2b are.
    mixed = {name: as_words(v) for name, v in table.items() if v.dtype == object}
    return table.assign(**mixed)


def _read(cohort: Cohort, column: str | None, manifest: Manifest | None) -> pd.Series | None:
    if column is not None:
        reading = (manifest.missing, manifest.decimal) if manifest else ((), None)
        # Nobody listed the column, so a slip in it must not stop the cohort.
        with suppress(UserError):
            cells = cohort.metadata[column].fillna("")
            return make_variable(cells, Variable(name=column, column=column), *reading)
    return None


def _sex_in_words(values: pd.Series, recodes: Sequence[Mapping[str, str | None]]) -> pd.Series:
    """Numbers say nothing, unless the manifest recodes the words to them."""
    # Beside H for hombre or V for varón, M is mujer. Beside V for vrouw, it is man.
    doubts_m = {"h", "v", "hombre", "homem", "varón"}
    if not pd.api.types.is_numeric_dtype(values):
        # The reader has spelled every M out as male.
        return values if doubts_m.isdisjoint(values) else values.replace("male", "m")
    codes = [
        (value_key(old), value_key(new)) for recode in recodes for old, new in recode.items() if new
    ]
    is_m_doubtful = any(old in doubts_m for old, _ in codes)
    meant: dict[str, set[str]] = {}
    for old, new in codes:
        if old in _SEXES and not (old == "m" and is_m_doubtful):
            meant.setdefault(new, set()).add(_SEXES[old])
    words = {code: sexes.pop() for code, sexes in meant.items() if len(sexes) == 1}
    named = as_words(values).map(lambda code: words.get(code, _CODE + code), na_action="ignore")
    return named.astype("str")

"""Every metadata column, judged by how it goes with the label."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import fdtrc

from microbiome_assets.checks.depth import inferred_depth
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.manifest import Variable
from microbiome_assets.cohorts.metadata.tables import ID
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.people import value_codes
from microbiome_assets.cohorts.values import column_like, is_missing, value_key
from microbiome_assets.cohorts.vocabulary import Meaning, meaning_of
from microbiome_assets.errors import UserError

EXPOSURE = "variables"
INFERRED_DEPTH = "depth inferred from the table"
# A column that leaves less of the label's variance unexplained all but equals it, unless that
# still amounts to a few samples' worth, on which a signal can be tested.
_EQUAL_BELOW, _FEWEST_EXCEPTIONS = 0.15, 5
# A stage with gaps is a looser copy, and its few exceptions say nothing about a batch.
_CLOSE_BELOW = 0.5
_BEYOND_CHANCE = 1e-3
_SAMPLES_PER_BIN, _MOST_BINS = 15, 10
_NAMES_ID = re.compile(r"id\b|sample|subject|patient|code", re.IGNORECASE)
_NEVER_CONFOUND = {"label", "tests", "subject", "sample", "derived"}
_MEANING_OF_ROLE: dict[str, Meaning] = {"consequences": "diagnosis", "age": "person"}
_MEANING_OF_ROLE |= dict.fromkeys(["batch", "depth", "host"], "origin")

# What to do about a column: nothing, as it describes the diagnosis; refuse any signal, as nothing
# can be compared within it; score within it; or only say that it equals the label.
Standing = Literal["consequence", "inseparable", "comparable", "remark"]


@dataclass(frozen=True, eq=False)
class Column:
    """One column on a cohort's samples.

    Attributes:
        role: As in `Records.roles`, or "".
        values: Numbers, or else text, with NaN where missing.
        basis: Orthonormal columns that span every function of it that is adjusted for.
        p: Of the hypothesis that it does not go with the label.
        unexplained: The share of the label's variance that is left within it.
    """

    name: str
    role: str
    meaning: Meaning
    values: pd.Series
    basis: np.ndarray
    p: float
    unexplained: float
    standing: Standing
    is_measured: bool = False

    @property
    def may_mediate(self) -> bool:
        """Whether it may be a step from the microbiome to the disease, and so no flaw."""
        return self.role == EXPOSURE and self.meaning not in ("origin", "person")

    @property
    def is_stated_flaw(self) -> bool:
        """Whether the manifest or the table says what it is, so that no guess was made."""
        return self.role not in ("", EXPOSURE)

    @property
    def equals_label(self) -> bool:
        return self.p < _BEYOND_CHANCE and (
            self.standing == "inseparable"
            or self.unexplained < (_CLOSE_BELOW if self.standing == "consequence" else _EQUAL_BELOW)
        )


def judge_columns(cohort: Cohort) -> list[Column]:
    """The columns that vary, and the inferred depth. Give a cohort of one sample a person."""
    metadata, label = cohort.metadata.fillna(""), cohort.label.to_numpy(dtype=float)
    roles = cohort.records.roles.to_dict()
    for role, usual in (("depth", names.DEPTH), ("age", names.AGE)):
        if role not in roles.values() and (name := column_like(metadata, usual)):
            roles[name] = role if roles.get(name, EXPOSURE) == EXPOSURE else roles[name]
    tables = {
        str(name): cells
        for name, cells in metadata.items()
        if roles.get(name) not in _NEVER_CONFOUND and (name in roles or not _is_serial(name, cells))
    }
    if (depth := inferred_depth(cohort.samples)) is not None:
        tables[INFERRED_DEPTH], roles[INFERRED_DEPTH] = depth.round().map(str), "depth"
    diagnoses = set(map(value_key, cohort.diagnosis.dropna().unique()))
    judged = (_judge(n, roles.get(n, ""), cells, label, diagnoses) for n, cells in tables.items())
    return [column for column in judged if column]


def _is_serial(name: object, cells: pd.Series) -> bool:
    """Whether a column numbers the samples, which people often do one class after the other."""
    if name == ID or not (cells.is_unique and cells.str.fullmatch(r"\d+").all()):
        return name == ID
    numbers = cells.astype(float)
    return np.median(np.diff(np.sort(numbers))) == 1 or bool(_NAMES_ID.search(str(name)))


def residuals(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)


def _judge(
    name: str, role: str, cells: pd.Series, label: np.ndarray, diagnoses: set[str]
) -> Column | None:
    codes, numbers = value_codes(cells), _numbers(name, cells)
    levels = list(cells[codes >= 0].value_counts().index[:20])
    meaning, is_sure = meaning_of(name, levels)
    if role in _MEANING_OF_ROLE:
        meaning, is_sure = _MEANING_OF_ROLE[role], True
    # An unknown plate is a plate of its own. A question that was not asked says nothing.
    fits = [
        (*fit, is_measured, basis)
        for is_measured, basis in _bases(
            codes, numbers, gap_is_level=meaning == "origin" and is_sure
        )
        if (fit := _fit(basis, label))
    ]
    gaps = sorted((codes[label == side] < 0).mean() for side in (0, 1))
    values = cells.where(codes >= 0) if numbers is None else numbers
    if gaps[1] >= 0.9 and gaps[0] <= 0.5:
        basis = _indicators(codes < 0)
        p, unexplained = _fit(basis, label) or (1, 1)
        return Column(name, role, meaning, values, basis, p, unexplained, "consequence")
    if not fits:
        return None
    p, unexplained, is_measured, basis = min(fits, key=lambda fit: fit[:2])
    is_equal = unexplained < _EQUAL_BELOW
    if is_equal and meaning == "unknown" and _spells_diagnosis(codes, label, levels, diagnoses):
        meaning = "diagnosis"
    has_no_exceptions = unexplained * label.var() * len(label) < _FEWEST_EXCEPTIONS
    standing: Standing = "comparable"
    if meaning == "diagnosis" and (is_sure or unexplained < _CLOSE_BELOW):
        standing = "consequence"
    elif is_equal and has_no_exceptions and p < _BEYOND_CHANCE:
        if meaning == "record":
            standing = "remark"
        # An unknown measurement may be a clinical test. Its effect within each class can be seen.
        elif meaning != "unknown" or not is_measured:
            standing = "inseparable"
    return Column(name, role, meaning, values, basis, p, unexplained, standing, is_measured)


def _fit(basis: np.ndarray, label: np.ndarray) -> tuple[float, float] | None:
    """`Column.p` and `unexplained`, unless the column is constant or nearly all different."""
    size, total = len(label), label.var() * len(label)
    used, spare = basis.shape[1] - 1, size - basis.shape[1]
    if not used or spare < size / 4:
        return None
    left = max(float(np.square(residuals(basis, label)).sum()), 1e-12)
    p = fdtrc(used, spare, max(total - left, 0) / used / (left / spare))
    return float(p), left / spare * (size - 1) / total


def _spells_diagnosis(
    codes: np.ndarray, label: np.ndarray, levels: list[str], diagnoses: set[str]
) -> bool:
    """Whether the values are the label's own words, its usual codes, or grades from a 0."""
    keys = set(map(value_key, levels))
    is_graded = "0" in keys and len(set(codes[label == 0])) == 1
    return bool(keys & diagnoses) or keys <= {"0", "1", "2", "-1", "yes", "no"} or is_graded


def _numbers(name: str, cells: pd.Series) -> pd.Series | None:
    """The column as measurements, or as days if it holds dates."""
    with suppress(UserError):
        values = make_variable(cells, Variable(name=name or "?", column=name or "?"))
        if pd.api.types.is_numeric_dtype(values):
            return values
    known = cells.mask(cells.map(is_missing).astype(bool))
    if known.dropna().str.match(r"\d{1,4}[-./]\w{1,3}[-./]\d{2,4}").mean() > 0.9:
        day_first = known.dropna().str.match(r"(1[3-9]|[23]\d)[-./]\w+[-./]\d").any()
        dates = pd.to_datetime(known, errors="coerce", format="mixed", dayfirst=day_first, utc=True)
        return (dates - dates.min()).dt.days.astype(float)
    # A stray word among measurements must not hide them.
    values = pd.to_numeric(known.str.replace(",", "."), errors="coerce")
    return values if values.count() > 0.8 * known.count() else None


def _bases(
    codes: np.ndarray, numbers: pd.Series | None, gap_is_level: bool
) -> Iterator[tuple[bool, np.ndarray]]:
    """The column as levels, and as a measurement if it can be one."""
    sizes, known = np.bincount(codes + 1)[codes + 1], codes >= 0

    def spanning(*parts: np.ndarray) -> np.ndarray:
        table = np.column_stack(parts)
        if known.any() and not gap_is_level:
            table[~known] = table[known].mean(axis=0)
        return orth(table, 1e-8)

    is_measured = numbers is not None and numbers.nunique() > _MOST_BINS
    if not is_measured or np.median(sizes) >= 4:
        yield False, spanning(_indicators(np.where(sizes > 1, codes, -2)))
    if numbers is not None and is_measured:
        ranks = numbers.rank(pct=True)
        count = np.clip(numbers.count() // _SAMPLES_PER_BIN, 2, _MOST_BINS)
        # The trends follow what a bin still holds, such as a jump between two depths.
        level = np.log(numbers) if numbers.min() > 0 else numbers
        trends = [((v - v.mean()) / v.std()).fillna(0) for v in (ranks, level)]
        yield True, spanning(_indicators(np.ceil(ranks * count).fillna(-1).to_numpy()), *trends)


def _indicators(codes: np.ndarray) -> np.ndarray:
    levels, sizes = np.unique(codes, return_counts=True)
    return (codes[:, None] == levels) / np.sqrt(sizes)

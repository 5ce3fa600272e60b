"""Every metadata column, judged by how it goes with the label."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import fdtrc

from microbiome_assets.checks.columns.codings import bases, measurements, residuals
from microbiome_assets.checks.columns.depth import inferred_depth, view_depths
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.metadata.tables import ID
from microbiome_assets.cohorts.metadata.vocabulary import Meaning, meaning_of
from microbiome_assets.cohorts.people.grouping import value_codes
from microbiome_assets.cohorts.values import column_like, squashed, value_key
from microbiome_assets.stats.basics.auroc import auroc

EXPOSURE = "variables"
INFERRED_DEPTH = "depth inferred from the table"
# A column that leaves less of the label's variance unexplained all but equals it, unless that
# still amounts to a few samples' worth, on which a signal can be tested.
_EQUAL_BELOW, _FEWEST_EXCEPTIONS = 0.15, 5
# A stage with gaps is a looser copy, and its few exceptions say nothing about a batch.
_CLOSE_BELOW = 0.5
_BEYOND_CHANCE = 1e-3
_NAMES_HOST_SHARE = re.compile(
    r"(host|human)(reads?|dna|pct|perc|frac|share|ratio|prop|content|contam)"
    r"|(pct|percent\w*|frac\w*|share|prop\w*)(host|human)"
)
_NAMES_ORDER = re.compile("order|position|injection", re.IGNORECASE)
_NAMES_POSITION = re.compile("plate|well|batch|lane|flowcell|run", re.IGNORECASE)
_NOTHING = r"0|no|none|never|not? .*"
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
    def is_batch_like(self) -> bool:
        """Anything else may as well be a sign of the disease, or a step on the way to it."""
        is_known = self.meaning in ("origin", "person")
        return is_known or not (self.is_measured or self.role == EXPOSURE)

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
    """The columns that vary, and the inferred depth."""
    metadata, label = cohort.metadata.fillna(""), cohort.label.to_numpy(dtype=float)
    roles = cohort.records.roles.to_dict()
    hosts = [name for name in metadata if _NAMES_HOST_SHARE.search(squashed(str(name)))]
    guessed = dict.fromkeys(hosts, "host") | {
        column_like(metadata, usual): role
        for role, usual in (("depth", names.DEPTH), ("age", names.AGE))
        if role not in roles.values()
    }
    roles |= {n: role for n, role in guessed.items() if n and roles.get(n, EXPOSURE) == EXPOSURE}
    tables = {
        str(name): _batch_within(str(name), cells)
        for name, cells in metadata.items()
        if roles.get(name) not in _NEVER_CONFOUND
        and cells.nunique() > 1
        and (name in roles or not _is_serial(name, cells))
    }
    depths = {f"total of {view}": totals for view, totals in view_depths(cohort.samples).items()}
    if (depth := inferred_depth(cohort.samples)) is not None:
        depths = {INFERRED_DEPTH: depth.round()} | depths
    for name, totals in depths.items():
        tables[name], roles[name] = totals.map(str).where(totals.notna(), ""), "depth"
    diagnoses = set(map(value_key, cohort.diagnosis.dropna().unique()))
    people = 2 * pd.factorize(cohort.samples.groups)[0] + label.astype(int)
    _, firsts, places = np.unique(people, return_index=True, return_inverse=True)
    columns = []
    for name, cells in tables.items():
        codes, role = value_codes(cells), roles.get(name, "")
        # What is the same in all of a person's samples is evidence only once.
        if len(firsts) < len(codes) and (codes == codes[firsts][places]).all():
            if column := _judge(name, role, cells.iloc[firsts], label[firsts], diagnoses):
                columns.append(replace(column, basis=orth(column.basis[places], 1e-8)))
        elif column := _judge(name, role, cells, label, diagnoses):
            columns.append(column)
    return columns


def _is_serial(name: object, cells: pd.Series) -> bool:
    """Whether a column numbers the samples, which people often do one class after the other."""
    if name == ID or not (cells.is_unique and cells.str.fullmatch(r"\d+").all()):
        return name == ID
    if _NAMES_ORDER.search(str(name)):
        return False
    numbers = cells.astype(float)
    return np.median(np.diff(np.sort(numbers))) == 1 or bool(_NAMES_ID.search(str(name)))


def _batch_within(name: str, cells: pd.Series) -> pd.Series:
    """The plate of a well such as P1_A1, or the archive of a run. Any other column as it is."""
    if cells.nunique() > len(cells) / 2 and _NAMES_POSITION.search(name):
        part = cells.str.extract(r"^([EDS]RR(?=\d)|[A-Za-z]+\d+(?=[\W_]))")[0]
        return part if part.notna().all() else cells
    return cells


def _judge(
    name: str, role: str, cells: pd.Series, label: np.ndarray, diagnoses: set[str]
) -> Column | None:
    codes, numbers = value_codes(cells), measurements(cells)
    levels = list(cells[codes >= 0].value_counts().index[:20])
    keys = set(map(value_key, levels))
    meaning, is_sure = meaning_of(name, levels)
    is_of_patients = _is_of_patients(cells, codes, label)
    if role in _MEANING_OF_ROLE and not (role == "age" and is_of_patients):
        meaning, is_sure = _MEANING_OF_ROLE[role], True
    elif is_of_patients or (keys <= diagnoses and numbers is None):
        meaning, is_sure = "diagnosis", True
    # An unknown plate is a plate of its own, and a blank beside a tick is a no. Any other question
    # that was not asked says nothing.
    gap_is_level = (meaning == "origin" and is_sure) or len(keys) == 1
    values = cells.where(codes >= 0) if numbers is None else numbers
    gaps = sorted((codes[label == side] < 0).mean() for side in (0, 1))
    is_tick = len(keys) == 1 and gaps[0] > 0.1
    is_flaw = is_tick or (gap_is_level and is_sure and meaning != "diagnosis")
    if gaps[1] >= 0.9 and gaps[0] <= 0.5 and not is_flaw:
        meaning, is_sure, gap_is_level = "diagnosis", True, True
    fits = [
        (*fit, is_measured, basis)
        for is_measured, basis in bases(codes, numbers, gap_is_level)
        if (fit := _fit(basis, label))
    ]
    if not fits:
        return None
    p, unexplained, is_measured, basis = min(fits, key=lambda fit: fit[:2])
    # One bin holds both classes even where a single cut parts them.
    if is_measured and auroc(label, values.fillna(values.median())) in (0, 1):
        unexplained = 0
    is_equal, is_plain_in_controls = unexplained < _EQUAL_BELOW, len(set(codes[label == 0])) == 1
    is_coded = keys <= {"0", "1", "-1", "yes", "no"} or ("0" in keys and is_plain_in_controls)
    if is_equal and meaning == "unknown" and (is_coded or keys & diagnoses):
        meaning = "diagnosis"
    has_no_exceptions = unexplained * label.var() * len(label) < _FEWEST_EXCEPTIONS
    is_close = is_equal or (is_plain_in_controls and unexplained < _CLOSE_BELOW)
    standing: Standing = "comparable"
    if meaning == "diagnosis" and (is_sure or is_close):
        standing = "consequence"
    elif is_equal and has_no_exceptions and p < _BEYOND_CHANCE:
        if meaning == "record":
            standing = "remark"
        # An unknown measurement may be a clinical test. Its effect within each class can be seen.
        elif meaning != "unknown" or not is_measured:
            standing = "inseparable"
    return Column(name, role, meaning, values, basis, p, unexplained, standing, is_measured)


def _is_of_patients(cells: pd.Series, codes: np.ndarray, label: np.ndarray) -> bool:
    """Whether cases have many values, and controls only a gap, a 0 or a word for none."""
    of_controls = cells[(label == 0) & (codes >= 0)].map(value_key)
    placeholders = (label == 0).sum() - (~of_controls.str.fullmatch(_NOTHING).astype(bool)).sum()
    is_varied = len(set(codes[label == 1])) > max(5, label.sum() / 5)
    return bool(is_varied and placeholders >= 0.9 * (label == 0).sum())


def _fit(basis: np.ndarray, label: np.ndarray) -> tuple[float, float] | None:
    """`Column.p` and `unexplained`, unless the column is constant or nearly all different."""
    size, total = len(label), label.var() * len(label)
    used, spare = basis.shape[1] - 1, size - basis.shape[1]
    if not used or spare < size / 4:
        return None
    left = max(float(np.square(residuals(basis, label)).sum()), 1e-12)
    p = fdtrc(used, spare, max(total - left, 0) / used / (left / spare))
    return float(p), left / spare * (size - 1) / total

"""Columns among the taxa that only the label, or the other taxa, show to be variables."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.layouts.embedded import is_unlike_taxa, naming_style
from microbiome_assets.cohorts.taxa.spelling import is_latin, is_species
from microbiome_assets.cohorts.values import value_key

_HIGHEST_CODE = 10
_FEWEST_SAMPLES = 12


def tied_to_label(table: pd.DataFrame, label: pd.Series, diagnoses: pd.Series) -> list[str]:
    """The columns that are a copy of the label or a stage. `label` is NaN for other samples.

    No taxon has a few small codes that follow the label, and none is named after a diagnosis.
    """
    known = label.notna().to_numpy()
    is_case = label.to_numpy()[known] == 1
    columns = table.columns.tolist()
    style = naming_style(columns)
    odd = [at for at, name in enumerate(columns) if style and is_unlike_taxa(name, style)]
    spelt = set(map(value_key, diagnoses.unique()))
    found = {at for at in odd if value_key(columns[at]) in spelt}
    if known.sum() >= _FEWEST_SAMPLES:
        values = table.to_numpy()
        # Where most taxa have so few reads, small numbers are no codes.
        is_shallow = 1 <= np.median(values.max(axis=1)) <= _HIGHEST_CODE and not (values % 1).any()
        small = _small_columns(values)
        # A code is not zero in most of one class.
        fewest = min(is_case.sum(), (~is_case).sum()) / 2
        small = small[np.count_nonzero(values, axis=0)[small] >= fewest]
        for at in [] if is_shallow else small.tolist():
            name = columns[at]
            is_named = names.is_surely_feature(name) or is_species(name)
            least = 0.97 if is_named else 0.9 if is_latin(name) and at not in odd else 0.75
            if _is_code(values[known, at], is_case, least):
                found.add(at)
        for at in (at for at in odd if not is_latin(columns[at])):
            ranks = pd.Series(values[known, at]).rank().to_numpy()
            lead = (ranks[is_case].mean() - ranks[~is_case].mean()) / len(ranks)
            if abs(lead) >= 0.45:
                found.add(at)
    return [columns[at] for at in sorted(found)]


def copies_of_label(table: pd.DataFrame, label: pd.Series) -> list[str]:
    """The same among a further view's features, whose names say nothing, and which have gaps."""
    known = label.notna().to_numpy()
    values, is_case = table.to_numpy(), label.to_numpy() == 1
    small = _small_columns(values)
    # Where most features are such small numbers, as in a table of presence, they are no codes.
    least = 0.9 if len(small) <= table.shape[1] / 2 else 1
    found = []
    for at in small.tolist():
        rows = known & ~np.isnan(values[:, at])
        is_testable = rows.sum() >= _FEWEST_SAMPLES and 0 < is_case[rows].mean() < 1
        if is_testable and _is_code(values[rows, at], is_case[rows], least):
            found.append(table.columns[at])
    return found


def _small_columns(values: np.ndarray) -> np.ndarray:
    """The positions of those whose greatest value could be a code."""
    highest = np.fmax.reduce(values, axis=0, initial=0)
    return np.flatnonzero((highest >= 1) & (highest <= _HIGHEST_CODE) & (highest % 1 == 0))


def _is_code(values: np.ndarray, is_case: np.ndarray, least: float) -> bool:
    """Whether one class has a single whole number, and `least` of the other class has others."""
    if (values % 1).any():
        return False
    for own in (is_case, ~is_case):
        usual = np.median(values[own])
        if (values[own] == usual).mean() >= 0.95 and (values[~own] != usual).mean() >= least:
            return True
    return False


def derived_columns(set_aside: pd.DataFrame, table: pd.DataFrame) -> list[str]:
    """The columns that are a diversity of the profile, by their names or by their values."""
    numbers = set_aside.apply(pd.to_numeric, errors="coerce")
    numbers = numbers.loc[:, numbers.nunique() > 5]
    alike = pd.Series(False, numbers.columns)
    if numbers.shape[1] and table.shape[1] and len(table) >= _FEWEST_SAMPLES:
        shares = table.to_numpy() / table.to_numpy().sum(axis=1, keepdims=True)
        logs = np.log(shares, out=np.zeros_like(shares), where=shares > 0)
        for terms in (shares * logs, shares**2, shares > 0):
            index = pd.Series(terms.sum(axis=1), table.index)
            if index.nunique() > 5:
                alike |= numbers.corrwith(index, method="spearman").abs() > 0.99
    return [name for name in set_aside if names.is_derived(name) or alike.get(name, False)]

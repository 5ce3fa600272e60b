"""How names and numbers read, in figures and in sentences."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.cohorts.views import EXPOSOME, VARIABLE_KINDS, capitalised, views_of
from microbiome_assets.models.registry import MODELS
from microbiome_assets.tables import AnyTables

# The level of every test and false discovery rate that a report calls significant.
LEVEL = 0.05
DASH = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
METRICS = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "sensitivity_at_90_specificity": "Sensitivity at 90% specificity",
    "accuracy": "Accuracy",
    "f1": "F1",
    "mcc": "Matthews correlation",
    "brier": "Brier score",
}


def model_name(model: str) -> str:
    return MODELS[model].title if model in MODELS else plain(model)


def view_names(views: Iterable[str]) -> str:
    return " + ".join("clinical" if view == EXPOSOME else view for view in views)


def inputs_name(inputs: str) -> str:
    return "Clinical variables" if inputs == EXPOSOME else capitalised(view_names(views_of(inputs)))


def variable_noun(view: str) -> str:
    return "clinical variable" if view == EXPOSOME else VARIABLE_KINDS[view].role


def plain(identifier: str) -> str:
    """One of the package's own snake_case names, as words."""
    return identifier.replace("_", " ").capitalize()


def number(value: Any, digits: int = 2, signed: bool = False) -> str:
    if pd.isna(value):
        return DASH
    return f"{value:{'+' if signed else ''}z,.{digits}f}".replace("-", MINUS)


def percent(value: Any) -> str:
    """A share, with a decimal near the ends so that it is not rounded to all or nothing."""
    if pd.isna(value):
        return DASH
    value = round(float(value), 6)
    if 0 < value < 0.095:
        return f"{100 * value:.2g}%"
    if 0.975 < value < 1:
        return f"{min(100 * value, 99.9):.1f}%"
    return f"{round(value, 2):.0%}"


def span(row: Any, signed: bool = False) -> str:
    """The interval of a row with `low` and `high`."""
    digits = _digits(row, signed)
    return f"{number(row.low, digits, signed)} to {number(row.high, digits, signed)}"


def point(row: Any, signed: bool = False) -> str:
    """The `value` of a row, to as many digits as its interval."""
    return number(row.value, _digits(row, signed), signed)


def estimate(row: Any, signed: bool = False) -> str:
    """A row's value with its interval, as in ``0.81 (0.72 to 0.89)``."""
    return point(row, signed) + ("" if pd.isna(row.low) else f" ({span(row, signed)})")


def estimates(table: pd.DataFrame, signed: bool = False) -> list[str]:
    return [estimate(row, signed) for row in table[["value", "low", "high"]].itertuples()]


def probability(p: Any) -> str:
    if pd.isna(p):
        return DASH
    if p < 0.001:
        return f"{p:.2g}" if p >= 1e-4 or p == 0 else f"{p:.1e}".replace("e-0", "e-")
    return f"{p:#.2g}"


def p_value(p: Any, name: str = "p") -> str:
    return f"{name} not defined" if pd.isna(p) else f"{name} = {probability(p)}"


def counted(count: Any, one: str, several: str = "") -> str:
    return f"{int(count):,} {one if count == 1 else several or one + 's'}"


def listed(names: Iterable[object], most: int = 5) -> str:
    """``a, b and c``, with a long list cut short."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def the_first(shown: int, total: int, what: str) -> str:
    """The sentence that says that a figure shows part of its table, if it does."""
    return f" Of {total:,}, the {shown} {what} are shown." if shown < total else ""


def taxon_labels(tables: AnyTables, taxa: Iterable[str]) -> list[str]:
    """Names to show. An OTU or sequence variant gains its finest named rank from `lineages`."""
    lineages = lineages_of(tables)
    return [taxon_label(taxon, lineages) for taxon in taxa]


def lineages_of(tables: AnyTables) -> dict[str, Any]:
    known = CheckedCohort.lineages.or_empty(tables)
    return dict(zip(known["taxon"].tolist(), known["lineage"].tolist(), strict=True))


def taxon_label(taxon: str, lineages: Mapping[str, Any]) -> str:
    lineage = lineages.get(taxon)
    if not isinstance(lineage, str) or " " in taxon:
        return taxon
    names = [re.sub(r"^[a-z]__", "", part.strip()) for part in lineage.split(";")]
    finest = next((name for name in reversed(names) if name and name != taxon), "")
    return taxon if finest.lower() in taxon.lower() else f"{finest} ({taxon})"


def _digits(row: Any, signed: bool) -> int:
    """A third digit where two would hide which side of zero a difference's interval ends on."""
    return 3 if signed and any(0 < abs(end) < 0.005 for end in (row.low, row.high)) else 2

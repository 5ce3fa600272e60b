"""Whether the cohorts of a dataset name, type and code their variables alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding, listing
from microbiome_assets.cohorts.values import squashed
from microbiome_assets.cohorts.views import VARIABLE_KINDS


def shared_variable_findings(cohorts: Sequence[Cohort]) -> dict[str, Finding]:
    """For each cohort, the variables that seem to be another cohort's but do not match them.

    Pooling goes by name and type, so it drops such a variable or mixes two codings of it.

    >>> from microbiome_assets.cohorts.samples import Samples
    >>> def cohort(name, sex):
    ...     samples = Samples.of([[1], [1]], pd.DataFrame({"sex": sex}))
    ...     return Cohort(name, samples, pd.Series([0, 1]))
    >>> shared_variable_findings([cohort("a", [0, 1]), cohort("b", [1, 2])])["a"].passed
    False
    """
    variables = {cohort.name: _describe(cohort) for cohort in cohorts}
    findings = {}
    for name, own in variables.items():
        others = {other: theirs for other, theirs in variables.items() if other != name}
        mismatches: dict[str, str] = {}
        for other, theirs in others.items():
            for key in own.keys() & theirs.keys() - mismatches.keys():
                if difference := own[key].difference(theirs[key]):
                    mismatches[key] = f"{own[key].name!r} {difference} in {other}"
        lacking = [v.name for key, v in own.items() if any(key not in o for o in others.values())]
        parts = []
        if mismatches:
            parts.append(
                f"{'; '.join(mismatches[key] for key in sorted(mismatches))}. Make them alike "
                "with `name:`, `recode:` or `type:` in the manifests."
            )
        if lacking:
            parts.append(f"Not in every cohort, so not in the pooled model: {listing(lacking)}.")
        message = " ".join(parts) or "Its variables match those of the other cohorts."
        if not others:
            message = "Not checked: the dataset has no other cohort."
        findings[name] = Finding.of("shared_variables", not mismatches, message)
    return findings


@dataclass(frozen=True)
class _Variable:
    name: str
    role: str
    is_number: bool
    values: tuple[Any, ...]

    def difference(self, other: "_Variable") -> str:
        """How the other cohort's variable departs from this one, or ""."""
        if self.name != other.name:
            return f"is spelled {other.name!r}"
        if self.role != other.role:
            return f"is among the {other.role}"
        if self.is_number != other.is_number:
            return "is a number or yes/no" if other.is_number else "is a category"
        ours, theirs = self.values, other.values
        if min(len(ours), len(theirs)) < 2:
            return ""
        if not self.is_number:
            return f"has the values {listing(theirs, 3)}" if set(ours).isdisjoint(theirs) else ""
        recoded = len(ours) == len(theirs) == 2 and ours != theirs
        apart = ours[-1] < theirs[0] or theirs[-1] < ours[0]
        if not (recoded or apart):
            return ""
        return f"runs from {ours[0]:g} to {ours[-1]:g} here and {theirs[0]:g} to {theirs[-1]:g}"


def _describe(cohort: Cohort) -> dict[str, _Variable]:
    """By the letters and digits of their names."""
    return {
        squashed(str(name)): _Variable(
            str(name),
            VARIABLE_KINDS[view].key,
            pd.api.types.is_numeric_dtype(column),
            tuple(sorted(column.dropna().unique())),
        )
        for view, table in cohort.samples.variable_tables.items()
        for name, column in table.items()
    }

"""Checks of a study's design: what could predict the label without being biology."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import Finding, listing
from microbiome_assets.stats.differential import wilcoxon
from microbiome_assets.stats.giveaways import giveaways_of
from microbiome_assets.stats.inputs.subjects import one_per_subject

MEASURES = {"depth": "sequencing depth", "host": "host share", "age": "age"}
# An imbalance must be both unlikely by chance and large, or every big cohort would fail.
_LEVEL = 0.01
_NOTABLE_AUROC = 0.6
_NOTABLE_CRAMERS_V = 0.2
_RANDOM_TABLES = 1999


def study_findings(cohort: Cohort, covariables: pd.DataFrame) -> list[Finding]:
    """Look for give-aways, and for a column of `covariables` that goes with the label.

    Its columns are any of `MEASURES`, and every other one is a batch. A check that has no column
    passes, and says that it could not be made.

    >>> from microbiome_assets.cohorts.samples import Samples
    >>> cohort = Cohort("small", Samples.of(np.ones((20, 2))), pd.Series([0] * 10 + [1] * 10))
    >>> findings = study_findings(cohort, pd.DataFrame({"age": range(50, 70)}))
    >>> [finding.check for finding in findings if not finding.passed]
    ['age_confounding']
    """
    label = one_per_subject(cohort).label
    known = covariables.reindex(label.index, columns=[*dict.fromkeys([*MEASURES, *covariables])])
    depth, host, age = (
        _numeric_imbalance(f"{role}_confounding", noun, known.pop(role), label)
        for role, noun in MEASURES.items()
    )
    return [_giveaways(cohort), depth, host, _batches(known, label), age]


def _batches(columns: pd.DataFrame, label: pd.Series) -> Finding:
    check = "batch_confounding"
    each = {name: _categorical_imbalance(check, "batch", columns[name], label) for name in columns}
    if not each:
        return Finding.of(check, True, "Not checked: no column is like a batch.")
    failed = {name: found for name, found in each.items() if not found.passed}
    if not failed and len(each) > 1:
        return Finding.of(
            check, True, f"Cases and controls are spread alike over {listing(each, 20)}."
        )
    message = " ".join(f"In {name!r}: {found.message}" for name, found in (failed or each).items())
    return Finding.of(check, not failed, message)


def _giveaways(cohort: Cohort) -> Finding:
    reasons = giveaways_of(cohort.samples, cohort.label)
    if not reasons:
        return Finding.of("label_giveaways", True, "No variable gives the label away.")
    named = "; ".join(f"{name} ({reason})" for name, reason in reasons.items())
    return Finding.of("label_giveaways", False, f"Kept out of the models and statistics: {named}.")


def _numeric_imbalance(check: str, noun: str, values: pd.Series, label: pd.Series) -> Finding:
    values, label = values.dropna(), label[values.notna()]
    if label.nunique() < 2 or not pd.api.types.is_numeric_dtype(values):
        return _categorical_imbalance(check, noun, values, label)
    test = wilcoxon(values.to_frame(), label).iloc[0]
    auroc = max(test["auroc"], 1 - test["auroc"])
    cases, controls = (f"{round(values[label == side].median(), 2):,.10g}" for side in (1, 0))
    evidence = (
        f"The median {noun} is {cases} in cases and {controls} in controls "
        f"(AUROC {auroc:.2f} alone, p = {test['p']:.2g})."
    )
    return _verdict(check, noun, test["p"] < _LEVEL and auroc >= _NOTABLE_AUROC, evidence)


def _categorical_imbalance(check: str, noun: str, values: pd.Series, label: pd.Series) -> Finding:
    values, label = values.dropna(), label[values.notna()]
    if label.nunique() < 2:
        return Finding.of(check, True, f"Not checked: the {noun} is not known for both classes.")
    counts = pd.crosstab(values.to_numpy(), label.to_numpy()).to_numpy()
    if len(counts) < 2:
        return Finding.of(check, True, f"All samples have the same {noun}.")
    # Chi-squared against random tables with these margins, since batches are often small.
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    generator = np.random.default_rng(0)
    random = generator.multivariate_hypergeometric(counts.sum(axis=1), label.sum(), _RANDOM_TABLES)
    cases = np.vstack([counts[:, 1], random])
    chi_squared = (cases - expected[:, 1]) ** 2 @ (1 / expected).sum(axis=1)
    p = np.mean(chi_squared >= chi_squared[0] * (1 - 1e-9))
    cramers_v = np.sqrt(chi_squared[0] / len(values))
    shares = counts[:, 1] / counts.sum(axis=1)
    evidence = (
        f"Cases make up {shares.min():.0%} to {shares.max():.0%} of each {noun} group "
        f"({len(counts)} groups, Cramér's V {cramers_v:.2f}, p = {p:.2g})."
    )
    return _verdict(check, noun, p < _LEVEL and cramers_v >= _NOTABLE_CRAMERS_V, evidence)


def _verdict(check: str, noun: str, confounded: bool, evidence: str) -> Finding:
    warning = f" A model may learn the {noun} and not the disease." if confounded else ""
    return Finding.of(check, not confounded, evidence + warning)

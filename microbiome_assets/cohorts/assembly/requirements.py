"""Whether enough samples of each class are left to make a cohort, and the words on the rest."""

import pandas as pd

from microbiome_assets.cohorts.assembly.account import Assembly
from microbiome_assets.cohorts.findings import BlockedError, left_out_notes, listing
from microbiome_assets.cohorts.gaps import uneven_gaps
from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.cohorts.manifest import BACKGROUND, Manifest
from microbiome_assets.cohorts.metadata.joining import FILTERED
from microbiome_assets.cohorts.metadata.tables import value_counts
from microbiome_assets.cohorts.views import MICROBIOME


def report_left_out(assembly: Assembly, notes: list[str]) -> None:
    parts = [*notes, *left_out_notes(assembly.left_out)]
    message = " ".join(parts) or "Every sample has a profile, metadata and a class."
    assembly.record("samples_joined", set(assembly.left_out.values()) <= {FILTERED}, message)


def check_classes(
    assembly: Assembly, label: pd.Series, diagnoses: pd.Series, manifest: Manifest
) -> None:
    cases, controls = int(label.sum()), int((1 - label).sum())
    if not cases or not controls:
        lacking, values = (
            ("controls", manifest.label.control) if cases else ("cases", manifest.label.case)
        )
        raise BlockedError(
            "both_classes",
            f"Both classes are needed, and there are no {lacking}: no usable sample has "
            f"{listing(values)} in the column {manifest.label.column!r}. "
            f"Choose from: {value_counts(diagnoses)}.",
        )
    assembly.record("both_classes", True, f"{cases:,} cases and {controls:,} controls.")


def check_diagnosed(assembly: Assembly, label: pd.Series, others: int, manifest: Manifest) -> None:
    """A cohort that is not validated on may lack either class, or both."""
    cases, controls = int(label.sum()), int((1 - label).sum())
    is_background = manifest.role == BACKGROUND
    if not controls + others + cases * (not is_background):
        wanted = "a control or has another diagnosis" if is_background else "given a diagnosis"
        raise BlockedError(
            "enough_samples",
            f"No usable sample is {wanted} in the column {manifest.label.column!r}. Check the "
            "label, or use `predict` for samples without one.",
        )
    message = f"{cases:,} cases, {controls:,} controls and {others:,} with another diagnosis."
    assembly.record("both_classes", True, f"{message} As {manifest.role}, it needs neither class.")
    if is_background and cases:
        message = (
            f"Its {cases:,} cases are not used, as a background cohort gives only non-cases. If "
            "they have the dataset's disease, give the cohort the role train. If not, take "
            f"{listing(manifest.label.case)} out of `label.case`."
        )
        assembly.record("samples_joined", False, message)


def check_size(assembly: Assembly, label: pd.Series, groups: pd.Series) -> None:
    cases, controls = groups[label == 1].nunique(), groups[label == 0].nunique()
    counts = f"{cases:,} among the cases and {controls:,} among the controls"
    if min(cases, controls) < FEWEST_PEOPLE_PER_CLASS:
        raise BlockedError(
            "enough_samples",
            f"Too few samples: validation needs {FEWEST_PEOPLE_PER_CLASS} different people in each "
            f"class, and there are {counts}. Samples of one subject and duplicate profiles count "
            "once, and those that lack their taxa not at all. Add samples, or check those that "
            "were left out.",
        )
    assembly.record("enough_samples", True, f"Different people: {counts}.")


def taxa_give_label_away(assembly: Assembly, has_taxa: pd.Series, label: pd.Series) -> bool:
    """Whether one class lacks its taxa so much more often that they must be kept out."""
    if reason := uneven_gaps(~has_taxa.to_numpy(), label.to_numpy() == 1):
        message = (
            f"Kept out of the models and statistics: {MICROBIOME} ({reason}). To use the taxa, "
            "take the samples that lack them out of the metadata."
        )
        assembly.record("label_giveaways", False, message)
    return bool(reason)

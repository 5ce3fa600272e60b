"""Which samples of a cohort are of one person, and so must stay on one side of every split."""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.duplicates import join_groups, near_duplicates
from microbiome_assets.cohorts.findings import Finding, listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.cohorts.metadata.tables import ID
from microbiome_assets.cohorts.values import column_like, is_missing, required_column


def group_samples(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    label: pd.Series,
    others: np.ndarray,
    subject: str | None,
) -> tuple[pd.Series, Finding]:
    """Each sample's group. `others` marks those of another diagnosis, which no fold holds."""
    ids = table.index
    people, remarks = list(ids), []
    if column := subject or _repeating_subjects(metadata):
        subjects = metadata[required_column(metadata, column)]
        people = [f"sample {id}" if is_missing(who) else who for id, who in subjects.items()]
        if not subject:
            remarks.append(
                f"The column {column!r} is taken to name the person: {len(ids):,} samples are of "
                f"{len(set(people)):,} people, each kept on one side of every split. If it does "
                f"not, set `subject: {ID}` in the manifest."
            )
    pairs = near_duplicates(table)
    if len(own := pairs[~others[pairs].any(axis=1)]):
        shown = listing(f"{ids[a]} = {ids[b]}" for a, b in own)
        remarks.append(f"Near-identical profiles, kept on one side of every split: {shown}.")
        if opposed := int((label.to_numpy()[own].sum(axis=1) == 1).sum()):
            remarks.append(f"In {opposed} of these pairs one is a case and one a control.")
    message = " ".join(remarks) or "No two profiles are near-identical."
    # A group is never named after one of the others, so that they do not reorder its resamples.
    ranked = [f"{int(is_other)}{who}" for is_other, who in zip(others, people, strict=True)]
    same_person = np.column_stack([np.arange(len(ids)), _first_of_each(people)])
    groups = [name[1:] for name in join_groups(ranked, np.vstack([pairs, same_person]))]
    return pd.Series(groups, ids, dtype=str), Finding.of("duplicate_profiles", not remarks, message)


def _first_of_each(values: list[str]) -> np.ndarray:
    """For each value, the position at which it first occurs."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]


def _repeating_subjects(metadata: pd.DataFrame) -> str | None:
    """A column that plainly names people, some of them twice. Ignoring it would leak."""
    for column in filter(None, (column_like(metadata, [name]) for name in names.SUBJECT)):
        named = metadata[column][~metadata[column].map(is_missing).astype(bool)]
        # With a few values, as in `patient: yes`, it sorts people and does not name them.
        if named.nunique() >= FEWEST_PEOPLE_PER_CLASS:
            return None if named.is_unique else column
    return None

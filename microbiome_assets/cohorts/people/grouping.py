"""Which samples of a cohort are of one person, and so must stay on one side of every split."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from microbiome_assets.cohorts.findings import IN_MANIFEST, Advice, Finding, listing
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.cohorts.metadata.tables import ID
from microbiome_assets.cohorts.metadata.vocabulary import meaning_of
from microbiome_assets.cohorts.people.duplicates import join_groups, near_duplicates, unit_roots
from microbiome_assets.cohorts.people.likeness import second_samples
from microbiome_assets.cohorts.samples import Samples, View
from microbiome_assets.cohorts.values import column_like, is_missing, required_column, value_key
from microbiome_assets.cohorts.views.likeness import repeated_rows, unit_ranks

# Of the other people in its class, the share that a sample resembles more than its own partner.
# It is a half for a column that means nothing.
_USUAL_RANK = 0.2
# A value on more samples than this may as well be a plate, so its samples must be closer.
_FEW_SAMPLES, _USUAL_RANK_OF_MANY = 6, 0.03
_SIGNIFICANCE = 1e-4
_MOST_PAIRS = 200
_ID_PARTS = {
    "the start of the sample id": r"[\W_][^\W_]+$|(?<=\d)[A-Za-z]\d?$",
    "the end of the sample id": r"^[^\W_]+[\W_]",
}


def group_samples(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    label: pd.Series,
    others: np.ndarray,
    subject: str | None,
    views: Sequence[View] = (),
    advice: Advice = IN_MANIFEST,
) -> tuple[pd.Series, Finding]:
    """Each sample's group. `others` marks those of another diagnosis, which no fold holds."""
    ids, remarks = table.index, []
    column = required_column(metadata, subject) if subject else _usually_named(metadata)
    codes = value_codes(metadata[column]) if column else np.full(len(ids), -1)
    people = list(ids)
    if column:
        people = [
            f"sample {id}" if is_missing(who) else who for id, who in metadata[column].items()
        ]
    profiled = np.flatnonzero(table.to_numpy().any(axis=1))
    pairs = near_duplicates(table)
    if views:
        pairs = np.unique(np.sort(np.vstack([pairs, *map(repeated_rows, views)])), axis=0)
    # A group is never named after one of the others, so that they do not reorder its resamples.
    ranked = [f"{int(is_other)}{who}" for is_other, who in zip(others, people, strict=True)]
    groups = join_groups(ranked, np.vstack([pairs, _links(codes)]))
    found = [f"the column {column!r}"] * bool(column and not subject)
    if subject != ID:
        signatures = [unit_roots(table)] if len(profiled) else []
        if len(profiled) < len(ids):
            signatures.append(np.hstack([unit_ranks(view) for view in views]))
        for roots in signatures:
            groups, marking = _by_likeness(roots, metadata, label, groups)
            found += marking
        profiles = Samples.of(table, groups=pd.Series(groups, ids))
        profiles = profiles[profiled] if len(profiled) < len(ids) else profiles
        if len(profiled) and len(again := second_samples(profiles)):
            groups = join_groups(groups, profiled[again])
            found.append("the likeness of their profiles")
    if found:
        remarks.append(
            f"The person is told by {' and '.join(found)}: {len(ids):,} samples are of "
            f"{len(set(groups)):,} people, each kept on one side of every split. If that is wrong, "
            f"{advice.setting('subject', ID)}."
        )
    if len(own := pairs[~others[pairs].any(axis=1)]):
        shown = listing(f"{ids[a]} = {ids[b]}" for a, b in own)
        remarks.append(f"Near-identical profiles, kept on one side of every split: {shown}.")
        if opposed := int((label.to_numpy()[own].sum(axis=1) == 1).sum()):
            remarks.append(f"In {opposed} of these pairs one is a case and one a control.")
    message = " ".join(remarks) or "No two profiles are near-identical."
    finding = Finding.of("duplicate_profiles", not remarks, message)
    return pd.Series([name[1:] for name in groups], ids, dtype=str), finding


def value_codes(cells: pd.Series) -> np.ndarray:
    """One number for each value, whatever its case or number format, and -1 for a gap."""
    keys = {
        cell: None if is_missing(cell) else re.sub(r"^0+(?=\d+$)", "", value_key(cell))
        for cell in cells.unique()
    }
    return pd.factorize(cells.map(keys))[0]


def _links(codes: np.ndarray) -> np.ndarray:
    """Pairs of positions that chain the samples of each value."""
    order = np.argsort(codes, kind="stable")
    pairs = np.column_stack([order[:-1], order[1:]])
    return pairs[(codes[pairs[:, 0]] == codes[pairs[:, 1]]) & (codes[pairs[:, 0]] >= 0)]


def _usually_named(metadata: pd.DataFrame) -> str | None:
    """A column that plainly names people, some of them twice."""
    for column in filter(None, (column_like(metadata, [name]) for name in names.SUBJECT)):
        codes = value_codes(metadata[column])
        # With a few values, as in `patient: yes`, it sorts people and does not name them.
        if codes.max() + 1 >= FEWEST_PEOPLE_PER_CLASS:
            return column if len(_links(codes)) else None
    return None


def _by_likeness(
    roots: np.ndarray, metadata: pd.DataFrame, label: pd.Series, groups: list[str]
) -> tuple[list[str], list[str]]:
    """Join the groups by each column whose repeated values mark unusually similar profiles.

    The closest column goes first. A person's age then marks nobody new, and a household may.
    """
    ids = metadata.index.to_series().astype(str)
    columns = {f"the column {name!r}": (name, cells) for name, cells in metadata.items()}
    columns |= {part: ("", ids.str.replace(cut, "", regex=True)) for part, cut in _ID_PARTS.items()}
    for name, cells in {ID: ids, **metadata}.items():
        if cells.nunique() > len(cells) / 2 and cells.str.contains(r"[A-Za-z]").all():
            parts = cells.str.split(r"[\W_]+", n=4, expand=True).fillna("").iloc[:, :4]
            titles = [f"part {place + 1} of {name!r}" for place in parts]
            columns |= {title: ("", parts[place]) for place, title in enumerate(titles)}
    candidates = {
        title: (codes, meaning_of(str(name)) == ("origin", True))
        for title, (name, cells) in columns.items()
        if cells.nunique() >= 2 * FEWEST_PEOPLE_PER_CLASS
        and (codes := value_codes(cells)).max() + 1 >= 2 * FEWEST_PEOPLE_PER_CLASS
    }
    classes = label.fillna(-1).to_numpy()
    found: list[str] = []
    # In the order of the ids, so that the order of a file's rows changes nothing.
    by_id = np.argsort(ids.to_numpy(), kind="stable")
    by_id = by_id[roots[by_id].any(axis=1)]
    while True:
        rows = by_id[~pd.Index(groups)[by_id].duplicated()]
        scores = {
            title: score
            for title, (codes, is_technical) in candidates.items()
            if (score := _likeness(roots, rows, codes, classes, is_technical)) is not None
        }
        if not scores:
            return groups, found
        found.append(min(scores, key=scores.__getitem__))
        groups = join_groups(groups, _links(candidates.pop(found[-1])[0]))


def _likeness(
    roots: np.ndarray, rows: np.ndarray, codes: np.ndarray, classes: np.ndarray, is_technical: bool
) -> float | None:
    """The mean log rank of a sample's partner, if those of one value are as alike as a person's."""
    chained = _links(codes[rows])
    # Pairs that share no sample, so that their ranks are independent.
    places = pd.Series(codes[rows[chained[:, 0]]]).groupby(codes[rows[chained[:, 0]]]).cumcount()
    pairs = rows[chained[places.to_numpy() % 2 == 0]]
    if len(pairs) < 2:
        return None
    first, second = pairs[:: -(-len(pairs) // _MOST_PAIRS)].T
    similarity = roots[first] @ roots.T
    # Within the partner's class, since a disease makes its patients alike too.
    strangers = (classes[rows] == classes[second, None]) & (codes[rows] != codes[first, None])
    own = similarity[np.arange(len(first)), second]
    closer = ((similarity[:, rows] >= own[:, None]) & strangers).sum(axis=1)
    ranks = (closer + 1) / (strangers.sum(axis=1) + 1)
    are_few = np.median(np.bincount(codes[codes >= 0])[np.unique(codes[first])]) <= _FEW_SAMPLES
    if is_technical and not are_few:
        return None
    usual = _USUAL_RANK if are_few and not is_technical else _USUAL_RANK_OF_MANY
    is_close = np.median(closer / np.maximum(strangers.sum(axis=1), 1)) <= usual
    fishers_p = chdtrc(2 * len(ranks), -2 * np.log(ranks).sum())
    return float(np.log(ranks).mean()) if is_close and fishers_p < _SIGNIFICANCE else None

"""The one place that decides which rows are one taxon, and what that taxon is called."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from microbiome_assets.cohorts.taxa.spelling import is_species, one_spelling


class Taxon(NamedTuple):
    """A row of a table, by all that its file says about who it is.

    Attributes:
        name: Its last name, as written.
        parent: Its nearest named ancestor.
        id: Its NCBI taxon id.
        file: Which of a cohort's files it is in.
        written: Other names that a model may have stored it under, the most exact first.
    """

    name: str
    parent: str = ""
    id: str = ""
    file: int = 0
    written: tuple[str, ...] = ()


@dataclass(frozen=True)
class Naming:
    """What names depend on besides the table.

    Attributes:
        renamings: The user's own: the name to use for each other name.
        known: The names that a model has stored, which its taxa then get.
    """

    renamings: Mapping[str, str] = field(default_factory=dict)
    known: frozenset[str] = frozenset()

    @property
    def followed(self) -> dict[str, str]:
        """Each name's last one, where renamings form a chain."""
        steps = {taxon_name(old): taxon_name(new) for old, new in self.renamings.items()}
        ends = {}
        for name in steps:
            chain = [name]
            while (following := steps.get(chain[-1], chain[-1])) not in chain:
                chain.append(following)
            # Names that are renamed to each other all get the same one of them.
            ends[name] = min(chain[chain.index(following) :])
        return ends


@cache
def _shipped_renamings() -> dict[str, str]:
    lines = Path(__file__).with_name("renamings.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines[1:])


def taxon_name(name: str) -> str:
    """One name for a species under every tool's spelling, before and after it was renamed.

    >>> taxon_name("Phocaeicola_vulgatus"), taxon_name("[Eubacterium] rectale")
    ('Bacteroides vulgatus', 'Eubacterium rectale')
    """
    spelt = one_spelling(name)
    return _shipped_renamings().get(spelt, spelt)


def decide_names(taxa: Sequence[Taxon], naming: Naming) -> list[str]:
    """Each row's name in a cohort. Rows get one name only if they are one taxon.

    >>> rows = [Taxon("Clostridium", "Lachnospiraceae"), Taxon("Clostridium", "Clostridiaceae")]
    >>> decide_names(rows, Naming())
    ['Clostridium (Lachnospiraceae)', 'Clostridium (Clostridiaceae)']
    """
    names = [taxon_name(taxon.name) for taxon in taxa]
    if renamed := naming.followed:
        names = [renamed.get(name, name) for name in names]
    if any(taxon.file for taxon in taxa):
        names = _joined_across_files(taxa, names)
    distinct = _told_apart(taxa, names)
    return _as_stored(taxa, names, distinct, naming.known) if naming.known else distinct


def _letters(name: str) -> str:
    """A name without the marks that tools change. `[Prevotella]` is not `Prevotella`, though."""
    return name if re.fullmatch(r"\[\w+\]", name) else re.sub(r"[\W_]+", " ", name).strip()


def _joined_across_files(taxa: Sequence[Taxon], names: list[str]) -> list[str]:
    """The first file's name for rows of other files with its id, or with its words."""
    for keys in ([taxon.id for taxon in taxa], [_letters(name) for name in names]):
        rows = set(zip(keys, names, (taxon.file for taxon in taxa), strict=True))
        uses = Counter((key, file) for key, _, file in rows)
        # What one file gives to two taxa identifies neither.
        useless = {key for (key, _), count in uses.items() if count > 1} | {""}
        first: dict[str, str] = {}
        joined: dict[str, str] = {}
        for key, name in zip(keys, names, strict=True):
            if key not in useless:
                joined.setdefault(name, first.setdefault(key, joined.get(name, name)))
        names = [joined.get(name, name) for name in names]
    return names


def _told_apart(taxa: Sequence[Taxon], names: list[str]) -> list[str]:
    """Add the parent, or else the id or a number, to a name that several taxa have."""
    rows_of, uses = defaultdict(list), Counter(names)
    for row, name in enumerate(names):
        if uses[name] > 1:
            rows_of[name].append(row)
    distinct = list(names)
    for name, rows in rows_of.items():
        own = [taxa[row] for row in rows]
        # A species that was renamed, or that two releases place differently, is still one.
        is_one = is_species(name) and not re.search(r" (sp|bacterium)$", name)
        scopes = [(taxon.file, one_spelling(taxon.name)) if is_one else 0 for taxon in own]
        marks = [one_spelling(taxon.parent) for taxon in own]
        if not _differ(scopes, marks):
            scopes = [(taxon.file, one_spelling(taxon.name)) for taxon in own]
            marks = [taxon.id and f"taxon {taxon.id}" for taxon in own]
        if _differ(scopes, marks):
            for row, mark in zip(rows, marks, strict=True):
                distinct[row] = f"{name} ({mark})" if mark else name
        elif not is_one:
            # A file that lists one bare genus twice has two, whose parents it does not give.
            seen: Counter[tuple[int, tuple[str, ...]]] = Counter()
            for row, taxon in zip(rows, own, strict=True):
                seen[key := (taxon.file, taxon.written)] += bool(taxon.written and not taxon.parent)
                distinct[row] = f"{name} ({seen[key]})" if seen[key] > 1 else name
    return distinct


def _differ(scopes: Iterable[object], marks: Iterable[str]) -> bool:
    pairs = {(scope, mark) for scope, mark in zip(scopes, marks, strict=True) if mark}
    return len(pairs) > len({scope for scope, _ in pairs})


def _as_stored(
    taxa: Sequence[Taxon], names: list[str], distinct: list[str], known: frozenset[str]
) -> list[str]:
    """The model's own name for each row that it knows, however an older release spelt it."""
    by_letters = defaultdict(list)
    for name in known:
        by_letters[_letters(taxon_name(name))].append(name)
    stored = []
    for taxon, name, apart in zip(taxa, names, distinct, strict=True):
        in_parent = f"{name} ({one_spelling(taxon.parent)})"
        with_id = f"{name} (taxon {taxon.id})"
        own = [apart] if apart != name else []
        exact = (*own, *taxon.written[:1], in_parent, with_id, taxon.name, name, *taxon.written[1:])
        found = next((form for form in exact if form in known), None)
        if found is None and len(alike := by_letters.get(_letters(name), [])) == 1:
            found = alike[0]
        stored.append(found or apart)
    return stored

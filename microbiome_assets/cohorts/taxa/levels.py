"""Splitting a lineage into its levels, and finding the rank of each."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from microbiome_assets.cohorts.taxa.spelling import (
    KINGDOMS,
    is_placeholder,
    is_species,
    one_spelling,
    rank_of_word,
)

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
RANK_WORDS = {rank: rank for rank in RANKS} | {"domain": "kingdom", "superkingdom": "kingdom"}
# The rank of a strain, and of a clade between two ranks.
UNRANKED = ""
Levels = tuple[tuple[str, str], ...]

_RANK_OF_PREFIX = {rank[0]: rank for rank in RANKS} | {"d": "kingdom", "sk": "kingdom"}
_RANK_OF_PREFIX |= {f"D_{depth}": rank for depth, rank in enumerate(RANKS)} | RANK_WORDS
_WORDS = "|".join([*RANK_WORDS, "strain"])
_PREFIXED = re.compile(
    rf"(sk|[dkpcofgstx]|D_\d+|{_WORDS})(?:__|:|(?<=\w\w\w)\.|_(?=[A-Z\[]))(.*)", re.DOTALL
)
_LINEAGE = re.compile(
    rf'"?((sk|[dkpcofgst]|D_\d)__|x__|Root; ?(sk|[dk])__|[dkpcofgs][:_][A-Z][a-z]'
    rf"|({_WORDS})(:|__|\.) ?\[?[A-Z]"
    r'|[A-Za-z][^;|]*[;|] ?"?[A-Z_])'
)
_SEPARATOR = re.compile(
    r"[;|]|(?:[.,/>:\s\\-]+|(?<!_)_)(?=[kpcofgst]__|D_\d+__)|,(?=[kpcofgs]:)|\.(?=__(?:\.|$))"
)
_OTHER_SEPARATOR = re.compile(rf"(?:^(?:{KINGDOMS})|[a-z](?:ales|aceae))([\W_]{{1,3}})[A-Z][a-z]")
_CONFIDENCE = re.compile(r"\(\d+(\.\d+)?\)$")
_CLADE = re.compile(
    r"(group|clade|cluster|complex|subdivisions?|sedis|ati|ineae|idae|inae|oideae|mycotina)$"
    r"|^unclassified "
)
_SURE_PHYLUM = re.compile(r"ota(_[A-Z]+)?$|^(Firmicutes|Bacteroidetes|Proteobacteria)$")


def is_lineage(text: str) -> bool:
    """Whether a name gives its rank or its ancestors."""
    return _LINEAGE.match(text) is not None


def with_semicolons(names: list[str]) -> list[str]:
    """A table's lineages with semicolons, whichever mark stood between their levels.

    One name cannot show that, since dots and spaces also stand within a level.

    >>> with_semicolons(["Bacteria", "Bacteria.Bacillota", "Bacteria.Bacillota.Dorea.sp..5"])
    ['Bacteria', 'Bacteria;Bacillota', 'Bacteria;Bacillota;Dorea.sp..5']
    """
    tried = names[:: 1 + len(names) // 200]
    found = (_OTHER_SEPARATOR.search(name) for name in tried if not is_lineage(name))
    marks = Counter(match[1] for match in found if match)
    if marks.total() <= 0.4 * len(tried):
        return names
    # R writes X. for the bracket that opens a name.
    names = [re.sub(r"\bX\.(?=[A-Z][a-z]+\.\.)", "", name) for name in names]
    mark, rows = marks.most_common(1)[0][0], set(names)

    def split(name: str) -> str:
        seen, *rest = name.split(mark)
        text, in_species = seen, False
        for word in rest:
            is_level = bool(re.match(r"\[?[A-Z][a-z]", word)) or word in ("NA", "__")
            is_level = seen in rows or (is_level and not in_species)
            in_species = in_species or (not is_level and word[:1].islower())
            seen, text = seen + mark + word, text + (";" if is_level else mark) + word
        return text

    return [split(name) for name in names]


@lru_cache(maxsize=2**16)
def levels_of(text: str) -> Levels:
    """Each level of a lineage as written, with its rank.

    A prefix or the form of a name gives a rank. Position only fills the gaps between those.

    >>> [rank for rank, _ in levels_of("Bacteria;Terrabacteria group;Bacillota;Dorea;Dorea alba")]
    ['kingdom', '', 'phylum', 'genus', 'species']
    """
    names = [part.replace('"', "").strip() for part in _SEPARATOR.split(text.rstrip("; "))]
    names = [_CONFIDENCE.sub("", name) if name.endswith(")") else name for name in names]
    if names[0].lower() in ("root", "r__root", "cellular organisms", "cellular_organisms"):
        names = [name for name in names[1:] if not re.fullmatch("(?i)cellular.organisms", name)]
    ranks: list[str | None] = []
    rank: str | None
    reached = -1
    for at, name in enumerate(names):
        if match := _PREFIXED.fullmatch(name):
            rank, names[at] = _RANK_OF_PREFIX.get(match[1], UNRANKED), match[2].strip()
        elif (rank := _rank_by_form(name, at == len(names) - 1)) and RANKS.index(rank) <= reached:
            # SILVA repeats a higher name where a level has none; NCBI's strains follow species.
            rank = UNRANKED if rank in ("kingdom", "species") else None
        reached = max(reached, RANKS.index(rank)) if rank else reached
        ranks.append(rank)
    if None in ranks and reached >= 0:
        _fill_gaps(names, ranks)
    return tuple((rank or UNRANKED, name) for rank, name in zip(ranks, names, strict=True))


def _rank_by_form(name: str, is_last: bool) -> str | None:
    if is_placeholder(name):
        return None
    if is_species(name) or (is_last and re.fullmatch("[a-z]{3,}", name)):
        return "species"
    rank = rank_of_word(name) if re.fullmatch(r"\[?[A-Z][a-z]+(_[A-Z]+)?\]?", name) else None
    is_sure = rank in ("kingdom", "order", "family") or _SURE_PHYLUM.search(name)
    return rank if is_sure and rank != "genus" else None


def _fill_gaps(names: Sequence[str], ranks: list[str | None]) -> None:
    """Give the levels between two known ranks the ranks between those, where they fit."""
    known = [(at, RANKS.index(rank)) for at, rank in enumerate(ranks) if rank]
    for (start, above), (end, below) in pairwise([(-1, -1), *known, (len(names), len(RANKS))]):
        free = list(RANKS[above + 1 : below])
        gap = [at for at in range(start + 1, end) if ranks[at] is None]
        if end == len(names):
            fitted = _below_the_last(names, gap, free)
        else:
            fitted = _between(names, gap, free, names[end])
        for at, rank in fitted.items():
            ranks[at] = rank


def _between(names: Sequence[str], gap: list[int], free: list[str], lower: str) -> dict[int, str]:
    fitted = {}
    own_genus = [at for at in gap if one_spelling(lower).startswith(one_spelling(names[at]) + " ")]
    if "genus" in free and gap and (own_genus or lower.islower()):
        genus = (own_genus or gap)[-1]
        fitted, gap, free = {genus: "genus"}, [at for at in gap if at < genus], free[:-1]
    if len(gap) != len(free):
        gap = [at for at in gap if not _CLADE.search(names[at])]
    if len(gap) == len(free):
        return fitted | dict(zip(gap, free, strict=True))
    if free == ["genus"]:
        return fitted | dict.fromkeys(gap[:1], "genus")
    by_ending = {rank_of_word(names[at]): at for at in reversed(gap)}
    return fitted | {at: rank for rank, at in by_ending.items() if rank in free and rank != "genus"}


def _below_the_last(names: Sequence[str], gap: list[int], free: list[str]) -> dict[int, str]:
    def is_clade(at: int) -> bool:
        # Directly below a family, SILVA's groups are genera, and NCBI's are followed by one.
        may_be_genus = at == gap[0] and free[:1] == ["genus"]
        followed = at + 1 < len(names) and re.fullmatch("[A-Z][a-z]+", names[at + 1])
        if may_be_genus and not (followed and not is_placeholder(names[at + 1])):
            return False
        return bool(_CLADE.search(names[at])) and not is_placeholder(names[at])

    kept = [at for at in gap if not is_clade(at)]
    if len(kept) > len(free) + 1:
        return {}
    return {
        at: rank
        for at, rank in zip(kept, free, strict=False)
        if rank != "species" or is_placeholder(names[at]) or not names[at].isalpha()
    }

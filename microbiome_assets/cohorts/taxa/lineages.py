"""Lineages and taxon names, in one spelling whichever tool wrote them."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from microbiome_assets.errors import UserError

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
Lineage = dict[str, str]

_RANK_OF_PREFIX = {rank[0]: rank for rank in RANKS} | {"d": "kingdom", "sk": "kingdom"}
_RANK_OF_PREFIX |= {f"D_{depth}": rank for depth, rank in enumerate(RANKS)}
_PREFIXED = re.compile(r"(sk|[dkpcofgstx]|D_\d+)(?:__|:)(.*)", re.DOTALL)
_SEPARATOR = re.compile(r"[;|]|[.,] ?(?=[kpcofgst]__)|,(?=[kpcofgs]:)")
_CONFIDENCE = re.compile(r"\(\d+(\.\d+)?\)$")
_UNNAMED = re.compile(
    r"_*|na|nan|none|other|unknown|unassigned|unidentified|unclassified|incertae.sedis"
    r"|(unclassified|unknown|uncultured|unidentified)[ _]\S+|uncultured|(\w+[ _])?metagenome"
    r"|.*_(unclassified|noname)|ambiguous.taxa",
    re.IGNORECASE,
)
_TAG = re.compile(r"\s+\[[^\[\]]*\]$")
_LEADING_WORD = re.compile(
    r"(?:(?:unnamed|unclassified|uncultured|unknown|Candidatus) )*"
    r"\[?([A-Z][a-z]{2,}(?:_[A-Z])?)\]?(?: +(?=[A-Za-z])(.*))?"
)
_LATIN_ENDING = re.compile(r"(a|us|um|is|er|es|as|ae|[aeiy]x|io|on|ys|ns|ps|os|or|ium)(_[A-Z])?$")
_RANK_ENDINGS = {
    "kingdom": re.compile(r"^(Bacteria|Archaea|Eukaryota|Fungi|Viruses)$"),
    "phylum": re.compile(r"(ota|icutes|oidetes|bacteria|microbia)$"),
    "class": re.compile(r"^(Clostridia|Bacilli|Bacteroidia)$|mycetes$"),
    "order": re.compile(r"ales$"),
    "family": re.compile(r"aceae$|viridae$"),
}


def parse_lineage(text: str) -> Lineage:
    """The named ranks of a lineage, from kingdom down. Strains and unnamed ranks are left out.

    >>> parse_lineage("k__Bacteria; f__; g__Prevotella; s__copri")
    {'kingdom': 'Bacteria', 'genus': 'Prevotella', 'species': 'Prevotella copri'}
    """
    return dict(_parsed(text))


@lru_cache(maxsize=2**16)
def _parsed(text: str) -> tuple[tuple[str, str], ...]:
    lineage: Lineage = {}
    for rank, name in ranked_parts(text):
        if rank == "species" and re.fullmatch("[a-z]+", name) and "genus" in lineage:
            name = "" if _UNNAMED.fullmatch(name) else f"{lineage['genus']} {name}"
        if rank in RANKS and not _UNNAMED.fullmatch(name):
            lineage.setdefault(rank, plain_name(name))
    return tuple((rank, lineage[rank]) for rank in RANKS if rank in lineage)


def ranked_parts(text: str) -> list[tuple[str, str]]:
    """Each level of a lineage as written, with its rank by prefix or else by position."""
    parts = [
        _CONFIDENCE.sub("", part.replace('"', "").strip())
        for part in _SEPARATOR.split(text.rstrip("; "))
    ]
    if parts[0].lower() in ("root", "r__root", "cellular organisms"):
        parts = [part for part in parts[1:] if part.lower() != "cellular organisms"]
    ranked = []
    for depth, part in enumerate(parts):
        if match := _PREFIXED.fullmatch(part):
            ranked.append((_RANK_OF_PREFIX.get(match[1], "strain"), match[2].strip()))
        else:
            ranked.append((RANKS[depth] if depth < len(RANKS) else "strain", part))
    return ranked


def is_lineage(text: str) -> bool:
    """Whether a name gives its rank or its ancestors."""
    return bool(
        re.match(r'"?((sk|[dkpcofgst]|D_\d)__|[dk]:[A-Z]|[A-Za-z][^;|]*[;|] ?"?[A-Z_])', text)
        or re.match(r"Root; ?(sk|[dk])__", text)
    )


def format_lineage(lineage: Lineage) -> str:
    return ";".join(
        f"{rank[0]}__{lineage[rank].replace(';', ',').replace('|', ',')}"
        for rank in RANKS
        if rank in lineage
    )


def plain_name(name: str) -> str:
    """A Latin name with spaces for underscores. Ids, and names with spaces, stay as they are."""
    if " " in name or not re.match(r"\[?[A-Z][A-Za-z0-9]*\]?_[A-Za-z]", name):
        return name
    # A capital after an underscore is part of a GTDB name, as in Blautia_A.
    return re.sub(r"(?<![a-z])_|_(?![A-Z](_|$))", " ", name)


def without_tag(name: str) -> str:
    """A name without the cluster id or the synonyms that mOTUs adds in brackets."""
    return _TAG.sub("", name).strip()


def is_latin(name: str) -> bool:
    """Whether a name starts with something like a genus or a higher taxon."""
    match = _LEADING_WORD.fullmatch(plain_name(name))
    return bool(match and _LATIN_ENDING.search(match[1]))


def lineage_of_name(name: str) -> Lineage:
    """What a bare name tells: a species gives its genus, and a higher taxon its rank.

    >>> lineage_of_name("Lachnospiraceae bacterium A2")
    {'family': 'Lachnospiraceae', 'species': 'Lachnospiraceae bacterium A2'}
    """
    name = without_tag(plain_name(name))
    match = _LEADING_WORD.fullmatch(name.replace("'", ""))
    if not match or match[1] == "Unknown" or not (match[2] or _LATIN_ENDING.search(match[1])):
        return {}
    lineage = {_rank_of_word(match[1]): match[1]}
    return lineage | {"species": name} if match[2] else lineage


@lru_cache(maxsize=2**14)
def _rank_of_word(word: str) -> str:
    return next((rank for rank, ending in _RANK_ENDINGS.items() if ending.search(word)), "genus")


def completed(lineage: Lineage) -> Lineage:
    """Add the genus to a lineage that only has it inside the species' name."""
    if "species" in lineage and "genus" not in lineage:
        return lineage_of_name(lineage["species"]) | lineage
    return lineage


def genera_of(lineages: pd.Series) -> dict[str, str]:
    """The genus of each taxon, or "" where its lineage has none."""
    return {str(taxon): parse_lineage(text).get("genus", "") for taxon, text in lineages.items()}


def name_at_rank(lineage: Lineage, rank: str) -> str:
    """The taxon at `rank`. An unnamed one is called after its nearest named ancestor."""
    if rank in lineage:
        return lineage[rank]
    above = [lineage[higher] for higher in RANKS[: RANKS.index(rank)] if higher in lineage]
    return f"unclassified {above[-1]}" if above else "unclassified"


def sum_to_rank(table: pd.DataFrame, lineages: pd.Series, rank: str) -> pd.DataFrame:
    """Sum a samples-by-taxa table to one rank. Each sample keeps its total.

    >>> table = pd.DataFrame({"a": [1.0], "b": [2.0], "c": [4.0]})
    >>> lineages = pd.Series({"a": "g__Blautia", "b": "g__Blautia", "c": "f__Rikenellaceae"})
    >>> sum_to_rank(table, lineages, "genus").iloc[0].to_dict()
    {'Blautia': 3.0, 'unclassified Rikenellaceae': 4.0}
    """
    known = lineages.reindex(table.columns).fillna("")
    return sum_columns(table, [name_at_rank(parse_lineage(text), rank) for text in known])


def sum_columns(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Give the columns new names, and add up those that share one."""
    codes, distinct = pd.factorize(pd.Index(names, dtype=str))
    values = table.to_numpy(dtype=float)
    if len(distinct) < len(names):
        order = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes[order], np.arange(len(distinct)))
        values = np.add.reduceat(values[:, order], starts, axis=1)
    return pd.DataFrame(values, table.index, distinct, copy=False)


def at_rank(
    table: pd.DataFrame, lineages: pd.Series, rank: str | None
) -> tuple[pd.DataFrame, pd.Series]:
    """The table and its lineages at the rank of the settings; None changes nothing."""
    if rank is None:
        return table, lineages
    parsed = [parse_lineage(text) for text in lineages]
    if not any(rank in lineage for lineage in parsed):
        raise UserError(
            f"The setting `rank: {rank}` needs lineages that name the {rank}, and this table has "
            "none. Give a taxonomy file, or choose another rank."
        )
    kept = RANKS[: RANKS.index(rank) + 1]
    shortened = {
        name_at_rank(lineage, rank): format_lineage({r: lineage[r] for r in kept if r in lineage})
        for lineage in parsed
    }
    summed = sum_to_rank(table, lineages, rank)
    return summed, pd.Series(shortened, dtype=str).reindex(summed.columns)

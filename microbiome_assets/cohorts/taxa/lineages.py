"""Lineages as the named ranks of a taxon, and tables summed to one of those ranks."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.taxa.identity import Naming, Taxon, decide_names
from microbiome_assets.cohorts.taxa.levels import RANKS, levels_of
from microbiome_assets.cohorts.taxa.spelling import (
    has_latin_ending,
    is_placeholder,
    leading_word,
    one_spelling,
    plain_name,
    rank_of_word,
    without_tag,
)
from microbiome_assets.errors import UserError

Lineage = dict[str, str]

_EPITHET = re.compile(r"[a-z]+(/[a-z]+)*(_[A-Z]{1,2})?|sp\d+|sp\.?[ _].*\d.*")
_WITHOUT_EPITHET = re.compile(r"(\S+) (sp|bacterium|archaeon)")
_CODED_GENUS = re.compile(r"((?!(?i:z?otu|asv|e?sv|sgb))[A-Z\d][A-Z\d-]*\d[\w-]*|\w+-\d+)( \S+)?")


def parse_lineage(text: str) -> Lineage:
    """The named ranks of a lineage, from kingdom down. Strains and unnamed ranks are left out.

    >>> parse_lineage("k__Bacteria; f__; g__Prevotella; s__copri")
    {'kingdom': 'Bacteria', 'genus': 'Prevotella', 'species': 'Prevotella copri'}
    """
    return dict(_parsed(text))


@lru_cache(maxsize=2**16)
def _parsed(text: str) -> tuple[tuple[str, str], ...]:
    lineage: Lineage = {}
    for rank, name in levels_of(text):
        if rank == "species" and not is_placeholder(name):
            name = _species(name, lineage.get("genus", ""))
        if rank and not is_placeholder(name):
            lineage.setdefault(rank, plain_name(name))
    return tuple((rank, lineage[rank]) for rank in RANKS if rank in lineage)


def _species(name: str, genus: str) -> str:
    """A species' full name, or "" for words that are also written under other genera."""
    if _EPITHET.fullmatch(name):
        return f"{genus} {name}" if genus else ""
    # Such as `human gut`. With a code, as in `bacterium LF-3`, it is one organism.
    if name[:1].islower() and not re.search(r"\d|virus|phage|symbiont of|\[", name):
        return ""
    vague = _WITHOUT_EPITHET.fullmatch(one_spelling(name))
    return "" if vague and genus and vague[1] != genus.strip("[]") else name


def format_lineage(lineage: Lineage) -> str:
    return ";".join(
        f"{rank[0]}__{lineage[rank].replace(';', ',').replace('|', ',')}"
        for rank in RANKS
        if rank in lineage
    )


def lineage_of_name(name: str) -> Lineage:
    """What a bare name tells: a species gives its genus, and a higher taxon its rank.

    >>> lineage_of_name("Lachnospiraceae bacterium A2")
    {'family': 'Lachnospiraceae', 'species': 'Lachnospiraceae bacterium A2'}
    """
    name = without_tag(plain_name(name))
    word, rest = leading_word(name)
    if not word or not (rest or has_latin_ending(word)):
        return {}
    lineage = {rank_of_word(word): word}
    return lineage | {"species": name} if rest else lineage


def lineages_of_names(names: list[str]) -> list[Lineage]:
    """The same for a table's names, which together show whether codes such as CAG-81 are genera."""
    lineages = [lineage_of_name(name) for name in names]
    named = [lineage for lineage in lineages if lineage]
    are_genera = sum(list(lineage) == ["genus"] for lineage in named) > 0.5 * len(named)
    for at, name in enumerate(names if named else []):
        if are_genera and _is_genus_among_genera(name, lineages[at]):
            lineages[at] = {"genus": name}
        elif not lineages[at] and (coded := _CODED_GENUS.fullmatch(name)) and coded[2]:
            lineages[at] = {"genus": coded[1], "species": name}
    return lineages


def _is_genus_among_genera(name: str, lineage: Lineage) -> bool:
    if re.search(r"(?i)unclassified|uncultured|unknown|^other", name):
        return False
    if not lineage:
        return bool(re.match(r"\[?[A-Z\d]", name)) and not re.match(r"(?i)z?otu|asv", name)
    rest = leading_word(name)[1]
    return bool(rest) and (not rest[0].islower() or bool(re.search("group$|sensu", rest)))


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


def parent_in(lineage: Lineage) -> str:
    """The nearest named ancestor of a lineage's last taxon, or ""."""
    named = [lineage[rank] for rank in RANKS if rank in lineage]
    return named[-2] if len(named) > 1 else ""


def sum_columns(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Give the columns new names, and add up those that share one."""
    codes, distinct = pd.factorize(pd.Index(names, dtype=str))
    values = table.to_numpy(dtype=float)
    if len(distinct) < len(names):
        # A row at a time, so that a wide table is not copied.
        sums = (np.bincount(codes, row) for row in values)
        values = np.fromiter(sums, np.dtype((float, (len(distinct),))), len(values))
    return pd.DataFrame(values, table.index, distinct, copy=False)


def at_rank(
    table: pd.DataFrame, lineages: pd.Series, rank: str | None, naming: Naming | None = None
) -> tuple[pd.DataFrame, pd.Series]:
    """The table and its lineages summed to a rank; None changes nothing. Totals stay as they are.

    >>> table = pd.DataFrame({"a": [1.0], "b": [2.0], "c": [4.0]})
    >>> lineages = pd.Series({"a": "g__Blautia", "b": "g__Blautia", "c": "f__Rikenellaceae"})
    >>> at_rank(table, lineages, "genus")[0].iloc[0].to_dict()
    {'Blautia': 3.0, 'unclassified Rikenellaceae': 4.0}
    """
    if rank is None:
        return table, lineages
    if not any(rank in parse_lineage(text) for text in lineages):
        raise UserError(
            f"The setting `rank: {rank}` needs lineages that name the {rank}, and this table has "
            "none. Give a taxonomy file, or choose another rank."
        )
    kept = RANKS[: RANKS.index(rank) + 1]
    parsed = map(parse_lineage, lineages.reindex(table.columns).fillna(""))
    cut = [{r: lineage[r] for r in kept if r in lineage} for lineage in parsed]
    names = decide_names(
        [Taxon(name_at_rank(own, rank), parent_in(own)) for own in cut], naming or Naming()
    )
    summed = sum_columns(table, names)
    shortened = dict(zip(names, map(format_lineage, cut), strict=True))
    return summed, pd.Series(shortened, dtype=str).reindex(summed.columns)

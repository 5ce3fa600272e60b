"""What the words of one name say, and one spelling for them whichever tool wrote them."""

import re
from functools import lru_cache

KINGDOMS = "Bacteria|Archaea|Eukaryota|Eukarya|Fungi|Viruses"

_TAG = re.compile(r"\s+\[[^\[\]]*\]$")
# What the readers add to tell taxa apart: a rank, a parent or an id.
_QUALIFIED = re.compile(
    r" \((kingdom|phylum|class|order|family|taxon \d+|\[?[A-Z][a-z]{3}[^()]*)\)$"
)
_TAG_BY_R = re.compile(r"\.\.+(?:([hu])\.(\d+)|((?:[rm]|\w+_mOTU_v\d+)_\d+))\.$")
_LEADING_WORD = re.compile(
    r"(?:(?:unnamed|unclassified|uncultured|unknown|Candidatus) )*"
    r"\[?([A-Z][a-z]{2,}(?:_[AB]?[A-Z])?)\]?(?: +(?=[A-Za-z])(.*))?"
)
_LATIN_ENDING = re.compile(
    r"(a|us|um|is|er|es|as|ae|[aeiy]x|io|on|ys|ns|ps|os|or|ium|stoc|cilli)(_[AB]?[A-Z])?$"
)
# GTDB splits a genus or a species by a suffix, as in Blautia_A and Escherichia coli_D.
_WORD = re.compile(r"[^\W_]*[a-z]{3}(?<!bacterium)_[AB]?[A-Z](?![^\W_]|[-:/])|[^\W_]+")
_GENUS = re.compile(r"[A-Z][a-z]{2,}(_[AB]?[A-Z])?")
_BINOMIAL = re.compile(
    r"(Candidatus\W? )?\W?[A-Z][a-z]{2,}(_[AB]?[A-Z])?\W? +[a-z]{2,}|\S+ sp\d{6}|.* SGB\d+"
)
_NOT_A_SPECIES = re.compile(
    r"(group|clade|cluster|complex|subdivisions?|unclassified|noname)$|sensu|incertae|\bfam\b",
    re.IGNORECASE,
)
_SPECIES_WORDS = frozenset(["sp", "bacterium", "archaeon", "phage", "virus", "Candidatus"])
_PLACEHOLDER = re.compile(
    r"_*|na|nan|none|null|other|unknown|unassigned|unidentified|unclassified|incertae.sedis"
    r"|(unclassified|unknown|uncultured|unidentified)[ _]\S+|uncultured|(\w+[ _])*metagenome"
    r"|.*_(unclassified|noname)|ambiguous.taxa|spp?\.?|bacterium|archaeon|organism"
    r"|environmental.samples?",
    re.IGNORECASE,
)
_RANK_ENDINGS = {
    "kingdom": re.compile(rf"^({KINGDOMS})$"),
    "class": re.compile(
        r"^(Clostridia|Bacilli|Bacteroidia|Negativicutes|Mollicutes)$"
        r"|(mycetes|mycetia|iia|elotrichia?|microbiae|vibrionia|.proteobacteria)$"
    ),
    "phylum": re.compile(r"(ota|icutes|oidetes|bacteria|microbia)$"),
    "order": re.compile(r"ales$"),
    "family": re.compile(r"aceae$|viridae$"),
}


def plain_name(name: str) -> str:
    """A Latin name with spaces for underscores. Ids, and names with spaces, stay as they are."""
    if " " in name or not re.match(r"\[?[A-Z][A-Za-z0-9]*\]?_[A-Za-z]", name):
        return name
    # Capitals after an underscore are part of a GTDB name, as in Blautia_A.
    return re.sub(r"(?<![a-z])_|_(?![AB]?[A-Z](_|$))", " ", name)


@lru_cache(maxsize=2**16)
def one_spelling(name: str) -> str:
    """A species as words alone, since MetaPhlAn and R lose its punctuation for good.

    A name that ends in a cluster's id in brackets is that cluster's, and stays as it is.

    >>> {one_spelling(n) for n in ("[Dorea] sp. CAG:31", "Dorea_sp_CAG_31", "X.Dorea..sp..CAG.31")}
    {'Dorea sp CAG 31'}
    """
    if name.isalnum():
        return name
    if (name.endswith("]") and " [" in name) or (name.endswith(")") and _QUALIFIED.search(name)):
        return name
    if " " not in name and "." in name:
        name = _before_r(name)
        if name.endswith("]"):
            return name
    if coded := re.fullmatch(r"(.*\d\w*?)[ _.](sp\d{6,})", name):
        return f"{coded[1]} {coded[2]}"
    words = _WORD.findall(name)
    is_binomial = len(words) > 1 and _GENUS.fullmatch(words[0]) and words[1][0].islower()
    if is_binomial or (len(words) > 1 and _SPECIES_WORDS.intersection(words)):
        return " ".join([*words[:2], *(word.replace("_", " ") for word in words[2:])])
    return plain_name(name)


def _before_r(name: str) -> str:
    """Undo `make.names` as far as that can be done: it writes a dot for every other mark."""
    name = re.sub(r"^X\.([A-Z][a-z]+)\.(?=\.|_|$)", r"[\1]", name)
    if tag := _TAG_BY_R.search(name):
        words = re.sub(r"\bsp\b ?", "sp. ", name[: tag.start()].replace(".", " "))
        return f"{' '.join(words.split())} [{tag[3] or f'{tag[1]}:{tag[2]}'}]"
    if re.match(r"(?!OTU|ASV|ZOTU)[A-Z]{3}\.\d|\[?[A-Z][a-z]{3,}\]?[._]+[A-Za-z]", name):
        name = re.sub(r"(?<=[A-Z])\.(?=\d)", "-", name)
        return re.sub(r"\.+", " ", plain_name(name)).strip()
    return name


def without_tag(name: str) -> str:
    """A name without the cluster id or the synonyms that mOTUs adds in brackets."""
    return _TAG.sub("", name).strip() if "]" in name else name.strip()


def leading_word(name: str) -> tuple[str, str]:
    """The genus or higher taxon that a name starts with, or "", and the words after it."""
    match = _LEADING_WORD.fullmatch(name.replace("'", ""))
    if not match or match[1] == "Unknown":
        return "", ""
    return match[1], match[2] or ""


def has_latin_ending(word: str) -> bool:
    return _LATIN_ENDING.search(word) is not None


def is_latin(name: str) -> bool:
    """Whether a name starts with something like a genus or a higher taxon."""
    return has_latin_ending(leading_word(one_spelling(name))[0])


def is_species(name: str) -> bool:
    """Whether a name has the form of a species. SILVA's `Eubacterium hallii group` is a genus."""
    name = without_tag(one_spelling(name))
    return bool(_BINOMIAL.match(name)) and not _NOT_A_SPECIES.search(name)


def is_placeholder(name: str) -> bool:
    """Whether a level of a lineage says no more than the one above it."""
    return _PLACEHOLDER.fullmatch(name) is not None


@lru_cache(maxsize=2**14)
def rank_of_word(word: str) -> str:
    """The rank that a word's ending gives it. Genera have no ending of their own."""
    word = re.sub(r"_[AB]?[A-Z]$", "", word)
    return next((rank for rank, ending in _RANK_ENDINGS.items() if ending.search(word)), "genus")

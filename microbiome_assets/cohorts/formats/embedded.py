"""Telling metadata from taxa where one table holds both."""

import re
from collections.abc import Sequence

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.taxa.lineages import is_latin, plain_name
from microbiome_assets.cohorts.values import folded, squashed

_VARIABLE_WORDS = (names.VARIABLE | {"date", "use", "type", "id", "history", "name"}) - {"group"}
_TAXON_LIKE = re.compile(
    r"bacter|cocc|virus|phage|uncultured|unclassified|unknown|other|incertae|^(CAG|UCG|UBA|GGB)",
    re.IGNORECASE,
)


def find_variables(
    labels: Sequence[str], is_text: Sequence[bool], samples: int, named: Sequence[str]
) -> list[bool]:
    """Which of the names along the taxa's axis are metadata.

    Text, the usual names and those that the manifest has `named` are. Other numeric variables
    give themselves away by standing with those at either end, under names unlike the taxa's.
    """
    wanted = set(map(folded, named))
    variable = [
        (
            folded(label) in wanted
            or squashed(label) in names.VARIABLE
            or (text and not _is_spoilt_taxon(label, samples))
        )
        and not _is_sure(label)
        for label, text in zip(labels, is_text, strict=True)
    ]
    if not any(variable):
        return variable
    rest = [label for label, found in zip(labels, variable, strict=True) if not found]
    styles = (_is_sure, _is_species, is_latin)
    style = next((style for style in styles if names.share(style, rest) > 0.6), None)
    for order in (range(len(labels)), range(len(labels) - 1, -1, -1)):
        block = []
        for at in order:
            label = labels[at]
            is_taxon = _is_sure(label) or (style or is_latin)(label) or _TAXON_LIKE.search(label)
            if is_taxon and not variable[at]:
                break
            block.append(at)
        known = [position for position, at in enumerate(block) if variable[at]]
        if style and (known or style is _is_sure):
            known.append(len(block))
        elif len(block) == len(labels):
            continue
        for at in block[: max(known, default=0)]:
            variable[at] = True
    return variable


def _is_sure(label: str) -> bool:
    return names.is_surely_taxon(label) or names.is_unclassified(label)


def _is_species(label: str) -> bool:
    """A binomial, unless it is a variable such as "Diabetes status" or "Collection date"."""
    words = plain_name(label).lower().split()
    return len(words) > 1 and is_latin(label) and not _VARIABLE_WORDS.intersection(words)


def _is_spoilt_taxon(label: str, samples: int) -> bool:
    """Whether words under this name are faulty cells. Location looks as Latin as Blautia does."""
    return _is_species(label) or (samples < 3 and is_latin(label))

"""Telling metadata from taxa where one table holds both."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.taxa.host import is_host
from microbiome_assets.cohorts.taxa.spelling import is_latin, one_spelling
from microbiome_assets.cohorts.values import folded, squashed

_VARIABLE_WORDS = (names.VARIABLE | {"date", "use", "type", "id", "history", "name"}) - {"group"}
_VARIABLES_IN_VIEWS = names.VARIABLE.union(
    names.SAMPLE_ID, ("injectionorder", "runorder", "order", "runday", "studygroup")
)
_TAXON_LIKE = re.compile(
    r"bacter|cocc|virus|phage|uncultured|unclassified|unknown|other|incertae|metagenome|archae"
    r"|eukary|fung[iu]|symbiont|candidat|chloroplast|mitochondri|unidentified|^(CAG|UCG|UBA|GGB)",
    re.IGNORECASE,
)


def find_variables(
    labels: Sequence[str], is_text: Sequence[bool], numbers: np.ndarray, named: Sequence[str]
) -> list[bool]:
    """Which of the names along the taxa's axis are metadata. `numbers` has a row a sample.

    Text, the usual names and those that the manifest has `named` are. Other numeric variables
    give themselves away by a name or a scale unlike the taxa's, or by standing with those.
    """
    wanted = set(map(folded, named))
    doubtful = [at for at, label in enumerate(labels) if not _is_sure(label)]
    variable = [False] * len(labels)
    for at in doubtful:
        label = labels[at]
        variable[at] = (
            folded(label) in wanted
            or squashed(label) in names.VARIABLE
            or _has_a_variable_word(label)
            or (is_text[at] and not _is_spoilt_taxon(label, len(numbers)))
        )
    rest = [label for label, found in zip(labels, variable, strict=True) if not found]
    style = naming_style(rest)
    doubtful = [at for at in doubtful if not variable[at] and not is_host(labels[at])]
    if doubtful:
        taxa = ~np.array(variable)
        odd = [at for at in doubtful if style and is_unlike_taxa(labels[at], style)]
        are_taxa = names.share(names.is_function, rest) < 0.3
        for at in odd if are_taxa else []:
            # Coded taxa have digits, and the others a capital and then small letters.
            variable[at] = not re.search(r"\d|^\W?[A-Z][a-z]{3}", labels[at])
        for at in _off_scale(labels, numbers, taxa, doubtful, odd):
            variable[at] = True
    return _with_their_neighbours(labels, variable, style) if any(variable) else variable


def variables_in_view(
    labels: Sequence[str], is_text: Sequence[bool], named: Sequence[str]
) -> list[bool]:
    """The same for a further view, where no name or size of a number is unlike a feature's."""
    wanted = set(map(folded, named))
    return [
        text or folded(label) in wanted or squashed(label) in _VARIABLES_IN_VIEWS
        for label, text in zip(labels, is_text, strict=True)
    ]


def naming_style(labels: Sequence[str]) -> Callable[[str], bool] | None:
    """The test that most of a table's names pass: ids or lineages, species, or Latin words."""
    styles = (_is_sure, _is_species, is_latin)
    return next((style for style in styles if names.share(style, labels) > 0.6), None)


def is_unlike_taxa(label: str, style: Callable[[str], bool]) -> bool:
    return not (_is_sure(label) or style(label) or _TAXON_LIKE.search(label) or _is_species(label))


def _has_a_variable_word(label: str) -> bool:
    words = names.words_of(label)
    if names.MEASURED_WORDS.isdisjoint(words) or _TAXON_LIKE.search(label) or is_host(label):
        return names.is_derived(label) and "ratio" in words
    return words[0] in names.MEASURED_WORDS or not _is_species(label)


def _off_scale(
    labels: Sequence[str],
    numbers: np.ndarray,
    taxa: np.ndarray,
    doubtful: list[int],
    odd: list[int],
) -> list[int]:
    """The doubtful columns whose numbers cannot be abundances like the others'."""
    numbers = numbers[:: 1 + len(numbers) // 300]
    gaps, present = np.isnan(numbers), numbers > 0
    found, broken = present.sum(axis=0), (present & (numbers != np.rint(numbers))).sum(axis=0)
    filled = taxa & (found > 0)
    if not filled.any():
        return []
    are_counts = (broken[filled] == 0).mean()
    # A few negative cells are slips in a taxon, to be refused, and no sign of a variable.
    gap_share, is_negative = gaps.mean(axis=0), (numbers < 0).sum(axis=0) > 1 + len(numbers) / 10
    suspect = gap_share == 1
    if len(numbers) >= 5 and filled.sum() >= 5:
        suspect |= (gap_share > 0.1) & ((gap_share[taxa] > 0).mean() < 0.25)
        suspect |= is_negative & (is_negative[taxa].mean() < 0.25)
    # In a taxon, those are faulty cells, which are refused by name.
    lone = [at for at in doubtful if suspect[at] and not _is_species(labels[at])]
    unlike = [at for at in lone if at in odd or not _TAXON_LIKE.search(labels[at])]
    unlike = [at for at in unlike if at in odd or gap_share[at] > 0.3 or not is_latin(labels[at])]
    if are_counts > 0.75:
        misfit = (broken > found / 2) & (found >= 5)
    else:
        misfit = (broken == 0) & (found >= 5) & (broken[filled].sum() > 0.7 * found[filled].sum())
    # Reads of a taxon that is in so many samples would not all be single.
    is_flag = (np.fmax.reduce(numbers) == 1) & (broken == 0) & (found >= max(8, len(numbers) / 4))
    unlike += [at for at in odd if is_flag[at] and is_flag[filled].mean() < 0.2]
    unlike += [at for at in doubtful if misfit[at] and not _TAXON_LIKE.search(labels[at])]
    rest = taxa.copy()
    rest[[*odd, *unlike]] = False
    totals = np.nansum(numbers[:, rest], axis=1)
    for whole in (1, 100):
        is_complete = (abs(totals / whole - 1) < 0.002).mean() > 0.9
        # The others make up the whole without it, or it alone is more than their whole.
        unlike += [
            at
            for at in odd
            if (is_complete and np.nan_to_num(numbers[:, at]).mean() > 0.005 * whole)
            or (are_counts < 0.25 and totals.max() <= 1.02 * whole < np.fmax.reduce(numbers[:, at]))
            if is_complete or np.median(totals) > 0.3 * whole
        ]
    return unlike


def _with_their_neighbours(
    labels: Sequence[str], variable: list[bool], style: Callable[[str], bool] | None
) -> list[bool]:
    """Variables stand together at either end, under names unlike the taxa's."""
    for order in (range(len(labels)), range(len(labels) - 1, -1, -1)):
        block = []
        for at in order:
            label = labels[at]
            is_taxon = _is_sure(label) or (style or is_latin)(label) or _TAXON_LIKE.search(label)
            if (is_taxon or is_host(label)) and not variable[at]:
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
    return (
        names.is_surely_feature(label)
        or names.is_unclassified(label)
        or not label
        or squashed(label) in names.TOTAL
    )


def _is_species(label: str) -> bool:
    """A binomial, unless it is a variable such as "Diabetes status" or "Collection date"."""
    words = one_spelling(label).lower().split()
    return len(words) > 1 and is_latin(label) and not _VARIABLE_WORDS.intersection(words)


def _is_spoilt_taxon(label: str, samples: int) -> bool:
    """Whether words under this name are faulty cells. Location looks as Latin as Blautia does."""
    return _is_species(label) or (samples < 3 and is_latin(label))

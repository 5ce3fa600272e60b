"""The views that samples can have, and the sets of them that models are given as `inputs`."""

import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from microbiome_assets.errors import UserError

MICROBIOME, EXPOSOME, MARKERS = "microbiome", "exposome", "markers"

# A further view holds parts of a whole, amounts that each stand alone, or values of either sign.
ViewScale = Literal["compositional", "concentration", "transformed"]
COMPOSITIONAL: ViewScale = "compositional"
CONCENTRATION: ViewScale = "concentration"
TRANSFORMED: ViewScale = "transformed"
VIEW_SCALES = (COMPOSITIONAL, CONCENTRATION, TRANSFORMED)
# A table of taxa has one of the first four. Variables each have a unit of their own, and tests
# are variables that are meant to tell the diagnosis.
Scale = Literal["counts", "fractions", "percent", "other", "variables", "tests"] | ViewScale


# A view's raw table is `raw_<name>`, and its features are of the kind `<name>`.
_NAMES_OF_TABLES = ("abundance", "metadata", "views", "ena_runs", "ena_samples", "taxon", "taxa")


class VariableKind(NamedTuple):
    """A view that is made of metadata columns.

    Attributes:
        key: The manifest's key, and the option of `add`, that lists them.
        role: What results call one of them.
    """

    key: str
    role: str
    scale: Scale


VARIABLE_KINDS = {
    EXPOSOME: VariableKind("exposures", "exposure", "variables"),
    MARKERS: VariableKind("markers", "marker", "tests"),
}


def is_further(view: str) -> bool:
    """Whether a view is a table of its own beside the taxa, such as metabolites."""
    return view != MICROBIOME and view not in VARIABLE_KINDS


def check_view_name(name: str) -> None:
    """Refuse what cannot be the name of a further view."""
    taken = [MICROBIOME, *VARIABLE_KINDS, *(w for k in VARIABLE_KINDS.values() for w in k[:2])]
    if name.casefold() in (*taken, *_NAMES_OF_TABLES) or not re.fullmatch(
        r"[A-Za-z0-9_-]{1,40}", name
    ):
        raise UserError(
            f"{name!r} cannot be the name of a further view. Choose another, such as metabolites, "
            "of up to 40 letters, digits, - and _."
        )


def joined(*views: str) -> str:
    return "+".join(views)


def views_of(inputs: str) -> list[str]:
    return inputs.split("+")


BOTH_VIEWS = joined(MICROBIOME, EXPOSOME)
ALL_VIEWS = joined(MICROBIOME, EXPOSOME, MARKERS)
# All that a clinic knows without measuring a sample.
CLINICAL = joined(EXPOSOME, MARKERS)


def measured_in(inputs: str) -> list[str]:
    """The views of these inputs that are not made of metadata columns."""
    return [view for view in views_of(inputs) if view not in VARIABLE_KINDS]


def with_measured(inputs: str, views: Sequence[str]) -> str:
    """The same variables beside other measured views."""
    return joined(*views, *(view for view in views_of(inputs) if view in VARIABLE_KINDS))


def without_taxa(inputs: str) -> str:
    return joined(*(view for view in views_of(inputs) if view != MICROBIOME))


def spoken(views: Sequence[str]) -> str:
    """Measured views in a sentence. A user's name may be singular or plural, so "view" follows it.

    >>> spoken(["microbiome"]), spoken(["acids"]), spoken(["microbiome", "acids"])
    ('the microbiome', 'the acids view', 'the microbiome + acids model')
    """
    if views[1:]:
        return f"the {' + '.join(views)} model"
    return f"the {views[0]}" + " view" * (views[0] != MICROBIOME)


def capitalised(words: str) -> str:
    """For the start of a sentence, with the user's names left as they are."""
    return words[0].upper() + words[1:]


def inputs_served_by(views: Collection[str]) -> list[str]:
    """The inputs that models are validated on, from narrow to wide.

    These are each view alone, the first with each other one, and all together. Markers come last,
    and only beside all the rest.

    >>> inputs_served_by(["microbiome", "exposome"])
    ['microbiome', 'exposome', 'microbiome+exposome']
    >>> inputs_served_by(["microbiome", "acids", "genes"])[3:]
    ['microbiome+acids', 'microbiome+genes', 'microbiome+acids+genes']
    """
    measured = [view for view in views if view not in VARIABLE_KINDS] or [MICROBIOME]
    first, *others = every = measured + [EXPOSOME] * (EXPOSOME in views)
    inputs = [*every, *(joined(first, other) for other in others)]
    inputs += [joined(*measured), joined(*every)]
    inputs += [joined(*measured, CLINICAL)] * (MARKERS in views)
    return list(dict.fromkeys(inputs))


def headline_inputs(available: Collection[str]) -> str:
    """The inputs of the headline model: all but the markers. They are never the best scoring."""
    eligible = [i for i in available if measured_in(i) and MARKERS not in views_of(i)]
    eligible = eligible or [i for i in available if measured_in(i)]
    return max(
        sorted(eligible), key=lambda i: (len(measured_in(i)), len(views_of(i))), default=MICROBIOME
    )


def with_markers(inputs: str) -> str:
    """The widest inputs of a cohort, from those of its headline."""
    return joined(*measured_in(inputs), CLINICAL)


def comparisons(available: Collection[str]) -> list[tuple[str, str]]:
    """Inputs, each with the narrower ones that show what its other views add.

    >>> comparisons(["microbiome", "acids", "microbiome+acids"])
    [('microbiome+acids', 'microbiome'), ('microbiome+acids', 'acids')]
    """
    main = headline_inputs(available)
    measured, widest = joined(*measured_in(main)), with_markers(main)
    pairs = [(main, EXPOSOME), (widest, CLINICAL), (main, measured)]
    pairs += [(widest, main), (widest, measured)]
    pairs += [
        (inputs, reference)
        for inputs in available
        for reference in available
        if MARKERS not in views_of(inputs) and {*views_of(reference)} < {*views_of(inputs)}
    ]
    return [(a, b) for a, b in dict.fromkeys(pairs) if a != b and a in available and b in available]

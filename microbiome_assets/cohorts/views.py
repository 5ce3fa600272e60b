"""The views that samples can have, and the sets of them that models are given as `inputs`."""

import re
from collections.abc import Collection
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
    if name.casefold() in (*taken, "taxon") or not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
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
# All that a clinic knows without sequencing.
CLINICAL = joined(EXPOSOME, MARKERS)
# Inputs, and the narrower ones that they are set against to show what a view adds.
COMPARISONS = (
    (BOTH_VIEWS, EXPOSOME),
    (ALL_VIEWS, CLINICAL),
    (BOTH_VIEWS, MICROBIOME),
    (ALL_VIEWS, BOTH_VIEWS),
    (ALL_VIEWS, MICROBIOME),
)


def inputs_served_by(views: Collection[str]) -> list[str]:
    """The inputs that models are validated on, from narrow to wide.

    >>> inputs_served_by(["microbiome", "exposome"])
    ['microbiome', 'exposome', 'microbiome+exposome']
    """
    inputs = [MICROBIOME]
    inputs += [EXPOSOME, BOTH_VIEWS] if EXPOSOME in views else []
    return inputs + [ALL_VIEWS] * (MARKERS in views)


def headline_inputs(available: Collection[str]) -> str:
    """The inputs of the headline model. They are fixed, never the best scoring."""
    return BOTH_VIEWS if BOTH_VIEWS in available else MICROBIOME

"""How `predict` will read samples like those that a model was trained on."""

from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.manifest import Manifest
from microbiome_assets.cohorts.new_samples import read_new_samples
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import VARIABLE_KINDS
from microbiome_assets.errors import UserError

_REMEDY = "Fit the model on the samples of `Cohort.from_frames`, and pass that cohort."


def recipes_as_named(samples: Samples) -> list[dict[str, Any]]:
    """Recipes that take each variable as it is, from the column of its name."""
    label = {"column": "(label)", "case": ["case"], "control": ["control"]}
    names = {VARIABLE_KINDS[view].key: list(t) for view, t in samples.variable_tables.items()}
    return Manifest.model_validate(
        {"version": 1, "abundance": "abundance.tsv", "label": label, **names}
    ).recipes()


def taxon_aliases(samples: Samples, kinds: dict[str, str]) -> dict[str, str]:
    """For samples that no reader made: their own names of the taxa that readers rename.

    Raises `UserError` if the readers would change more, since new samples would be misread.
    """
    samples = samples.with_ids(pd.Index([f"S{row}" for row in range(len(samples))], name="sample"))
    recipes = [recipe for recipe in recipes_as_named(samples) if recipe["name"] in kinds]
    variables = samples.variables[list(kinds)]
    metadata, hints = variables if kinds else None, Hints(samples_in="rows", holds_taxa=True)
    read, _ = read_new_samples(samples.abundance, metadata, None, recipes, kinds=kinds, hints=hints)
    own, found = samples.abundance, read.abundance
    if own.shape != found.shape or not np.allclose(own, found):
        raise UserError(
            f"`predict` would read {found.shape[1]:,} taxa in this table of {own.shape[1]:,} "
            f"columns: it keeps one rank, and drops what is no taxon. {_REMEDY}"
        )
    for name in (name for name, kind in kinds.items() if kind == "category"):
        if not read.variables[name].astype(str).equals(variables[name].astype(str)):
            raise UserError(f"`predict` would spell the values of {name!r} otherwise. {_REMEDY}")
    return {new: old for new, old in zip(found, own, strict=True) if new != old}

"""The setting `skip`: which models and analyses it may name, and what goes with them."""

from collections.abc import Collection
from difflib import get_close_matches
from functools import cache

from microbiome_assets.errors import UserError
from microbiome_assets.models.registry import HEADLINE_MODEL, MODELS
from microbiome_assets.pipeline.steps.catalogue import STEPS, leads_to

_ANALYSES = [step.name for step in STEPS.values() if step.can_skip or step.when == "deep"]
SKIPPABLE = [*(name for name in MODELS if name != HEADLINE_MODEL), *_ANALYSES]


def require_skippable(names: Collection[str]) -> None:
    for name in names:
        if name in SKIPPABLE:
            continue
        if name == HEADLINE_MODEL or name in STEPS:
            raise UserError(
                f"`skip` cannot leave out {name}: the verdict, the model or the report needs it."
            )
        choices = ", ".join(get_close_matches(name, SKIPPABLE) or SKIPPABLE)
        raise UserError(f"`skip` names no model or analysis '{name}'. Choose from: {choices}.")


def skipped_models(names: Collection[str]) -> tuple[str, ...]:
    """All that a step sees of the setting, so that leaving out an analysis refits no model."""
    return tuple(name for name in MODELS if name in names)


@cache
def skipped_steps(names: frozenset[str]) -> frozenset[str]:
    """Those that are named, and the analyses that build on them. A report does without."""
    named = [STEPS[name] for name in names & STEPS.keys()]
    return frozenset(
        name for name in _ANALYSES if any(leads_to(step, STEPS[name]) for step in named)
    )

"""What a `Predictor` is made of, from fitted models and their training cohort."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.checks.new_samples import (
    TrainingSummary,
)
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import UNKNOWN_PROFILER
from microbiome_assets.cohorts.results import renamings_of
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.taxa.lineages import genera_of
from microbiome_assets.cohorts.views import (
    MICROBIOME,
    joined,
    views_of,
)
from microbiome_assets.errors import UserError
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.explanation import Explainer
from microbiome_assets.models.labels import cases_and_controls
from microbiome_assets.models.site_balance import in_foreground
from microbiome_assets.models.spelling import recipes_as_named


def training_cohort(model: CohortModel, X: Any, y: Any) -> Cohort:
    """A `Cohort` as it is, or one of the table and the labels that a model was fitted on."""
    check_is_fitted(model)
    if isinstance(X, Cohort):
        return X
    if y is None:
        raise UserError("Give the cohort that the model was fitted on, or its table and labels.")
    samples, (_, label) = Samples.of(X), cases_and_controls(X, y, model.classes_[1])
    return Cohort("training", samples, pd.Series(label, samples.ids))


def with_narrower(model: CohortModel, cohort: Cohort) -> dict[str, CohortModel]:
    """The model, and copies of it fitted on the narrower inputs."""
    own, samples = set(views_of(model.inputs_)), cohort.samples
    first = next(iter(samples.measured_views), MICROBIOME)
    if lacking := (own | {first}) - samples.views.keys():
        raise UserError(f"The samples lack the view {listing(lacking)}. Give the whole cohort.")
    if MICROBIOME in own and not samples.abundance.columns.isin(model.taxa_in_).all():
        raise UserError(
            f"The model was fitted on other taxa ({listing(model.taxa_in_, 2)}) than these "
            f"({listing(samples.abundance, 2)}). Give the table that it was fitted on."
        )
    narrower = [i for i in samples.available_inputs if {first} < {*views_of(i)} < own]
    return {
        inputs: clone(model).fit(samples.view(inputs), cohort.label)
        for inputs in [first, *narrower]
        if inputs != model.inputs_
    } | {model.inputs_: model}


def settings_of(model: CohortModel, cohort: Cohort) -> Settings:
    parameters = model.get_params()
    return Settings(
        rank=cohort.rank,
        seed=parameters.get("random_state") or 0,
        specificity=parameters.get("specificity", Settings().specificity),
    )


def fields(
    models: Mapping[str, CohortModel],
    training: Cohort,
    recipes: Sequence[Mapping[str, Any]] | None,
    sources: pd.DataFrame | None,
    settings: Settings,
) -> dict[str, Any]:
    """Those of the predictor of `Predictor.build`."""
    samples = training.samples
    first, label = next(iter(samples.measured_views), MICROBIOME), training.label.to_numpy()
    if first not in models:
        raise UserError(f"Give a model of '{first}' too, or use `Predictor.of`.")
    served = {inputs: models[inputs] for inputs in _served(models, first)}
    used = {v for i, model in served.items() for v in views_of(i) if v not in model.left_out_}
    samples = samples.view(joined(first, *used, *samples.variable_tables))
    variables, seen = {}, set(training.samples.measured_views)
    widest = {joined(*(v for v in views_of(i) if v not in seen)): i for i in served}
    for inputs, model in ((i, served[i]) for added, i in widest.items() if added):
        added = [view for view in views_of(inputs) if view not in seen]
        names = [name for view in added for name in samples.table(view)]
        variables[inputs] = [name for name in names if name not in model.left_out_]
        seen.update(added)
    table = samples.variables[[name for names in variables.values() for name in names]]
    categories = {
        name: sorted(column.dropna().unique())
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    recipes = recipes_as_named(samples) if recipes is None else recipes
    explainer = Explainer().fit(samples, served[first], label)
    return {
        "models": served,
        "explainer": explainer,
        "training": TrainingSummary.of(samples, label, explainer.reach),
        "recipes": [dict(recipe) for recipe in recipes],
        "variables": variables,
        "ranges": {
            name: [float(column.min()), float(column.max())]
            for name, column in table.items()
            if name not in categories
        },
        "categories": categories,
        "genera": genera_of(samples.lineages),
        "case_share": float(label[in_foreground(samples.origin, label)].mean()),
        "renamings": {} if sources is None else renamings_of(sources),
        "profilers": []
        if sources is None
        else sorted(set(sources["profiler"]) - {UNKNOWN_PROFILER}),
        "fewest_taxa": int((samples.abundance.to_numpy() > 0).sum(axis=1).min()),
        "settings": {name: getattr(settings, name) for name in ("seed", "specificity", "rank")},
    }


def _served(available: Collection[str], first: str) -> list[str]:
    """The inputs to score with, from the first view alone to the widest.

    Variables alone are used only where no model joins them to it.
    """
    views = {inputs: set(views_of(inputs)) for inputs in available}
    served = [
        inputs
        for inputs, own in views.items()
        if first in own or not any(own < other for other in views.values())
    ]
    return sorted(served, key=lambda inputs: len(views[inputs] - {first}))

"""A checked cohort as a saved model reads it: under the model's names, and past its guards."""

from dataclasses import replace

import pandas as pd

from microbiome_assets.checks.new_samples import refuse_another_profiler
from microbiome_assets.cohorts.assembly import Assembly
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import UNKNOWN_PROFILER, Hints
from microbiome_assets.cohorts.metadata.tables import ID
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME, spoken
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.frozen.variables import settled_variables
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.predictor.reading import taxa_notes, variable_notes, view_notes


def assembly_of(cohort: Cohort | Assembly) -> Assembly:
    """A bare cohort no longer knows what was found in its files."""
    if isinstance(cohort, Assembly):
        return cohort
    if not isinstance(cohort, Cohort):
        raise UserError('Give a cohort, as `Cohort.from_frames(…, role="external")` makes one.')
    source = {"format": "", "profiler": UNKNOWN_PROFILER, "scale": "", "notes": ""}
    return Assembly(
        pd.DataFrame([source]), cohort, subcohorts=CheckedCohort.listed_subcohorts.conformed([])
    )


def as_model_reads(
    predictor: Predictor, cohort: Cohort, profiler: str = UNKNOWN_PROFILER
) -> tuple[Samples, list[str]]:
    """Every sample that has a diagnosis, as `predict` would read it, and notes on the table.

    A variable that the cohort has not made itself is made from its metadata by the model's recipes.
    """
    given = cohort.scorable.diagnosed
    metadata = cohort.records.metadata.reindex(given.ids).drop(columns=ID, errors="ignore")
    own, remarks = settled_variables(predictor, given.variables, metadata, cohort.recipes or ())
    as_it_is: dict[str, object] = {"recode": {}, "above": None, "missing": [], "decimal": "point"}
    recipes = [
        recipe | as_it_is | {"column": _made(recipe["name"])} if recipe["name"] in own else recipe
        for recipe in predictor.recipes
    ]
    metadata = metadata.assign(**{_made(name): values for name, values in own.items()})
    # Ids of our own, as the readers would try to make sense of the cohort's once more.
    ids = pd.Index([f"sample{row}" for row in range(len(given))], name=ID)
    lineages = given.lineages[given.lineages != ""].rename_axis("Feature ID").to_frame("Taxon")
    known = [view for view in predictor.measured_views if view in given.views]
    if not known:
        raise UserError(
            f"The model needs {spoken([predictor.first_view])}, "
            f"and these samples have {listing(given.measured_views)}."
        )
    first, has_taxa = given.table(known[0]).set_axis(ids), known[0] == MICROBIOME
    has_metadata = bool(predictor.kinds and metadata.shape[1])
    # What the readers say of a table that they have read before is not about the user's file.
    samples, _ = replace(predictor, recipes=recipes).read(
        first if has_taxa else None,
        metadata.set_axis(ids) if has_metadata else None,
        lineages if len(lineages) and has_taxa else None,
        hints=Hints(samples_in="rows"),
        views={} if has_taxa else {known[0]: first},
    )
    notes = []
    if has_taxa:
        refuse_another_profiler(samples, profiler, predictor.profilers, predictor.genera)
        notes += taxa_notes(predictor, samples)
    if has_metadata:
        notes += [*variable_notes(predictor, samples), *remarks]
    samples = samples[samples.ids.get_indexer(ids)].with_ids(given.ids)
    for name, view in given.further_views.items():
        if name in predictor.training.views:
            samples = samples.with_view(name, view.table, view.scale)
        else:
            notes.append(f"The model uses no view {name!r}.")
    return replace(samples, groups=given.groups), [*notes, *view_notes(predictor, samples)]


def _made(name: str) -> str:
    """A column's name that the metadata does not have."""
    return f"{name} as the cohort made it"

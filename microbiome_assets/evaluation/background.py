"""Background cohorts: more non-cases for a dataset's pooled model to learn from."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.evaluation.transfer import known_to


def non_cases(cohort: Cohort) -> Cohort:
    """A cohort's controls and its other diagnoses, all labelled as controls."""
    samples = cohort.diagnosed
    samples = samples[~samples.ids.isin(cohort.label.index[cohort.label == 1])]
    return Cohort(cohort.name, samples, pd.Series(0, samples.ids))


def pool_with(cohorts: Sequence[Cohort], background: Sequence[Cohort]) -> Cohort:
    """All as one cohort, which keeps the variables and views of `cohorts`."""
    own = pool(cohorts)
    if not background:
        return own
    filled = [replace(one, samples=_with_variables(one.samples, own.samples)) for one in background]
    everyone = pool([*cohorts, *filled])
    samples = everyone.samples.without_views(list(everyone.samples.further_views))
    for name, view in own.samples.further_views.items():
        table = view.table.set_axis(samples.ids[: len(own)]).reindex(samples.ids)
        samples = samples.with_view(name, table, view.scale)
    return replace(everyone, samples=samples)


def pool_without(
    cohorts: Sequence[Cohort], background: Sequence[Cohort], people: Collection[str]
) -> Cohort | None:
    """The same without these groups. None if that leaves `cohorts` with one class."""

    def rest(members: Sequence[Cohort]) -> list[Cohort]:
        kept = [[group not in people for group in one.samples.groups.tolist()] for one in members]
        parts = zip(members, kept, strict=True)
        return [one if all(rows) else one[rows] for one, rows in parts if any(rows)]

    own = rest(cohorts)
    if len({status for cohort in own for status in cohort.label}) < 2:
        return None
    return pool_with(own, rest(background))


def _with_variables(samples: Samples, training: Samples) -> Samples:
    known = known_to(training, samples)
    return known.with_tables(
        {
            view: known.table(view).reindex(columns=table.columns).astype(table.dtypes.to_dict())
            for view, table in training.variable_tables.items()
        }
    )

"""Scoring fitted models on cohorts that they were not trained on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views.shared import shared_views
from microbiome_assets.evaluation.metrics import ModelKey
from microbiome_assets.evaluation.predictions import Models, has_seen_unlabelled, score_as_measured
from microbiome_assets.evaluation.resampling import Resamples, Scored
from microbiome_assets.stats.giveaways import giveaways_of

# Small cohorts are scored together up to about this size, because a call costs more than a sample.
_BATCH_SAMPLES = 2000
# A smaller remainder of a shared cohort may be just those whose second sample was not recognised.
LEAST_NEW_SHARE = 0.25


class Target:
    """A cohort to be scored, without the variables and views that give its own label away.

    A model cannot know of these from its training cohorts. It would impute their gaps, and so
    tell cases from controls by who was imputed.
    """

    def __init__(self, cohort: Cohort, seed: int) -> None:
        cohort = cohort.scorable
        samples, label = cohort.samples, cohort.label
        self.left_out = giveaways_of(samples, label)
        usable = {
            view: table.drop(columns=list(self.left_out), errors="ignore").dropna(axis=1, how="all")
            for view, table in samples.variable_tables.items()
        }
        samples = samples.without_views(self.left_out)
        self.name = cohort.name
        self.cohort = replace(cohort, samples=samples.with_tables(usable))
        self.others = cohort.others and known_to(self.cohort.samples, cohort.others)
        self.label = label.to_numpy()
        self._resamples = Resamples(samples.groups, self.label, seed)
        self._subject = self._resamples.positions(samples.groups)

    def can_test_on(self, rows: np.ndarray) -> bool:
        """Whether these rows, which are left without a model's own people, are still a test."""
        if len(rows) == len(self.label):
            return True
        cases, controls = (set(self._subject[rows][self.label[rows] == kind]) for kind in (1, 0))
        enough = len(cases | controls) >= LEAST_NEW_SHARE * len(set(self._subject))
        return enough and min(len(cases), len(controls)) >= FEWEST_PEOPLE_PER_CLASS

    def metrics(self, rows: np.ndarray, probability: np.ndarray, call: np.ndarray) -> np.ndarray:
        """Value, low and high of each metric, for predictions of these rows."""
        scored = Scored(self._subject[rows], self.label[rows], probability, call)
        return self._resamples.estimate([scored]).interval()


class Transfer(NamedTuple):
    """What one model says of the `rows` of a target that are new to it."""

    target: Target
    key: ModelKey
    rows: np.ndarray
    probability: np.ndarray
    call: np.ndarray

    def metrics(self) -> np.ndarray:
        return self.target.metrics(self.rows, self.probability, self.call)


class Batch:
    """Targets with the same variables, which a model scores in one call."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = targets
        self.samples = pool([target.cohort for target in targets]).samples
        self._starts = np.cumsum([0, *(len(target.label) for target in targets[:-1])])

    def transfers(self, models: Models, training: Cohort) -> Iterator[Transfer]:
        """Score each model that these targets have the inputs for, on people new to it."""
        seen = set(training.samples.groups)
        new = self._new_rows(seen)
        if not new:
            return
        unlabelled = training.unlabelled
        unseen = new if unlabelled is None else self._new_rows(seen | set(unlabelled.groups))
        known = known_to(training.samples, self.samples)
        for key, model in models.items():
            if not serves(known, training.samples.view(key[1]), model.left_out_):
                continue
            probability, call = score_as_measured(models, key, known)
            for target, start, rows in unseen if has_seen_unlabelled(model) else new:
                if len(own := rows[~np.isnan(probability[start + rows])]):
                    yield Transfer(target, key, own, probability[start + own], call[start + own])

    def _new_rows(self, seen: set[str]) -> list[tuple[Target, int, np.ndarray]]:
        """The targets that have enough other people, each with its start and their rows."""
        is_new = ~self.samples.groups.isin(seen).to_numpy()
        return [
            (target, start, rows)
            for target, start in zip(self.targets, self._starts, strict=True)
            if target.can_test_on(rows := np.flatnonzero(is_new[start : start + len(target.label)]))
        ]


def batches(targets: Sequence[Target]) -> list[Batch]:
    """Gather the targets that can be pooled without losing a variable or changing a scale."""
    alike: dict[object, list[list[Target]]] = {}
    for target in targets:
        samples = target.cohort.samples
        kinds = [(view, _kinds(table)) for view, table in samples.variable_tables.items()]
        views = [(name, v.scale, *v.table.columns) for name, v in samples.further_views.items()]
        filled = alike.setdefault((*kinds, *views, samples.is_counts), [[]])
        if sum(len(member.label) for member in filled[-1]) >= _BATCH_SAMPLES:
            filled.append([])
        filled[-1].append(target)
    return [Batch(members) for filled in alike.values() for members in filled]


def known_to(training: Samples, samples: Samples) -> Samples:
    """The samples with only the variables and further views that were trained on too."""
    shared = shared_views({"training": training, "new": samples})
    samples = samples.without_views([view for view in shared if shared[view].why_not])
    tables = samples.variable_tables.items()
    return samples.with_tables({name: _like(table, training.table(name)) for name, table in tables})


def _like(variables: pd.DataFrame, trained: pd.DataFrame) -> pd.DataFrame:
    """The variables that were trained on too, as numbers on both sides or as text on both."""
    shared = {name for name, _ in _kinds(variables) & _kinds(trained)}
    return variables.loc[:, variables.columns.isin(shared)]


def serves(known: Samples, training: Samples, left_out: Collection[str]) -> bool:
    """Whether a model's measured views are `known`, and a variable of each clinical one."""
    if any(view not in known.views or view in left_out for view in training.measured_views):
        return False
    return all(set(known.table(view)) - set(left_out) for view in training.variable_tables)


def _kinds(variables: pd.DataFrame) -> frozenset[tuple[str, bool]]:
    """Each variable's name, and whether it is a number."""
    return frozenset(
        (str(name), pd.api.types.is_numeric_dtype(kind)) for name, kind in variables.dtypes.items()
    )

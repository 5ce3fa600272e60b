"""Folds and label shuffles that keep a subject's samples together.

Both are worked out in the order of the sample ids, so the order of a file's rows changes nothing.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.errors import UserError
from microbiome_assets.models.folds import deal


class Fold(NamedTuple):
    """One split. `train` and `test` are row positions, in the order of their sample ids."""

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray


class Subjects:
    """The rows of a table, gathered by subject. Labels are arrays of 0 and 1 in row order.

    Args:
        groups: Each sample's subject, indexed by sample id.
    """

    def __init__(self, groups: pd.Series) -> None:
        self.rows = id_order(groups.index)
        self.subject = pd.factorize(groups.to_numpy()[self.rows])[0]
        self.sizes = np.bincount(self.subject)

    def in_smaller_class(self, label: np.ndarray) -> int:
        """How many subjects have a sample of the class that fewer subjects have."""
        cases = self._cases(label)
        return int(min((cases > 0).sum(), (cases < self.sizes).sum()))

    def split(self, label: np.ndarray, folds: int, repeat: int, seed: int) -> list[Fold]:
        """One repeat of stratified folds, with fewer folds where a class could not fill them."""
        folds = min(folds, self.in_smaller_class(label))
        if folds < 2:
            raise UserError(
                "Validation needs cases from at least two subjects and controls from at least "
                "two. Add samples, or check the label and the subject column."
            )
        luck = np.random.default_rng([seed, repeat]).random(len(self.sizes))
        fold_of_row = deal(label[self.rows], self.subject, folds, -self.sizes, luck)
        return [
            Fold(repeat, number, self.rows[fold_of_row != number], self.rows[fold_of_row == number])
            for number in range(folds)
        ]

    def shuffle(self, label: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Labels unrelated to the samples, but as alike within a subject as the real ones.

        Subjects with one label trade it with each other. A subject with both keeps its own, in
        a new order.
        """
        share = self._cases(label) / self.sizes
        single = (share == 0) | (share == 1)
        share[single] = generator.permutation(share[single])
        in_turn = np.argsort(self.subject, kind="stable")
        at_random = np.lexsort((generator.random(len(self.rows)), self.subject))
        shuffled = np.empty_like(label)
        shuffled[self.rows[in_turn]] = label[self.rows[at_random]]
        traded = single[self.subject]
        shuffled[self.rows[traded]] = share[self.subject[traded]]
        return shuffled

    def _cases(self, label: np.ndarray) -> np.ndarray:
        return np.bincount(self.subject, label[self.rows], len(self.sizes))


def id_order(ids: pd.Index) -> np.ndarray:
    """The row positions that sort the sample ids."""
    return np.argsort(ids.astype(str).to_numpy(), kind="stable")


def make_folds(cohort: Cohort, settings: Settings) -> list[Fold]:
    """Repeated stratified folds in which no subject is on both sides.

    Every training and test part holds both classes. Where a class has fewer subjects than
    `settings.folds`, there are as many folds as it has subjects.
    """
    subjects, label = Subjects(cohort.samples.groups), cohort.label.to_numpy()
    return [
        fold
        for repeat in range(settings.repeats)
        for fold in subjects.split(label, settings.folds, repeat, settings.seed)
    ]


def shuffle_labels(cohort: Cohort, seed: int) -> Cohort:
    """The cohort with its labels shuffled between subjects, so that nothing can be learned."""
    generator = np.random.default_rng(seed)
    label = Subjects(cohort.samples.groups).shuffle(cohort.label.to_numpy(), generator)
    return replace(cohort, label=pd.Series(label, cohort.label.index), without_taxa=None)

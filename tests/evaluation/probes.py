"""A model that costs nothing and remembers what it was shown, and ways to alter a cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.models.base import CohortModel


class Probe(CohortModel):
    """The difference of the class means. It fails when asked to score what it was trained on."""

    def __init__(self, threshold=0.5):
        self.threshold = threshold

    def _fit(self, samples, label, unlabelled):
        self.threshold_ = self.threshold
        self.taxa_ = list(samples.abundance.columns)
        self.seen_ = set(samples.groups) | set([] if unlabelled is None else unlabelled.groups)
        x = self._features(samples)
        self.centre_ = x.mean(axis=0)
        self.weights_ = x[label == 1].mean(axis=0) - x[label == 0].mean(axis=0)

    def _probability(self, samples):
        assert not self.seen_ & set(samples.groups)
        return expit((self._features(samples) - self.centre_) @ self.weights_ / 10)

    def _features(self, samples):
        return np.log(samples.shares_of(self.taxa_) + 1e-4)


def with_samples(cohort, **parts):
    """The cohort with others of the arguments of `Samples.of`."""
    own = cohort.samples
    kept = {"abundance": own.abundance, "exposures": own.exposures, "markers": own.table(MARKERS)}
    kept |= {"lineages": own.lineages, "groups": own.groups}
    return replace(cohort, samples=replace(Samples.of(**kept | parts), origin=own.origin))


def with_variables(cohort, exposures=None, markers=None):
    """Only these variables, each given as a dict of columns."""
    ids = cohort.samples.ids
    return with_samples(
        cohort, exposures=pd.DataFrame(exposures, ids), markers=pd.DataFrame(markers, ids)
    )


def aurocs(table, *keys):
    return table[table.metric == "auroc"].set_index(list(keys)).sort_index()

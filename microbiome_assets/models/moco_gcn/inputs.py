"""Which features MOCO-GCN takes, and the scale on which it sees each view."""

from __future__ import annotations

from copy import copy
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.preparation import fit_filter
from microbiome_assets.models.view_ranks import ViewRanker
from microbiome_assets.stats.differential import wilcoxon
from microbiome_assets.stats.normalisation import Normaliser

SCALINGS = ("weighted", "standard", "raw")
# Training time grows with the taxa, and those past this rank would get almost no weight.
MAX_TAXA = 1000
WEIGHT_POWER = 1.5
# This share of the mean spread is added to each taxon's, or the rarest would be the loudest.
SPREAD_FLOOR = 0.3
# One extreme value must not decide a sample's neighbours.
MOST_SPREADS = 3.0
# Small inputs keep the random starting weights from drowning what a short schedule learns.
INPUT_SIZE = 0.4


def select_taxa(
    samples: Samples, label: np.ndarray, min_prevalence: float, max_p: float | None
) -> list[str]:
    """The common taxa, less those whose Wilcoxon p is not below `max_p`; `MAX_TAXA` at most.

    Where no taxon passes, the one that comes nearest is kept.
    """
    taxa = fit_filter(samples, min_prevalence).taxa_
    if not taxa or (max_p is None and len(taxa) <= MAX_TAXA):
        return list(taxa)
    p = wilcoxon(pd.DataFrame(samples.shares_of(taxa), copy=False), label)["p"].to_numpy()
    passing = len(p) if max_p is None else max(1, int((p < max_p).sum()))
    best = np.argsort(p, kind="stable")[: min(passing, MAX_TAXA)]
    return [taxa[position] for position in np.sort(best)]


def strongest_features(ranker: ViewRanker, samples: Samples, label: np.ndarray) -> ViewRanker:
    """A further view with at most `MAX_TAXA` features, those of the smallest Wilcoxon p."""
    if len(ranker.features_) <= MAX_TAXA:
        return ranker
    rows = samples.has(ranker.view)
    p = wilcoxon(pd.DataFrame(ranker.transform(samples)[rows], copy=False), label[rows])["p"]
    best, narrow = np.sort(np.argsort(p.to_numpy(), kind="stable")[:MAX_TAXA]), copy(ranker)
    narrow.features_ = [ranker.features_[position] for position in best]
    narrow.knots_, narrow.scores_ = ranker.knots_[best], ranker.scores_[best]
    return narrow


class ViewScaler(BaseEstimator):
    """Scale one view's columns, as learned from labelled training samples.

    Args:
        scaling: ``raw`` changes nothing. ``standard`` centres each column and divides it by its
            spread. ``weighted`` then multiplies it by a power of its rank correlation with the
            label, so that the graph links samples that are alike in what matters to the diagnosis.
        log: Whether the columns are abundances, which are standardised as logarithms.
    """

    def __init__(self, scaling: str = "weighted", log: bool = False) -> None:
        self.scaling = scaling
        self.log = log

    def fit(self, values: np.ndarray, label: np.ndarray) -> Self:
        """Learn each column's centre, spread and weight."""
        if self.scaling == "raw":
            self.weights_ = np.ones(values.shape[1])
            return self
        self.normaliser_ = Normaliser("log" if self.log else "relative").fit(values)
        values = self.normaliser_.transform(values)
        weights = (np.ptp(values, axis=0) > 0).astype(float)
        self.centre_, spread = values.mean(axis=0), values.std(axis=0)
        self.spread_ = np.where(weights, spread + self.log * SPREAD_FLOOR * spread.mean(), 1)
        if self.scaling == "weighted":
            rho = wilcoxon(pd.DataFrame(values, copy=False), label)["spearman_rho"].fillna(0)
            weights *= rho.abs().to_numpy() ** WEIGHT_POWER if rho.any() else 1
        self.weights_ = weights * INPUT_SIZE / (np.sqrt(np.mean(weights**2)) or 1)
        return self

    def transform(self, values: np.ndarray) -> np.ndarray:
        """The network's inputs."""
        if self.scaling != "raw":
            values = (self.normaliser_.transform(values) - self.centre_) / self.spread_
            values.clip(-MOST_SPREADS, MOST_SPREADS, out=values)
        return (values * self.weights_).astype(np.float32)

"""The ensemble's committees: on the microbiome, on each further view, and on the host variables."""

from collections import Counter
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import logit, ndtri
from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import parse_lineage
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.models.calibration import platt_line
from microbiome_assets.models.ensemble.members import ExcessScore, WeightedLogistic
from microbiome_assets.models.folds import inner_folds, left_out_scores
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.preparation import (
    fit_encoder,
    mid_ranks,
    variables_of,
)
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.models.site_balance import site_balance
from microbiome_assets.models.view_ranks import ViewRanker
from microbiome_assets.stats.basics.auroc import auroc

_FEWEST_OF_A_CLASS = 3
# In a smaller panel, a rise of all the features may well be the signal.
_WIDE = 100
# Held-out scores train each other's members, which doubles the variance of their AUROC.
_LUCK = 2.0
# Enough for the samples to keep their order.
_LEAST_TRUST = 0.05


class Committee(BaseEstimator):
    """A weighted sum of members' standardised scores, calibrated to log-odds.

    Attributes:
        held_out_: Each training sample's log-odds from members that never saw its group.
    """

    # The measured view that it reads. Without one, it reads the variables.
    view = ""

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Samples, y: np.ndarray) -> Self:
        """Fit to labels of 0 and 1."""
        x, groups = self.fit_features(X, y), pd.factorize(X.groups)[0]
        folds = inner_folds(y, X.groups, self.random_state)
        balance, rows = site_balance(X.origin, y), np.arange(len(y))
        self.members_: list[Any] = []
        weights, total = [], np.zeros(len(x))
        for member, share in self.unfitted_members(*x.shape) if x.shape[1] else []:
            if isinstance(member, ForestClassifier):
                member.set_params(oob_score=True, random_state=self.random_state, n_jobs=-1)
                scores = _forest_scale(member.fit(x, y, groups, balance).oob_decision_function_)
                # Trees without a split score a sample lower for being a case that they missed.
                learned = member.feature_importances_.any()
            else:
                refitted = partial(_refitted_scores, member.fit(x, y, balance), x, balance)
                scores = left_out_scores(refitted, rows, y, folds)
                learned = True
            known = scores[~np.isnan(scores)]
            if learned and len(known) and known.std() > 1e-12:
                self.members_.append(member)
                weights.append(share / known.std())
                total += weights[-1] * scores
        slope, self.intercept_ = platt_line(total, y, balance)
        self.weights_ = slope * np.array(weights)
        self.held_out_ = slope * total + self.intercept_
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        """The log-odds of being a case."""
        x, log_odds = self.features(X), np.full(len(X), self.intercept_)
        for member, weight in zip(self.members_, self.weights_, strict=True):
            if isinstance(member, ForestClassifier):
                log_odds += weight * _forest_scale(member.predict_proba(x))
            else:
                log_odds += weight * member.decision_function(x)
        return log_odds

    def inputs_of(self, samples: Samples) -> Samples:
        """Only the views that it reads."""
        return samples.view(self.view) if self.view else variables_of(samples)

    def unfitted_members(self, samples: int, features: int) -> list[tuple[Any, float]]:
        """Each with its share."""
        raise NotImplementedError

    def fit_features(self, samples: Samples, label: np.ndarray) -> np.ndarray:
        """Learn how to make the members' columns, and give those of the training samples."""
        raise NotImplementedError

    def features(self, samples: Samples) -> np.ndarray:
        """The members' columns."""
        raise NotImplementedError


class MicrobiomeCommittee(Committee):
    """Randomised trees, a weighted ridge and an excess score, on log taxa and their genera.

    Every taxon of two or more training samples takes part, since rare ones carry much signal.
    """

    view = MICROBIOME

    def unfitted_members(self, samples: int, features: int) -> list[tuple[Any, float]]:
        return [*_wide_members(features), (ExcessScore(), 0.4)]

    def fit_features(self, samples: Samples, label: np.ndarray) -> np.ndarray:
        shares = samples.microbiome.sparse_shares
        seen = np.bincount(shares.indices, minlength=shares.shape[1]) > 0
        self.taxa_: list[str] = samples.abundance.columns[seen].tolist()
        genera = [parse_lineage(text).get("genus", "") for text in samples.lineages[seen].tolist()]
        sizes = Counter(genera)
        self.genera_ = [genus if sizes[genus] > 1 else "" for genus in genera]
        table = self._with_genera(samples, slice(None))
        self.kept_ = np.bincount(table.indices, minlength=table.shape[1]) >= 2
        # About the limit of detection, so that depth and profiler set the step from zero.
        self.floor_ = float(np.quantile(table.data, 0.01)) if seen.any() else 1.0
        return self._logs(table[:, self.kept_])

    def features(self, samples: Samples) -> np.ndarray:
        return self._logs(self._with_genera(samples, self.kept_))

    def _with_genera(self, samples: Samples, kept: np.ndarray | slice) -> csr_array:
        """Sparse, since most taxa of a wide table are in one sample, and count only in a genus."""
        columns = samples.abundance.columns.get_indexer(pd.Index(self.taxa_, dtype="str"))
        codes, names = pd.factorize(np.array([genus or None for genus in self.genera_], object))
        taxa, width = np.flatnonzero(columns >= 0), len(self.taxa_)
        named = taxa[codes[taxa] >= 0]
        cells = np.array([columns[np.append(taxa, named)], np.append(taxa, width + codes[named])])
        shape = samples.abundance.shape[1], width + len(names)
        adds_to = csr_array((np.ones(cells.shape[1]), cells.astype(np.int32)), shape)
        table = samples.microbiome.sparse_shares @ adds_to[:, kept]
        # Single precision halves the memory, and hides the rounding between counts and percent.
        table.data = table.data.astype(np.float32)
        return table

    def _logs(self, table: csr_array) -> np.ndarray:
        table.data = np.log1p(table.data / self.floor_)
        return table.toarray()


class FurtherCommittee(Committee):
    """Randomised trees and a weighted ridge, on the normal scores of one further view.

    It learns from the samples that have the view. Its log-odds leave out their share of cases, so
    that having the view is no evidence, and a sample without it gets 0.
    """

    def __init__(self, view: str, random_state: int | None = 0) -> None:
        self.view = view
        self.random_state = random_state

    def fit(self, X: Samples, y: np.ndarray) -> Self:
        """Fit to labels of 0 and 1."""
        self.ranker_ = fit_shared(ViewRanker(self.view), X, y)
        present, evidence = X.has(self.view), np.zeros(len(y))
        samples, label = X if present.all() else X[present], y[present]
        if np.bincount(label, minlength=2).min() < _FEWEST_OF_A_CLASS:
            self.members_, self.weights_, self.intercept_ = [], np.zeros(0), 0.0
        else:
            super().fit(samples, label)
            prior = logit(np.average(label, weights=site_balance(samples.origin, label)))
            trust = _trust(self.held_out_, label)
            self.weights_, self.intercept_ = (
                trust * self.weights_,
                trust * (self.intercept_ - prior),
            )
            evidence[present] = trust * (self.held_out_ - prior)
        self.held_out_ = evidence
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        """What the view adds to the log-odds of being a case."""
        present = X.has(self.view)
        return super().decision_function(X) * present if present.any() else np.zeros(len(X))

    def unfitted_members(self, samples: int, features: int) -> list[tuple[Any, float]]:
        return _wide_members(features)

    def fit_features(self, samples: Samples, label: np.ndarray) -> np.ndarray:
        return self.features(samples)

    def features(self, samples: Samples) -> np.ndarray:
        x = self.ranker_.transform(samples)
        if x.shape[1] >= _WIDE and not self.ranker_.is_compositional_:
            # A wet stool or a weak injection moves all of a sample's amounts together.
            measured = x != 0
            x -= measured * (x.sum(axis=1) / measured.sum(axis=1).clip(1))[:, None]
        return x


class ClinicalCommittee(Committee):
    """A weighted ridge and a forest of large leaves, on the variables' normal scores."""

    def unfitted_members(self, samples: int, features: int) -> list[tuple[Any, float]]:
        forest = ForestClassifier(300, min_samples_leaf=int(np.clip(samples // 8, 1, 10)))
        return [(forest, 1), (WeightedLogistic(), 1)]

    def fit_features(self, samples: Samples, label: np.ndarray) -> np.ndarray:
        self.encoder_ = fit_encoder(samples, label, self.random_state)
        table = self.encoder_.transform(samples)
        self.ranks_ = [mid_ranks(column) for column in table.T]
        return self._normal_scores(table)

    def features(self, samples: Samples) -> np.ndarray:
        return self._normal_scores(self.encoder_.transform(samples))

    def _normal_scores(self, table: np.ndarray) -> np.ndarray:
        table = table.copy()
        for column, (values, shares) in zip(table.T, self.ranks_, strict=True):
            column[:] = np.interp(column, values, ndtri(shares))
        return table


def _wide_members(features: int) -> list[tuple[Any, float]]:
    tried = min(int(2 * features**0.5), features)
    forest = ForestClassifier(600, splitter="random", max_features=tried, class_weight="balanced")
    return [(forest, 1), (WeightedLogistic(1.5, damping=0.4), 1)]


def _trust(scores: np.ndarray, label: np.ndarray) -> float:
    """Next to nothing up to a lead over chance of one standard error, and nearly 1 from two.

    Calibration alone gives a view of noise a say whenever it happens to lean the right way.
    """
    known = ~np.isnan(scores)
    cases, controls = label[known].sum(), (1 - label[known]).sum()
    lead = auroc(label[known], scores[known]) - 0.5 if cases and controls else 0
    if lead <= 0:
        return _LEAST_TRUST
    by_luck = _LUCK * (cases + controls + 1) / (12 * cases * controls)
    return float(max(1 - (by_luck / lead**2) ** 2, _LEAST_TRUST))


def _refitted_scores(
    member: Any,
    x: np.ndarray,
    balance: np.ndarray | None,
    rows: np.ndarray,
    label: np.ndarray,
    new: np.ndarray,
) -> np.ndarray:
    weights = None if balance is None else balance[rows]
    return copy(member).fit(x[rows], label, weights).decision_function(x[new])


def _forest_scale(probabilities: np.ndarray) -> np.ndarray:
    """Log-odds, kept finite where all trees agree."""
    return logit(0.03 + 0.94 * probabilities[:, 1])

"""MHTP's choice of microbiome features: engineering, then a test of each against the label."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError
from microbiome_assets.models.aucrf import AUCRF
from microbiome_assets.models.hfe import HFE
from microbiome_assets.models.preparation import TaxonFilter, fit_filter
from microbiome_assets.models.random_forest import TREES
from microbiome_assets.models.two_classes import TwoClassEstimator
from microbiome_assets.stats.mcc import mcc
from microbiome_assets.stats.zibb import zibb

# AUCRF's curve is flat, so inside a fold it is drawn with fewer trees and only where it matters.
_STEP_TREES, _MOST_TAXA = 128, 250
# A forest that only ranks taxa or samples gains little from more subjects a tree than this.
RANKING_DRAWS = 1000


class AssociationSelector(SelectorMixin, TwoClassEstimator):
    """Keep the features whose p-value against a 0/1 label is below `max_p`.

    Counts, which come with each sample's `depth`, are tested with ZIBB (its free fit, unless
    `constrained`). Anything else is tested with MCC.

    Attributes:
        test_: "zibb" or "mcc".
        pvalues_: Each feature's p-value, uncorrected.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(60, 4))
        >>> AssociationSelector(0.001).fit(x, x[:, 2] > 0).get_support(indices=True).tolist()
        [2]
    """

    def __init__(
        self, max_p: float = 0.05, *, constrained: bool = False, random_state: int | None = 0
    ) -> None:
        self.max_p = max_p
        self.constrained = constrained
        self.random_state = random_state

    def fit(self, X: Any, y: Any, depth: Any = None) -> Self:
        """Test each column. `depth` is each sample's reads over all taxa, not only these."""
        x, label = self._validated(X, y)
        depth = by_sample_id(X, depth, "depths")
        if depth is None:
            self.test_, result = "mcc", mcc(x, label, seed=self.random_state)
        else:
            fits = zibb(x, label, depth, constrained=self.constrained, seed=self.random_state)
            self.test_, result = "zibb", fits["constrained" if self.constrained else "free"]
        self.pvalues_ = result["p"].to_numpy()
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.pvalues_ < self.max_p


class MicrobiomeSelector(TransformerMixin, BaseEstimator):
    """From `Samples` to the microbiome features that MHTP learns from. There may be none.

    Only ZIBB sees counts. The features are always made from relative abundances, so new samples
    may be counts, fractions or percent. HFE sums every taxon as it is, so `min_prevalence` and
    `normalisation` do not apply to it. `MHTP` describes the parameters.

    Attributes:
        features_: The columns of `transform`: taxa, or HFE's taxa and clades.
        pvalues_: Their p-values. After AUCRF or HFE, which saw the labels, they only rank.
        test_: "zibb" or "mcc", or None where engineering left nothing to test.
    """

    def __init__(
        self,
        engineering: str | None,
        *,
        auc_tolerance: float,
        max_p: float,
        min_prevalence: float = 0.1,
        normalisation: str = "relative",
        random_state: int | None = 0,
    ) -> None:
        self.engineering = engineering
        self.auc_tolerance = auc_tolerance
        self.max_p = max_p
        self.min_prevalence = min_prevalence
        self.normalisation = normalisation
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Engineer and test, with the labels `y`."""
        if self.engineering not in ("aucrf", "hfe", None):
            raise UserError(f"engineering is 'aucrf', 'hfe' or None, not {self.engineering!r}.")
        samples, y = Samples.of(X), np.asarray(by_sample_id(X, y))
        self.source_: HFE | TaxonFilter
        if self.engineering == "hfe":
            self.source_ = HFE().fit(samples, y)
            names = self.source_.features_
        else:
            self.source_ = fit_filter(samples, self.min_prevalence, self.normalisation)
            names = self.source_.taxa_
        x, columns = self.source_.transform(samples), np.arange(len(names))
        self.test_, self.pvalues_ = None, np.empty(0)
        if names:
            if self.engineering == "aucrf":
                columns = self._aucrf().fit(x, y, samples.groups).get_support(indices=True)
            selector = AssociationSelector(self.max_p, random_state=self.random_state)
            if self.engineering != "hfe" and samples.is_counts:
                counts = samples.abundance[[names[column] for column in columns]]
                selector.fit(counts.to_numpy(), y, samples.abundance.to_numpy().sum(axis=1))
            else:
                selector.fit(x[:, columns], y)
            passed = selector.get_support()
            self.test_, self.pvalues_ = selector.test_, selector.pvalues_[passed]
            columns = columns[passed]
        self.columns_, self.features_ = columns, [names[column] for column in columns]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Samples by `features_`."""
        check_is_fitted(self)
        return self.source_.transform(X)[:, self.columns_]

    def choose_columns(self, x: np.ndarray, label: np.ndarray, groups: pd.Series) -> np.ndarray:
        """The same steps for a further view's features, which have no counts and no lineages."""
        columns = np.arange(x.shape[1])
        if self.engineering == "aucrf":
            columns = self._aucrf().fit(x, label, groups).get_support(indices=True)
        selector = AssociationSelector(self.max_p, random_state=self.random_state)
        return columns[selector.fit(x[:, columns], label).get_support()]

    def _aucrf(self) -> AUCRF:
        return AUCRF(
            TREES,
            step_estimators=_STEP_TREES,
            tolerance=self.auc_tolerance,
            max_size=_MOST_TAXA,
            max_samples=RANKING_DRAWS,
            random_state=self.random_state,
        )

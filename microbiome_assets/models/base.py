"""The contract that every model of a cohort keeps."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import joined
from microbiome_assets.models.bare_tables import checked_samples, refuse_other_columns
from microbiome_assets.models.labels import ClassifierById, cases_and_controls
from microbiome_assets.models.site_balance import in_foreground
from microbiome_assets.models.view_ranks import ViewRanker
from microbiome_assets.stats.giveaways import giveaways_of


class CohortModel(ClassifierById, BaseEstimator):
    """A case-control classifier of `Samples`. A subclass writes `_fit` and `_probability`.

    A model uses whichever views its training samples hold. New samples are aligned by name: an
    absent taxon is zero and an absent variable is missing. A sample that lacks a further view is
    scored from the rest, and any sample scores the same alone as in a batch.

    Attributes:
        classes_: The control label, then the case label.
        inputs_, taxa_in_: The views that it was fitted on, and all of their taxa.
        threshold_: The lowest probability that is called a case. It stays 0.5 in a model that has
            no honest scores of its training samples.
        left_out_: Why each variable or view that the fit refused was left out.
        rankers_: What turns each further view into features, in a model that has such views.
    """

    rankers_: Sequence[ViewRanker] = ()

    def fit(self, X: Any, y: Any, unlabelled: Samples | None = None, *, case: Any = None) -> Self:
        """Fit to `Samples`, or to a samples-by-taxa table. Pandas labels are matched by sample id.

        Args:
            case: The label of the cases. By default it is the greater of two numbers, or the word
                that does not mean a control.
        """
        samples = checked_samples(X)
        self.classes_, label = cases_and_controls(X, y, case)
        self.inputs_, self.taxa_in_ = joined(*samples.views), samples.abundance.columns.tolist()
        self.threshold_ = 0.5
        self.left_out_: dict[str, str] = {}
        unusable = _giveaway_views(samples, label)
        self._fit(samples.without_views(unusable) if unusable else samples, label, unlabelled)
        for ranker in self.rankers_:
            self.left_out_ |= ranker.left_out_
        self.left_out_ |= unusable
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each sample's probability of being a control, and of being a case."""
        check_is_fitted(self)
        samples = checked_samples(X)
        # A model of format 1 has not kept its taxa.
        if samples is not X and hasattr(self, "taxa_in_"):
            refuse_other_columns(samples, self.taxa_in_)
        probability = np.asarray(self._probability(samples), dtype=float)
        return np.column_stack([1 - probability, probability])

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the label that sorts last, which scikit-learn's scorers call positive."""
        probability = self.predict_proba(X)[:, np.argmax(self.classes_)]
        return logit(np.clip(probability, 1e-15, 1 - 1e-15))

    def predict(self, X: Any) -> np.ndarray:
        """The call at `threshold_`."""
        is_case = self.predict_proba(X)[:, 1] >= self.threshold_
        return self.classes_[is_case.astype(int)]

    def _fit(self, samples: Samples, label: np.ndarray, unlabelled: Samples | None) -> None:
        """Learn from labels of 0 and 1. May overwrite `threshold_` and `left_out_`."""
        raise NotImplementedError

    def _probability(self, samples: Samples) -> np.ndarray:
        """Each sample's probability of being a case."""
        raise NotImplementedError

    def _ranked_views(self, samples: Samples) -> list[np.ndarray]:
        return [ranker.transform(samples) for ranker in self.rankers_]


def _giveaway_views(samples: Samples, label: np.ndarray) -> dict[str, str]:
    further = samples.further_views
    if not further:
        return {}
    # The background has no further view, and no case either.
    own = in_foreground(samples.origin, label)
    return giveaways_of(samples.view(joined(*further))[own], label[own])

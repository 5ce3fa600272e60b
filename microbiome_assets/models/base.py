"""The contract that every model of a cohort keeps."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError


class CohortModel(ClassifierMixin, BaseEstimator):
    """A case-control classifier of `Samples`. A subclass writes `_fit` and `_probability`.

    A model uses whichever views its training samples hold. New samples are aligned by name: an
    absent taxon is zero and an absent variable is missing. A sample scores the same alone as in a
    batch.

    Attributes:
        classes_: The control label, then the case label.
        threshold_: The lowest probability that is called a case. It stays 0.5 in a model that has
            no honest scores of its training samples.
        left_out_: Why each variable that the fit refused was left out.
    """

    def fit(self, X: Any, y: Any, unlabelled: Samples | None = None) -> Self:
        """Fit to `Samples`, or to a samples-by-taxa table. The greater label is the case."""
        samples, labels = Samples.of(X), np.asarray(y)
        if labels.shape != (len(samples),):
            raise UserError(f"{len(samples)} samples need as many labels, not {labels.shape}.")
        classes, label = np.unique(labels, return_inverse=True)
        if len(classes) != 2:
            raise UserError(
                f"A model needs cases and controls, but the labels have {len(classes)} value(s)."
            )
        self.classes_ = np.array(classes.tolist())
        self.threshold_ = 0.5
        self.left_out_: dict[str, str] = {}
        self._fit(samples, label, unlabelled)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each sample's probability of being a control, and of being a case."""
        check_is_fitted(self)
        probability = np.asarray(self._probability(Samples.of(X)), dtype=float)
        return np.column_stack([1 - probability, probability])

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

"""What the estimators of plain arrays share when they only tell cases from controls."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.errors import UserError


class TwoClassEstimator(BaseEstimator):
    """An estimator that needs labels of exactly two values, and treats both alike."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """The table as floats and the labels as 0 and 1. Sets `classes_`."""
        x, y = validate_data(self, X, by_sample_id(X, y), dtype=np.float64)
        check_classification_targets(y)
        classes, label = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise UserError(
                f"Only binary classification is supported. {type(self).__name__} needs two "
                f"classes, but the labels have {len(classes)} class(es)."
            )
        self.classes_ = classes
        return x, label

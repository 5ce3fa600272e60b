"""From the labels that a user has to cases and controls."""

import re
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.errors import UserError

_CONTROL = re.compile(
    r"(healthy|normal|control|ctrl|ctr|ctl|hc|unaffected|negative|neg)+(subject|donor|volunteer)?s?"
    r"|no|false|0"
)
_CASE = re.compile(r"(case|patient|affected|positive)s?")


class ClassifierById(ClassifierMixin):
    """A classifier whose `score` matches pandas labels by sample id, as its `fit` does."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of right calls."""
        return super().score(X, by_sample_id(X, y), by_sample_id(X, sample_weight, "weights"))


def cases_and_controls(X: Any, y: Any, case: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The control's and the case's label, and 0 or 1 for each row of `X`.

    Without `case`, the greater of two numbers is the case, and words are told by their meaning.

    >>> [part.tolist() for part in cases_and_controls(np.eye(3), ["CRC", "healthy", "CRC"])]
    [['healthy', 'CRC'], [1, 0, 1]]
    """
    labels = np.asarray(by_sample_id(X, y))
    if labels.shape != (len(X),):
        raise UserError(f"{len(X)} samples need as many labels, not {labels.shape}.")
    if missing := pd.isna(labels).sum():
        raise UserError(f"{missing} of {len(X)} samples have no label. Leave them out.")
    values = list(dict.fromkeys(labels.tolist()))
    if len(values) != 2:
        raise UserError(
            f"A model needs cases and controls, but the labels have {len(values)} value(s): "
            f"{listing(values)}."
        )
    case = _case_among(*values) if case is None else case
    if case not in values:
        raise UserError(f"The case {case!r} is not a label. Choose from {values}.")
    classes = sorted(values, key=lambda value: value == case)
    return np.array(classes), (labels == case).astype(int)


def _case_among(first: Any, second: Any) -> Any:
    if not (isinstance(first, str) or isinstance(second, str)):
        return max(first, second)
    a, b = (re.sub(r"[\W_]", "", str(value).casefold()) for value in (first, second))
    is_case = [
        bool(_CASE.fullmatch(own) or _CONTROL.fullmatch(other))
        or other in (f"no{own}", f"non{own}", f"not{own}")
        for own, other in ((a, b), (b, a))
    ]
    if sum(is_case) != 1:
        raise UserError(
            f"Which of {first!r} and {second!r} is the case? Name it, as in "
            f"`fit(X, y, case={first!r})`, or give the labels as `y == {first!r}`."
        )
    return first if is_case[0] else second

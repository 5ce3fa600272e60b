"""Fit once what several models of one fold have in common."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.samples import Samples, View

Estimator = TypeVar("Estimator", bound=BaseEstimator)


@dataclass
class _Store:
    fitted: dict[Any, Any] = field(default_factory=dict)
    # By `id`. Each entry keeps its table alive, so that the id cannot pass to another.
    digests: dict[int, tuple[Any, Any]] = field(default_factory=dict)


_store: ContextVar[_Store | None] = ContextVar("shared_fits", default=None)


@contextmanager
def shared_fits() -> Iterator[None]:
    """Within this block, `fit_shared` remembers its fits. Tables must not change meanwhile."""
    token = _store.set(_Store())
    try:
        yield
    finally:
        _store.reset(token)


def fit_shared(estimator: Estimator, X: Any, y: Any = None) -> Estimator:
    """Fit, or return the equal estimator that this block has already fitted to equal data.

    Use the returned estimator, and treat it as read-only: other models may hold it too.
    """
    store = _store.get()
    if store is None:
        return estimator.fit(X, y)
    key = (_key(estimator, store), _key(X, store), _key(None if y is None else np.array(y), store))
    if key not in store.fitted:
        store.fitted[key] = estimator.fit(X, y)
    return store.fitted[key]


def _key(value: Any, store: _Store) -> Any:
    """A hashable stand-in that is equal for equal contents."""
    if isinstance(value, BaseEstimator):
        return type(value), _key(value.get_params(deep=False), store)
    if isinstance(value, Samples | View):
        return tuple(_key(getattr(value, part.name), store) for part in fields(value))
    if isinstance(value, dict):
        return tuple((name, _key(item, store)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(_key(item, store) for item in value)
    if isinstance(value, np.ndarray):
        return _digest(value)
    if isinstance(value, pd.DataFrame | pd.Series):
        if id(value) not in store.digests:
            names = tuple(tuple(axis.tolist()) for axis in value.axes)
            store.digests[id(value)] = value, (names, _digest(value.to_numpy()))
        return store.digests[id(value)][1]
    return type(value), value


def _digest(array: np.ndarray) -> tuple[Any, ...]:
    digest = hashlib.sha256()
    if array.dtype.hasobject:
        digest.update(repr(array.tolist()).encode())
    else:
        # In blocks, so that a large table in column order is never copied whole.
        for start in range(0, len(array), 256):
            digest.update(array[start : start + 256].tobytes())
    return array.shape, array.dtype.str, digest.digest()

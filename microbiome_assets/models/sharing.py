"""Fit once what several models of one fold have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.digests import digest

Estimator = TypeVar("Estimator", bound=BaseEstimator)


@dataclass
class _Store:
    fitted: dict[Any, Any] = field(default_factory=dict)
    # By `id`. Each entry keeps its table alive, so that the id cannot pass to another.
    digests: dict[int, tuple[Any, str]] = field(default_factory=dict)

    def key(self, data: Any) -> Any:
        """Equal for equal contents. A table that several sets of views hold is read once."""
        if isinstance(data, Samples):
            views = [(name, view.scale, self.key(view.table)) for name, view in data.views.items()]
            return *views, *map(self.key, (data.lineages, data.groups, data.origin))
        if id(data) not in self.digests:
            self.digests[id(data)] = data, digest(data)
        return self.digests[id(data)][1]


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
    key = type(estimator), digest([estimator.get_params(deep=False), y]), store.key(X)
    if key not in store.fitted:
        store.fitted[key] = estimator.fit(X, y)
    return store.fitted[key]

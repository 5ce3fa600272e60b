"""Work out once what several models of one fold have in common."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.digests import digest

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Result = TypeVar("Result")


@dataclass
class _Store:
    results: dict[Hashable, Any] = field(default_factory=dict)
    # Whatever a key knows by its `id` is kept alive, so that the id cannot pass to another.
    known: list[Any] = field(default_factory=list)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        if key not in self.results:
            self.results[key] = work()
        return self.results[key]

    def key(self, data: Any) -> Hashable:
        """`Samples` are the same if they hold the very same tables, which spares reading them."""
        if not isinstance(data, Samples):
            return digest(data)
        self.known.append(data)
        tables = [(name, view.scale, id(view.table)) for name, view in data.views.items()]
        lineages = id(data.lineages) if MICROBIOME in data.views else None
        return *tables, lineages, id(data.groups), id(data.origin)


_store: ContextVar[_Store | None] = ContextVar("shared_fits", default=None)


@contextmanager
def shared_fits() -> Iterator[None]:
    """Within this block, `fit_shared` and `shared` remember their results.

    Meanwhile no table may change, and no estimator be fitted a second time. A block within
    another adds to its memory.
    """
    token = _store.set(_store.get() or _Store())
    try:
        yield
    finally:
        _store.reset(token)


def fit_shared(estimator: Estimator, X: Any, *more: Any) -> Estimator:
    """Fit, or return the equal estimator that this block has already fitted to the same data.

    Use the returned estimator, and treat it as read-only: other models may hold it too.
    """
    store = _store.get()
    if store is None:
        return estimator.fit(X, *more)
    # Not yet fitted, its attributes are its parameters.
    key = type(estimator), digest([vars(estimator), more]), store.key(X)
    return store.once(key, lambda: estimator.fit(X, *more))


def shared(method: Callable[[Any], Result], X: Any) -> Result:
    """What a fitted estimator's method gives for `X`. Treat it as read-only."""
    store = _store.get()
    return method(X) if store is None else store.once((method, store.key(X)), lambda: method(X))

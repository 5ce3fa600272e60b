"""Work out once what several models of one fold have in common."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from sklearn.base import BaseEstimator

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.digests import digest

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Result = TypeVar("Result")


class _Store(dict[Hashable, Any]):
    def once(self, task: Any, X: Any, work: Callable[[Any], Result]) -> Result:
        key = _key(X)
        if isinstance(X, Samples):
            # Keeping the first keeps its ids from passing to other tables, and what it has cached.
            X = self.setdefault(key, X)
        if (task, key) not in self:
            self[task, key] = work(X)
        return self[task, key]


_store: ContextVar[_Store | None] = ContextVar("shared_fits", default=None)


@contextmanager
def shared_fits() -> Iterator[None]:
    """Within this block, `fit_shared` and `shared` remember their results.

    Meanwhile no table may change, and no estimator be fitted a second time. A block within
    another adds to its memory.
    """
    outer = _store.get()
    token = _store.set(_Store() if outer is None else outer)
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
    task = type(estimator), digest([vars(estimator), more])
    return store.once(task, X, lambda data: estimator.fit(data, *more))


def shared(method: Callable[[Any], Result], X: Any) -> Result:
    """What a fitted estimator's method gives for `X`. Treat it as read-only."""
    store = _store.get()
    return method(X) if store is None else store.once(method, X, method)


def _key(data: Any) -> Hashable:
    """`Samples` are the same if they hold the very same tables, which spares reading them."""
    if not isinstance(data, Samples):
        return digest(data)
    tables = [(name, view.scale, id(view.table)) for name, view in data.views.items()]
    lineages = id(data.lineages) if MICROBIOME in data.views else None
    return *tables, lineages, id(data.groups), id(data.origin)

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
    # By `id`. Each entry keeps its table alive, so that the id cannot pass to another.
    keys: dict[int, tuple[Any, Hashable]] = field(default_factory=dict)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        if key not in self.results:
            self.results[key] = work()
        return self.results[key]

    def key(self, data: Any, read: Callable[[Any], Hashable] = digest) -> Hashable:
        """Equal only for equal contents. Taxa take long to read, so must be the very same table."""
        if not isinstance(data, Samples):
            if id(data) not in self.keys:
                self.keys[id(data)] = data, read(data)
            return self.keys[id(data)][1]
        views = [
            (name, view.scale, self.key(view.table, id if name == MICROBIOME else digest))
            for name, view in data.views.items()
        ]
        lineages = self.key(data.lineages, id) if MICROBIOME in data.views else None
        return *views, lineages, self.key(data.groups), self.key(data.origin)


_store: ContextVar[_Store | None] = ContextVar("shared_fits", default=None)


@contextmanager
def shared_fits() -> Iterator[None]:
    """Within this block, `fit_shared` and `shared` remember their results.

    Meanwhile no table may change, and no estimator be fitted a second time.
    """
    token = _store.set(_Store())
    try:
        yield
    finally:
        _store.reset(token)


def fit_shared(estimator: Estimator, X: Any, *more: Any) -> Estimator:
    """Fit, or return the equal estimator that this block has already fitted to equal data.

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

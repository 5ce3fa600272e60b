"""A quick start for the commands whose time is nearly all spent on imports."""

import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# scikit-learn and Beautiful Soup import these at once, for functions that are seldom called.
_SELDOM_USED = ("scipy.stats", "soupsieve")
# Importing makes some 300,000 objects and no garbage, and by default every 700 start a search.
_OBJECTS_PER_COLLECTION = 500_000


class _Deferred(ModuleType):
    """Stands in for a module until something in it is asked for."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":
            # `inspect` asks this of every module.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def start_quickly() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    for name in _SELDOM_USED:
        sys.modules.setdefault(name, _Deferred(name))

"""Numba kernels whose cache on disk cannot outlive the code that they were compiled from."""

from collections.abc import Callable
from typing import Any

from numba import njit

from microbiome_assets.source_code import code_digest


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` with a cache, and without the GIL.

    Numba notices an edit only by the date and size of the kernel's own file, and so misses one to
    a function or a constant from another. It files a kernel under its name, which therefore gets
    the digest of all the code that the kernel's module can reach.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += "_" + code_digest(function.__module__)
        return njit(cache=True, nogil=True, **options)(function)

    return decorate


@compiled()
def start_numba() -> None:
    """Does nothing, but a process's first kernel takes a quarter of a second to set Numba up."""

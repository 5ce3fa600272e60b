"""Spreading one step's work over cores.

Threads serve the hot loops (Numba, BLAS), which release the GIL. Figures, and whole fits on a small
table, spend much of their time in Python, and get processes. All that work on one project share
its cores through lock files.
"""

import contextvars
import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from threadpoolctl import ThreadpoolController

from microbiome_assets.processes import CAN_FORK, Child

Item = TypeVar("Item")
Result = TypeVar("Result")

# On larger tables the hot loops take nearly all the time, and threads need less memory.
_MOST_CELLS_TO_FORK = 3_000_000

_nested = contextvars.ContextVar("nested", default=False)
_core_locks: contextvars.ContextVar[Path | None] = contextvars.ContextVar("locks", default=None)


def core_count() -> int:
    """The cores that this process may use, or `MICROBIOME_ASSETS_CORES`."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(os.environ.get("MICROBIOME_ASSETS_CORES") or usable or 1))


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over the free cores, keeping order. A call inside another one runs serially."""
    pending = deque(enumerate(items))
    helpers = min(core_count(), len(pending)) - 1
    if _nested.get() or len(pending) < 2:
        return [function(item) for _, item in pending]
    results: dict[int, Result] = {}
    taking = threading.Lock()

    def work(needs_core: bool) -> None:
        _nested.set(True)
        try:
            while pending:
                with _core(wanted=lambda: needs_core and bool(pending)):
                    with taking:
                        if not pending:
                            return
                        position, item = pending.popleft()
                    results[position] = function(item)
        finally:
            with taking:
                pending.clear()

    with _one_thread(), ThreadPoolExecutor(max(helpers, 1)) as pool:
        futures = [pool.submit(contextvars.copy_context().run, work, True) for _ in range(helpers)]
        contextvars.copy_context().run(work, False)
        for future in futures:
            future.result()
    return [results[position] for position in sorted(results)]


def forked_map(
    function: Callable[[Item], Result], items: Sequence[Item], cells: int = 0
) -> list[Result]:
    """As `parallel_map`, for a slow function in Python, which has no side effects.

    Args:
        cells: The size of the table that it works on.
    """
    in_step = _core_locks.get() is not None
    if not (CAN_FORK and in_step) or _nested.get() or cells > _MOST_CELLS_TO_FORK or len(items) < 2:
        return parallel_map(function, items)
    taken = multiprocessing.get_context("fork").Value("i", 0)

    def take() -> int:
        with taken.get_lock():
            taken.value += 1
            return taken.value - 1

    def assist(line: Connection) -> None:
        own: dict[int, Result] = {}
        try:
            while taken.value < len(items):
                with _core(wanted=lambda: taken.value < len(items)):
                    if (position := take()) < len(items):
                        own[position] = function(items[position])
        finally:
            # A failed item is missing, and the parent meets its error for itself.
            line.send(own)
            os._exit(0)

    results: dict[int, Result] = {}
    helpers: list[Child] = []
    # The step's libraries may have loaded since `sharing_cores` limited their threads.
    token, limits = _nested.set(True), _one_thread()
    try:
        while (position := take()) < len(items):
            most = min(core_count() - 1, len(items) - position - 1) - len(helpers)
            helpers += [Child(assist) for _ in range(min(most, _free_cores()))]
            results[position] = function(items[position])
        for helper in helpers:
            with suppress(EOFError, OSError):
                results |= helper.line.recv()
        return [results[at] if at in results else function(item) for at, item in enumerate(items)]
    finally:
        _nested.reset(token)
        limits.restore_original_limits()
        for helper in helpers:
            helper.end()


@contextmanager
def sharing_cores(folder: Path) -> Iterator[None]:
    """Wait for a core, and let `parallel_map` borrow only those that no other process holds."""
    folder.mkdir(parents=True, exist_ok=True)
    token = _core_locks.set(folder)
    try:
        with _core(wanted=lambda: True), _one_thread():
            yield
    finally:
        _core_locks.reset(token)


def _one_thread() -> Any:
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding them takes as long as a small forest, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def _core(wanted: Callable[[], bool]) -> Iterator[None]:
    while _core_locks.get() is not None and wanted():
        with closing(_each_free_core()) as cores:
            for _ in cores:
                yield
                return
        time.sleep(0.02)
    yield


def _free_cores() -> int:
    return sum(1 for _ in _each_free_core())


def _each_free_core() -> Generator[None, None, None]:
    """Holds each in turn."""
    folder = _core_locks.get()
    for number in range(core_count()) if folder else ():
        try:
            held = FileLock(f"{folder}/core-{number}.lock").acquire(blocking=False)
        except Timeout:
            continue
        with held:
            yield

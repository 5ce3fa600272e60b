"""Worker processes that start when they are first needed, and then stay for further jobs."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

import psutil

from microbiome_assets.processes import Child

Name = TypeVar("Name", bound=Hashable)
KILLED = "its process was killed, perhaps for lack of memory"
# A process keeps much of the memory that a large table took, so it makes way for a new one.
_MOST_IDLE_BYTES = 900_000_000
# A job gets the line on which it hears what it is told while it runs.
Job = Callable[[Connection], Any]


class Pool(Generic[Name]):
    """Unlike in the standard library's pools, a worker that is killed fails only its own job."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.busy: dict[Name, Child] = {}
        self._idle: list[Child] = []

    @property
    def has_room(self) -> bool:
        return len(self.busy) < self.size

    @property
    def lines(self) -> list[Connection]:
        """To wait on, until `finished` has something."""
        return [worker.line for worker in self.busy.values()]

    def start(self, name: Name, job: Job, modules: Iterable[str] = ()) -> None:
        """A worker that is older than the import of these modules makes way for one with them."""
        loaded = sys.modules.keys() & modules
        # An idle worker says nothing, so its line is readable only if it has died.
        while self._idle and (self._idle[-1].line.poll() or loaded - self._idle[-1].modules):
            self._idle.pop().end()
        self.busy[name] = self._idle.pop() if self._idle else Child(_serve)
        self.tell(name, job)

    def tell(self, name: Name, message: object) -> None:
        with suppress(OSError):
            self.busy[name].line.send(message)

    def finished(self, if_killed: Any) -> Iterator[tuple[Name, Any]]:
        """The jobs that have ended by now, with what each returned."""
        ready = wait(self.lines, timeout=0)
        for name in [name for name, worker in self.busy.items() if worker.line in ready]:
            worker = self.busy.pop(name)
            try:
                returned = worker.line.recv()
                is_kept = psutil.Process(worker.pid).memory_info().rss < _MOST_IDLE_BYTES
            except (EOFError, OSError, psutil.Error):
                returned, is_kept = if_killed, False
            if is_kept:
                self._idle.append(worker)
            else:
                worker.end()
            yield name, returned

    def close(self) -> None:
        """Results are stored whole or not at all, so there is nothing to wait for."""
        for worker in [*self._idle, *self.busy.values()]:
            worker.end()
        self._idle, self.busy = [], {}


def _serve(line: Connection) -> None:
    with suppress(EOFError, ConnectionError):
        while True:
            # Anything else was told to a job that had no more need of it.
            if callable(job := line.recv()):
                line.send(job(line))

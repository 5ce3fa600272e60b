"""Child processes that start with their parent's libraries, and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection

# Elsewhere the system's own libraries do not survive a fork, and a child imports everything anew.
CAN_FORK = sys.platform == "linux"


class Child:
    """Runs `work`, which gets the other end of `line`. `modules` were loaded when it started."""

    def __init__(self, work: Callable[[Connection], None]) -> None:
        context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
        # A cluster's worker is a daemon, which may have no children lest it leave orphans.
        multiprocessing.current_process().daemon = False
        self.line, far_end = context.Pipe()
        with far_end:
            self._process = context.Process(target=_live, args=(work, far_end))  # type: ignore[attr-defined]
            self._process.start()
        self.pid: int = self._process.pid
        self.modules = set(sys.modules)

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._process.close()
        self.line.close()


def _live(work: Callable[[Connection], None], line: Connection) -> None:
    # Ctrl-C is the parent's to answer, and its handlers are not for this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_follow_parent, daemon=True).start()
    work(line)


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

"""The `run` command's loop: plan, start what is ready side by side, and plan again."""

import multiprocessing
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from filelock import FileLock, Timeout

from microbiome_assets.errors import UserError
from microbiome_assets.parallel import core_count
from microbiome_assets.pipeline.execution import download_inputs
from microbiome_assets.pipeline.planning.plan import Target, plan
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Record, Shelf
from microbiome_assets.pipeline.worker import prepare_worker, work

_KILLED = "its process was killed, perhaps for lack of memory"
_NEARLY_FULL_BYTES = 10_000_000


@dataclass(frozen=True)
class Progress:
    """What the loop tells its caller as it goes."""

    message: Callable[[str], None]
    started: Callable[[Target], None]
    made: Callable[[str, str, Record], None]


def run(
    project: Project, names: Sequence[str], *, deep: bool, progress: Progress
) -> tuple[list[Target], bool]:
    """Bring the named targets up to date. Returns their final states, and whether work was done."""
    targets = plan(project, names, deep=deep)
    if not any(target.steps for target in targets):
        return targets, False
    _require_writable(project, targets)
    with _only_run(project, progress), _Workers(project, progress) as workers:
        while True:
            targets = plan(project, names, deep=deep, busy=workers.busy)
            for target in targets:
                if target.steps:
                    workers.offer(target)
            if not workers.busy:
                break
            workers.wait()
    final = plan(project, names, deep=deep)
    return [workers.explained(target) for target in final], workers.made_anything


def _require_writable(project: Project, targets: list[Target]) -> None:
    for folder in (project.results_of(target.key) for target in targets if target.steps):
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not os.access(nearest, os.W_OK):
            raise UserError(
                f"No result can be saved, since {nearest} is read-only. Make it writable, or "
                "copy the project to a folder of your own."
            )


@contextmanager
def _only_run(project: Project, progress: Progress) -> Iterator[None]:
    lock = FileLock(project.lock_path("run"))
    with suppress(Timeout):
        lock.acquire(timeout=1)
    if not lock.is_locked:
        progress.message("Another run is at work in this project. Waiting for it.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class _Workers:
    """Worker processes that live for the whole command, so that each imports its libraries once."""

    def __init__(self, project: Project, progress: Progress) -> None:
        self.project, self.progress = project, progress
        self.command = uuid.uuid4().hex
        self.lifeline, self.cut = multiprocessing.Pipe(duplex=False)
        self.pool = self._new_pool()
        self.running: dict[Future[str], Target] = {}
        self.unmade: dict[tuple[str, str], Record | None] = {}
        self.problems: dict[tuple[str, str], str] = {}
        self.made_anything = False

    def __enter__(self) -> "_Workers":
        return self

    def __exit__(self, *_: object) -> None:
        # Results are committed whole or not at all, so there is nothing to wait for.
        with self.lifeline, self.cut:
            self.cut.send(None)
            self.pool.shutdown(cancel_futures=True)

    @property
    def busy(self) -> set[str]:
        return {target.key for target in self.running.values()}

    def offer(self, target: Target) -> None:
        """Start the target if a worker is free, unless this very work has already failed."""
        if len(self.running) >= core_count() or (target.key, target.fingerprint) in self.problems:
            return
        if reader := next(
            (STEPS[n] for n in target.steps if "abundance" in STEPS[n].manifest), None
        ):
            try:
                download_inputs(self.project, target.key, reader)
            except UserError as error:
                self.problems[target.key, target.fingerprint] = str(error)
                return
        for name in target.steps:
            self.unmade[target.key, name] = Shelf(self.project, target.key, name).record()
        self.running[self.pool.submit(work, self.project, target, self.command)] = target
        self.progress.started(target)

    def wait(self) -> None:
        """Report each step as it is stored, until a run ends."""
        done: set[Future[str]] = set()
        while not done:
            done = wait(self.running, timeout=0.3, return_when=FIRST_COMPLETED).done
            self._report_new_records()
        if any(isinstance(future.exception(), BrokenProcessPool) for future in done):
            done = wait(self.running).done
            self.pool = self._new_pool()
        for future in done:
            target = self.running.pop(future)
            problem = _KILLED if future.exception() else future.result()
            self.problems[target.key, target.fingerprint] = problem
            self.unmade = {at: old for at, old in self.unmade.items() if at[0] != target.key}

    def explained(self, target: Target) -> Target:
        """A run that was killed, or found the disk full, could leave no note of its own."""
        problem = self.problems.get((target.key, target.fingerprint))
        if problem and target.state == "out of date":
            if shutil.disk_usage(self.project.root).free < _NEARLY_FULL_BYTES:
                problem = f"the disk is full ({problem}). Free some space and run again."
            return replace(target, state="failed", reason=problem)
        return target

    def _report_new_records(self) -> None:
        for (key, name), old in list(self.unmade.items()):
            record = Shelf(self.project, key, name).record()
            if record and record != old:
                del self.unmade[key, name]
                self.made_anything = True
                self.progress.made(key, name, record)

    def _new_pool(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(core_count(), context, prepare_worker, (self.lifeline,))

"""Computing planned steps side by side, each as soon as what it reads is made.

Dagster's own process for each step would spend longer on starting than most steps take. So a run's
assets only wait for these workers, and then report what was stored.
"""

import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.connection import Connection, wait

from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.cohorts.results import CELLS
from microbiome_assets.errors import UserError
from microbiome_assets.parallel import core_count
from microbiome_assets.pipeline.execution import (
    InputsChangedError,
    WorkerError,
    made_elsewhere,
    make,
    plain_message,
)
from microbiome_assets.pipeline.planning.plan import Target
from microbiome_assets.pipeline.project import Project, dataset_of
from microbiome_assets.pipeline.running.pool import KILLED, Pool
from microbiome_assets.pipeline.running.preloading import modules_of, preload
from microbiome_assets.pipeline.steps.catalogue import STEPS, leads_to
from microbiome_assets.pipeline.storage.shelf import Shelf

_CHECKED = "checked_cohort"
_LARGE_CELLS, _CORES_A_LARGE_STEP = 8_000_000, 4


@dataclass(frozen=True)
class Outcome:
    """How one step ended. With no `error`, its result is stored."""

    key: str
    step: str
    error: Exception | None


class Crew:
    """Earlier targets go first, and within one the steps on the way to its verdict."""

    def __init__(self, project: Project, *, reuse: bool = True) -> None:
        self.project, self.reuse = project, reuse
        self.pool: Pool[tuple[str, str]] = Pool(core_count())
        # Each target's steps that wait or run.
        self.unfinished: dict[str, list[str]] = {}
        self._modules: dict[str, None] = {}
        self._cells: dict[str, int] = {}

    def add(self, target: Target) -> None:
        self.unfinished[target.key] = sorted(target.steps, key=_urgency)
        for name in target.steps:
            self._modules |= dict.fromkeys(modules_of(name, target.models))

    def drop(self, target: Target) -> None:
        """Start no more of this target's steps."""
        if target.key in self.unfinished:
            running = [name for key, name in self.pool.busy if key == target.key]
            self.unfinished[target.key] = running
            self._forget_finished()

    def start_what_is_ready(self) -> None:
        for key, names in self.unfinished.items():
            for name in names:
                is_ready = _earlier(name).isdisjoint(names) and (key, name) not in self.pool.busy
                if is_ready and self.pool.has_room and self._has_memory_for(key):
                    self._start(key, name)

    def outcomes(self) -> Iterator[Outcome]:
        """Of the steps that have ended by now."""
        for (key, name), error in self.pool.finished(if_killed=UserError(KILLED)):
            self.unfinished[key].remove(name)
            if name == _CHECKED:
                self._cells.clear()
            self._forget_finished()
            yield Outcome(key, name, error)

    def work(self) -> Iterator[Outcome]:
        """Make all that was added."""
        self.start_what_is_ready()
        while self.unfinished:
            wait(self.pool.lines)
            ended = list(self.outcomes())
            self.start_what_is_ready()
            yield from ended

    def _start(self, key: str, name: str) -> None:
        """The models' libraries load while the first cohort is checked, and not before."""
        is_reading = name == _CHECKED or name in _earlier(_CHECKED)
        modules = modules_of(name, ()) if is_reading else self._modules
        preload(modules)
        job = partial(_compute, self.project, key, name, self.reuse)
        self.pool.start((key, name), job, modules)
        if name == _CHECKED:
            preload(self._modules)

    def _has_memory_for(self, key: str) -> bool:
        """Each step holds copies of a large table, and can keep several cores busy by itself."""
        large = [other for other, _ in self.pool.busy if self._is_large(other)]
        return len(large) * _CORES_A_LARGE_STEP < self.pool.size or not self._is_large(key)

    def _is_large(self, key: str) -> bool:
        if key not in self._cells:
            own = [one for one in self.project.cohort_keys() if key in (one, dataset_of(one))]
            records = [Shelf(self.project, one, _CHECKED).record() for one in own]
            self._cells[key] = sum(int(r.numbers.get(CELLS, 0)) for r in records if r)
        return self._cells[key] > _LARGE_CELLS

    def _forget_finished(self) -> None:
        self.unfinished = {key: names for key, names in self.unfinished.items() if names}


@contextmanager
def awaiting(steps: Collection[str], outcomes: Iterator[Outcome]) -> Iterator[None]:
    """In this block, `make` leaves these steps of a target to the crew that `outcomes` tell of."""
    errors: dict[str, Exception | None] = {}

    def wait_for(name: str) -> bool:
        while name in steps and name not in errors:
            outcome = next(outcomes)
            errors[outcome.step] = outcome.error
        if error := errors.get(name):
            raise error
        return name in steps

    token = made_elsewhere.set(wait_for)
    try:
        yield
    finally:
        made_elsewhere.reset(token)


@cache
def _earlier(name: str) -> set[str]:
    return {step.name for step in STEPS.values() if leads_to(step, STEPS[name])} - {name}


@cache
def _urgency(name: str) -> tuple[bool, int]:
    followers = [step for step in STEPS.values() if leads_to(STEPS[name], step)]
    return not any("verdict" in step.checks for step in followers), -len(followers)


def _compute(project: Project, key: str, name: str, reuse: bool, _: Connection) -> Exception | None:
    """Returns the error, as one that is sure to survive pickling."""
    # A worker that a run forked would otherwise wait for itself.
    made_elsewhere.set(None)
    try:
        Shelf(project, key, name).store(make(project, key, STEPS[name], reuse=reuse))
    except (BlockedError, InputsChangedError) as error:
        return error
    except UserError as error:
        return UserError(str(error))
    except Exception as error:
        fault = WorkerError(plain_message(error))
        fault.add_note(traceback.format_exc())
        return fault
    return None

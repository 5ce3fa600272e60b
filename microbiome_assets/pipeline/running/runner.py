"""The `run` command's loop: plan, start what is ready side by side, and plan again."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection, wait

from filelock import FileLock, Timeout

from microbiome_assets.errors import UserError
from microbiome_assets.parallel import core_count
from microbiome_assets.pipeline.addresses import BROKER_VARIABLE
from microbiome_assets.pipeline.execution import download_inputs, plain_message
from microbiome_assets.pipeline.planning.plan import Target, plan
from microbiome_assets.pipeline.privacy import keep_private
from microbiome_assets.pipeline.project import Project, dataset_of
from microbiome_assets.pipeline.running.crew import Crew, Outcome, awaiting
from microbiome_assets.pipeline.running.pool import KILLED, Pool
from microbiome_assets.pipeline.running.preloading import preload
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Record, Shelf

_NEARLY_FULL_BYTES = 10_000_000
# One process can keep Dagster's history for about this many that compute.
_CORES_A_LAUNCHER = 4
_CLUSTER_POLL_SECONDS = 0.3


@dataclass(frozen=True)
class Progress:
    """What the loop tells its caller as it goes."""

    message: Callable[[str], None]
    started: Callable[[Target], None]
    # The target, its asset, the result, and how many of its assets remain.
    made: Callable[[Target, str, Record, int], None]


def run(
    project: Project, names: Sequence[str], *, deep: bool, progress: Progress
) -> tuple[list[Target], bool]:
    """Bring the named targets up to date. Returns their final states, and whether work was done."""
    targets = plan(project, names, deep=deep)
    if not any(target.steps for target in targets):
        return targets, False
    _require_writable(project, targets)
    keep_private(project)
    with _only_run(project, progress), closing(_Command(project, deep, progress)) as command:
        command.work(names)
    final = plan(project, names, deep=deep)
    return [command.explained(target) for target in final], command.made_anything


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


@dataclass
class _Attempt:
    """One try at a target, which is one run in Dagster's history.

    Attributes:
        unmade: The earlier record of each step that has no new one yet.
        problem: The first thing that went wrong.
    """

    target: Target
    unmade: dict[str, Record | None]
    outcomes: list[Outcome] = field(default_factory=list)
    problem: str = ""


class _Command:
    """A crew computes the steps, while launchers follow it with Dagster's runs.

    On a cluster there is no crew, and those runs hand out the steps.
    """

    def __init__(self, project: Project, deep: bool, progress: Progress) -> None:
        self.project, self.deep, self.progress = project, deep, progress
        self.name = uuid.uuid4().hex
        self.is_local = not os.environ.get(BROKER_VARIABLE)
        self.crew = Crew(project)
        launchers = -(-core_count() // _CORES_A_LAUNCHER) if self.is_local else core_count()
        self.launchers: Pool[str] = Pool(launchers)
        self.attempts: dict[tuple[str, str], _Attempt] = {}
        self.planned: list[Target] = []
        self.computing: dict[str, _Attempt] = {}
        self.unlaunched: list[_Attempt] = []
        self.launched: dict[str, _Attempt] = {}
        self.made_anything = False

    def close(self) -> None:
        self.crew.pool.close()
        self.launchers.close()

    def work(self, names: Sequence[str]) -> None:
        self._plan(names)
        while self.planned or self.computing or self.unlaunched or self.launched:
            # A few more than there are cores, so that the first ones finish early.
            while self.planned and len(self.computing) <= core_count():
                self._begin(self.planned.pop(0))
            self._launch()
            self.crew.start_what_is_ready()
            if lines := self.crew.pool.lines + self.launchers.lines:
                wait(lines, None if self.is_local else _CLUSTER_POLL_SECONDS)
            for dataset in self._collect():
                self._plan([name for name in names if dataset_of(name) == dataset] or [dataset])

    def explained(self, target: Target) -> Target:
        """A step that was killed, or found the disk full, could leave no note of its own."""
        attempt = self.attempts.get((target.key, target.fingerprint))
        if attempt and (problem := attempt.problem) and target.state == "out of date":
            if shutil.disk_usage(self.project.root).free < _NEARLY_FULL_BYTES:
                problem = f"the disk is full ({problem}). Free some space and run again."
            return replace(target, state="failed", reason=problem)
        return target

    def _plan(self, names: Sequence[str]) -> None:
        """Take on what can be made now, unless this very work has been tried."""
        known = set(names) & set(self.project.all_keys())
        targets = plan(self.project, sorted(known), deep=self.deep) if known or not names else []
        due = [t for t in targets if t.steps and (t.key, t.fingerprint) not in self.attempts]
        self.planned = due + self.planned

    def _begin(self, target: Target) -> None:
        records = {name: Shelf(self.project, target.key, name).record() for name in target.steps}
        attempt = self.attempts[target.key, target.fingerprint] = _Attempt(target, records)
        readers = [STEPS[name] for name in target.steps if "abundance" in STEPS[name].manifest]
        try:
            for reader in readers[:1]:
                download_inputs(self.project, target.key, reader)
        except UserError as error:
            attempt.problem = str(error)
        else:
            self.unlaunched.append(attempt)
            self.progress.started(target)
            if self.is_local:
                self.crew.add(target)
        self.computing[target.key] = attempt

    def _launch(self) -> None:
        """In order, and a dataset after its cohorts, or Dagster would take it for stale."""
        while self.unlaunched and self.launchers.has_room:
            target, outcomes = self.unlaunched[0].target, self.unlaunched[0].outcomes
            if any(target.key in (key, dataset_of(key)) for key in self.launched):
                return
            self.launched[target.key] = self.unlaunched.pop(0)
            job = partial(_launch, self.project, target, self.name, self.is_local, outcomes)
            self.launchers.start(target.key, job)

    def _collect(self) -> set[str]:
        """Take in what has ended. Returns the datasets in which nothing is left to compute."""
        for outcome in self.crew.outcomes():
            attempt = self.computing[outcome.key]
            attempt.outcomes.append(outcome)
            # A fetch that fails may block nothing, and leaves a note of its own.
            is_fetch = STEPS[outcome.step].tried_for and str(outcome.error) != KILLED
            if outcome.error and not is_fetch and not attempt.problem:
                attempt.problem = plain_message(outcome.error)
            if self.launched.get(outcome.key) is attempt:
                self.launchers.tell(outcome.key, outcome)
            self._report_if_made(attempt, [outcome.step])
        for key, problem in self.launchers.finished(if_killed=KILLED):
            attempt = self.launched.pop(key)
            if problem and not attempt.problem:
                attempt.problem = problem
                if self.is_local:
                    self.progress.message(f"{key}: Dagster's run failed: {problem}")
                    # After an edit, the crew may be at a later attempt, whose run awaits it.
                    if self.computing.get(key) is attempt:
                        self.crew.drop(attempt.target)
        if not self.is_local:
            for attempt in self.computing.values():
                self._report_if_made(attempt, list(attempt.unmade))
        runs = {*self.launched, *(attempt.target.key for attempt in self.unlaunched)}
        ended = self.computing.keys() - (self.crew.unfinished if self.is_local else runs)
        for key in ended:
            del self.computing[key]
        going = [*self.computing, *(target.key for target in self.planned)]
        return set(map(dataset_of, ended)) - set(map(dataset_of, going))

    def _report_if_made(self, attempt: _Attempt, names: list[str]) -> None:
        for name in names:
            record = Shelf(self.project, attempt.target.key, name).record()
            is_new = record and record != attempt.unmade[name]
            if is_new or self.is_local:
                del attempt.unmade[name]
            if record and is_new:
                self.made_anything = True
                self.progress.made(attempt.target, name, record, len(attempt.unmade))


def _launch(
    project: Project,
    target: Target,
    command: str,
    is_local: bool,
    known: list[Outcome],
    line: Connection,
) -> str:
    # Imported here, so that the command's own process and the crew never load Dagster.
    preload(["microbiome_assets.pipeline.definitions.event_log"])
    from microbiome_assets.pipeline.definitions.launch import launch

    with awaiting(target.steps if is_local else (), chain(known, iter(line.recv, None))):
        return launch(project, target, command)

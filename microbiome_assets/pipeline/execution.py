"""Making one asset for one cohort or dataset, safely beside other processes."""

import math
import numbers
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from filelock import FileLock

from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.cohorts.remote.sources import locate
from microbiome_assets.errors import UnavailableError, UserError
from microbiome_assets.libraries import library_versions
from microbiome_assets.parallel import sharing_cores
from microbiome_assets.pipeline.planning.fingerprints import Fingerprints
from microbiome_assets.pipeline.planning.sources import Source, cohort_source, read_source
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.declaration import Result, Step
from microbiome_assets.pipeline.storage.shelf import (
    FIGURE_FILE,
    Record,
    Setback,
    Shelf,
    write_table,
)
from microbiome_assets.pipeline.work import Work

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _SCHEMA_COLUMNS = 10, 12, 60


class InputsChangedError(UserError):
    """The step was overtaken by an edit. That is no fault of the cohort, so none is recorded."""


def materialize(project: Project, key: str, step: Step, *, reuse: bool) -> Record:
    """Compute and store the asset. With `reuse`, a current result is returned as it is."""
    with FileLock(project.lock_path(f"{key}+{step.name}")):
        prints, source = Fingerprints(project), read_source(project, key)
        record = prints.record(key, step)
        if reuse and record and prints.is_current(source, step):
            return record
        for owner, needed in prints.upstream(source, step):
            if not prints.is_current(owner, needed):
                raise InputsChangedError(
                    f"{needed.name} of {owner.key} is missing or out of date. "
                    f"Materialize it before {step.name}."
                )
        shelf = Shelf(project, key, step.name)
        with (
            _noting_setbacks(shelf, prints.of(source, step)),
            sharing_cores(project.lock_path(f"cores-{platform.node()}")),
        ):
            record = _compute(shelf, source, step, prints)
            shelf.commit(record)
        return record


def download_inputs(project: Project, key: str, step: Step) -> None:
    """Fetch what a cohort's first step will read. Offline, this finds out without any run."""
    source = cohort_source(project, key)
    with _noting_setbacks(Shelf(project, key, step.name), Fingerprints(project).of(source, step)):
        for file in source.manifest.sources():
            locate(file, project.data_of(key), project.cache)


@contextmanager
def _noting_setbacks(shelf: Shelf, fingerprint: str) -> Iterator[None]:
    try:
        yield
    except InputsChangedError:
        raise
    except Exception as error:
        findings = [asdict(error.finding)] if isinstance(error, BlockedError) else []
        waiting = isinstance(error, UnavailableError)
        shelf.note(Setback(fingerprint, plain_message(error), waiting, findings))
        raise


def plain_message(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def _compute(shelf: Shelf, source: Source, step: Step, prints: Fingerprints) -> Record:
    from microbiome_assets.reports.export import markdown_table

    project, start = shelf.project, time.perf_counter()
    upstream = {
        (owner.key, needed.name): Shelf(project, owner.key, needed.name)
        for owner, needed in prints.upstream(source, step)
    }
    with shelf.new_folder() as (folder, name):
        work: Work[Any] = Work(project, source, upstream, folder)
        result = step.compute(work)
        _write(work, step, result)
        now = Fingerprints(project).of(read_source(project, source.key), step)
        if now != prints.of(source, step):
            raise InputsChangedError(f"The inputs of {source.key} changed while it was running.")
        files = [path for path in folder.rglob("*") if path.is_file()]
        sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
    main = next(iter(result.tables.values()))
    return Record(
        fingerprint=now,
        folder=name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(time.perf_counter() - start, 2),
        inputs=prints.inputs(source, step),
        settings=source.settings.model_dump(mode="json"),
        versions=library_versions(),
        tables=list(result.tables),
        rows=len(main),
        columns={name: str(kind) for name, kind in main.dtypes.iloc[:_SCHEMA_COLUMNS].items()},
        preview=markdown_table(main.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]),
        numbers={name: _plain(value) for name, value in result.numbers.items()},
        findings=[asdict(f) | {"passed": bool(f.passed)} for f in result.findings],
        file_sizes=sizes,
        published=[path.relative_to(project.results).as_posix() for path in result.published],
    )


def _write(work: Work[Any], step: Step, result: Result) -> None:
    from microbiome_assets.reports.figures import asset_figure

    for name, table in result.tables.items():
        write_table(work.folder, name, table)
    if figure := asset_figure(step.name, work.lineages() | result.tables):
        (work.folder / FIGURE_FILE).write_bytes(figure)


def _plain(value: Any) -> float | int | str:
    """JSON and Dagster take neither NumPy scalars nor NaN."""
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else "not defined"
    return str(value)

"""Computing one asset for one cohort or dataset, safely beside other processes."""

import math
import numbers
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from microbiome_assets.checks.results import SIGNAL, Verdict
from microbiome_assets.cohorts.findings import BlockedError, Finding
from microbiome_assets.cohorts.remote.sources import Files
from microbiome_assets.digests import digest
from microbiome_assets.errors import UnavailableError, UserError
from microbiome_assets.libraries import library_versions
from microbiome_assets.parallel import sharing_cores
from microbiome_assets.pipeline.arguments import arguments_of
from microbiome_assets.pipeline.planning.fingerprints import REPLIES, Fingerprints
from microbiome_assets.pipeline.planning.sources import (
    UNFETCHED,
    Source,
    cohort_source,
    read_source,
)
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import TABLES
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Made, Record, Setback, Shelf
from microbiome_assets.tables import Tables

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _SCHEMA_COLUMNS = 10, 12, 60


class InputsChangedError(UserError):
    """The step was overtaken by an edit. That is no fault of the cohort, so none is recorded."""


class WorkerError(Exception):
    """A fault in another process, in that one's words."""


# Waits for the step of this name if another process is to compute it, and says whether one was.
made_elsewhere: ContextVar[Callable[[str], bool] | None] = ContextVar("elsewhere", default=None)


def make(project: Project, key: str, step: Step, *, reuse: bool) -> Made:
    """Compute the asset, for the IO manager to store. With `reuse`, a current result stands."""
    wait_for = made_elsewhere.get()
    was_made = wait_for is not None and wait_for(step.name)
    prints, source = Fingerprints(project), read_source(project, key)
    record = prints.record(key, step)
    if (reuse or was_made) and record and prints.is_current(source, step):
        return Made(record)
    if was_made:
        raise _overtaken(key)
    if outdated := prints.outdated_upstream(source, step):
        raise InputsChangedError(_what_to_make_first(key, step, outdated))
    with (
        _noting_setbacks(Shelf(project, key, step.name), prints.of(source, step)),
        sharing_cores(project.lock_path(f"cores-{platform.node()}")),
    ):
        return _compute(source, step, prints)


def recall(project: Project, key: str, step: Step, *, failures: bool = True) -> Made | None:
    """Compute nothing: give the current result, or raise what the last attempt at it raised."""
    prints, source = Fingerprints(project), read_source(project, key)
    record, setback = prints.record(key, step), Shelf(project, key, step.name).setback()
    if record and prints.is_current(source, step):
        return Made(record)
    if failures and setback and setback.fingerprint == prints.of(source, step):
        if setback.check:
            raise BlockedError(setback.check, setback.message)
        raise UserError(setback.message)
    return None


def _overtaken(key: str) -> InputsChangedError:
    return InputsChangedError(f"The inputs of {key} changed while it was running.")


def _what_to_make_first(key: str, step: Step, outdated: list[tuple[str, Step]]) -> str:
    names: dict[str, list[str]] = {}
    for owner, earlier in outdated:
        names.setdefault(owner, []).append(earlier.name)
    lists = [f"{', '.join(own)} of {owner}" for owner, own in names.items()]
    flag = " --deep" if step.when == "deep" else ""
    return (
        f"{step.name} needs results that are missing or out of date. First materialize, in this "
        f"order: {'; then '.join(lists)}. `microbiome-assets run {key}{flag}` makes them all."
    )


def download_inputs(project: Project, key: str, step: Step) -> None:
    """Fetch a cohort's files before `step`. Offline, this finds out without any run."""
    source = cohort_source(project, key)
    with _noting_setbacks(Shelf(project, key, step.name), Fingerprints(project).of(source, step)):
        for file in source.manifest.sources():
            Files(project.data_of(key), project.cache).locate(file)


@contextmanager
def _noting_setbacks(shelf: Shelf, fingerprint: str) -> Iterator[None]:
    try:
        yield
    except InputsChangedError:
        raise
    except Exception as error:
        waiting = isinstance(error, UnavailableError)
        check = error.finding.check if isinstance(error, BlockedError) else ""
        shelf.note(Setback(fingerprint, plain_message(error), waiting, check))
        raise


def plain_message(error: BaseException) -> str:
    is_worded = isinstance(error, UserError | WorkerError)
    return str(error) if is_worded else f"{type(error).__name__}: {error}"


def _compute(source: Source, step: Step, prints: Fingerprints) -> Made:
    from microbiome_assets.reports.export import markdown_table
    from microbiome_assets.reports.lineages import with_lineages

    project, start = prints.project, time.perf_counter()
    result = step.result(arguments_of(source, step, prints))
    tables, main = result.tables, next(iter(result.tables.values()))
    lineages = _lineages(source, step, prints)
    figure, remark = _figure(step, lineages | tables)
    preview = with_lineages(main.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS], lineages)
    before = prints.inputs(source, step)
    now = Fingerprints(project).inputs(read_source(project, source.key), step)
    # Fetching a reply is the step's own doing.
    if now != before | ({REPLIES: now[REPLIES]} if UNFETCHED in before.get(REPLIES, "") else {}):
        raise _overtaken(source.key)
    offered = {name: (tables | result.parts)[name] for name in step.offers}
    record = Record(
        fingerprint=digest([step.name, now]),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(time.perf_counter() - start, 2),
        inputs=now,
        contents={name: digest(part) for name, part in ({TABLES: tables} | offered).items()},
        settings=source.settings.model_dump(mode="json"),
        versions=library_versions(),
        tables=list(tables),
        rows=len(main),
        columns={name: str(kind) for name, kind in main.dtypes.iloc[:_SCHEMA_COLUMNS].items()},
        preview=markdown_table(preview),
        numbers={name: _plain(value) for name, value in tables.summary().items()} | remark,
        findings=_findings(tables),
        published=[path.relative_to(project.results).as_posix() for path in result.published],
    )
    return Made(record, tables, result.parts, figure)


def _lineages(source: Source, step: Step, prints: Fingerprints) -> dict[str, Any]:
    """With the cohorts' lineages, the asset's page tells what an OTU is."""
    import pandas as pd

    keys = {u.owner.key for u in prints.upstream(source, step) if u.step.name == "checked_cohort"}
    known = [Shelf(prints.project, key, "checked_cohort").part("lineages") for key in sorted(keys)]
    return {"lineages": pd.concat(known, ignore_index=True)} if known else {}


def _figure(step: Step, tables: dict[str, Any]) -> tuple[bytes | None, dict[str, str]]:
    """The figure for the asset's page, or why there is none: the analysis stands without it."""
    from microbiome_assets.reports.figures import asset_figure

    try:
        return asset_figure(step.name, tables), {}
    except Exception as error:
        return None, {"figure": f"It could not be drawn. {plain_message(error)}"}


def _findings(tables: Tables) -> list[dict[str, Any]]:
    if isinstance(tables, Verdict):
        return [asdict(Finding.of("verdict", tables.word == SIGNAL, tables.reason))]
    rows = tables["findings"].to_dict("records") if "findings" in tables else []
    return [
        row | {"message": f"{row['cohort']}: {row['message']}"} if "cohort" in row else row
        for row in rows
    ]


def _plain(value: Any) -> float | int | str:
    """JSON and Dagster take neither NumPy scalars nor NaN."""
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else "not defined"
    return str(value)

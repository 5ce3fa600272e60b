"""Computing one asset for one cohort or dataset, safely beside other processes."""

import math
import numbers
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from microbiome_assets.checks.results import SIGNAL, Verdict
from microbiome_assets.cohorts.findings import Finding
from microbiome_assets.cohorts.remote.sources import Files
from microbiome_assets.digests import digest
from microbiome_assets.errors import UnavailableError, UserError
from microbiome_assets.libraries import library_versions
from microbiome_assets.parallel import sharing_cores
from microbiome_assets.pipeline.arguments import arguments_of
from microbiome_assets.pipeline.planning.fingerprints import PENDING, REPLIES, Fingerprints
from microbiome_assets.pipeline.planning.sources import (
    UNFETCHED,
    Source,
    cohort_source,
    read_source,
)
from microbiome_assets.pipeline.project import Project
from microbiome_assets.pipeline.steps.catalogue import TABLES
from microbiome_assets.pipeline.steps.declaration import Result, Step
from microbiome_assets.pipeline.storage.shelf import Made, Record, Setback, Shelf
from microbiome_assets.tables import Tables

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _SCHEMA_COLUMNS = 10, 12, 60


class InputsChangedError(UserError):
    """The step was overtaken by an edit. That is no fault of the cohort, so none is recorded."""


def make(project: Project, key: str, step: Step, *, reuse: bool) -> Made:
    """Compute the asset, for the IO manager to store. With `reuse`, a current result stands."""
    prints, source = Fingerprints(project), read_source(project, key)
    record = prints.record(key, step)
    if reuse and record and prints.is_current(source, step):
        return Made(record)
    for upstream in prints.upstream(source, step):
        if prints.content(upstream) == PENDING:
            raise InputsChangedError(
                f"{upstream.step.name} of {upstream.owner.key} is missing or out of date. "
                f"Materialize it before {step.name}."
            )
    with (
        _noting_setbacks(Shelf(project, key, step.name), prints.of(source, step)),
        sharing_cores(project.lock_path(f"cores-{platform.node()}")),
    ):
        return _compute(source, step, prints)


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
        shelf.note(Setback(fingerprint, plain_message(error), isinstance(error, UnavailableError)))
        raise


def plain_message(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def _compute(source: Source, step: Step, prints: Fingerprints) -> Made:
    from microbiome_assets.reports.export import markdown_table

    project, start = prints.project, time.perf_counter()
    returned = step.compute(**arguments_of(source, step, prints))
    result = returned if isinstance(returned, Result) else Result(returned)
    tables, main = result.tables, next(iter(result.tables.values()))
    figure, remark = _figure(source, step, prints, tables)
    before = prints.inputs(source, step)
    now = Fingerprints(project).inputs(read_source(project, source.key), step)
    # Fetching a reply is the step's own doing.
    if now != before | ({REPLIES: now[REPLIES]} if UNFETCHED in before.get(REPLIES, "") else {}):
        raise InputsChangedError(f"The inputs of {source.key} changed while it was running.")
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
        preview=markdown_table(main.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]),
        numbers={name: _plain(value) for name, value in tables.summary().items()} | remark,
        findings=_findings(tables),
        published=[path.relative_to(project.results).as_posix() for path in result.published],
    )
    return Made(record, tables, result.parts, figure)


def _figure(
    source: Source, step: Step, prints: Fingerprints, tables: Tables
) -> tuple[bytes | None, dict[str, str]]:
    """The figure for the asset's page, or why there is none: the analysis stands without it."""
    import pandas as pd

    from microbiome_assets.reports.figures import asset_figure

    # With the cohorts' lineages, a figure names an OTU's genus.
    keys = {u.owner.key for u in prints.upstream(source, step) if u.step.name == "checked_cohort"}
    known = [Shelf(prints.project, key, "checked_cohort").part("lineages") for key in sorted(keys)]
    lineages = {"lineages": pd.concat(known, ignore_index=True)} if known else {}
    try:
        return asset_figure(step.name, lineages | tables), {}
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

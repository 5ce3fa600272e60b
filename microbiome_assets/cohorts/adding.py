"""`add`: check a user's files, copy them into the project and write their manifest."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from microbiome_assets.atomic import staged
from microbiome_assets.cohorts.assembly import Assembly, assemble
from microbiome_assets.cohorts.covariates import require_covariates
from microbiome_assets.cohorts.findings import IN_MANIFEST, Advice, BlockedError, listing
from microbiome_assets.cohorts.formats.containers.r_objects import is_r_file
from microbiome_assets.cohorts.formats.containers.spreadsheets import WORKBOOK
from microbiome_assets.cohorts.formats.containers.unpacking import unpack
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.reading import Document, profile_files
from microbiome_assets.cohorts.keys import split_key
from microbiome_assets.cohorts.limits import check_limit
from microbiome_assets.cohorts.loading import read_abundance, read_metadata, read_views
from microbiome_assets.cohorts.manifest import (
    MANIFEST_NAME,
    TRAIN,
    VARIABLE_KEYS,
    Manifest,
    read_settings,
    validated,
)
from microbiome_assets.cohorts.metadata.tables import (
    ID,
    describe_columns,
    has_value,
    id_candidates,
    id_column,
    matching_column,
    require_samples_in_rows,
    value_counts,
)
from microbiome_assets.cohorts.remote.ena import study_metadata
from microbiome_assets.cohorts.remote.sources import Files
from microbiome_assets.cohorts.values import find_column, required_column
from microbiome_assets.cohorts.views import check_view_name
from microbiome_assets.errors import UserError

_LISTS_OF_COLUMNS = (*VARIABLE_KEYS, "batch", "consequences")


@dataclass(frozen=True)
class Request:
    """The options of `add`. Lists of names may also be given with commas."""

    abundance: Sequence[Path] = ()
    metadata: Sequence[Path] = ()
    views: Mapping[str, Path | Sequence[Path]] = field(default_factory=dict)
    scales: Mapping[str, str] = field(default_factory=dict)
    holds_taxa: bool = False
    taxonomy: Path | None = None
    renamings: Path | None = None
    ena: str | None = None
    label: str | None = None
    case: Sequence[str] = ()
    control: Sequence[str] = ()
    exposures: Sequence[str] = ()
    markers: Sequence[str] = ()
    covariates: Sequence[str] = ()
    subgroups: Sequence[str] = ()
    batch: Sequence[str] = ()
    consequences: Sequence[str] = ()
    subject: str | None = None
    sample: str | None = None
    filter: Mapping[str, Sequence[str]] = field(default_factory=dict)
    id: str | None = None
    sheet: str | None = None
    abundance_sheet: str | None = None
    samples_in: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    missing_as_zero: bool = False
    citation: str | None = None
    role: str | None = None
    advice: Advice = IN_MANIFEST


def add_cohort(project: Path, key: str, **options: Any) -> Assembly:
    """Add the cohort `key` to a project, whole or not at all. `Request` lists the options."""
    for name in ("abundance", "metadata", "case", "control", "missing", *_LISTS_OF_COLUMNS):
        given = options.get(name) or []
        options[name] = [given] if isinstance(given, str | Path) else given
    request = Request(**options)
    folder = project.joinpath("data", *split_key(key))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already. Choose another key, or remove that folder.")
    if not (request.abundance or request.ena or request.views):
        raise UserError(
            "Give a table with --abundance or --view, a study with --ena, or --example papers."
        )
    for view in request.views:
        check_view_name(view)
    if unknown := [view for view in request.scales if view not in request.views]:
        raise UserError(
            f"--scale names {listing(unknown)}, and the views are {listing(request.views)}."
        )
    new_parents = [parent for parent in folder.parents[:2] if not parent.exists()]
    try:
        with staged(folder) as scratch:
            scratch.mkdir()
            return _fill(scratch, folder.name, project / ".cache", request)
    finally:
        for parent in new_parents:
            # Only succeeds while the folder is empty.
            with suppress(OSError):
                parent.rmdir()


def _fill(folder: Path, name: str, cache: Path, request: Request) -> Assembly:
    """The copies are what is checked, so a file that changes meanwhile cannot slip through."""
    content, files = _manifest_content(folder, request), Files(folder, cache)
    rank = read_settings(folder.parent).rank
    documents = [Document.open(folder / source["path"]) for source in content["metadata"]]
    # Its metadata files have no sheet and no id column yet.
    draft = _manifest(content)
    archived = study_metadata(draft, cache)

    def known_ids() -> list[str]:
        ids = [id for document in documents for id in document.id_candidates()]
        return ids if archived is None else ids + id_candidates(archived)

    abundance = read_abundance(draft, files, rank, archived, known_ids)
    ids, columns = list(abundance.raw_abundance[ID]), draft.columns()
    views = read_views(draft, files, ids, archived, known_ids)
    in_view = views.view_metadata if views else None
    ids = ids if ids or in_view is None else list(in_view[ID])
    for source, document in zip(content["metadata"], documents, strict=True):
        has_sheets = "" not in document.sheets
        source["sheet"] = has_sheets and (request.sheet or document.metadata_sheet(ids, columns))
        table = document.metadata(source["sheet"] or None)
        require_samples_in_rows(table, document.content.name, ids)
        stated = request.id and (len(documents) == 1 or find_column(table, request.id))
        column = request.id if stated else matching_column(table, ids)[0]
        source["id"] = column if stated or column != id_column(table) else None
    embedded = abundance.embedded_metadata
    metadata = read_metadata(_manifest(content), files, embedded, archived, in_view)
    content |= _roles(metadata.raw_metadata, request)
    assembly = assemble(name, _manifest(content), rank, abundance, metadata, views, request.advice)
    if (last := assembly.findings[-1]).check == "ids_in_common" and not last.passed:
        given = listing(Path(path).name for path in (*request.abundance, *request.metadata))
        raise BlockedError(last.check, f"{given}: {last.message}")
    cohort = assembly.checked()
    variables = [*cohort.samples.exposures, *cohort.covariates]
    require_covariates(read_settings(folder.parent).covariates, variables, name)
    text = yaml.safe_dump(_tidied(content), sort_keys=False, allow_unicode=True)
    (folder / MANIFEST_NAME).write_text(text, encoding="utf-8")
    return assembly


def _manifest_content(folder: Path, request: Request) -> dict[str, Any]:
    copies: dict[Path, str] = {}

    def copied(path: Path, subfolder: str = "") -> dict[str, Any]:
        if path.resolve() not in copies:
            copies[path.resolve()] = _copy(path, folder, subfolder)
        return {"path": copies[path.resolve()]}

    profiles = [file for path in request.abundance for file in profile_files(Path(path))]
    reading: dict[str, Any] = {
        "samples_in": request.samples_in,
        "missing_as_zero": request.missing_as_zero,
    }
    abundance = [copied(file, "profiles" * (len(profiles) > 1)) | reading for file in profiles]
    for source in abundance:
        source["sheet"] = request.abundance_sheet or _abundance_sheet(folder / source["path"])
    views = {}
    for view, given in request.views.items():
        paths = [given] if isinstance(given, str | Path) else given
        own = [file for path in paths for file in profile_files(Path(path))]
        views[view] = [copied(file, view * (len(own) > 1)) for file in own]
        for source in views[view]:
            source["scale"] = request.scales.get(view)
            source["sheet"] = _abundance_sheet(folder / source["path"], view)
            # Beside an abundance table, the options of reading are for that table.
            source |= {} if abundance else reading
    return {
        "version": 1,
        "citation": request.citation,
        "role": request.role,
        "ena": request.ena and request.ena.strip().upper(),
        "ena_metadata": bool(request.ena),
        "abundance": abundance,
        "views": views,
        "holds_taxa": request.holds_taxa,
        "taxonomy": request.taxonomy and copied(Path(request.taxonomy)),
        "renamings": request.renamings and copied(Path(request.renamings)),
        "metadata": [copied(Path(path)) for path in request.metadata],
        # Stand-ins until the metadata has been read, which is what they are chosen from.
        "label": {"column": request.label or "?", "case": ["?"], "control": ["?"]},
        "filter": {column: list(values) for column, values in request.filter.items()},
        "sample": request.sample,
        "subject": request.subject,
        **{key: _split(getattr(request, key)) for key in _LISTS_OF_COLUMNS},
        "missing": _split(request.missing),
        "decimal": request.decimal,
    }


def _copy(path: Path, folder: Path, subfolder: str) -> str:
    """Copy under the same name, which may be a sample's id, in a subfolder if that is taken."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    check_limit(path.name, "bytes", path.stat().st_size)
    target, clashes = folder / subfolder / path.name, 0
    while target.exists() or target == folder / MANIFEST_NAME:
        clashes += 1
        target = folder / f"files-{clashes}" / path.name
    target.parent.mkdir(exist_ok=True)
    shutil.copyfile(path, target)
    return target.relative_to(folder).as_posix()


def _abundance_sheet(path: Path, view: str = "") -> str | None:
    """The sheet that is named after the view, or else the only one that can be read."""
    content = unpack(path, path.name)
    has_sheets = content.data.startswith(WORKBOOK) or is_r_file(content)
    if not has_sheets:
        return None
    document = Document.open(path)
    named = view and find_column(document.sheets, view)
    return named or document.abundance_sheet(Hints(is_view=bool(view)))


def _manifest(content: dict[str, Any]) -> Manifest:
    return validated(Manifest, _tidied(content), "The options of `add`")


def _tidied(value: Any) -> Any:
    """Without what is unset, and with each file in its shortest form."""
    if isinstance(value, dict):
        kept = {key: _tidied(item) for key, item in value.items() if item}
        for key in kept.keys() & {"abundance", "metadata"} if "version" in kept else []:
            kept[key] = kept[key][0] if len(kept[key]) == 1 else kept[key]
        if "version" in kept and isinstance(views := kept.get("views"), dict):
            kept["views"] = {name: own if own[1:] else own[0] for name, own in views.items()}
        return kept["path"] if kept.keys() == {"path"} and isinstance(kept["path"], str) else kept
    return [_tidied(item) for item in value] if isinstance(value, list) else value


def _split(texts: Sequence[str], whole: Sequence[str] = ()) -> list[str]:
    """Split at commas, except a text that is itself one of `whole`."""
    parts = (part for text in texts for part in ([text] if text in whole else text.split(",")))
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _roles(metadata: pd.DataFrame, request: Request) -> dict[str, Any]:
    """The label and the variables as the metadata spells them, or the choices for what lacks."""
    columns = list(metadata.columns[1:])
    column = find_column(columns, request.label or "")
    if column is None:
        problem = (
            f"There is no column {request.label!r}." if request.label else "A label is needed."
        )
        raise UserError(
            f"{problem} Name the column of diagnoses with --label, and its values with --case and "
            f"--control. The columns are:\n{describe_columns(metadata[columns])}"
        )
    cells = metadata[column]
    label: dict[str, Any] = {"column": column}
    for role, given in (("case", request.case), ("control", request.control)):
        label[role] = _split(given, list(cells.unique()))
        absent = [value for value in label[role] if not has_value(cells, [value]).any()]
        may_lack = request.role not in (None, TRAIN) and absent == label[role]
        if (absent or not label[role]) and not may_lack:
            problem = f"No sample has the {role} value {listing(absent)}. " if absent else ""
            raise UserError(
                f"{problem}Both classes are needed: choose --case and --control from the values "
                f"of {column!r}: {value_counts(cells, 50)}."
            )
    variables = {
        key: [required_column(columns, name) for name in _split(getattr(request, key), columns)]
        for key in _LISTS_OF_COLUMNS
    }
    return {"label": label, **variables}

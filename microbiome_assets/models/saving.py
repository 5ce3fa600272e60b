"""The saved-model format: a folder of JSON and arrays, with a format version and no pickle.

An estimator is its class, its parameters and its attributes that end in an underscore. These may
hold None, bool, int, float, str, lists, tuples, dicts with text keys, NumPy arrays without Python
objects, and other estimators of this package.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from microbiome_assets.atomic import staged
from microbiome_assets.digests import checksum
from microbiome_assets.errors import UserError
from microbiome_assets.libraries import library_versions
from microbiome_assets.models.migrations import from_version_1
from microbiome_assets.models.saved_names import class_saved_as, saved_name

FORMAT = "microbiome-assets model"
# Raise this, and add a migration, when a change to fitted state would misread older folders.
FORMAT_VERSION = 2
HEADER, STATE, ARRAYS = "model.json", "state.json", "arrays.npz"


def save_model(model: Any, folder: Path | str) -> None:
    """Write a fitted estimator, or a dict or list of them, to a new folder, whole or not at all.

    >>> import tempfile
    >>> from microbiome_assets.stats.normalisation import Normaliser
    >>> with tempfile.TemporaryDirectory() as scratch:
    ...     save_model(Normaliser("log").fit([[0.2, 0.8]]), f"{scratch}/model")
    ...     load_model(f"{scratch}/model").pseudocount_
    0.1
    """
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists. Save the model to a new folder.")
    arrays: dict[int, np.ndarray] = {}
    state = _encode(model, arrays, "model")
    with staged(folder) as scratch:
        scratch.mkdir()
        (scratch / STATE).write_text(json.dumps(state, separators=(",", ":")), encoding="utf-8")
        _write_arrays(scratch / ARRAYS, arrays.values())
        header = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "libraries": library_versions(),
            "sha256": {name: checksum(scratch / name) for name in (STATE, ARRAYS)},
        }
        (scratch / HEADER).write_text(json.dumps(header, indent=2) + "\n", encoding="utf-8")


def load_model(folder: Path | str) -> Any:
    """Read what `save_model` wrote. Only estimator classes of this package are ever built."""
    folder = Path(folder)
    version = verify_model(folder)
    try:
        with np.load(folder / ARRAYS, allow_pickle=False) as archive:
            arrays = dict(archive)
        migrate = from_version_1 if version == 1 else None
        return _decode(json.loads((folder / STATE).read_bytes(), object_hook=migrate), arrays)
    except (ValueError, TypeError, KeyError, AttributeError, ImportError, BadZipFile) as error:
        raise UserError(
            f"The model in {folder} does not fit this release of microbiome-assets ({error}). "
            f"Install the release named in its {HEADER}, or train the model again."
        ) from error


def verify_model(folder: Path) -> int:
    """A complete model's format version. Raises `UserError` unless this release can read it."""
    if not (folder / HEADER).is_file():
        raise UserError(f"{folder} is not a saved model: it has no {HEADER}.")
    try:
        header = json.loads((folder / HEADER).read_bytes())
        kind, version = header["format"], int(header["format_version"])
    except (ValueError, TypeError, KeyError) as error:
        raise _damaged(folder, f"{HEADER} cannot be read") from error
    if kind != FORMAT:
        raise UserError(f"{folder} is not a model of microbiome-assets.")
    if not 1 <= version <= FORMAT_VERSION:
        raise UserError(
            f"The model in {folder} has format version {version}, "
            f"and this release reads up to version {FORMAT_VERSION}. Upgrade microbiome-assets."
        )
    checksums = header.get("sha256")
    for name in (STATE, ARRAYS):
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if not isinstance(checksums, dict) or checksums.get(name) != checksum(folder / name):
            raise _damaged(folder, f"{name} does not match its checksum")
    return version


def _write_arrays(path: Path, arrays: Iterable[np.ndarray]) -> None:
    """As `np.savez_compressed`, which offers no lighter compression."""
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for number, array in enumerate(arrays):
            with archive.open(f"arr_{number}.npy", "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)


def _damaged(folder: Path, fault: str) -> UserError:
    return UserError(
        f"The model in {folder} is damaged: {fault}. Copy the whole folder again, or retrain."
    )


def _is_fitted_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _encode(value: Any, arrays: dict[int, np.ndarray], where: str) -> Any:
    """JSON for `value`. Arrays are collected by identity, so a shared one is stored once."""

    def members(items: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _encode(item, arrays, f"{where}.{name}") for name, item in items.items()}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        items = [item if type(item) is str else _encode(item, arrays, where) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": members(value)}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.setdefault(id(value), value)
        return {"array": f"arr_{list(arrays).index(id(value))}"}
    if kind := saved_name(type(value)):
        fitted = {name: item for name, item in vars(value).items() if _is_fitted_state(name)}
        parameters = value.get_params(deep=False)
        return {"estimator": kind, "parameters": members(parameters), "fitted": members(fitted)}
    raise TypeError(
        f"{where} holds a {type(value).__name__} that the saved-model format cannot store."
    )


def _decode(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    def members(items: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, arrays) for name, item in items.items()}

    match node:
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_decode(item, arrays) for item in items)
        case {"dict": items}:
            return members(items)
        case {"array": name}:
            return arrays[name]
        case {"estimator": kind, "parameters": parameters, "fitted": fitted}:
            estimator = class_saved_as(kind)(**members(parameters))
            if not all(map(_is_fitted_state, fitted)):
                raise ValueError(f"{kind} has attributes that are not fitted state")
            vars(estimator).update(members(fitted))
            return estimator
        case dict():
            raise ValueError(f"unknown entry {sorted(node)}")
        case list():
            return [item if type(item) is str else _decode(item, arrays) for item in node]
    return node

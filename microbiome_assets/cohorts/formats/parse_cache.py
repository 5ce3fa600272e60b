"""Parsed abundance files, kept so that cohorts which share one file parse it once."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from microbiome_assets.atomic import staged
from microbiome_assets.cohorts.formats.profiles import Hints, Profiles
from microbiome_assets.digests import checksum, digest
from microbiome_assets.source_code import code_digest


def parse_once(
    path: Path, name: str, hints: Hints, folder: Path, parse: Callable[[], Profiles]
) -> Profiles:
    """The result of `parse`, found again by the file's content, the hints and the readers' code."""
    content = checksum(path)
    key = digest(
        [content, name, str(hints), code_digest("microbiome_assets.cohorts.formats.reading")]
    )
    folder.mkdir(parents=True, exist_ok=True)
    stored = folder / f"{key}.npz"
    with FileLock(folder / f"{key}.lock"):
        if not stored.exists():
            profiles = parse()
            # An edit during the parse must not be filed under the old content.
            if checksum(path) == content:
                _save(profiles, stored)
            return profiles
    return _load(stored)


def _save(profiles: Profiles, target: Path) -> None:
    text = {
        "samples": profiles.table.index.tolist(),
        "lineages": profiles.lineages.to_dict(),
        "metadata": {name: cells.tolist() for name, cells in profiles.metadata.items()},
        "about": [
            profiles.format,
            profiles.profiler,
            profiles.scale,
            profiles.notes,
            profiles.rank,
        ],
    }
    values = profiles.table.to_numpy().ravel()
    filled = np.flatnonzero(values)
    encoded = np.frombuffer(json.dumps(text).encode(), np.uint8)
    with staged(target) as scratch:
        np.savez(scratch, text=encoded, filled=filled, values=values[filled])


def _load(path: Path) -> Profiles:
    with np.load(path) as stored:
        text = json.loads(stored["text"].tobytes())
        ids, lineages = pd.Index(text["samples"], dtype=str), pd.Series(text["lineages"], dtype=str)
        values = np.zeros((len(ids), len(lineages)))
        values.flat[stored["filled"]] = stored["values"]
    table = pd.DataFrame(values, ids, lineages.index, copy=False)
    return Profiles(table, lineages, pd.DataFrame(text["metadata"], ids, dtype=str), *text["about"])

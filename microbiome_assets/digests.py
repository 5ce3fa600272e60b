"""Digests of contents, which are equal for equal data however it was made or laid out."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

_BLOCK_ROWS = 256


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digest(value: Any) -> str:
    """A short digest of plain values, arrays, tables, dataclasses and estimators.

    >>> digest({"seed": 0}) == digest({"seed": 0}) != digest({"seed": "0"})
    True
    """
    hasher = hashlib.sha256()
    for piece in _pieces(value):
        hasher.update(piece)
    return hasher.hexdigest()[:20]


def _pieces(value: Any) -> Iterator[bytes]:
    # Types are told by their attributes, so that `status` needs neither NumPy nor pandas.
    kind = type(value).__name__
    if value is None or isinstance(value, str | int | float | bytes):
        yield repr(value).encode() + b","
    elif hasattr(value, "tobytes"):
        yield f"{value.dtype.str}{value.shape}".encode()
        if value.dtype.hasobject or not value.ndim:
            yield repr(value.tolist()).encode()
        else:
            # In blocks, so that a large table in column order is never copied whole.
            for start in range(0, len(value), _BLOCK_ROWS):
                yield value[start : start + _BLOCK_ROWS].tobytes()
    elif hasattr(value, "select_dtypes"):
        numbers, rest = value.select_dtypes("float64"), value.select_dtypes(exclude="float64")
        yield repr([value.index.tolist(), value.columns.tolist(), rest.columns.tolist()]).encode()
        yield from _pieces([numbers.to_numpy(), rest.to_numpy(dtype=object)])
    elif hasattr(value, "to_frame"):
        yield from _pieces(value.to_frame(name=0))
    elif isinstance(value, Mapping):
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        yield b"["
        for item in value:
            yield from _pieces(item)
        yield b"]"
    elif is_dataclass(value):
        yield from _pieces([kind, [getattr(value, part.name) for part in fields(value)]])
    else:
        yield from _pieces([kind, sorted(vars(value).items(), key=lambda item: item[0])])

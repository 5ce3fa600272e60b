"""R's `.rds` and `.RData` files: their matrices, data frames and phyloseq objects, as grids."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.containers.spreadsheets import cell_text
from microbiome_assets.cohorts.formats.containers.unpacking import Content, refusing_damage
from microbiome_assets.cohorts.limits import check_shape
from microbiome_assets.errors import UserError

CONTAINER = "R"


class RTable(NamedTuple):
    """A table. A phyloseq object has samples in columns, and may bring the two others."""

    grid: Grid
    is_phyloseq: bool = False
    taxonomy: Grid | None = None
    samples: Grid | None = None


def is_r_file(content: Content) -> bool:
    return re.match(rb"RD[XA][23]\r?\n|X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n\d", content.data) is not None


def read_r_tables(content: Content) -> dict[str, RTable]:
    """Each table by its object's name, or by "" if there is only one. No code in it is run."""
    faults = (ValueError, LookupError, TypeError, EOFError, AssertionError, RuntimeError)
    with refusing_damage(content.name, "R", *faults), warnings.catch_warnings():
        # The library warns of each class that it leaves as plain data.
        warnings.filterwarnings("ignore", "Missing constructor|Unknown encoding|Unknown file type")
        found = dict(pair for name, value in _objects(content) for pair in _frames(name, value))
    if not found:
        raise UserError(
            f"{content.name} holds no matrix with row and column names, no data frame and no "
            "phyloseq object. In R, save the table itself, such as `assay(x)`, with `saveRDS`."
        )
    if len(found) == 1:
        return {"": _table(content.name, *found.values())}
    return {key: _table(f"{content.name}, object {key!r}", value) for key, value in found.items()}


def _objects(content: Content) -> Iterator[tuple[str, Any]]:
    from rdata import conversion, parser

    is_workspace = content.data.startswith(b"RD")
    parsed = parser.parse_data(content.data, extension=".rda" if is_workspace else ".rds")
    classes = {
        **conversion.DEFAULT_CLASS_MAP,
        "otu_table": lambda x, about: _matrix(x, about, turn=not about["taxa_are_rows"][0]),
        "taxonomyTable": _matrix,
        "sample_data": conversion.dataframe_constructor,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D").array,
    }

    def convert(part: Any) -> Any:
        return conversion.convert(replace(parsed, object=part), classes)

    def converted(part: Any) -> Any:
        value = convert(part)
        # The library drops the shape of a matrix of text.
        if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
            return _matrix(value, conversion.convert_attrs(part, convert))
        return value

    if not is_workspace:
        yield "", converted(parsed.object)
    entry = parsed.object
    while is_workspace and entry.tag is not None:
        yield str(convert(entry.tag)), converted(entry.value[0])
        entry = entry.value[1]


def _matrix(values: Any, about: Mapping[str, Any], turn: bool = False) -> pd.DataFrame | None:
    labels = about.get("dimnames", ())
    labels = list(labels.values() if isinstance(labels, Mapping) else labels)
    if len(labels) != 2 or any(axis is None for axis in labels):
        return None
    frame = pd.DataFrame(np.reshape(np.asarray(values), about["dim"], order="F"), *labels)
    return frame.T if turn else frame


def _frames(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, pd.DataFrame) or isinstance(_slots(value).get("otu_table"), pd.DataFrame):
        yield name, value
    elif len(getattr(value, "coords", ())) == 2:
        yield name, value.to_pandas()
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _frames(f"{name}${key}" if name else str(key), item)


def _slots(value: Any) -> dict[str, Any]:
    return vars(value) if isinstance(value, SimpleNamespace) else {}


def _table(name: str, value: Any) -> RTable:
    if isinstance(value, pd.DataFrame):
        return RTable(_grid(name, value))
    taxonomy, samples = (
        _grid(name, part) if isinstance(part, pd.DataFrame) else None
        for part in map(vars(value).get, ("tax_table", "sam_data"))
    )
    return RTable(_grid(name, value.otu_table), True, taxonomy, samples)


def _grid(name: str, frame: pd.DataFrame) -> Grid:
    check_shape(name, *frame.shape)
    header = [str(column) for column in frame.columns]
    if all(isinstance(kind, np.dtype) and kind.kind == "i" for kind in frame.dtypes):
        rows = (list(map(str, row.tolist())) for row in frame.to_numpy())
    else:
        cells = frame.astype(object).where(frame.notna(), "NA").to_numpy()
        rows = (list(map(cell_text, row)) for row in cells)
    # Row names that are numbers only count the rows.
    if not pd.api.types.is_integer_dtype(frame.index):
        header = ["", *header]
        rows = ([str(id), *row] for id, row in zip(frame.index, rows, strict=True))
    return replace(Grid.of_rows(name, header, rows, CONTAINER), decimal="point")

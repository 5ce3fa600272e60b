"""How tables, and the objects that some results hold beside them, are written and read."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.samples import Samples, View
from microbiome_assets.cohorts.views import VARIABLE_KINDS

_SAMPLE_SETS = ("samples", "unlabelled", "others")
_WIDE = 200


def write_table(folder: Path, name: str, table: pd.DataFrame) -> None:
    is_wide = table.shape[1] > _WIDE and (table.dtypes.iloc[1:] == "float64").all()
    # Whatever Parquet or pandas keep for each column costs more than it saves on thousands of taxa.
    pyarrow.parquet.write_table(
        _wide(table) if is_wide else pyarrow.Table.from_pandas(table, None, False, nthreads=1),
        folder / f"{name}.parquet",
        compression="snappy" if is_wide else "zstd",
        write_statistics=False,
        use_dictionary=False,
        store_schema=not is_wide,
    )


def _wide(table: pd.DataFrame) -> pyarrow.Table:
    """Ids, and then numbers."""
    numbers, rows = pyarrow.array(table.iloc[:, 1:].to_numpy().ravel("F")), len(table)
    columns = [numbers.slice(at * rows, rows) for at in range(table.shape[1] - 1)]
    return pyarrow.table([pyarrow.array(table.iloc[:, 0]), *columns], names=list(table.columns))


def read_table(folder: Path, name: str) -> pd.DataFrame:
    with pyarrow.parquet.ParquetFile(folder / f"{name}.parquet") as file:
        return file.read(use_threads=False).to_pandas(use_threads=False)


def write_part(folder: Path, name: str, part: Any) -> None:
    path = folder / name
    if isinstance(part, str):
        path.with_suffix(".html").write_text(part, encoding="utf-8")
    elif name == "journal":
        path.mkdir()
        for file, text in part.items():
            (path / file).write_text(text, encoding="utf-8")
    elif isinstance(part, Cohort):
        _write_cohort(path, part)
    elif isinstance(part, Records):
        _write_records(path, part)
    elif isinstance(part, dict):
        from microbiome_assets.models.saving import save_model

        for key, model in part.items():
            save_model(model, folder.joinpath(*key))
    else:
        part.save(path)


def read_part(folder: Path, name: str) -> Any:
    """A part, or a single table."""
    if name in ("cohort", "records"):
        return (_read_cohort if name == "cohort" else _read_records)(folder / name)
    if name == "frozen_models":
        from microbiome_assets.models.saving import load_model

        keys = read_table(folder, "trained_models")[["model", "inputs"]].to_numpy()
        return {tuple(key): load_model(folder.joinpath(*key)) for key in keys}
    if name == "predictor":
        from microbiome_assets.models.predictor import Predictor

        return Predictor.load(folder / name)
    return read_table(folder, name)


def _write_cohort(folder: Path, cohort: Cohort) -> None:
    folder.mkdir()
    about: dict[str, Any] = {"name": cohort.name, "label": cohort.label.tolist()}
    for name in _SAMPLE_SETS:
        if (samples := getattr(cohort, name)) is None:
            continue
        views = {view: [v.scale, v.table.columns.tolist()] for view, v in samples.views.items()}
        about[name] = {"groups": samples.groups.to_dict(), "views": views}
        for view in views:
            table = samples.table(view)
            if view not in VARIABLE_KINDS:
                table = _long(table.to_numpy().ravel())
            write_table(folder, f"{name}.{view}", table)
    about["lineages"] = cohort.samples.lineages.to_dict()
    (folder / "cohort.json").write_text(json.dumps(about), encoding="utf-8")
    if cohort.without_taxa is not None:
        _write_cohort(folder / "without_taxa", cohort.without_taxa)


def _read_cohort(folder: Path) -> Cohort:
    about = json.loads((folder / "cohort.json").read_bytes())
    lineages = pd.Series(about["lineages"], dtype=str)
    sets: dict[str, Any] = {}
    for name in about.keys() & _SAMPLE_SETS:
        groups, views = pd.Series(about[name]["groups"], dtype=str), {}
        for view, (scale, columns) in about[name]["views"].items():
            table = read_table(folder, f"{name}.{view}")
            if view not in VARIABLE_KINDS:
                values = _cells(table, (len(groups), len(columns)))
                table = pd.DataFrame(values, columns=columns, copy=False)
            views[view] = View(table.set_axis(groups.index), scale)
        sets[name] = Samples(views, lineages, groups, pd.Series(about["name"], groups.index))
    if (folder / "without_taxa").is_dir():
        sets["without_taxa"] = _read_cohort(folder / "without_taxa")
    return Cohort(about["name"], label=pd.Series(about["label"], sets["samples"].ids, int), **sets)


def _long(values: np.ndarray) -> pd.DataFrame:
    """Every step reads this, and wide Parquet is slow to open. A sparse table lists its cells."""
    if np.count_nonzero(values) > values.size / 10:
        return pd.DataFrame({"value": values}, copy=False)
    cells = np.flatnonzero(values != 0)
    return pd.DataFrame({"cell": cells, "value": values[cells]})


def _cells(long: pd.DataFrame, shape: tuple[int, int]) -> np.ndarray:
    if "cell" not in long:
        return long["value"].to_numpy().reshape(shape)
    values = np.zeros(shape)
    values.put(long["cell"], long["value"])
    return values


def _write_records(folder: Path, records: Records) -> None:
    folder.mkdir()
    for part in fields(records):
        pd.DataFrame(getattr(records, part.name)).to_parquet(folder / f"{part.name}.parquet")


def _read_records(folder: Path) -> Records:
    tables = {part.name: read_table(folder, part.name) for part in fields(Records)}
    return Records(**tables | {name: tables[name].iloc[:, 0] for name in ("diagnoses", "roles")})

"""BIOM 1 (JSON) and BIOM 2 (HDF5), which is also what a QIIME 2 feature table holds."""

import io
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.unpacking import Content, refusing_damage
from microbiome_assets.cohorts.formats.profiles import RawProfiles, require_unique
from microbiome_assets.cohorts.limits import check_limit, check_shape
from microbiome_assets.cohorts.taxa.levels import RANKS
from microbiome_assets.cohorts.values import column_like
from microbiome_assets.errors import UserError

HDF5 = b"\x89HDF"


def is_biom(content: Content) -> bool:
    return content.data.startswith(HDF5) or content.data[:100].lstrip().startswith(b"{")


def read_biom(content: Content) -> RawProfiles:
    from biom.exception import BiomException

    is_hdf5 = content.data.startswith(HDF5)
    faults = (BiomException, OSError, LookupError, TypeError, ValueError, RecursionError)
    with refusing_damage(content.name, "BIOM", *faults, AttributeError):
        table = _from_hdf5(content) if is_hdf5 else _from_json(content)
    samples, features = ([str(id) for id in table.ids(axis)] for axis in ("sample", "observation"))
    if not samples or not features:
        raise UserError(f"{content.name} holds no abundances. Is it the right file?")
    values = table.matrix_data.T.toarray().astype(float, copy=False)
    for sample, feature in np.argwhere(~(np.isfinite(values) & (values >= 0)))[:1]:
        raise BlockedError(
            "valid_abundances",
            f"{content.name}: {features[feature]!r} is {values[sample, feature]} in sample "
            f"{samples[sample]!r}. Give counts or shares, none of them negative.",
        )
    about_samples = [
        {str(key): "" if value is None else str(value) for key, value in (entry or {}).items()}
        for entry in table.metadata(axis="sample") or [{}] * len(samples)
    ]
    about_features = table.metadata(axis="observation")
    return RawProfiles(
        "QIIME 2 artifact" if content.artifact else "BIOM HDF5" if is_hdf5 else "BIOM JSON",
        samples,
        features,
        values,
        [_lineage(entry or {}) for entry in about_features] if about_features else None,
        metadata=pd.DataFrame(about_samples, dtype=str).fillna(""),
    )


def _check_ids(name: str, samples: list[Any], features: list[Any]) -> None:
    check_shape(name, len(samples), len(features))
    require_unique(samples, name)
    require_unique(features, name, "feature")


def _from_hdf5(content: Content) -> Any:
    import h5py
    from biom import Table
    from scipy.sparse import csr_array

    with h5py.File(io.BytesIO(content.data)) as file:
        sizes: list[int] = []
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        check_limit(content.name, "bytes", sum(sizes))
        samples, features = file["sample/ids"], file["observation/ids"]
        check_shape(content.name, len(samples), len(features))
        if len(samples) and len(features):
            _check_ids(content.name, list(samples.asstr()[:]), list(features.asstr()[:]))
            # SciPy trusts the indices of a sparse matrix, and wrong ones would crash it.
            parts = tuple(
                file["observation/matrix"][part][:] for part in ("data", "indices", "indptr")
            )
            csr_array(parts, shape=(len(features), len(samples))).check_format()
        return Table.from_hdf5(file)


def _from_json(content: Content) -> Any:
    from biom import Table

    document = json.loads(content.data)
    for entry in [*document["rows"], *document["columns"]]:
        # R's biomformat wraps an id in a list, and writes a lineage without its key.
        entry["id"] = str(entry["id"][0] if isinstance(entry["id"], list) else entry["id"])
        about = entry.get("metadata") or None
        entry["metadata"] = {"taxonomy": about} if isinstance(about, list | str) else about
    ids = ([entry["id"] for entry in document[axis]] for axis in ("columns", "rows"))
    _check_ids(content.name, *ids)
    # Writers other than the reference one are lax about these, and they are not needed.
    return Table.from_json(
        document | {"generated_by": "", "date": "", "type": None, "matrix_element_type": "float"}
    )


def _lineage(entry: dict[str, Any]) -> str:
    if key := column_like(entry, names.LINEAGE):
        levels = entry[key] or []
    else:
        ranks = (column_like(entry, [name]) for name in RANKS)
        numbered = [key for key in entry if re.fullmatch(r"(?i)(ta\w*?|rank|level).?\d+", key)]
        levels = [entry[rank] if rank else "" for rank in numbered or ranks]
    return levels if isinstance(levels, str) else ";".join(str(level or "") for level in levels)

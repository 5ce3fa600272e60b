"""A checked `Cohort` as a folder of Parquet tables."""

from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.pipeline.storage.shelf import read_table, write_table


def write_cohort(folder: Path, cohort: Cohort) -> None:
    _write_samples(folder / "labelled", cohort.samples, label=cohort.label.to_numpy())
    if cohort.unlabelled is not None:
        _write_samples(folder / "unlabelled", cohort.unlabelled)


def read_cohort(folder: Path, name: str) -> Cohort:
    samples, about = _read_samples(folder / "labelled", name)
    has_unlabelled = (folder / "unlabelled").exists()
    unlabelled = _read_samples(folder / "unlabelled", name)[0] if has_unlabelled else None
    return Cohort(name, samples, about["label"], unlabelled)


def _write_samples(folder: Path, samples: Samples, **more: object) -> None:
    folder.mkdir()
    about = {"sample_id": samples.ids, "group": samples.groups.to_numpy(), **more}
    taxa = {"taxon": samples.abundance.columns, "lineage": samples.lineages.to_numpy()}
    write_table(folder, "samples", pd.DataFrame(about))
    write_table(folder, "taxa", pd.DataFrame(taxa))
    # One long column, row by row: every step reads this, and wide Parquet is slow to open.
    write_table(folder, "abundance", pd.DataFrame({"value": samples.abundance.to_numpy().ravel()}))
    write_table(folder, "exposures", samples.exposures)
    write_table(folder, "markers", samples.table(MARKERS))


def _read_samples(folder: Path, origin: str) -> tuple[Samples, pd.DataFrame]:
    about = read_table(folder, "samples").set_index("sample_id")
    lineages = read_table(folder, "taxa").set_index("taxon")["lineage"]
    values = read_table(folder, "abundance")["value"].to_numpy().reshape(len(about), -1)
    exposures, markers = (
        table.set_axis(about.index) if table.shape[1] else None
        for table in (read_table(folder, "exposures"), read_table(folder, "markers"))
    )
    abundance = pd.DataFrame(values, about.index, lineages.index.rename(None), copy=False)
    return Samples.of(abundance, exposures, markers, lineages, about["group"], origin), about

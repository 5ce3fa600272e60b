"""A study's runs and sample attributes from the European Nucleotide Archive, fetched once."""

import os
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import pandas as pd

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.formats.sample_tables import parse_xml
from microbiome_assets.cohorts.manifest import Manifest
from microbiome_assets.cohorts.remote.sources import (
    ENA_RUNS,
    ENA_SAMPLES,
    ENA_URL_VARIABLE,
    study_folder,
)
from microbiome_assets.errors import UnavailableError, UserError

RUN_FIELDS = (
    *("run_accession", "experiment_accession", "sample_accession", "secondary_sample_accession"),
    *("study_accession", "secondary_study_accession", "sample_alias", "sample_title"),
    *("library_name", "library_strategy", "library_layout", "instrument_model", "read_count"),
    *("base_count", "fastq_ftp", "fastq_md5", "country", "collection_date", "age", "sex"),
    *("host_sex", "disease", "host_status", "host_phenotype", "host_body_site"),
)
SAMPLES_PER_REQUEST = 100
# The XML may know a sample by either of its accessions.
_SAMPLE_KEYS = ["sample_accession", "secondary_sample_accession"]


def _url(path: str) -> str:
    return f"{os.environ.get(ENA_URL_VARIABLE, 'https://www.ebi.ac.uk/ena').rstrip('/')}/{path}"


def run_table(accession: str, cache: Path) -> pd.DataFrame:
    """One row for each sequencing run, as text, in the order of the accessions."""
    path = study_folder(accession, cache) / ENA_RUNS
    if not path.exists():
        write_text(path, _fetch_runs(accession).to_csv(sep="\t", index=False))
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def _fetch_runs(accession: str) -> pd.DataFrame:
    from microbiome_assets.cohorts.remote.web import fetch

    query = {"accession": accession, "result": "read_run", "fields": ",".join(RUN_FIELDS)}
    reply = fetch(_url("portal/api/filereport"), query | {"limit": "0"}) or b""
    rows = [line.decode(errors="replace").split("\t") for line in reply.splitlines() if line]
    if rows and not {"run_accession", "sample_accession"} <= set(rows[0]):
        raise UnavailableError(f"ENA did not answer with a run table for {accession}. Try later.")
    if len(rows) < 2:
        raise UserError(
            f"ENA has no runs for {accession}. Check the accession; a private study looks the same."
        )
    if len(rows[-1]) < len(rows[0]) and not reply.endswith(b"\n"):
        raise UnavailableError(f"ENA's run table for {accession} arrived cut short. Try again.")
    runs = pd.DataFrame([dict(zip(rows[0], row, strict=False)) for row in rows[1:]], dtype=str)
    # ENA's order of rows changes from call to call.
    return runs.reindex(columns=list(RUN_FIELDS)).fillna("").sort_values("run_accession")


def sample_attributes(accession: str, cache: Path, runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each of the runs' samples that ENA knows, as text."""
    path = study_folder(accession, cache) / ENA_SAMPLES
    if not path.exists():
        samples = _fetch_samples(sorted(set(runs["sample_accession"]) - {""}))
        with staged(path) as scratch:
            scratch.write_bytes(tostring(samples))
    if b"<SAMPLE " not in path.read_bytes():
        return pd.DataFrame(columns=_SAMPLE_KEYS, dtype=str)
    return Document.open(path).metadata().reset_index(drop=True)


def study_metadata(manifest: Manifest, cache: Path) -> pd.DataFrame | None:
    """The `sample_table` of a cohort that uses ENA's metadata."""
    if not manifest.uses_ena_metadata:
        return None
    runs = run_table(str(manifest.ena), cache)
    return sample_table(runs, sample_attributes(str(manifest.ena), cache, runs))


def sample_table(runs: pd.DataFrame, attributes: pd.DataFrame) -> pd.DataFrame:
    """The run table with the attributes of each run's sample, without the empty columns."""
    runs, keys = runs.loc[:, (runs != "").any()], _SAMPLE_KEYS
    row_of = {id: row for key in keys for row, id in attributes[key].items() if id}
    rows = runs["sample_accession"].map(row_of)
    if keys[1] in runs:
        rows = rows.fillna(runs[keys[1]].map(row_of))
    added = attributes.reindex(rows).set_axis(runs.index).fillna("")
    for column in added.columns.intersection(runs.columns):
        runs[column] = runs[column].where(runs[column] != "", added.pop(column))
    return pd.concat([runs, added.loc[:, (added != "").any()]], axis=1)


def _fetch_samples(accessions: list[str]) -> Element:
    from microbiome_assets.cohorts.remote.web import fetch

    samples = Element("SAMPLE_SET")
    for start in range(0, len(accessions), SAMPLES_PER_REQUEST):
        batch = ",".join(accessions[start : start + SAMPLES_PER_REQUEST])
        reply = fetch(_url(f"browser/api/xml/{batch}"), limit="bytes of XML")
        # ENA leaves out the samples that it does not know, and answers 404 if that is all of them.
        if reply is not None:
            found = list(parse_xml(reply, "ENA's reply").iter("SAMPLE")) if reply.strip() else []
            if not found:
                raise UnavailableError("ENA's reply held no sample attributes. Try again later.")
            samples.extend(found)
    for sample in samples:
        # Links are most of the bytes, and are not read.
        for links in sample.findall("SAMPLE_LINKS"):
            sample.remove(links)
    return samples


def read_files(runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each FASTQ file of a study, with its URL and checksum."""
    rows = [
        (run.run_accession, run.sample_accession, run.library_strategy, f"https://{file}", md5)
        for run in runs.itertuples()
        for file, md5 in zip(
            str(run.fastq_ftp).split(";"), [*str(run.fastq_md5).split(";"), "", ""], strict=False
        )
        if file
    ]
    return pd.DataFrame(rows, columns=["run", "sample", "library_strategy", "url", "md5"])

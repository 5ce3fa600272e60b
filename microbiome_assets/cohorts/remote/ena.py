"""A study's runs and sample attributes from the European Nucleotide Archive, fetched once."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import pandas as pd

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.formats.sample_tables import parse_xml
from microbiome_assets.cohorts.manifest import Manifest
from microbiome_assets.cohorts.remote.sources import (
    ENA_ASSEMBLIES,
    ENA_ERROR,
    ENA_RUNS,
    ENA_SAMPLES,
    ENA_URL_VARIABLE,
    is_kept,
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
_ASSEMBLY_FIELDS = ("analysis_accession", "sample_accession")
# What holds for each sample of a pooled run. Its other cells are of the pool, or of any sample.
_SHARED_BY_POOL = [
    *("study_accession", "secondary_study_accession"),
    *("library_strategy", "library_layout", "instrument_model"),
]


def _url(path: str) -> str:
    return f"{os.environ.get(ENA_URL_VARIABLE, 'https://www.ebi.ac.uk/ena').rstrip('/')}/{path}"


def run_table(accession: str, cache: Path) -> pd.DataFrame:
    """One row for each sequencing run, as text, in the order of the accessions."""
    path = study_folder(accession, cache) / ENA_RUNS
    if not is_kept(path):
        runs = _fetch_runs(accession)
        if path.exists():
            path.with_name(ENA_SAMPLES).unlink(missing_ok=True)
        write_text(path, runs.to_csv(sep="\t", index=False))
    return _kept_table(path)


def assembly_samples(accession: str, cache: Path, assemblies: Sequence[str]) -> dict[str, str]:
    """The sample of each assembly: several if it is of a pool, and none if ENA knows none."""
    path = study_folder(accession, cache) / ENA_ASSEMBLIES
    known = dict(_kept_table(path).to_numpy().tolist()) if path.exists() else {}
    if set(assemblies) - known.keys():
        # An assembly of a study's reads is often filed under another study.
        for asked in (accession, *assemblies):
            if asked not in known:
                known |= _report(asked, "analysis", _ASSEMBLY_FIELDS).to_numpy().tolist()
        rows = sorted((dict.fromkeys(assemblies, "") | known).items())
        write_text(path, pd.DataFrame(rows, columns=_ASSEMBLY_FIELDS).to_csv(sep="\t", index=False))
    return {assembly: known.get(assembly, "") for assembly in assemblies}


def _kept_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def _fetch_runs(accession: str) -> pd.DataFrame:
    runs = _report(accession, "read_run", RUN_FIELDS)
    if runs.empty:
        # A study of assemblies has no runs of its own, so its samples stand in for them.
        with suppress(UserError):
            cells = _report(accession, "analysis", _ASSEMBLY_FIELDS)["sample_accession"]
            samples = sorted({id for cell in cells for id in _samples_in(cell)})
            runs = pd.DataFrame({"sample_accession": samples}).reindex(columns=runs.columns)
    if runs.empty:
        raise UserError(
            f"ENA has no runs for {accession}. Check the accession; a private study looks the same."
        )
    return runs


def _report(accession: str, result: str, fields: Sequence[str]) -> pd.DataFrame:
    """One of the portal's tables, in the order of the first field."""
    from microbiome_assets.cohorts.remote.web import fetch

    query = {"accession": accession, "result": result, "fields": ",".join(fields), "limit": "0"}
    reply = fetch(_url("portal/api/filereport"), query, error_line=ENA_ERROR) or b""
    rows = [line.decode(errors="replace").split("\t") for line in reply.splitlines() if line]
    table = "a run table" if result == "read_run" else "a table of assemblies"
    if rows and not {fields[0], "sample_accession"} <= set(rows[0]):
        raise UnavailableError(f"ENA did not answer with {table} for {accession}. Try later.")
    if rows and len(rows[-1]) < len(rows[0]) and not reply.endswith(b"\n"):
        raise UnavailableError(f"ENA sent {table} for {accession} that is cut short. Try again.")
    found = pd.DataFrame([dict(zip(rows[0], row, strict=False)) for row in rows[1:]], dtype=str)
    # ENA's order of rows changes from call to call.
    return found.reindex(columns=list(fields)).fillna("").sort_values(fields[0])


def sample_attributes(accession: str, cache: Path, runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each of the runs' samples that ENA knows, as text."""
    path = study_folder(accession, cache) / ENA_SAMPLES
    if not is_kept(path):
        samples = _fetch_samples(runs)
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
    runs = _with_pools_split(runs)
    runs, keys = runs.loc[:, (runs != "").any()], _SAMPLE_KEYS
    row_of = {id: row for key in keys for row, id in attributes[key].items() if id}
    rows = runs["sample_accession"].map(row_of)
    if keys[1] in runs:
        rows = rows.fillna(runs[keys[1]].map(row_of))
    added = attributes.reindex(rows).set_axis(runs.index).fillna("")
    for column in added.columns.intersection(runs.columns):
        runs[column] = runs[column].where(runs[column] != "", added.pop(column))
    return pd.concat([runs, added.loc[:, (added != "").any()]], axis=1)


def _samples_in(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, cell.split(";")))))


def _with_pools_split(runs: pd.DataFrame) -> pd.DataFrame:
    """Add a row `RUN_SAMPLE` for each sample of a pooled run, for a profile of that sample alone.

    The run keeps its own row, by which a profile of the whole pool is known and left out.
    """
    samples = runs["sample_accession"].map(_samples_in)
    members = samples[samples.map(len) > 1].explode().astype(str)
    pools = runs.loc[members.index]
    split = pools[_SHARED_BY_POOL].assign(
        run_accession=(pools["run_accession"] + "_" + members).to_numpy(),
        sample_accession=members.to_numpy(),
    )
    return pd.concat([runs, split], ignore_index=True).fillna("")


def _fetch_samples(runs: pd.DataFrame) -> Element:
    ids = sorted({id for cell in runs["sample_accession"] for id in _samples_in(cell)})
    samples: dict[object, Element] = {}
    for start in range(0, len(ids), SAMPLES_PER_REQUEST):
        for sample in _sample_records(ids[start : start + SAMPLES_PER_REQUEST]):
            samples[sample.get("accession", sample)] = sample
    # A pool's two lists of accessions need not be in step, so a record that gives only its
    # secondary one is told by asking for it alone.
    named = {*samples, *(id.text for s in samples.values() for id in s.iterfind("IDENTIFIERS/*"))}
    named |= set(runs.loc[runs["secondary_sample_accession"] != "", "sample_accession"])
    for id in (id for id in ids if id not in named):
        if len(records := _sample_records([id])) == 1:
            SubElement(SubElement(records[0], "IDENTIFIERS"), "EXTERNAL_ID").text = id
            samples[records[0].get("accession", id)] = records[0]
    found = Element("SAMPLE_SET")
    found.extend(samples.values())
    return found


def _sample_records(accessions: list[str]) -> list[Element]:
    from microbiome_assets.cohorts.remote.web import fetch

    url = _url(f"browser/api/xml/{','.join(accessions)}")
    reply = fetch(url, limit="bytes of XML", error_line=ENA_ERROR)
    # ENA leaves out the samples that it does not know, and answers 404 if that is all of them.
    if reply is None:
        return []
    samples = list(parse_xml(reply, "ENA's reply").iter("SAMPLE")) if reply.strip() else []
    if not samples:
        raise UnavailableError("ENA's reply held no sample attributes. Try again later.")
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

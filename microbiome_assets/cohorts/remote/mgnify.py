"""A study's abundance table from MGnify, for the studies that it has analysed."""

import json
import os
import re
from pathlib import Path
from typing import Any

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.remote import ena
from microbiome_assets.cohorts.remote.sources import MGNIFY_TABLE, study_folder
from microbiome_assets.errors import UnavailableError, UserError

URL_VARIABLE = "MICROBIOME_ASSETS_MGNIFY_URL"
# Gut bacteria first: shotgun species, then 16S by closed reference, then 16S variants.
_PREFERRED = ("motus", r"(?<!dada2.)silva.ssu", "silva(?!.lsu)", "taxonomy", "")
_FUNCTIONAL = re.compile(r"(^|_)(go|goslim|ko|kegg|pfam|interpro|antismash|sanntis)[_-]", re.I)


def study_table(accession: str, cache: Path) -> Path:
    """The path of the study's taxonomic summary, which is fetched and checked once.

    If MGnify has none, the list of the study's read files is written for a profiler instead.
    """
    path = study_folder(accession, cache) / MGNIFY_TABLE
    if path.exists():
        return path
    from microbiome_assets.cohorts.remote.web import fetch

    url = _summary_url(accession)
    content = fetch(url) if url else None
    if content is None:
        files = ena.read_files(ena.run_table(accession, cache))
        listed = path.with_name("read_files.tsv")
        write_text(listed, files.to_csv(sep="\t", index=False))
        raise UserError(
            f"There is no abundance table for {accession}: ENA holds only reads, and MGnify has "
            f"no summary of the study. Its {len(files):,} read files are listed in {listed}. "
            "Run a profiler on them, and give its table with --abundance."
        )
    with staged(path) as scratch:
        scratch.write_bytes(content)
        Document.open(scratch, f"MGnify's table for {accession}").profiles(Hints())
    return path


def _summary_url(accession: str) -> str | None:
    study = _get(f"studies/insdc/{accession}")
    if study is None:
        return None
    details = _get(f"studies/{study.get('accession')}") or {}
    tables = {
        str(download.get("alias")): str(download["url"])
        for download in details.get("downloads") or []
        if str(download.get("alias")).endswith("_study_summary.tsv") and download.get("url")
    }
    aliases = sorted(alias for alias in tables if not _FUNCTIONAL.search(alias))
    ranked = (a for pattern in _PREFERRED for a in aliases if re.search(pattern, a, re.IGNORECASE))
    return tables.get(next(ranked, ""))


def _get(path: str) -> dict[str, Any] | None:
    from microbiome_assets.cohorts.remote.web import fetch

    base = os.environ.get(URL_VARIABLE, "https://www.ebi.ac.uk/metagenomics/api/v2")
    reply = fetch(f"{base.rstrip('/')}/{path}", remedy="or give your own table with --abundance")
    if reply is None:
        return None
    try:
        answer = json.loads(reply)
    except ValueError:
        answer = None
    if not answer or not isinstance(answer, dict):
        raise UnavailableError(
            f"MGnify's reply to {path} was empty or unreadable. Try again later."
        )
    return answer

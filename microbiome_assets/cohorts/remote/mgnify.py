"""A study's abundance table from MGnify, for the studies that it has analysed."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.remote import ena
from microbiome_assets.cohorts.remote.sources import (
    MGNIFY_CHOICE,
    MGNIFY_TABLE,
    is_kept,
    lacks_bacteria,
    study_folder,
)
from microbiome_assets.errors import UnavailableError, UserError

URL_VARIABLE = "MICROBIOME_ASSETS_MGNIFY_URL"
_OF_PIPELINE_6 = "_study_summary.tsv"
_TAXONOMIC = re.compile(
    r"taxonomy_abundances|(motus|silva|ssu|lsu|taxonomy|unite|itsonedb|pr2).*_study_summary", re.I
)
# Fungi and other eukaryotes, and the tables that stop at the phylum.
_UNSUITED = re.compile(r"(^|[_-])(unite|its\d?|itsonedb|pr2|18s|phylum)[_-]", re.I)
# Within one pipeline: shotgun species, then 16S by closed reference, then 16S variants.
_PREFERRED = ("motus", r"^(?!.*dada2).*ssu", "silva", "")


class Summary(NamedTuple):
    """One of the taxonomic tables that MGnify lists for a study."""

    name: str
    url: str
    pipeline: str

    def precedence(self) -> tuple[bool, float, int, str]:
        kind = next(n for n, word in enumerate(_PREFERRED) if re.search(word, self.name, re.I))
        # The large subunit is a last resort: for a 16S study its table holds only stray reads.
        return "lsu" in self.name.lower(), -float(self.pipeline), kind, self.name

    def addresses(self) -> list[str]:
        """Some URLs of pipeline 6 lack the folder that holds the file."""
        folder, _, file = self.url.rpartition("/")
        is_short = file.endswith(_OF_PIPELINE_6) and "/study-summaries/" not in self.url
        return [self.url, *[f"{folder}/study-summaries/{file}"] * is_short]


def study_table(accession: str, cache: Path) -> Path:
    """The path of the study's newest table of bacteria, which is fetched and checked once.

    If MGnify has none, the list of the study's read files is written for a profiler instead.
    """
    path = study_folder(accession, cache) / MGNIFY_TABLE
    if is_kept(path):
        return path
    listed, absent = _summaries(accession), []
    for summary in sorted(listed, key=Summary.precedence):
        if _UNSUITED.search(summary.name):
            continue
        content = _download(summary)
        if content is None:
            absent.append(summary)
        elif not lacks_bacteria(content):
            choice = {"taken": summary._asdict(), "absent": [table.name for table in absent]}
            choice["listed"] = {table.name: table.url for table in listed}
            with staged(path) as scratch:
                scratch.write_bytes(content)
                Document.open(scratch, f"MGnify's {summary.name}").profiles(
                    Hints(samples_in="columns")
                )
                write_text(path.with_name(MGNIFY_CHOICE), json.dumps(choice, indent=2))
            return path
    if absent:
        raise UnavailableError(
            f"MGnify lists {absent[0].name} for {accession}, but there is no file at "
            f"{absent[0].url}. Try again later, or give your own table with --abundance."
        )
    raise _no_table(accession, cache, listed)


def describe_choice(accession: str, cache: Path) -> str:
    """Which table `study_table` took."""
    path = study_folder(accession, cache) / MGNIFY_CHOICE
    if not path.exists():
        return f"The table is MGnify's for {accession}, kept without its name."
    choice = json.loads(path.read_bytes())
    taken = Summary(**choice["taken"])
    absent = "".join(f" Its {name} is listed, but was not there." for name in choice["absent"])
    return f"The table is MGnify's {taken.name}, of pipeline {taken.pipeline}.{absent}"


def _no_table(accession: str, cache: Path, listed: list[Summary]) -> UserError:
    files = ena.read_files(ena.run_table(accession, cache))
    path = study_folder(accession, cache) / "read_files.tsv"
    write_text(path, files.to_csv(sep="\t", index=False))
    lack = "only tables of fungi, other eukaryotes or phyla" if listed else "no summary"
    others = "".join(f"\n  {table.name}: {table.url}" for table in listed)
    return UserError(
        f"There is no abundance table of bacteria for {accession}: ENA holds only reads, and "
        f"MGnify has {lack} for the study. Its {len(files):,} read files are listed in {path}. "
        "Run a profiler on them, and give its table with --abundance."
        + (others and f" Or save one of MGnify's, and give that:{others}")
    )


def _download(summary: Summary) -> bytes | None:
    from microbiome_assets.cohorts.remote.web import fetch

    return next((body for body in map(fetch, summary.addresses()) if body is not None), None)


def _summaries(accession: str) -> list[Summary]:
    study = _get(f"studies/insdc/{accession}")
    details = study and _get(f"studies/{study.get('accession')}")
    return [
        Summary(str(download["alias"]), str(download["url"]), _pipeline(download))
        for download in (details or {}).get("downloads") or []
        if download.get("url")
        and str(download.get("alias")).endswith(".tsv")
        and _TAXONOMIC.search(download["alias"])
    ]


def _pipeline(download: dict[str, Any]) -> str:
    """Older pipelines put their version in a table's name, and all of them in its group's."""
    names = f"{download['alias']} {download.get('download_group')}"
    if version := re.search(r"[._]v(\d+(\.\d+)?)\.", names):
        return version[1]
    return "6" if download["alias"].endswith(_OF_PIPELINE_6) else "1"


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

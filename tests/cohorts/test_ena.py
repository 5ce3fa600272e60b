"""ENA and MGnify, against a local server that behaves as their documentation says."""

import json
import shutil
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest

from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.cohorts.manifest import read_manifest
from microbiome_assets.cohorts.remote import ena, mgnify, web
from microbiome_assets.cohorts.remote.sources import unfetched
from microbiome_assets.errors import UnavailableError, UserError
from tests.cohorts.local_server import closed_url, serving
from tests.cohorts.study_files import LABEL, add, counts, loaded, metadata, written

STUDY = "PRJEB1"
ERROR_LINE = 'ERROR occurred. Not all results may have been written.Query: {"limit": 0}\n'
# Two runs for each of twelve samples.
RUNS = pd.DataFrame(
    {
        "run_accession": f"ERR{100 + n}",
        "sample_accession": f"SAMEA{100 + n // 2}",
        "secondary_sample_accession": f"ERS{100 + n // 2}",
        "sample_alias": f"P{n // 2:02}",
        "read_count": "1000",
        "fastq_ftp": f"files.invalid/{n}_1.fastq.gz;files.invalid/{n}_2.fastq.gz",
        "fastq_md5": "aa;bb",
    }
    for n in range(24)
)
PER_RUN = counts(24).set_axis(RUNS["run_accession"].tolist())


def sample_xml(accession):
    number = int(accession[5:])
    tags = {"status": ["sick", "well"][number % 2], "age": f"{number - 60}", "ENA-CHECKLIST": "x"}
    attributes = "".join(
        f"<SAMPLE_ATTRIBUTE><TAG>{tag}</TAG><VALUE>{value}</VALUE></SAMPLE_ATTRIBUTE>"
        for tag, value in tags.items()
    )
    attributes += "<SAMPLE_ATTRIBUTE><TAG>no value</TAG></SAMPLE_ATTRIBUTE>"
    attributes = f"<SAMPLE_ATTRIBUTES>{attributes}</SAMPLE_ATTRIBUTES>"
    return f'<SAMPLE accession="ERS{number}">{attributes}</SAMPLE>'


def summary_of(table):
    lineages = [f"sk__Bacteria;k__;s__{name.replace(' ', '_')}" for name in table]
    return table.T.set_axis(lineages).to_csv(sep="\t", index_label="taxonomy")


@pytest.fixture
def archive(monkeypatch, pauses):
    state = SimpleNamespace(overrides={}, unknown=set(), runs=RUNS.copy(), assemblies={})

    def answer(path):
        for part, reply in state.overrides.items():
            # A list is of passing faults, each of which is given once.
            if part in path and reply != []:
                return reply.pop(0) if isinstance(reply, list) else reply
        query = {key: value for key, (value,) in parse_qs(urlsplit(path).query).items()}
        if path.startswith("/ena/portal/api/filereport"):
            if query.get("limit") != "0" or "offset" in query:
                return 400, ""
            if query["result"] == "analysis":
                rows = state.assemblies.get(query["accession"], {}).items()
                return "\n".join(map("\t".join, [query["fields"].split(","), *rows])) + "\n"
            runs = state.runs.sample(frac=1, random_state=len(state.requests))
            runs = runs.reindex(columns=query["fields"].split(",")[::-1])
            return runs.iloc[: 24 * (query["accession"] == STUDY)].to_csv(sep="\t", index=False)
        if path.startswith("/ena/browser/api/xml/"):
            known = [id for id in path.rsplit("/", 1)[1].split(",") if id not in state.unknown]
            return (
                f"<SAMPLE_SET>{''.join(map(sample_xml, known))}</SAMPLE_SET>"
                if known
                else (404, "")
            )
        aliases = ["GO_study_summary.tsv", "PR2_study_summary.tsv", "SILVA-SSU_study_summary.tsv"]
        return {
            f"/mgnify/studies/insdc/{STUDY}": json.dumps({"accession": "MGYS1"}),
            "/mgnify/studies/MGYS1": json.dumps(
                {"downloads": [{"alias": name, "url": f"{state.url}/{name}"} for name in aliases]}
            ),
            f"/{aliases[2]}": summary_of(PER_RUN),
        }.get(path, (404, ""))

    with serving(answer) as server:
        state.url, state.requests = server.url, server.requests
        monkeypatch.setenv(ena.ENA_URL_VARIABLE, f"{server.url}/ena")
        monkeypatch.setenv(mgnify.URL_VARIABLE, f"{server.url}/mgnify")
        monkeypatch.setattr(ena, "SAMPLES_PER_REQUEST", 6)
        yield state


def add_study(project, **options):
    return add_cohort(project, "study.one", **({"ena": STUDY} | LABEL | options))


def test_an_accession_alone_gives_a_cohort_and_reruns_need_no_network(tmp_path, archive):
    added = add_study(tmp_path, exposures="age")
    asked, folder = len(archive.requests), tmp_path / "data/study/one"
    cohort = loaded(tmp_path)
    assert len(archive.requests) == asked == 6
    assert (cohort.samples.abundance.loc["SAMEA101"] == PER_RUN.iloc[2:4].sum()).all()
    assert cohort.label.tolist() == [1, 0] * 6
    assert cohort.samples.exposures["age"].tolist() == list(range(40, 52))
    assert set(added.cohort.metadata["read_count"].astype(float)) == {2000}
    assert unfetched(read_manifest(folder), tmp_path / ".cache") == []
    shutil.rmtree(tmp_path / ".cache")
    assert len(unfetched(read_manifest(folder), tmp_path / ".cache")) == 3
    assert loaded(tmp_path).samples.abundance.equals(cohort.samples.abundance)


@pytest.mark.parametrize("column", ["run_accession", "secondary_sample_accession", "sample_alias"])
def test_a_users_table_is_matched_by_run_sample_or_alias(tmp_path, archive, column):
    ids = RUNS[column].unique()
    table = counts(len(ids)).set_axis([f"{id}_profile" for id in ids])
    add_study(tmp_path, abundance=written(tmp_path, table.to_csv()))
    assert loaded(tmp_path).label.tolist() == [1, 0] * 6
    assert not any("mgnify" in path for path in archive.requests)


def test_a_side_file_gives_the_labels_where_ena_has_none_or_others(tmp_path, archive):
    archive.unknown = set(RUNS["sample_accession"][:14])
    side = metadata(counts().index[::-1])
    add_study(tmp_path, metadata=written(tmp_path, side.to_csv(index=False)))
    assert loaded(tmp_path).label.tolist() == [0, 1] * 6


def test_with_no_table_anywhere_the_read_files_are_listed(tmp_path, archive):
    archive.overrides["insdc"] = 404, ""
    with pytest.raises(UserError, match=r"48 read files are listed in .*read_files\.tsv"):
        add_study(tmp_path)
    listed = pd.read_csv(tmp_path / ".cache/ena" / STUDY / "read_files.tsv", sep="\t")
    assert listed.loc[1, ["url", "md5"]].tolist() == ["https://files.invalid/0_2.fastq.gz", "bb"]
    assert not (tmp_path / "data").exists()


def test_an_unknown_accession_is_an_error(tmp_path, archive):
    with pytest.raises(UserError, match="no runs for PRJEB2"):
        add_study(tmp_path, ena="prjeb2")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("part", "reply", "message"),
    [
        ("filereport", (204, ""), "no runs"),
        ("filereport", "<html>Down for maintenance</html>\n<p>", "did not answer with a run table"),
        ("filereport", "run_accession\tsample_accession\tsex\nERR1\tSAM", "cut short"),
        ("/xml/", "", "no sample attributes"),
        ("/xml/", "<SAMPLE_SET><SAMPLE", "cut short"),
        ("insdc", "", "empty or unreadable"),
        ("SILVA", "taxonomy\tERR1\n", "no abundances"),
    ],
)
def test_a_bad_reply_is_an_error_and_is_not_kept(tmp_path, archive, part, reply, message):
    archive.overrides[part] = reply
    with pytest.raises(UserError, match=message):
        add_study(tmp_path)
    archive.overrides.clear()
    assert len(add_study(tmp_path).cohort) == 12


@pytest.mark.parametrize(
    "reply",
    [
        ERROR_LINE,
        RUNS[:0].to_csv(sep="\t", index=False) + ERROR_LINE,
        RUNS[:12].to_csv(sep="\t", index=False) + ERROR_LINE,
        RUNS[:12].to_csv(sep="\t", index=False)[:-3] + ERROR_LINE,
    ],
    ids=["alone", "after the header", "after some rows", "inside a row"],
)
def test_enas_error_line_is_retried_and_never_kept(tmp_path, archive, reply):
    archive.overrides["filereport"] = [reply] * (web.ATTEMPTS + 1)
    with pytest.raises(UnavailableError, match="error inside its reply"):
        add_study(tmp_path)
    assert list(tmp_path.iterdir()) == []
    archive.overrides["/xml/"] = [f"<SAMPLE_SET>{sample_xml('SAMEA100')}{ERROR_LINE}"]
    assert len(add_study(tmp_path).cohort) == 12


def test_a_saved_run_table_with_the_error_line_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds ENA's error line"):
        add(tmp_path, PER_RUN, RUNS[:12].to_csv(sep="\t", index=False) + ERROR_LINE)


def keep_half_a_study(cache):
    """As release 0.1.0 kept a reply that broke off."""
    folder = cache / "ena" / STUDY
    lines = (folder / "runs.tsv").read_text().splitlines(keepends=True)
    (folder / "runs.tsv").write_text("".join([lines[0], ERROR_LINE, *lines[1:13]]))
    samples = "".join(map(sample_xml, RUNS["sample_accession"].unique()[:6]))
    (folder / "samples.xml").write_text(f"<SAMPLE_SET>{samples}</SAMPLE_SET>")


def test_a_kept_error_line_is_not_trusted_nor_are_the_samples_fetched_by_it(tmp_path, archive):
    add_study(tmp_path)
    keep_half_a_study(tmp_path / ".cache")
    manifest = read_manifest(tmp_path / "data/study/one")
    assert len(unfetched(manifest, tmp_path / ".cache")) == 2
    assert len(loaded(tmp_path)) == 12
    assert unfetched(manifest, tmp_path / ".cache") == []


def pool_the_first_runs(archive):
    """The first two samples have only pooled runs, and the third has one of its own too."""
    pools = ["SAMEA100;SAMEA101"] * 4 + ["SAMEA102;SAMEA103"]
    archive.runs.loc[:4, "sample_accession"] = pools
    return dict.fromkeys(RUNS["run_accession"][:5], "a run that pools several samples")


@pytest.mark.parametrize("labels", ["ENA's", "by run", "in a saved run table"])
def test_the_profile_of_a_pooled_run_is_nobodys(tmp_path, archive, labels):
    pooled = pool_the_first_runs(archive)
    by_run = archive.runs.assign(status=["sick", "sick", "well", "well"] * 6)
    options = {}
    if labels == "by run":
        options["metadata"] = written(tmp_path, by_run[["run_accession", "status"]].to_csv())
    elif labels == "in a saved run table":
        table = written(tmp_path, PER_RUN.to_csv(), "a.csv")
        options = {"ena": None, "abundance": table, "metadata": written(tmp_path, by_run.to_csv())}
    added = add_study(tmp_path, **options)
    assert pooled.items() <= added.left_out.items()
    assert list(added.cohort.samples.ids) == [f"SAMEA{n}" for n in range(102, 112)]
    assert (added.cohort.samples.abundance.loc["SAMEA102"] == PER_RUN.iloc[5]).all()
    assert not any(";" in path or "%3B" in path for path in archive.requests)


def test_each_sample_of_a_pooled_run_has_its_own_attributes(tmp_path, archive):
    pool_the_first_runs(archive)
    table = counts().set_axis(RUNS["sample_accession"].unique().tolist())
    cohort = add_study(
        tmp_path, abundance=written(tmp_path, table.to_csv()), exposures="age"
    ).cohort
    assert list(cohort.samples.ids) == list(table.index)
    assert cohort.label.tolist() == [1, 0] * 6
    assert cohort.samples.exposures["age"].tolist() == list(range(40, 52))


def test_the_run_table_is_optional_for_a_cohort_with_its_own_files(tmp_path, archive, monkeypatch):
    add(tmp_path)
    folder = tmp_path / "data/study/one"
    with (folder / "cohort.yaml").open("a") as manifest:
        manifest.write(f"ena: {STUDY}\n")
    monkeypatch.setenv(ena.ENA_URL_VARIABLE, closed_url())
    assert unfetched(read_manifest(folder), tmp_path / "offline") == []
    assert len(loaded(tmp_path)) == 12

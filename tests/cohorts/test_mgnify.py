"""Which of MGnify's tables is taken, and whose its columns are."""

import json

import pandas as pd
import pytest

from microbiome_assets.cohorts.remote import mgnify
from microbiome_assets.errors import UnavailableError, UserError
from tests.cohorts.study_files import SPECIES, counts, loaded, metadata, written
from tests.cohorts.test_ena import PER_RUN, RUNS, STUDY, add_study, summary_of
from tests.cohorts.test_ena import archive as archive
from tests.shared_files import shared_file

FUNGI = "#SampleID\tERR100\nsk__Eukaryota;k__Fungi;s__Candida_albicans\t5\n"
SAMPLES = RUNS["sample_accession"].unique().tolist()
ASSEMBLED = counts(12, seed=1).set_axis([f"ERZ{n}" for n in range(12)])


def old(kind, version):
    return f"ERP1_taxonomy_abundances_{kind}_v{version}.tsv"


def new(kind):
    return f"ERP1_{kind}_study_summary.tsv"


def offer(archive, *names, table=None):
    downloads = [{"alias": name, "url": f"{archive.url}/files/{name}"} for name in names]
    archive.overrides["studies/MGYS1"] = json.dumps({"downloads": downloads})
    archive.overrides["/files/"] = table or summary_of(PER_RUN)


def notes(added):
    return added.source["notes"].iloc[0]


def test_the_recorded_reply_gives_the_table_of_its_old_pipeline(tmp_path, archive):
    reply = json.loads(shared_file("formats/mgnify_api/mgnify-study-MGYS00000410.json").read_text())
    for download in reply["downloads"]:
        download["url"] = f"{archive.url}/{download['url'].split('/', 3)[3]}"
    archive.overrides["studies/MGYS1"] = json.dumps(reply)
    above = "Root;k__Bacteria;p__Firmicutes;c__Clostridia;o__Clostridiales;f__Lachnospiraceae"
    lineages = [f"{above};g__{name.replace(' ', ';s__')}" for name in SPECIES]
    table = PER_RUN.set_axis(lineages, axis=1).assign(Root=7).T
    text = table.to_csv(sep="\t", index_label="#SampleID")
    archive.overrides["/project-summary/taxonomy_abundances_v2.0.tsv"] = text
    added = add_study(tmp_path)
    assert "ERP001736_taxonomy_abundances_v2.0.tsv, of pipeline 2.0" in notes(added)
    assert (added.cohort.samples.abundance[SPECIES].sum() == PER_RUN.sum()).all()


@pytest.mark.parametrize(
    "names",
    [
        [old("SSU", "5.0"), old("SSU", "4.1"), old("LSU", "5.0"), old("unite", "5.0")],
        [old("SSU", "4.1"), old("SSU", "4.0"), "ERP1_taxonomy_abundances_v3.0.tsv"],
        [old("SSU", "4.1"), old("ITSoneDB", "5.0"), old("LSU", "5.0"), new("UNITE"), new("PR2")],
        [old("LSU", "5.0"), "ERP1_phylum_taxonomy_abundances_SSU_v5.0.tsv"],
        ["ERP1_taxonomy_abundances_v1.0.tsv", new("ko"), new("DADA2-SILVA_18S-V9_asv")],
        [new("SILVA-SSU"), new("DADA2-SILVA_16S-V4_asv"), new("SILVA-LSU"), old("SSU", "5.0")],
        [new("DADA2-SILVA_16S-V4_asv"), new("DADA2-PR2_16S-V4_asv"), old("SSU", "5.0")],
        [new("motus"), new("silva-ssu"), new("pfam")],
    ],
)
def test_the_newest_table_of_bacteria_is_taken(tmp_path, archive, names):
    offer(archive, *sorted(names))
    mgnify.study_table(STUDY, tmp_path)
    assert archive.requests[2:] == [f"/files/{names[0]}"]
    assert names[0] in mgnify.describe_choice(STUDY, tmp_path)


@pytest.mark.parametrize("name", [new("UNITE"), old("ITSoneDB", "5.0"), old("LSU", "5.0")])
def test_a_table_of_fungi_is_offered_and_not_taken(tmp_path, archive, name):
    offer(archive, name, table=FUNGI)
    with pytest.raises(UserError, match=rf"(?s)only tables of fungi.*/files/{name}"):
        add_study(tmp_path)


def test_a_short_url_is_completed_and_an_absent_table_is_named(tmp_path, archive):
    archive.overrides[f"/files/{new('')[:5]}"] = 404, ""
    archive.overrides[f"/study-summaries/{new('motus')}"] = 404, ""
    offer(archive, new("motus"), new("silva-ssu"))
    said = notes(add_study(tmp_path))
    assert f"is MGnify's {new('silva-ssu')}" in said
    assert f"{new('motus')} is listed, but was not there" in said
    offer(archive, new("motus"))
    with pytest.raises(UnavailableError, match="there is no file at"):
        mgnify.study_table(STUDY, tmp_path / "another cache")


def test_an_earlier_releases_table_opens_unless_it_is_of_fungi(tmp_path, archive):
    add_study(tmp_path)
    folder, asked = tmp_path / ".cache/ena" / STUDY, len(archive.requests)
    (folder / "mgnify_choice.json").unlink()
    assert (len(loaded(tmp_path)), len(archive.requests)) == (12, asked)
    (folder / "mgnify_study_summary.tsv").write_text(FUNGI)
    assert list(loaded(tmp_path).samples.abundance) == SPECIES


def test_a_real_tables_assemblies_are_not_added_to_its_runs(tmp_path, archive):
    path = shared_file("formats/mgnify_summary/ERP124491_taxonomy_abundances_SSU_v5.0.tsv")
    runs = pd.read_csv(path, sep="\t", nrows=0).filter(like="ERR").columns
    samples = [f"SAMEA{100 + n}" for n in range(len(runs))]
    archive.runs = pd.DataFrame({"run_accession": runs, "sample_accession": samples})
    archive.runs["secondary_sample_accession"] = [id.replace("SAMEA", "ERS") for id in samples]
    offer(archive, path.name, table=path.read_bytes())
    added = add_study(tmp_path)
    assert list(added.cohort.samples.ids) == list(runs)
    assert "Left out 11 assemblies" in notes(added)


@pytest.mark.parametrize("has_runs", [True, False])
def test_assemblies_are_matched_to_their_samples_one_each(tmp_path, archive, has_runs):
    extra = ASSEMBLED.iloc[:3].set_axis(["ERZ20", "ERZ21", "ERZ22"]) // 2
    offer(archive, old("SSU", "5.0"), table=summary_of(pd.concat([extra, ASSEMBLED, PER_RUN[:2]])))
    archive.assemblies[STUDY] = dict(zip(ASSEMBLED.index, SAMPLES, strict=True))
    archive.assemblies["ERZ20"] = {"ERZ20": SAMPLES[0]}
    archive.assemblies["ERZ21"] = {"ERZ21": ";".join(SAMPLES[:2])}
    if not has_runs:
        archive.runs = RUNS[:0]
    added, asked = add_study(tmp_path), len(archive.requests)
    cohort = loaded(tmp_path)
    assert len(archive.requests) == asked
    assert cohort.samples.abundance.astype(int).to_dict() == ASSEMBLED.set_axis(SAMPLES).to_dict()
    assert cohort.label.tolist() == [1, 0] * 6
    assert "Left out 5 that" in notes(added)


def test_assemblies_that_ena_does_not_know_need_the_users_metadata(tmp_path, archive):
    offer(archive, old("SSU", "5.0"), table=summary_of(ASSEMBLED))
    with pytest.raises(UserError, match="columns are assemblies"):
        add_study(tmp_path)
    side = metadata(ASSEMBLED.index).assign(run_accession=RUNS["run_accession"][::2].tolist())
    added = add_study(tmp_path, metadata=written(tmp_path, side.to_csv(index=False)))
    assert added.cohort.label.tolist() == [1, 0] * 6


def test_a_joint_analysis_of_runs_counts_only_if_they_are_one_samples(tmp_path, archive):
    joint = {"ERR100": "ERR100,ERR101", "ERR102": "ERR102;ERR104"}
    offer(archive, old("SSU", "4.1"), table=summary_of(PER_RUN[::2].rename(index=joint)))
    added = add_study(tmp_path)
    assert list(added.cohort.samples.ids) == ["ERR100", *RUNS["run_accession"][4::2]]
    assert "mix samples or repeat a run: 'ERR102;ERR104'" in notes(added)

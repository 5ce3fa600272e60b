import shutil

import numpy as np
import pytest

from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.formats.taxonomy_tables import with_taxonomy
from microbiome_assets.cohorts.inspection import inspect_file
from microbiome_assets.cohorts.loading import load_cohort
from microbiome_assets.cohorts.taxa.lineages import at_rank
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import written
from tests.shared_files import shared_file

MGNIFY = "mgnify_summary/ERP"
WORKBOOK = "formats/excel_metadata/Supplementary Tables GUT_revised.xlsx"


def opened(name):
    return Document.open(shared_file(f"formats/{name}"))


@pytest.mark.parametrize(
    ("name", "format", "samples", "features", "scale"),
    [
        ("biom_hdf5/ERZ477576_FASTA_SSU.fasta.mseq_hdf5.biom", "BIOM HDF5", 1, 48, "counts"),
        ("biom_json/Aggregated_humanization2.biom", "BIOM JSON", 27, 151, "counts"),
        ("bracken/combined_otu_data.tsv", "Bracken", 3, 1410, "counts"),
        ("dada2_csv/seqtab_nochim.csv", "DADA2", 3, 17, "counts"),
        ("dada2_short_header/seqtab_nochim.txt", "DADA2", 61, 768, "counts"),
        ("kraken2/combined_genus_mpa.txt", "Kraken mpa", 73, 1484, "counts"),
        ("metaphlan2/merged_abundance_table.txt", "MetaPhlAn", 6, 29, "percent"),
        ("metaphlan3/merged_abundance_table.txt", "MetaPhlAn", 6, 16, "percent"),
        ("metaphlan4/merged_abundance_table.txt", "MetaPhlAn", 8, 283, "percent"),
        ("mgnify_summary/chunk2_SILVA-SSU_study_summary.tsv", "MGnify summary", 2, 344, "counts"),
        ("motus/motus-merged-abundance-1.tsv", "mOTUs", 2, 10, "counts"),
        ("qiime2_tsv/feature-table.tsv", "QIIME table", 34, 770, "counts"),
        ("qza/table.qza", "QIIME 2 artifact", 34, 770, "counts"),
        ("taxpasta/kraken.tsv", "taxpasta", 2, 204, "counts"),
        ("taxpasta/kraken_unclassified_row.tsv", "taxpasta", 12, 105, "counts"),
        ("taxpasta/metaphlan.tsv", "taxpasta", 3, 56, "counts"),
        ("sylph", "sylph", 2, 229, "percent"),
        ("cmd_short_names/short.csv", "CSV table", 2, 25, "percent"),
        ("humann/multi_sample_genefamilies.tsv", "HUMAnN", 2, 25, "compositional"),
        ("r_objects/CRC_abd.RData", "R table", 551, 484, "fractions"),
        ("r_objects/physeq.rds", "phyloseq", 230, 7726, "counts"),
        (f"{MGNIFY}105364_taxonomy_abundances_SSU_v4.1.tsv", "MGnify summary", 80, 1194, "counts"),
        (f"{MGNIFY}124491_taxonomy_abundances_SSU_v5.0.tsv", "MGnify summary", 26, 3002, "counts"),
        ("two_releases/metaphlan_taxonomic_profiles.tsv", "MetaPhlAn", 1595, 171, "percent"),
        ("two_releases/HMP2_taxonomy.tsv", "TSV table", 1527, 151, "fractions"),
    ],
)
def test_abundance_files_give_their_counts(name, format, samples, features, scale):
    about = inspect_file(shared_file(f"formats/{name}"))
    found = [about[key] for key in ("kind", "format", "samples", "features", "scale")]
    assert found == ["abundance", format, samples, features, scale]
    assert "may have been removed" not in about["notes"]


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("biom_json/Mapping_file_ADHD_aggregated.csv", 27, 5),
        ("cohort_metadata/KartalE_2022_sample.tsv", 329, 24),
        ("cohort_metadata/ZellerG_2014_sample.tsv", 156, 33),
        ("cohort_metadata/metadata.tsv", 490, 27),
        ("ena_filereport/ena_baxter_subset.tsv", 5, 17),
        ("ena_sample_xml/SRS4237519.txt", 1, 8),
        (WORKBOOK.removeprefix("formats/"), 589, 49),
        ("qiime2_tsv/sample-metadata.tsv", 34, 9),
        ("qza/sample-metadata.tsv", 34, 9),
        ("sra_run_table/SraRunTable.txt", 181, 34),
        ("r_objects/CRC_meta.RData", 551, 29),
        ("two_releases/HMP2_metadata.tsv", 1527, 15),
    ],
)
def test_metadata_files_give_their_counts(name, rows, columns):
    about = inspect_file(shared_file(f"formats/{name}"))
    assert (about["kind"], about["samples"], about["columns"]) == ("metadata", rows, columns)


def test_a_header_alone_and_a_taxonomy_are_refused():
    with pytest.raises(UserError, match="unknown or private accession"):
        inspect_file(shared_file("formats/ena_filereport/ena_header_only.tsv"))
    with pytest.raises(UserError, match=r"FeatureData\[Taxonomy\]\), not an abundance table"):
        opened("qza/taxonomy.qza").profiles(Hints())


@pytest.mark.parametrize(
    ("table", "taxonomy"),
    [
        ("qiime2_tsv/feature-table.tsv", "qiime2_tsv/taxonomy.tsv"),
        ("qza/table.qza", "qza/taxonomy.qza"),
    ],
)
def test_unnamed_genera_are_not_merged_across_families(table, taxonomy):
    profiles = with_taxonomy(opened(table).profiles(Hints()), opened(taxonomy))
    genera, _ = at_rank(profiles.table, profiles.lineages, "genus")
    assert {"Bacteroides", "unclassified Lachnospiraceae", "unclassified Clostridiales"} < set(
        genera
    )
    assert np.allclose(genera.sum(axis=1), profiles.table.sum(axis=1))


def test_biom_lineages_lose_their_stray_quotes():
    lineages = opened("biom_json/Aggregated_humanization2.biom").profiles(Hints()).lineages
    assert lineages.str.startswith("k__Bacteria").all()
    assert not lineages.str.contains('"').any()


def test_sample_xml_gives_both_accessions_and_no_bookkeeping():
    row = opened("ena_sample_xml/SRS4237519.txt").metadata().iloc[0]
    assert row[["sample_accession", "secondary_sample_accession", "age"]].tolist() == [
        "SAMN10719598",
        "SRS4237519",
        "24 months",
    ]
    assert not row.index.str.startswith("ENA-").any()


@pytest.mark.parametrize(
    "name",
    [
        "qza/table.qza",
        "biom_hdf5/ERZ477576_FASTA_SSU.fasta.mseq_hdf5.biom",
        "biom_json/Aggregated_humanization2.biom",
        "metaphlan4/merged_abundance_table.txt",
        "ena_sample_xml/SRS4237519.txt",
        WORKBOOK.removeprefix("formats/"),
    ],
)
def test_half_copied_files_are_refused(tmp_path, name):
    data = shared_file(f"formats/{name}").read_bytes()
    for share in (0.2, 0.5):
        with pytest.raises(UserError, match="cut short"):
            inspect_file(written(tmp_path, data[: int(len(data) * share)].rstrip(b"\n")))


def test_add_finds_the_sheet_and_reads_decimal_commas(tmp_path):
    options = {
        "label": "subject_disease_status",
        "case": "PC",
        "control": "CTR",
        "exposures": "bmi",
    }
    table = shared_file("public-data/DE_OTU.csv")
    cohort = add_cohort(
        tmp_path, "a.b", abundance=table, metadata=shared_file(WORKBOOK), **options
    ).cohort
    assert (len(cohort), cohort.label.sum()) == (76, 44)
    assert 23.8 in set(cohort.samples.exposures["bmi"])
    assert "sheet: Supplemantary Table S3" in (tmp_path / "data/a/b/cohort.yaml").read_text()


def test_add_finds_the_id_column_that_the_profiles_use(tmp_path):
    options = {"label": "subject_disease_status", "case": "PC", "control": "CTR"}
    table = shared_file("public-data/OTU.csv")
    add_cohort(tmp_path, "a.b", abundance=table, metadata=shared_file(WORKBOOK), **options)
    cohort = load_cohort(tmp_path / "data/a/b")
    assert (len(cohort), cohort.label.sum()) == (107, 57)


def _profile_per_run(folder, runs):
    values = np.random.default_rng(0).integers(0, 1000, (len(runs), 30))
    rows = [",".join([run, *map(str, row)]) for run, row in zip(runs, values, strict=True)]
    return written(folder, "\n".join([",".join(["", *(f"Otu{n}" for n in range(30))]), *rows]))


def test_runs_listed_in_one_cell_are_merged(tmp_path):
    samples = shared_file("formats/cohort_metadata/ZellerG_2014_sample.tsv")
    runs = ";".join(Document.open(samples).metadata()["ncbi_accession"]).split(";")
    options = {"label": "control", "case": "Case", "control": "Study Control"}
    table = _profile_per_run(tmp_path, runs)
    cohort = add_cohort(tmp_path, "a.b", abundance=table, metadata=samples, **options).cohort
    assert (len(cohort), cohort.label.sum()) == (156, 95)
    assert cohort.samples.ids[0] == "CCIS00146684ST-4-0"


def test_a_run_table_keeps_subjects_together_and_lists_its_fourth_class(tmp_path):
    runs = shutil.copy(shared_file("formats/sra_run_table/SraRunTable.txt"), tmp_path)
    table = _profile_per_run(tmp_path, list(Document.open(runs).metadata()["Run"]))
    options = {"label": "DiseaseClass", "case": "Cancer", "control": "Healthy"}
    added = add_cohort(
        tmp_path, "a.b", abundance=table, metadata=runs, subject="subjectid", **options
    )
    reasons = added.tables().excluded_samples["reason"].value_counts()
    assert reasons["neither case nor control (Negative)"] == 12
    assert len(added.cohort) + reasons.sum() == 181
    assert added.cohort.samples.groups.nunique() < len(added.cohort)

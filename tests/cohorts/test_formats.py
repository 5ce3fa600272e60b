import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.findings import BlockedError
from microbiome_assets.cohorts.formats.combining import combine
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.formats.taxonomy_tables import with_taxonomy
from microbiome_assets.cohorts.inspection import inspect_file
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import SPECIES, counts, profiles_of, written
from tests.cohorts.test_layouts import clades, kraken_reports, tsv

TABLE = "taxon,S1,S2\nBlautia obeum,{},2\nDorea prima,3,0\n"


@pytest.mark.parametrize("cell", ["-1", "abc", "", "NA", "inf", "1_0", "#DIV/0!"])
def test_a_cell_that_is_no_abundance_is_named(tmp_path, cell):
    with pytest.raises(BlockedError, match=r"line 2, column 2 \('Blautia obeum', 'S1'\)") as caught:
        profiles_of(tmp_path, TABLE.format(cell))
    assert caught.value.finding.check == "valid_abundances"


def test_gaps_are_zero_on_request_or_in_a_table_without_zeros(tmp_path):
    assert profiles_of(tmp_path, TABLE.format("NA"), missing_as_zero=True).table.iloc[0, 0] == 0
    table = counts()
    assert (profiles_of(tmp_path, table.replace(0, np.nan).to_csv()).table == table).all().all()


def test_an_ambiguous_mark_is_asked_about(tmp_path):
    text = TABLE.format('"1,234"')
    with pytest.raises(UserError, match="'1,234' the mark could"):
        profiles_of(tmp_path, text)
    found = [
        profiles_of(tmp_path, text, decimal=mark).table.iloc[0, 0] for mark in ("point", "comma")
    ]
    assert found == [1234, 1.234]


@pytest.mark.parametrize(
    "text", ["taxon,S1,S1\nOtu1,1,2\nOtu2,1,2\n", "x,S1,S2\nOtu1,1,2\nOtu1,1,2\n"]
)
def test_duplicate_ids_block(tmp_path, text):
    with pytest.raises(BlockedError, match="duplicate") as caught:
        profiles_of(tmp_path, text)
    assert caught.value.finding.check == "unique_ids"


def test_orientation_never_comes_from_shape(tmp_path):
    text = pd.DataFrame(1, [f"r{n}" for n in range(40)], ["c1", "c2"]).to_csv()
    with pytest.raises(UserError, match="--samples-in"):
        profiles_of(tmp_path, text)
    assert len(profiles_of(tmp_path, text, known_ids=lambda: ["r1", "r2"]).table) == 40
    assert len(profiles_of(tmp_path, text, known_ids=lambda: ["c1", "c2"]).table) == 2
    assert len(profiles_of(tmp_path, text, known_taxa=frozenset(["c1"])).table) == 40
    assert len(profiles_of(tmp_path, text, samples_in="columns").table) == 2


def test_samples_named_by_hashes_are_not_taxa(tmp_path):
    table = counts().rename(index=lambda id: id[1:] * 16)
    assert list(profiles_of(tmp_path, table.to_csv()).table) == SPECIES


def test_a_sample_never_passes_for_the_names_of_the_taxa(tmp_path):
    table = counts().T
    with pytest.raises(UserError, match="no column that names the taxa"):
        profiles_of(tmp_path, table.to_csv(index=False), known_ids=lambda: list(table))


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("prefix", ["", "s__"])
def test_metadata_among_the_taxa_is_not_taxa(tmp_path, flip, prefix):
    table = counts().add_prefix(prefix)
    before = pd.DataFrame({"Location": "Lyon", "crp": 1.5, "Asthma": 1}, table.index)
    mixed = pd.concat([before, table], axis=1).assign(fit=20, y=1)
    profiles = profiles_of(tmp_path, (mixed.T if flip else mixed).to_csv(), variables=("y",))
    assert list(profiles.table) == SPECIES
    assert profiles.metadata.loc["P03"].tolist() == ["Lyon", "1.5", "1", "20", "1"]


def test_a_stacked_table_gives_its_own_rows_of_the_wanted_rank(tmp_path):
    rows = clades(counts())
    rows[rows.index.str.endswith("g__Dorea")] += 7
    genera = profiles_of(tmp_path, tsv(rows, "#Classification"), rank="genus").table
    assert (genera["Dorea"] == counts().filter(like="Dorea").sum(axis=1) + 7).all()


def test_ancestors_with_their_own_reads_stay_features(tmp_path):
    names = ["k__Bacteria", "k__Bacteria;p__Bacillota", "k__Bacteria;p__Bacillota;c__Bacilli"]
    profiles = profiles_of(tmp_path, tsv(pd.DataFrame({"A": [1, 5, 90], "B": [0, 2, 7]}, names)))
    assert list(profiles.table) == ["Bacteria (kingdom)", "Bacillota (phylum)", "Bacilli"]


def test_one_last_name_under_two_parents_stays_two_features(tmp_path):
    names = ["k__B;f__Aaceae;g__Clostridium", "k__B;f__Baceae;g__Clostridium", "k__B;f__Aaceae;g__"]
    table = profiles_of(tmp_path, tsv(pd.DataFrame({"A": [1, 2, 3]}, names))).table
    assert list(table) == ["Clostridium (Aaceae)", "Clostridium (Baceae)", "Aaceae (family)"]


def test_a_profile_without_species_is_an_empty_sample(tmp_path):
    reports = dict(list(kraken_reports(counts()).items())[:1])
    reports["none.txt"] = "100.00\t7\t7\tU\t0\tunclassified\n"
    reports["thin.txt"] = "100.00\t7\t0\tR\t1\troot\n100.00\t7\t7\tD\t2\t  Bacteria\n"
    table = combine([profiles_of(tmp_path, text, name) for name, text in reports.items()]).table
    assert list(table) == SPECIES
    assert (table.sum(axis=1) > 0).to_dict() == {"P00": True, "none": False, "thin": False}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "#SampleID\tMetaphlan2_Analysis\nk__B\t100.0\nk__B|s__Dorea_prima\t60.5\n",
            {"Dorea prima": 60.5},
        ),
        ("k__B\t100.0\nk__B|g__Dorea|s__Dorea_unclassified\t1.5\n", {"Dorea unclassified": 1.5}),
        (
            "#mpa_vJan21\n#1 reads processed\n#SampleID\tS1\n#clade_name\tclade_taxid\t"
            "relative_abundance\tcoverage\nUNCLASSIFIED\t-1\t40.0\t-\nk__B\t2\t60.0\t0.2\n"
            "k__B|s__Dorea_prima\t2|3\t60.0\t0.1\n",
            {"Dorea prima": 60},
        ),
        (
            "# git tag version 3.1.0 | motus version\n# call: motus profile\n#consensus_taxonomy\t"
            "NCBI_tax_id\tunnamed sample\nDorea prima [ref_mOTU_v3_1]\tNA\t4\nunassigned\tNA\t3\n",
            {"Dorea prima [ref_mOTU_v3_1]": 4},
        ),
        (
            "#tool_version=4.1\tdatabase_version=4.1\tvalue_type=counts\nmOTU\tTaxonomy\tS1\n"
            "mOTUv4.0_1\td__B;g__Dorea;s__Dorea prima\t4\nmOTUv4.0_unassigned\td__;p__\t1\n",
            {"Dorea prima [mOTUv4.0_1]": 4},
        ),
        (
            "# KrakenUniq\n%\treads\ttaxReads\tkmers\tdup\tcov\ttaxID\trank\ttaxName\n"
            "100\t9\t0\t5\t1\tNA\t1\tno rank\troot\n"
            "90\t8\t8\t5\t1\tNA\t3\tspecies\t  Dorea prima\n",
            {"Dorea prima": 8},
        ),
        (
            "taxlevel\trankID\ttaxon\tdaughterlevels\ttotal\tS1\n0\t0\tRoot\t1\t9\t9\n"
            "1\t0.1\tBacteria\t1\t9\t9\n2\t0.1.1\tBacillota\t0\t9\t9\n",
            {"Bacillota": 9},
        ),
        ("name,rank,S1\nDorea,genus,9\nDorea prima,species,8\n", {"Dorea prima": 8}),
        (",Dorea prima,Blautia obeum\nS1,1,2\n", {"Dorea prima": 1, "Blautia obeum": 2}),
        (",S1\nDorea prima,1\nBlautia obeum,2\n", {"Dorea prima": 1, "Blautia obeum": 2}),
        ("S1\nDorea prima\t1\nBlautia obeum\t2\n", {"Dorea prima": 1, "Blautia obeum": 2}),
        ("taxon,S1\n,reads\nDorea\xa0prima,1 234\n", {"Dorea prima": 1234}),
    ],
)
def test_files_of_one_sample(tmp_path, text, expected):
    assert profiles_of(tmp_path, text, "S1.txt").table.T.to_dict() == {"S1": expected}


@pytest.mark.parametrize(
    "taxonomy",
    [
        'OTU\tSize\tTaxonomy\nOtu1\t9\tBacteria(100);"P"(99);C;O;F;Dorea(80);\nOtu2\t1\tunknown;\n',
        "Feature ID\tTaxon\n#q2:types\tcategorical\nOtu1\td__Bacteria; g__Dorea; s__\n",
        "Otu1\tD_0__Bacteria;D_5__Dorea;D_6__uncultured bacterium\t0.9\n",
        '"","Kingdom","Family","Genus","Species"\n"Otu1","Bacteria",NA,"Dorea",NA\n',
    ],
)
def test_taxonomy_files(tmp_path, taxonomy):
    path = written(tmp_path, taxonomy, "taxonomy")
    profiles = with_taxonomy(profiles_of(tmp_path, ",Otu1,Otu2\nA,1,2\n"), Document.open(path))
    assert profiles.lineages["Otu1"].startswith("k__Bacteria;")
    assert profiles.lineages["Otu1"].endswith(";g__Dorea")
    assert profiles.lineages["Otu2"] == ""
    assert inspect_file(path)["kind"] == "taxonomy"
    with pytest.raises(UserError, match="names none of"):
        with_taxonomy(profiles_of(tmp_path, ",ASV1\nA,1\n"), Document.open(path))


@pytest.mark.parametrize(
    ("text", "features"),
    [
        (
            "# Constructed from biom file\n#OTU ID\tA\tB\ttaxonomy\n"
            "12\t1.0\t2.0\tk__Bacteria; g__Dorea\n0\t3.0\t0.0\tUnassigned",
            ["12", "0"],
        ),
        (
            "index,k__B;p__P;g__Dorea,k__B;__;__,Unassigned;__;__,barcode,days\n"
            "A,1,2,3,ACGT,7\nB,1,2,3,TTGA,9\n",
            ["Dorea", "B (kingdom)"],
        ),
        (
            "#SampleID\tA\tB\nRoot\t1\t1\nsk__Bacteria\t9\t9\nsk__Bacteria;k__;p__Bacillota\t1\t2\n",
            ["Bacteria (kingdom)", "Bacillota"],
        ),
        (
            "superkingdom\tkingdom\tphylum\tA\tB\nBacteria\tUnassigned\tBacillota\t1\t2\n"
            "Bacteria\tUnassigned\tBacteroidota\t1\t2\n",
            ["Bacillota", "Bacteroidota"],
        ),
        (
            '"","A","B","Kingdom","Genus","Species"\n"ASV1",1,2,"Bacteria","Dorea",NA\n'
            '"ASV2",1,2,"Bacteria",NA,NA\n',
            ["ASV1", "ASV2"],
        ),
        (
            "label\tGroup\tnumASVs\tASV1\tASV2\t\nASV\tA\t2\t1\t2\t\nASV\tB\t2\t1\t2\t\n",
            ["ASV1", "ASV2"],
        ),
        ("#SampleID\tA\tB\nk__B\t100\t100\nk__B|s__Dorea_prima\t9.5\t100\n", ["Dorea prima"]),
        (
            "taxonomy_id\tname\tA\tB\n0\tunclassified\t1\t1\n820\tDorea prima\t1\t2\n",
            ["Dorea prima"],
        ),
        ("#S\tfile\n" * 99 + "#Classification\tA\tB\nDorea\t1\t2\n", ["Dorea"]),
        (
            '{"id": {}, "matrix_type": "dense", "matrix_element_type": "int", "shape": [1, 2], '
            '"rows": [{"id": ["x"], "metadata": ["Bacteria", "Bacillota"]}], "data": [[1, 2]], '
            '"columns": [{"id": "A", "metadata": {}}, {"id": "B", "metadata": null}]}',
            ["x"],
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_less_common_layouts(tmp_path, text, features):
    about = inspect_file(written(tmp_path, text))
    assert (about["first_samples"], about["first_features"]) == (["A", "B"], features)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "id,city,age\n007,Orléans,5\n",
        "Exported,2024\nBy,me\n\nid,city,age\n007,Orléans,5\n,,\n",
        "sep=;\nid;city;age;\n007; Orléans ;5;\n",
        ",Person,\nid,city,age\n007,Orléans,5\n",
        "#SampleID\tcity\tage\n#A comment\n#q2:types\tcategorical\tnumeric\n007\tOrléans\t5\n",
    ],
)
def test_metadata_is_found_among_titles_and_comments(tmp_path, text, encoding):
    table = Document.open(written(tmp_path, text.encode(encoding))).metadata()
    assert list(table.columns[1:]) == ["city", "age"]
    assert table.to_numpy().tolist() == [["007", "Orléans", "5"]]


def test_a_workbook_with_several_tables_asks_for_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        counts().to_excel(book, sheet_name="first")
        counts(3).to_excel(book, sheet_name="second")
    document = Document.open(tmp_path / "book.xlsx")
    with pytest.raises(UserError, match="'first', 'second'"):
        document.profiles(Hints())
    assert len(document.profiles(Hints(sheet="Second")).table) == 3

"""Long tables, a file for each sample, taxpasta, sylph, HUMAnN and R's files."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata

from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.formats.reading import Document
from microbiome_assets.cohorts.formats.taxonomy_tables import with_taxonomy
from microbiome_assets.cohorts.inspection import inspect_file
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import LABEL, SPECIES, add, counts, metadata, profiles_of, written
from tests.cohorts.test_layouts import binary, clades, lineage, percent, tsv
from tests.shared_files import shared_file

RANK_OF = {"k": "superkingdom", "p": "phylum", "c": "class", "o": "order", "f": "family"}
RANK_OF |= {"g": "genus", "s": "species"}


def long(table, sample="sample", taxon="taxon", value="count"):
    rows = table.rename_axis(sample).reset_index().melt(sample, var_name=taxon, value_name=value)
    return rows[rows[value] > 0]


def melted_by_phyloseq(table):
    rows = long(table, "Sample", "Species", "Abundance")
    number = rows["Sample"].str[1:].astype(int)
    extra = {"age": 40 + number, "country": "Austria", "Kingdom": "Bacteria"}
    return rows.assign(**extra, Genus=rows["Species"].str.split().str[0]).to_csv()


def long_with_percent(table):
    rows = long(table, "tube", "bug", "x")
    share = rows["x"] / rows.groupby("tube")["x"].transform("sum")
    return rows.assign(pct=share).rename(columns={"x": "reads"}).to_csv(index=False, sep=";")


def taxpasta(table, own_reads):
    """With a clade between two ranks, and a strain that holds a read of each species."""
    rows = []
    for path, reads in clades(table).iterrows():
        names = [level[3:].replace("_", " ") for level in path.split("|")]
        names[1:1] = ["Terrabacteria group"] * (len(names) > 1)
        rank, strain = RANK_OF[path.split("|")[-1][0]], reads.clip(upper=1)
        own = (reads - strain) * (rank == "species")
        rows.append([names[-1], rank, ";".join(names), *(own if own_reads else reads)])
        if rank == "species":
            name = f"{names[-1]} K12"
            rows.append([name, "no rank", ";".join([*names, name]), *strain])
    rows = pd.DataFrame([["", "", "", *[7] * len(table)], *rows])
    return tsv(rows.set_axis(["name", "rank", "lineage", *table.index], axis=1), "taxonomy_id")


def sylph(table):
    head = "#SampleID\treads/{}_R1.fastq.gz\tTaxonomies_used:['GTDB_r220']\n"
    return {
        f"{n}.sylphmpa": head.format(id)
        + tsv(pd.DataFrame({"relative_abundance": own, "sequence_abundance": 1}), "clade_name")
        for n, (id, own) in enumerate(clades(percent(table)).items())
    }


def plain_files(table, columns, **options):
    return {
        f"{id}.csv": pd.DataFrame(dict(zip(columns, [row, row / row.sum()], strict=False)))
        .loc[row > 0]
        .to_csv(index_label="Taxon", **options)
        for id, row in table.iterrows()
    }


def under_other_headings(table):
    levels = pd.DataFrame([lineage(name).split("|") for name in SPECIES], SPECIES)
    levels = levels.map(lambda level: level[3:]).add_prefix("Ebene ")
    return levels.join(table.T).to_csv(index=False)


def as_r(write, value):
    def data(table, folder):
        write(folder / "r", value(table))
        return (folder / "r").read_bytes()

    return data


def plain(frame):
    frame = frame.astype(float)
    return frame.set_axis(frame.index.astype(object)).set_axis(frame.columns.astype(object), axis=1)


LAYOUTS = {
    "long": lambda t, _: long(t).to_csv(index=False),
    "long, in a workbook": lambda t, _: binary(lambda to: long(t).to_excel(to, startrow=2)),
    "long, melted by phyloseq": lambda t, _: melted_by_phyloseq(t),
    "long, with percent and other headings": lambda t, _: long_with_percent(t),
    "long and stacked": lambda t, _: long(clades(t).T).to_csv(index=False),
    "ids below classes": lambda t, _: "class" + ",1,0" * 6 + "\n" + t.T.to_csv(index_label="id"),
    "stacked, and padded to one length": lambda t, _: (
        clades(t).rename(index=lambda name: name + "|NA" * (6 - name.count("|"))).to_csv()
    ),
    "a row of gaps": lambda t, _: t.assign(relapse=np.nan).T.to_csv(na_rep="NA"),
    "files of counts and shares": lambda t, _: plain_files(t, ["Reads", "Rel. abundance"]),
    "files with other headings": lambda t, _: plain_files(t, ["Anzahl", "Anteil"], sep=";"),
    "files without a header": lambda t, _: plain_files(t, ["x"], header=False),
    "ranks under other headings": lambda t, _: under_other_headings(t),
    "taxpasta of own reads": lambda t, _: taxpasta(t, own_reads=True),
    "taxpasta of clades": lambda t, _: taxpasta(t, own_reads=False),
    "sylph": lambda t, _: sylph(t),
    "rds": as_r(rdata.write_rds, plain),
    "RData": as_r(rdata.write_rda, lambda t: {"otus": plain(t.T), "seed": 1}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cohort_survives_the_layout(tmp_path, layout):
    table, folder = counts(), tmp_path / "in"
    content = LAYOUTS[layout](table, tmp_path)
    folder.mkdir()
    for name, data in (content if isinstance(content, dict) else {"table": content}).items():
        written(folder, data, name)
    described = written(tmp_path, metadata(table.index).to_csv(index=False))
    samples = add_cohort(
        tmp_path, "a.b", abundance=folder, metadata=described, **LABEL
    ).cohort.samples
    assert samples.abundance.shape == table.shape
    assert np.allclose(samples.relative.loc[table.index, SPECIES], percent(table) / 100)
    assert "g__Blautia" in samples.lineages["Blautia prima"]
    about = inspect_file(folder if isinstance(content, dict) else folder / "table")
    assert (about["samples"], about["features"]) == table.shape


def test_a_long_table_keeps_what_describes_its_samples(tmp_path):
    profiles = profiles_of(tmp_path, melted_by_phyloseq(counts()))
    assert profiles.metadata.loc["P03"].to_dict() == {"age": "43", "country": "Austria"}


def test_a_long_table_with_a_pair_twice_is_refused(tmp_path):
    rows = long(counts())
    with pytest.raises(UserError, match=r"lines 2 and \d+ give one taxon twice for 'P00'"):
        profiles_of(tmp_path, pd.concat([rows, rows[:1]]).to_csv(index=False))


@pytest.mark.parametrize("has_totals", [True, False])
def test_functions_are_their_totals_and_no_taxa(tmp_path, has_totals):
    rows = {
        "UNMAPPED": 9.5,
        "PWY-1: a, b|g__Dorea.s__Dorea_prima": 1.5,
        "PWY-1: a, b|unclassified": 2,
    }
    rows |= {"PWY-1: a, b": 3.5} if has_totals else {}
    profiles = profiles_of(tmp_path, tsv(pd.Series(rows, name="S1_Abundance"), "# Pathway"))
    assert profiles.table.to_dict() == {"PWY-1: a, b": {"S1": 3.5}}
    assert profiles.source()["kind"] == "functions"
    assert "taxa" not in profiles.source()["notes"]


def test_stacked_rows_are_found_behind_ids(tmp_path):
    rows = clades(counts()).reset_index(names="taxonomy").add_prefix("Otu", axis=0)
    table = profiles_of(tmp_path, rows.to_csv()).table
    assert table.sum(axis=1).tolist() == counts().sum(axis=1).tolist()


def test_a_taxonomy_may_have_any_headings(tmp_path):
    text = "id,L1,L2,L3,L4,L5,L6\nOtu1,Bacteria,Bacillota,NA,Eubacteriales,Aaceae,Dorea\n"
    taxonomy = Document.open(written(tmp_path, text, "taxonomy"))
    found = with_taxonomy(profiles_of(tmp_path, ",Otu1\nA,1\n"), taxonomy).lineages["Otu1"]
    assert found == "k__Bacteria;p__Bacillota;o__Eubacteriales;f__Aaceae;g__Dorea"


def test_a_phyloseq_object_brings_its_taxonomy_and_samples():
    profiles = Document.open(shared_file("formats/r_objects/physeq.rds")).profiles(Hints())
    assert profiles.lineages.str.contains("g__Bacteroides").any()
    assert profiles.metadata["Sample_id"].is_unique


def test_refusals_name_the_file_and_the_cause(tmp_path):
    described = metadata(counts().index).set_index("sample")
    with pytest.raises(UserError, match=r"m\.csv is transposed"):
        add(tmp_path, samples=described.T.to_csv())
    with pytest.raises(UserError, match=r"m\.csv is an abundance table"):
        add(tmp_path, samples=counts().T.to_csv())
    with pytest.raises(UserError, match=r"a\.csv holds no abundances.*--metadata"):
        add(tmp_path, described.to_csv())
    with pytest.raises(UserError, match=r"'a\.csv', 'm\.csv': .* no sample ids in common"):
        add(tmp_path, samples=metadata(f"Q{n}" for n in range(12)))
    with pytest.raises(UserError, match=r"a\.csv has no header"):
        add(tmp_path, counts().T.to_csv(header=False))


def test_an_id_may_have_been_saved_as_a_float(tmp_path):
    table = counts().set_axis(range(101, 113))
    cohort = add(tmp_path, table, metadata(table.index.astype(float))).cohort
    assert list(cohort.samples.ids) == [str(id) for id in table.index]


@pytest.mark.parametrize(("other", "expected"), [("23,5", [1511, 200]), ("23.5", [1.511, 200])])
def test_a_files_decimal_mark_settles_its_other_columns(tmp_path, other, expected):
    described = metadata(counts().index).assign(bmi=other, hb=["1.511", "200"] * 6)
    cohort = add(tmp_path, samples=described.to_csv(sep=";", index=False), markers="hb").cohort
    assert cohort.samples.variables["hb"].iloc[:2].tolist() == expected


@pytest.mark.parametrize("sign", ["\u2265", "\u00b5", "\u00e9"])
def test_a_lone_utf8_character_is_read_as_written(tmp_path, sign):
    text = "id,age\n" + "".join(f"north_{n},{n}\n" for n in range(90)) + f"last,{sign}90\n"
    assert Document.open(written(tmp_path, text)).metadata()["age"].iloc[-1] == f"{sign}90"


def test_a_sheet_past_its_own_limit_is_not_called_damaged(tmp_path):
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active.cell(19_000, 10_000).value = 1
    workbook.save(stream)
    with pytest.raises(UserError, match="limit of 100,000,000 cells in a sheet"):
        inspect_file(written(tmp_path, stream.getvalue()))

"""One taxon is one feature, and two taxa are never one."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microbiome_assets.cohorts.formats.combining import combine
from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.new_samples import read_new_samples
from microbiome_assets.cohorts.taxa.identity import taxon_name
from microbiome_assets.cohorts.taxa.lineages import at_rank, parse_lineage
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import SPECIES, add, counts, loaded, profiles_of, written

ABOVE = ["Bacteria", "Bacillota", "Clostridia", "Eubacteriales"]
TREE = {
    "[Eubacterium] siraeum": ("Oscillospiraceae", "Eubacterium"),
    "Eubacterium sp. CAG:38": ("Oscillospiraceae", "Eubacterium"),
    "Dorea longicatena": ("Lachnospiraceae", "Dorea"),
    "Dorea sp. AF36-15AT": ("Lachnospiraceae", "Dorea"),
    "Blautia obeum": ("Lachnospiraceae", "Blautia"),
    "Enterocloster bolteae": ("Lachnospiraceae", "Enterocloster"),
}
SPELLINGS = {
    "NCBI": str,
    "MetaPhlAn": lambda name: re.sub(r"\W+", "_", name).strip("_"),
    "R": lambda name: re.sub(r"\W", ".", re.sub(r"^\[", "X[", name)),
    "former name": lambda name: name.replace("Enterocloster b", "[Clostridium] b"),
}
PREFIXES = {
    "none": [""] * 7,
    "letters": [f"{letter}__" for letter in "kpcofgs"],
    "SILVA": [f"D_{depth}__" for depth in range(7)],
}


def table_of(names, seed=0, samples=6):
    values = np.random.default_rng(seed).lognormal(5, 2, (len(names), samples)).round() + 1
    return pd.DataFrame(values, names, [f"P{n}" for n in range(samples)])


def features(folder, names, rank=None):
    profiles = profiles_of(folder, table_of(names).to_csv(index_label="taxon"), rank=rank)
    return list(at_rank(profiles.table, profiles.lineages, rank)[0])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    spelling=st.sampled_from(sorted(SPELLINGS)),
    prefixes=st.sampled_from(sorted(PREFIXES)),
    joint=st.sampled_from([";", "; ", "|", ".", "/", " > ", ",", None]),
    is_stacked=st.booleans(),
    is_turned=st.booleans(),
    seed=st.integers(0, 99),
)
def test_a_respelt_and_restacked_cohort_has_the_same_features(
    spelling, prefixes, joint, is_stacked, is_turned, seed
):
    truth, rows = table_of(list(TREE), seed), {}
    for species, parents in TREE.items():
        names = [*ABOVE, *parents, SPELLINGS[spelling](species)]
        levels = [prefix + name for prefix, name in zip(PREFIXES[prefixes], names, strict=True)]
        for depth in range(1 if is_stacked else 7, 8):
            name = joint.join(levels[:depth]) if joint else levels[depth - 1]
            rows[name] = rows.get(name, 0) + truth.loc[species]
    table = pd.DataFrame(rows).sample(frac=1, axis=1, random_state=seed)
    with tempfile.TemporaryDirectory() as scratch:
        text = (table.T if is_turned else table).to_csv(sep="\t")
        found = profiles_of(Path(scratch), text, known_ids=lambda: list(truth)).table
    expected = truth.rename(index=taxon_name).T
    pd.testing.assert_frame_equal(found, expected, check_like=True)


@pytest.mark.parametrize(
    "text",
    [
        "Bacteria;Bacillota;Clostridia;Eubacteriales;Lachnospiraceae;Dorea;Dorea alba;X1",
        "Bacteria;Bacillati;Bacillota;Clostridia;Eubacteriales;Lachnospiraceae;Dorea;Dorea alba",
        "Bacillota;Clostridia;Eubacteriales;Lachnospiraceae;Dorea;alba",
        "Bacteria;Bacillota;Clostridia;Eubacteriales;Lachnospiraceae;Dorea/Blautia group;Dorea;"
        "Dorea alba complex;Dorea alba",
        "Lachnospiraceae;Dorea;Dorea_alba",
        "family:Lachnospiraceae|genus:Dorea|species:Dorea alba",
    ],
)
def test_ranks_come_from_the_names_and_not_from_their_places(text):
    found = parse_lineage(text)
    assert [found[rank] for rank in ("family", "genus", "species")] == [
        "Lachnospiraceae",
        "Dorea",
        "Dorea alba",
    ]
    assert found.get("class", "Clostridia") == "Clostridia"


@pytest.mark.parametrize(
    "word", ["rat_gut", "sp.", "bacterium", "uncultured rumen bacterium", "Bacillota_bacterium"]
)
def test_a_placeholder_belongs_to_its_parent(tmp_path, word):
    names = [f"k__Bacteria;g__{genus};s__{word}" for genus in ("Dorea", "Blautia")]
    assert features(tmp_path, names) == ["Dorea", "Blautia"]


def test_an_epithet_belongs_to_its_genus(tmp_path):
    names = ["g__Dorea;s__faecis", "g__Blautia;s__faecis", "f__Aaceae;g__;s__faecis"]
    assert features(tmp_path, names) == ["Dorea faecis", "Blautia faecis", "Aaceae (family)"]


def test_gtdb_names_are_real_names(tmp_path):
    genera = ["Blautia", "Blautia_A", "Clostridium_AQ", "Dorea", "CAG-103", "UBA737", "51-20"]
    assert features(tmp_path, genera, "genus") == genera
    species = ["Blautia_A faecis", "Blautia faecis", "Blautia faecis_B", "CAG-103 sp000432375"]
    assert features(tmp_path, [name.replace(" ", "_") for name in species]) == species
    assert features(tmp_path, species, "genus") == ["Blautia_A", "Blautia", "CAG-103"]


def test_one_genus_name_in_two_families_is_two_genera(tmp_path):
    names = [f"f__{family};g__Eubacterium;s__a{family[0].lower()}" for family in ("Aceae", "Bceae")]
    assert features(tmp_path, names, "genus") == ["Eubacterium (Aceae)", "Eubacterium (Bceae)"]
    files = [
        profiles_of(tmp_path, f"taxon,P{n}\n{name.rsplit(';', 1)[0]},5\n")
        for n, name in enumerate(names)
    ]
    assert combine(files).table.shape == (2, 2)


def test_a_bare_genus_that_is_listed_twice_is_two(tmp_path):
    assert features(tmp_path, ["Dorea", "Blautia", "Dorea"]) == ["Dorea", "Blautia", "Dorea (2)"]


def test_taxon_ids_join_names_and_part_homonyms(tmp_path):
    head = "name,taxid,{}\n"
    old = profiles_of(tmp_path, head.format("A") + "Dorea prima,71,1\nBlautia alba,72,2\n")
    new = profiles_of(tmp_path, head.format("B") + "Novella prima,71,3\nBlautia alba,72,4\n")
    assert combine([old, new]).table.to_dict("list") == {
        "Dorea prima": [1, 3],
        "Blautia alba": [2, 4],
    }
    twins = profiles_of(tmp_path, head.format("A") + "Bacillus,1386,1\nBacillus,55087,2\n")
    assert twins.table.shape == (1, 2)


def test_a_users_renamings_reach_the_cohort(tmp_path):
    renamings = written(tmp_path, "old;new\nDorea_prima;Dorea secunda\n", "names.csv")
    add(tmp_path, renamings=renamings)
    table = loaded(tmp_path).samples.abundance
    assert "Dorea prima" not in table
    assert (table["Dorea secunda"] == counts()[["Dorea prima", "Dorea secunda"]].sum(axis=1)).all()


def test_a_renamed_species_is_in_its_new_genus_for_a_model():
    hints = Hints(renamings=(("Novella prima", "Dorea prima"),))
    table = counts().rename(columns={"Dorea prima": "Novella_prima"})
    samples, _ = read_new_samples(table, known_taxa=SPECIES, hints=hints)
    assert samples.lineages["Dorea prima"] == "g__Dorea;s__Dorea prima"


def test_new_samples_get_the_names_that_a_model_stored():
    stored = ["Phocaeicola dorei", "[Eubacterium] rectale", "Dorea sp. CAG:317", "human gut"]
    names = ["s__Bacteroides_dorei", "s__Agathobacter_rectalis", "s__Dorea_sp_CAG_317"]
    table = table_of([*names, "g__Blautia;s__human gut"]).T
    assert list(read_new_samples(table, known_taxa=stored)[0].abundance) == stored


@pytest.mark.parametrize("host", ["Homo sapiens", "Homo_sapiens", "Mus musculus", "human"])
def test_host_reads_are_a_share_beside_the_taxa(tmp_path, host):
    cohort = add(tmp_path, counts().assign(**{host: 3 * counts().sum(axis=1)})).cohort
    assert list(cohort.samples.abundance) == SPECIES
    assert cohort.records.roles["host_share"] == "host"
    assert set(cohort.records.metadata["host_share"].astype(float)) == {0.75}


def test_profiles_of_two_databases_are_refused(tmp_path):
    rows = "#clade_name\trelative_abundance\nk__B\t100\nk__B|s__Dorea_prima\t100\n"
    parts = [profiles_of(tmp_path, f"#mpa_v{v}\n{rows}", f"{v}.txt") for v in ("Oct22", "Jan25")]
    with pytest.raises(UserError, match=r"mpa_vJan25 \(as in Jan25.txt\) and mpa_vOct22"):
        combine(parts)

import pytest

from microbiome_assets.cohorts.taxa.lineages import lineage_of_name, parse_lineage, plain_name


@pytest.mark.parametrize(
    "text",
    [
        "k__Bacteria|g__Prevotella|s__Prevotella_copri|t__SGB1626",
        "d__Bacteria; p__; g__Prevotella; s__Prevotella copri",
        "sk__Bacteria;k__;c__;g__Prevotella;s__copri",
        "k__Bacteria.g__Prevotella.s__Prevotella_copri",
        "d:Bacteria,g:Prevotella,s:Prevotella_copri",
        "Root;Bacteria(100);unclassified;NA;uncultured;Other;Prevotella(97);copri(80);",
    ],
)
def test_each_tool_spells_the_same_lineage(text):
    expected = {"kingdom": "Bacteria", "genus": "Prevotella", "species": "Prevotella copri"}
    assert parse_lineage(text) == expected


def test_what_a_bare_name_tells():
    names = ["[Eubacterium]_rectale", "unnamed Bacillus sp. 1 [u:2]", "Blautia_A_obeum", "Otu1"]
    genera = [lineage_of_name(name).get("genus") for name in names]
    assert genera == ["Eubacterium", "Bacillus", "Blautia_A", None]
    assert "genus" not in lineage_of_name("Firmicutes bacterium CAG:83")
    assert [plain_name(name) for name in ("ASV_1", "Dorea  sp. 2_1")] == ["ASV_1", "Dorea  sp. 2_1"]

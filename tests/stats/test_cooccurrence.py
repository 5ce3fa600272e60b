import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats import cooccurrence
from microbiome_assets.stats.cooccurrence import cooccurrence_network
from microbiome_assets.stats.inputs.taxa import log_abundance
from microbiome_assets.stats.wgcna import modules as wgcna
from tests.shared_files import shared_file
from tests.stats.spanish_study import reference


@pytest.fixture(scope="module")
def zeller():
    table = pd.read_csv(shared_file("public-data/feat_crc_zeller_msb_mocat_specI.tsv"), sep="\t").T
    samples = reference("zeller_wgcna_eigengenes")["sample"]
    return table.loc[samples, reference("zeller_wgcna_modules")["feature"]]


@pytest.fixture(scope="module")
def strength(zeller):
    return wgcna.similarity(log_abundance(zeller.to_numpy()))


def test_soft_threshold_matches_r(strength):
    table = wgcna.soft_threshold(strength, range(1, 21))
    expected = reference("zeller_wgcna_soft_threshold")[["SFT.R.sq", "slope"]]
    assert_allclose(table[["r_squared", "slope"]], expected, atol=1e-8)
    assert table.query("chosen")["power"].tolist() == [3]


def test_topological_overlap_matches_r(zeller, strength):
    expected = reference("zeller_wgcna_tom_excerpt").set_index("feature")
    rows = zeller.columns.get_indexer(expected.index)
    assert_allclose(wgcna.topological_overlap(strength**3)[np.ix_(rows, rows)], expected, atol=1e-8)


@pytest.mark.parametrize("stage", ["pam", "nopam"])
@pytest.mark.parametrize("size", [5, 10, 20])
def test_tree_cut_gives_rs_labels(strength, size, stage):
    labels = wgcna.find_modules(wgcna.topological_overlap(strength**3), size, 2, stage == "pam")
    assert_array_equal(labels, reference("zeller_wgcna_modules")[f"min{size}_{stage}"])


def test_the_whole_analysis_matches_r(zeller):
    eigengenes = reference("zeller_wgcna_eigengenes").set_index("sample")
    # R took the fractions as given. Taxa too rare for the network bring each total up to 1.
    rest = pd.DataFrame(np.diag(1 - zeller.sum(axis=1)), zeller.index)
    cohort = Cohort("zeller", Samples.of(zeller.join(rest)), eigengenes["label"])
    tables = cooccurrence_network(cohort, Settings())

    taxa, expected = tables["taxon_modules"], reference("zeller_wgcna_modules")
    assert_array_equal(taxa["module"], expected["min10_pam"])
    assert_allclose(taxa["connectivity"], expected["connectivity"], atol=1e-8)
    status = reference("zeller_wgcna_eigengene_vs_label").query(
        "setting == 'min10_pam' and module > 0"
    )
    found = tables["module_status"][["size", "variance_explained", "r", "p"]]
    assert_allclose(found, status[["size", "var_explained", "cor_label", "p"]], rtol=1e-7)
    wide = tables["module_eigengenes"].pivot(
        index="sample_id", columns="module", values="eigengene"
    )
    assert_allclose(wide.loc[eigengenes.index], eigengenes.loc[:, "ME1":], atol=1e-8)
    assert taxa.set_index("taxon")["module"]["Bacteroides fragilis [h:1091]"] == 4


def guilds():
    """Six guilds of twelve taxa. The first of each follows its guild most closely."""
    generator = np.random.default_rng(0)
    factors = generator.normal(size=(300, 6))
    noise = generator.normal(size=(300, 72)) * np.tile([0.1] + [0.7] * 11, 6)
    counts = pd.DataFrame(np.exp(factors.repeat(12, axis=1) + noise)).assign(rest=1e5)
    return Cohort("guilds", Samples.of(counts), pd.Series(factors[:, 0] > 0, dtype=int))


def test_planted_guilds_and_their_hubs_are_found():
    cohort = guilds()
    tables = cooccurrence_network(cohort, Settings())
    taxa, edges = tables["taxon_modules"].set_index("taxon"), tables["module_edges"]
    modules = taxa["module"].to_numpy()[:72].reshape(6, 12)
    assert (modules == modules[:, :1]).all()
    assert sorted(modules[:, 0]) == [1, 2, 3, 4, 5, 6]
    assert taxa.query("keystone").index.tolist() == ["0", "12", "24", "36", "48", "60"]
    assert tables["module_status"].query("q < 0.001")["module"].tolist() == [modules[0, 0]]
    assert {*edges["taxon_a"], *edges["taxon_b"]} == set(taxa.query("module > 0").index)
    assert_array_equal(taxa["module"][edges["taxon_b"]], edges["module"])
    r = np.log10(cohort.samples.relative + 1e-8).corr().stack()
    assert_allclose(edges["r"], r[zip(edges["taxon_a"], edges["taxon_b"], strict=True)])


def test_the_cap_keeps_the_most_prevalent_taxa(monkeypatch):
    monkeypatch.setattr(cooccurrence, "MOST_TAXA", 2)
    samples = Samples.of(pd.DataFrame({"a": [1, 0, 0, 2], "b": [1, 2, 3, 4], "c": [5, 0, 1, 1]}))
    tables = cooccurrence_network(Cohort("few", samples, pd.Series([0, 1, 0, 1])), Settings())
    assert tables["taxon_modules"]["taxon"].tolist() == ["b", "c"]


def test_a_module_wider_than_the_cohort_has_the_same_kind_of_eigengene():
    values = np.random.default_rng(0).normal(size=(10, 6))
    assert_allclose(wgcna.eigengene(np.tile(values, 3)), wgcna.eigengene(values))

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.mediation_level import SIMULATIONS, shuffled_screens, simulated_study
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.basics.association import associate
from microbiome_assets.stats.basics.correlation import centred_ranks
from microbiome_assets.stats.mediation import links as mediation
from microbiome_assets.stats.mediation import mediation_links
from microbiome_assets.stats.mediation.links import screen
from microbiome_assets.stats.mediation.paths import exposure_taxon_path, outcome_path
from microbiome_assets.stats.mediation_effects import mediate
from tests.stats.spanish_study import spain


def links(cohort, exposures=None, **settings):
    exposures = cohort.samples.exposures if exposures is None else exposures
    return mediation_links(cohort, exposures, Settings(**settings))["mediation_results"]


def test_spain_has_the_papers_links_only_by_the_papers_rule():
    table = links(spain())
    assert (table["exposure"].nunique(), table["taxon"].nunique(), len(table)) == (23, 9, 414)
    counts = table.groupby("direction")["paper_link"].sum()
    assert counts["exposure_to_taxon"] == pytest.approx(23, abs=4)
    assert counts["taxon_to_exposure"] == pytest.approx(6, abs=2)
    assert not table["link"].any()
    rows = table.query("direction == 'exposure_to_taxon'").set_index(["exposure", "taxon"])
    arthritis = rows.loc["allrheum", "Fusobacterium hwasookii/nucleatum [r_01004]"]
    assert arthritis["acme"] == pytest.approx(-0.0083, abs=5e-5)
    assert arthritis["bootstrap_p"] < 0.02
    assert arthritis["p"] > 0.3


def test_the_level_holds_for_shuffled_spanish_exposures():
    screens = list(shuffled_screens(spain(), 8))
    table = pd.concat(screens)
    assert not table["link"].any()
    assert all(screen["paper_link"].any() for screen in screens)
    # The joint test is conservative, so hold the path that shuffling removes to the level too.
    by_taxon = table.assign(called=table["exposure_taxon_p"] < 0.05).groupby("taxon")["called"]
    assert by_taxon.mean().max() <= 0.05
    assert table["p"].ge(table["exposure_taxon_p"]).all()


def rejections(name, size, studies):
    """The share of studies with p < 0.05: by our test, and by one blind to the sampling."""
    generator, p = np.random.default_rng(0), []
    for _ in range(studies):
        parts = simulated_study(generator, size, **SIMULATIONS[name])
        x, m, y = (part.to_numpy(dtype=float) for part in parts)
        first = exposure_taxon_path(x, m, y, x[:, :0]).p.item()
        blind = associate(x[:, 0], centred_ranks(m), x[:, :0]).p.item()
        p.append(np.maximum([first, blind], outcome_path(x, m, y, x[:, :0]).p.item()))
    return np.mean(np.array(p) < 0.05, axis=0)


@pytest.mark.parametrize("size", [100, 600])
@pytest.mark.parametrize("name", [name for name in SIMULATIONS if "only" in name])
def test_the_level_holds_with_exactly_one_path(name, size):
    ours, blind = rejections(name, size, studies=200)
    assert ours <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 200)
    if "rare" in name and size == 600:
        assert blind > 0.5


def test_both_paths_are_found():
    assert rejections("both paths (power)", 200, studies=30)[0] > 0.8


def chain(first, second, size=600):
    """A cohort in which `first` acts on the disease only through `second`."""
    noise = np.random.default_rng(0).normal(size=(4, size))
    values = {first: noise[0], second: noise[0] + noise[1]}
    exposures = pd.DataFrame({"exposure": values["exposure"], "noise": noise[3]})
    counts = pd.DataFrame({"taxon": np.exp(values["taxon"]), "rest": 1000})
    label = pd.Series(values[second] + 2 * noise[2] > 0, dtype=int)
    return Cohort("chain", Samples.of(counts, exposures), label)


@pytest.mark.parametrize(("first", "second"), [("exposure", "taxon"), ("taxon", "exposure")])
def test_a_chain_is_linked_in_its_own_direction(first, second):
    found = links(chain(first, second)).query("link and taxon == 'taxon'")
    assert found[["exposure", "direction"]].values.tolist() == [
        ["exposure", f"{first}_to_{second}"]
    ]
    assert not found["both_ways"].any()


def test_a_covariate_removes_a_link_that_it_causes():
    cohort = chain("exposure", "taxon")
    exposures = cohort.samples.exposures.assign(proxy=lambda table: table.sum(axis=1))
    exposures = exposures.drop(columns="noise")
    assert "proxy" in links(cohort, exposures).query("link")["exposure"].values
    adjusted = links(cohort, exposures, covariates=("exposure",))
    assert set(adjusted["exposure"]) == {"proxy"}
    assert not adjusted["link"].any()


@pytest.mark.parametrize("outcome", ["linear", "logistic"])
def test_each_row_is_its_pairs_mediation_over_one_standard_deviation(outcome):
    cohort = chain("exposure", "taxon", size=60)
    x, taxa = cohort.samples.exposures, cohort.samples.relative
    settings = Settings(mediation_outcome=outcome, mediation_interaction=True, seed=4)
    table = screen(x[["exposure"]], taxa, cohort.label, x[[]], settings)
    for row in table.query("taxon == 'rest'").itertuples():
        pair = x["exposure"], taxa["rest"]
        first, second = pair if row.direction == "exposure_to_taxon" else pair[::-1]
        contrast = first.mean(), first.mean() + first.std()
        options = {"interaction": True, "outcome_model": outcome, "contrast": contrast, "seed": 4}
        expected = mediate(first, second, cohort.label, **options).loc[["acme", "ade"]]
        found = [[row.acme, row.acme_low, row.acme_high], [row.ade, row.ade_low, row.ade_high]]
        assert_allclose(found, expected[["value", "low", "high"]], atol=1e-6)


def test_the_cap_keeps_the_strongest_taxa(monkeypatch):
    monkeypatch.setattr(mediation, "MOST_TAXA", 1)
    assert set(links(spain())["taxon"]) == {"Veillonella atypica [r_01941]"}

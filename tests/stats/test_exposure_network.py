import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.exposure_network import exposure_network
from tests.stats.spanish_study import reference, spain


def network(cohort, exposures, **settings):
    return exposure_network(cohort, exposures, Settings(**settings))["exposure_network"]


def test_the_papers_rule_matches_r():
    expected = reference("spain_species_vs_exposure_top200")
    table = network(spain(), spain().samples.exposures)
    assert len(table) == 1672 * 23
    top = table.nsmallest(200, "paper_p")
    assert_allclose(top[["paper_p", "paper_q"]], expected[["p", "q"]], rtol=1e-8)
    found = table[table["paper_significant"]].set_index("taxon")
    assert (len(found), found["exposure"].nunique()) == (21, 6)
    assert_allclose(found["rho"][expected["species"][:21]], expected["rho"][:21], atol=1e-10)
    assert (found["samples_with_taxon"] == 1).sum() == 8


def test_pairs_that_rest_on_a_few_samples_are_not_significant():
    table = network(spain(), spain().samples.exposures).query("significant")
    assert len(table) == 7
    assert table["paper_significant"].all()
    unfiltered = network(spain(), spain().samples.exposures, min_prevalence=0).query("significant")
    assert unfiltered["samples_with_taxon"].min() >= 20


def test_shuffled_exposures_give_edges_only_by_the_papers_rule():
    exposures, generator = spain().samples.exposures, np.random.default_rng(0)
    shuffled = [exposures.set_axis(generator.permutation(exposures.index)) for _ in range(8)]
    found = pd.DataFrame(
        network(spain(), table)[["significant", "paper_significant"]].any() for table in shuffled
    )
    assert found["significant"].sum() <= 1
    assert found["paper_significant"].all()


def test_each_level_of_a_text_exposure_is_tested():
    diet = pd.DataFrame({"diet": ["meat", "fish", "vegan"] * 20})
    noise = np.random.default_rng(0).random(60)
    counts = pd.DataFrame({"prevotella": noise + 2 * diet["diet"].eq("vegan"), "other": 10})
    cohort = Cohort("diets", Samples.of(counts, diet), pd.Series([0, 1] * 30))
    table = network(cohort, diet).query("taxon == 'prevotella'")
    assert set(table["exposure"]) == {"diet=meat", "diet=fish", "diet=vegan"}
    assert table.query("significant and rho > 0")["exposure"].tolist() == ["diet=vegan"]

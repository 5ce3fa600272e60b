import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.design import design_findings
from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.reports.charts import views as charts
from microbiome_assets.stats.adjusted import adjusted_abundance
from microbiome_assets.stats.between_views.mediation import view_mediation
from microbiome_assets.stats.between_views.network import view_network

SIZE = 500
IDS = pd.Index([f"s{number}" for number in range(SIZE)])
NO_EXPOSURES = pd.DataFrame(index=IDS)


def cohort_of(taxa, view, label, scale="concentration", **records):
    taxa, view = (pd.DataFrame(t, IDS).add_prefix(n) for t, n in ((taxa, "t"), (view, "m")))
    samples = Samples.of(taxa).with_view("acids", view, scale)
    return Cohort("c", samples, pd.Series(label, IDS, int), records=Records(**records))


@pytest.fixture(scope="module")
def planted():
    """t0 makes m0, which causes the disease. The disease raises t1 and m1."""
    random = np.random.default_rng(0)
    taxa, acids = random.normal(size=(SIZE, 40)), random.normal(size=(SIZE, 20))
    acids[:, 0] += taxa[:, 0]
    label = acids[:, 0] + 1.5 * random.normal(size=SIZE) > 0.5
    taxa[:, 1] += 1.5 * label
    acids[:, 1] += 1.5 * label
    acids[::10] = np.nan
    return cohort_of(np.exp(taxa), np.exp(acids), label)


def test_the_network_finds_a_product_and_not_two_effects_of_the_disease(planted):
    result = view_network(planted, NO_EXPOSURES, Settings())
    pairs = result.view_network.set_index(["feature_a", "feature_b"])
    assert pairs.index[0] == ("t0", "m0")
    assert pairs["significant"].sum() <= 2
    assert abs(pairs.loc[("t1", "m1"), "rho"]) < 0.1
    assert set(pairs["samples"]) == {450}
    assert charts.view_network_chart(result).png()[1:4] == b"PNG"


def test_a_metabolite_is_found_as_the_mediator_of_its_taxon(planted):
    result = view_mediation(planted, NO_EXPOSURES, Settings())
    links = result.view_mediation.query("link")
    assert links[["taxon", "feature", "direction"]].to_numpy().tolist() == [
        ["t0", "m0", "taxon_to_feature"]
    ]
    assert links["acme_low"].iloc[0] > 0
    assert charts.view_mediation_chart(result).png()[1:4] == b"PNG"


@pytest.mark.parametrize("scale", ["concentration", "compositional", "transformed"])
def test_a_views_effects_are_adjusted_and_keep_their_size_among_gaps(scale):
    random = np.random.default_rng(1)
    label = np.arange(SIZE) % 2
    age, logs = random.normal(size=SIZE) + label, random.normal(10, 0.7, (SIZE, 40))
    logs[:, 0] += label
    logs[:, 1] += age
    logs[random.random(logs.shape) < 0.3] = np.nan
    logs[:50] = np.nan
    view = logs if scale == "transformed" else 2**logs
    covariates = pd.DataFrame({"age": age}, IDS)
    cohort = cohort_of(random.lognormal(size=(SIZE, 8)), view, label, scale, covariates=covariates)
    result = adjusted_abundance(cohort)
    effects = result.of_view("acids").set_index("taxon")
    assert (result.views, len(result.of_view())) == (["microbiome", "acids"], 8)
    assert effects.loc["m0", "effect"] == pytest.approx(1, abs=0.2)
    assert list(effects.index[effects["q"] < 0.01]) == ["m0"]


def test_a_view_that_gives_the_label_away_is_in_no_statistic(planted):
    table = planted.samples.table("acids").where(planted.label == 1)
    table.iloc[:30] = 1 + np.arange(600).reshape(30, 20)
    cohort = Cohort("c", planted.samples.with_view("acids", table, "concentration"), planted.label)
    assert adjusted_abundance(cohort).views == ["microbiome"]
    assert view_network(cohort, NO_EXPOSURES, Settings()).view_network.empty


def test_the_depth_of_a_view_of_counts_is_checked():
    random, label = np.random.default_rng(2), np.arange(SIZE) % 2
    reads = random.poisson(20 * (1 + label[:, None]), (SIZE, 30))
    cohort = cohort_of(np.empty((SIZE, 0)), reads, label, "compositional")
    assert "depth_confounding" in [f.check for f in design_findings(cohort) if not f.passed]

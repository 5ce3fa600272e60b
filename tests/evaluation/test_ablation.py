from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.evaluation.audits.ablation import ablation

ONCE = Settings(repeats=1)


@cache
def planted():
    """One taxon higher in cases, one in controls and one telling diet, among 60 that are noise."""
    rng, label = np.random.default_rng(0), pd.Series(np.arange(120) % 2)
    logs = pd.DataFrame(rng.normal(size=(120, 62))).rename(columns={0: "up", 1: "down"})
    logs["up"] += 1.5 * label
    logs["down"] -= 1.5 * label
    diet = np.where(rng.random(120) < 0.1 + 0.6 * label, "rich", rng.choice(["lean", "mixed"], 120))
    exposures = pd.DataFrame({"diet": diet, "up": rng.normal(size=120)})
    exposures.loc[:1, "diet"] = None
    cohort = Cohort("planted", Samples.of(np.exp(logs), exposures), label)
    return cohort, ablation(cohort, ONCE)


def test_planted_features_lead_with_their_direction():
    top = planted()[1]["ablation"].head(3).set_index("feature")
    assert top["direction"].to_dict() == {"up": "cases", "down": "controls", "diet=rich": "cases"}
    assert top["kind"].to_dict() == {"up": "taxon", "down": "taxon", "diet=rich": "exposure"}
    assert (top["stability"] >= 0.5).all()
    assert (top["brier_rise"] > 0).all()
    # In folds of 30 samples, the drop in F1 is 0.01 to 0.13 by seed.
    assert top["auroc_drop"].sum() > 0.05 and top["f1_drop"].sum() > 0


def test_an_exposure_named_like_a_taxon_stays_a_feature_of_its_own():
    assert {"up", "up (exposure)"} <= set(planted()[1]["ablation"]["feature"])


def test_without_signal_ablation_costs_nothing_on_the_whole():
    # On training samples, every feature would seem to help.
    table = ablation(simulate_cohort(effect=0).cohort, ONCE)["ablation"]
    assert (table["brier_rise"] > 0).mean() < 0.6


def test_a_cohort_with_no_feature_gives_empty_tables_with_their_columns():
    cohort = Cohort("empty", Samples.of(np.zeros((4, 1))), pd.Series([0, 1, 0, 1]))
    for name, table in ablation(cohort, ONCE).items():
        assert table.empty
        pd.testing.assert_series_equal(table.dtypes, planted()[1][name].dtypes)


def test_markers_are_not_ranked():
    cohort = simulate_cohort(cases=6, controls=6, taxa=10).cohort
    without = replace(cohort, samples=cohort.samples.view("microbiome+exposome"))
    pd.testing.assert_frame_equal(
        ablation(cohort, ONCE)["ablation"], ablation(without, ONCE)["ablation"]
    )

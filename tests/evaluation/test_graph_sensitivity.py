import numpy as np

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.evaluation.audits.graph_sensitivity import graph_sensitivity
from microbiome_assets.evaluation.validation import validate


def test_the_curve_runs_from_2_to_10_through_the_validated_model():
    cohort = simulate_cohort(cases=20, controls=20, taxa=30).cohort
    settings = Settings(repeats=1, folds=2)
    curve = graph_sensitivity(cohort, settings)["graph_sensitivity"]
    brier = curve[curve["metric"] == "brier"]
    assert brier["k"].tolist() == list(range(2, 11))
    assert brier["value"].is_unique
    validated = validate(cohort, settings, ["moco_gcn"])["validation_metrics"]
    figures = ["value", "low", "high"]
    np.testing.assert_array_equal(curve.loc[curve["k"] == 8, figures], validated[figures])

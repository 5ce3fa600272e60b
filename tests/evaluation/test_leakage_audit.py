import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.evaluation.audits.leakage import leakage_audit
from tests.real_cohorts import real_cohort

ONCE = Settings(repeats=1)


def aurocs(cohort, shuffles, settings=ONCE):
    table = leakage_audit(cohort, settings, shuffles)["leakage_audit"]
    assert ((table["low"] <= table["auroc"]) & (table["auroc"] <= table["high"])).all()
    return table.set_index(["labels", "model", "protocol"])["auroc"].sort_index()


def test_selection_on_all_of_spain_makes_shuffled_labels_look_learnable():
    table = aurocs(real_cohort("pdac.spain"), shuffles=2)
    for model, least in (("random_forest", 0.72), ("moco_gcn", 0.6)):
        assert abs(table["shuffled", model, "strict"] - 0.5) < 0.15
        assert table["shuffled", model, "selection_on_all"] > least
        assert table["real", model, "selection_on_all"] > table["real", model, "strict"] > 0.7


def test_choosing_the_epoch_on_the_test_fold_inflates_a_score_without_signal():
    cohort = simulate_cohort(cases=16, controls=16, taxa=10, effect=0).cohort
    table = aurocs(cohort, shuffles=2)["shuffled", "moco_gcn"]
    assert table["selection_and_test_epoch"] > table["selection_on_all"]


def test_four_samples_of_one_taxon_score_a_half_throughout():
    cohort = Cohort("tiny", Samples.of(np.ones((4, 1))), pd.Series([0, 1, 0, 1]))
    assert aurocs(cohort, shuffles=1).tolist() == [0.5] * 10

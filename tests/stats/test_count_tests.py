from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.stats.count_tests import count_tests

P_COLUMNS = ["zibb_p", "zibb_constrained_p", "mcc_p"]


def test_the_kind_of_table_picks_the_tests():
    cohort = simulate_cohort(taxa=8).cohort
    fractions = replace(cohort, samples=Samples.of(cohort.samples.relative))
    on_counts, on_fractions = (count_tests(c, pd.DataFrame()) for c in (cohort, fractions))
    assert on_counts[P_COLUMNS].notna().all(axis=None)
    assert on_fractions.columns.tolist() == ["taxon", *on_counts.filter(like="mcc_")]
    assert_allclose(on_fractions["mcc_p"], on_counts["mcc_p"])


@pytest.mark.parametrize("redundant", [False, True])
def test_a_covariate_removes_its_confounding_and_leaves_a_real_effect(redundant):
    rng = np.random.default_rng(0)
    old = np.arange(200) % 2
    label = (rng.random(200) < 0.2 + 0.6 * old).astype(int)
    means = np.column_stack([20 + 60 * old, 20 + 40 * label, np.full((200, 6), 1000)])
    counts = pd.DataFrame(rng.poisson(means * rng.gamma(3, 1 / 3, means.shape)))
    cohort = Cohort("confounded", Samples.of(counts), pd.Series(label))
    covariates = pd.DataFrame({"old": old} | ({"young": 1 - old, "same": 3} if redundant else {}))
    raw, adjusted = (count_tests(cohort, table)[P_COLUMNS] for table in (counts[[]], covariates))
    assert (raw.iloc[0] < 1e-4).all() and (adjusted.iloc[0] > 0.01).all()
    assert (adjusted.iloc[1] < 1e-4).all()


def test_a_covariate_that_is_the_label_leaves_nothing_significant():
    cohort = simulate_cohort(taxa=10, effect=3).cohort
    assert (count_tests(cohort, cohort.label.to_frame("same"))[P_COLUMNS] > 0.5).all(axis=None)


def test_many_idle_covariates_leave_an_effect_to_be_found():
    rng = np.random.default_rng(0)
    label = np.arange(120) % 2
    amounts = rng.gamma(3, size=(120, 10)) * np.where(np.arange(10) == 0, 1 + label[:, None], 1)
    cohort = Cohort("idle", Samples.of(amounts), pd.Series(label))
    table = count_tests(cohort, pd.DataFrame(rng.normal(size=(120, 12))))
    assert table["mcc_q"][0] < 0.001 and table["mcc_direction"][0] == 1

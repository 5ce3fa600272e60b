from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.stats.meta_analysis import meta_analysis


def site(number, shift=0.0, size=40):
    """`steady` is 0.8 standard deviations higher in cases, and `varied` by `shift`."""
    generator, label = np.random.default_rng(number), np.arange(size) % 2
    logs = generator.normal(size=(size, 3)) + np.outer(label, [0.8, shift, 0])
    counts = pd.DataFrame(np.exp(logs), columns=["steady", "varied", f"only_{number}"])
    return Cohort(f"site{number}", Samples.of(counts.assign(rest=1e4)), pd.Series(label))


def test_a_cohorts_effect_is_hedges_g():
    cohort = site(0)
    logs = np.log10(cohort.samples.relative["steady"] + 1e-8).groupby(cohort.label)
    g = logs.mean().diff()[1] / np.sqrt(logs.var().mean()) * (1 - 3 / (4 * 38 - 1))
    pooled, effects = (table.set_index("taxon") for table in meta_analysis([cohort]).values())
    assert effects["effect"]["steady"] == pytest.approx(g)
    interval = ["effect", "low", "high"]
    assert_allclose(pooled.loc[effects.index, interval], effects[interval])
    assert pooled[["tau_squared", "i_squared"]].isna().all(axis=None)


def test_pooling_solves_the_paule_mandel_equation():
    pooled, effects = meta_analysis(
        [site(n, shift) for n, shift in enumerate([-1, 0, 1, 2])]
    ).values()
    row = pooled.set_index("taxon").loc["varied"]
    g, error = effects.query("taxon == 'varied'")[["effect", "standard_error"]].to_numpy().T

    def q(tau_squared):
        weights = 1 / (error**2 + tau_squared)
        return weights @ (g - np.average(g, weights=weights)) ** 2

    tau_squared = brentq(lambda value: q(value) - 3, 0, 10)
    weights = 1 / (error**2 + tau_squared)
    assert row["tau_squared"] == pytest.approx(tau_squared, rel=1e-4)
    assert row["effect"] == pytest.approx(np.average(g, weights=weights), rel=1e-4)
    assert row["high"] - row["effect"] == pytest.approx(1.96 / np.sqrt(weights.sum()), rel=1e-3)
    assert row["i_squared"] == pytest.approx(1 - 3 / q(0))
    assert row["hartung_knapp_p"] > row["p"]


def test_120_cohorts_recover_the_effect_and_its_heterogeneity():
    table = meta_analysis([site(n, (-1) ** n) for n in range(120)])["meta_analysis"]
    table = table.set_index("taxon")
    steady, varied = table.loc["steady"], table.loc["varied"]
    assert (steady["cohorts"], table["cohorts"]["only_7"]) == (120, 1)
    assert steady["effect"] == pytest.approx(0.8, abs=0.08)
    assert steady["i_squared"] < 0.3
    assert varied["q"] > 0.05
    assert varied["tau_squared"] == pytest.approx(1, abs=0.25)


def test_the_order_of_cohorts_does_not_matter():
    cohorts = [site(number) for number in range(3)]
    for name, table in meta_analysis(cohorts).items():
        pd.testing.assert_frame_equal(table, meta_analysis(cohorts[::-1])[name])


def test_a_cohort_added_twice_counts_once():
    cohort = simulate_cohort().cohort
    twice = meta_analysis([cohort, replace(cohort, name="twice")])["meta_analysis"]
    pd.testing.assert_frame_equal(twice, meta_analysis([cohort])["meta_analysis"])


def test_cohorts_that_agree_exactly_have_no_heterogeneity():
    # These profiles have too few taxa to be taken for copies.
    table = meta_analysis([site(0), replace(site(0), name="again")])["meta_analysis"]
    assert (table[["tau_squared", "i_squared"]] == 0).all(axis=None)

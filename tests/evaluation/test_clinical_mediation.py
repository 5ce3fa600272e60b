import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.examples.demo import COHORTS, demo_simulation
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.evaluation.clinical_mediation import clinical_mediation


def covariates_of(cohort, exposures=None, **settings):
    exposures = cohort.samples.exposures if exposures is None else exposures
    return clinical_mediation(cohort, exposures, Settings(**settings))["selected_covariates"]


@pytest.mark.parametrize("name", COHORTS)
def test_it_selects_the_demos_mediator_and_none_of_its_correlates(name):
    truth = demo_simulation(name)
    table = covariates_of(truth.cohort)
    assert table["variable"][table["selected"]].tolist() == [truth.mediator]
    assert table["low"][0] > 0 and table["converged"].all()


@pytest.mark.parametrize("effect", [0, 2])
def test_it_selects_nothing_where_no_mediator_is_planted(effect):
    table = covariates_of(simulate_cohort(taxa=60, effect=effect).cohort)
    assert "diet=vegetarian" in table["variable"].tolist() and not table["selected"].any()


def test_a_covariate_of_the_settings_is_adjusted_for_and_not_tested():
    table = covariates_of(demo_simulation("north").cohort, covariates=("inflammation",))
    assert "inflammation" not in table["variable"].tolist()
    assert abs(table["direct_effect"][0]) < 0.3


def test_repeated_samples_add_no_evidence():
    cohort = demo_simulation("north").cohort
    repeated = covariates_of(cohort[np.arange(100).repeat(3)], cohort.samples.exposures)
    pd.testing.assert_frame_equal(repeated, covariates_of(cohort))


def test_no_exposures_give_an_empty_table_with_its_columns():
    cohort = simulate_cohort(cases=2, controls=2, taxa=1).cohort
    full, empty = covariates_of(cohort), covariates_of(cohort, cohort.samples.exposures[[]])
    assert empty.empty and empty.dtypes.equals(full.dtypes)
    assert full["inclusion_probability"].between(0, 1).all()

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.evaluation.audits.exposure_predictability import (
    exposure_predictability,
    null_test,
)
from tests.evaluation.probes import with_variables
from tests.real_cohorts import real_cohort


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(cases=25, controls=25, taxa=30, effect=3).cohort


def predictability(cohort, repeats=2, **exposures):
    tables = exposure_predictability(with_variables(cohort, exposures), Settings(), repeats)
    return tables["exposure_predictability"].set_index("exposure")


def test_an_exposure_that_shapes_the_microbiome_is_found_and_noise_is_not(cohort):
    found = predictability(
        cohort, 12, diet=np.where(cohort.label, "vegan", "mixed"), coin=np.arange(50) % 2.0
    )
    assert found.q["diet"] < 0.01 < 0.05 < found.q["coin"]
    assert found.null_high["diet"] < found.auroc["diet"]
    assert found.null_auroc.tolist() == pytest.approx([0.5, 0.5], abs=0.09)
    assert found.positive.to_dict() == {"diet": "vegan", "coin": "1"}


def test_samples_without_the_exposure_play_no_part(cohort):
    values = cohort.label.astype(float).where(np.arange(50) < 30)
    with_gaps = predictability(cohort, drug=values)
    pd.testing.assert_frame_equal(with_gaps, predictability(cohort[np.arange(30)], drug=values))
    assert with_gaps.observed["drug"] == 30


def test_only_binary_exposures_have_rows_and_a_lone_subject_has_no_figures(cohort):
    rows = np.arange(50.0)
    found = predictability(cohort, age=rows, same=1.0, never=np.nan, lone=(rows == 0) * 1.0)
    assert found.index.tolist() == ["lone"]
    assert found.loc["lone", ["auroc", "p", "q"]].isna().all()
    assert list(predictability(cohort)) == list(found)


def test_p_holds_its_level_although_repeats_agree_with_each_other():
    generator = np.random.default_rng(0)
    observed = generator.normal(0.5, 0.07, 4000)
    p = np.array([null_test(mean, generator.normal(0.5, 0.07, 25))["p"] for mean in observed])
    assert (p < 0.05).mean() == pytest.approx(0.05, abs=0.01)
    assert (p < 0.005).mean() < 0.009


def test_diabetes_and_jaundice_show_in_the_spanish_microbiome():
    spain = real_cohort("pdac.spain")
    exposures = spain.samples.exposures.rename(columns=str.lower)
    found = predictability(spain, 5, **exposures[["diabetes", "jaundice"]])
    assert (found.low > 0.6).all()
    assert (found.q < 0.05).all()

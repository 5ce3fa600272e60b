from dataclasses import replace

import numpy as np

from microbiome_assets.cohorts.cohort import Records
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.stats.inputs.exposures import split_covariates


def test_a_cohorts_covariates_are_adjusted_for_beside_those_of_the_settings():
    cohort = simulate_cohort(taxa=10).cohort
    exposures = cohort.samples.exposures
    own = exposures[["age"]].assign(height=np.arange(100.0) % 7, same=1.0, copy=cohort.label)
    cohort = replace(cohort, records=Records(covariates=own.iloc[::-1]))
    tested, adjusted = split_covariates(cohort, exposures, Settings(covariates=("diet", "height")))
    assert sorted(adjusted) == ["age", "diet", "height"]
    assert adjusted["height"].equals(own["height"])
    assert set(tested) == set(exposures) - {"age", "diet"}

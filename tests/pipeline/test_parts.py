import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.pipeline.storage.parts import read_part, write_part


@pytest.mark.parametrize("held", [0, 0.02, 0.5])
def test_a_stored_cohort_comes_back_the_same_however_sparse(tmp_path, held):
    rng, ids = np.random.default_rng(0), [f"s{number}" for number in range(20)]
    values = rng.lognormal(size=(20, 50)) * (rng.random((20, 50)) < held)
    taxa = pd.DataFrame(values, ids).add_prefix("taxon")
    acids = taxa.iloc[:, ::-1].set_axis([f"acid{number}" for number in range(50)], axis=1)
    acids.iloc[3] = np.nan
    samples = Samples.of(taxa).with_view("acids", acids, "concentration")
    write_part(tmp_path, "cohort", Cohort("site", samples, pd.Series([0, 1] * 10, ids)))
    stored = read_part(tmp_path, "cohort").samples
    pd.testing.assert_frame_equal(stored.abundance, taxa)
    pd.testing.assert_frame_equal(stored.table("acids"), acids)

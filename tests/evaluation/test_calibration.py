import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from microbiome_assets.evaluation.frozen.calibration import calibration_rows


@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (-6, 2)])
def test_calibration_agrees_with_statsmodels_clustered_regression(shift, stretch):
    random, people = np.random.default_rng(0), np.arange(120) // 2
    truth = random.normal(size=60)[people] + random.normal(0, 0.3, 120)
    label, log_odds = (random.random(120) < expit(truth)).astype(int), shift + stretch * truth
    rows = pd.DataFrame({"label": label, "group": people, "probability": expit(log_odds)})
    designs = (np.ones((120, 1)), log_odds), (np.column_stack([np.ones(120), log_odds]), None)
    for (_, *found), (design, offset) in zip(calibration_rows(rows), designs, strict=True):
        fit = GLM(label, design, Binomial(), offset).fit(
            cov_type="cluster", cov_kwds={"groups": people}
        )
        assert found == pytest.approx([fit.params[-1], *fit.conf_int()[-1]], abs=1e-4)

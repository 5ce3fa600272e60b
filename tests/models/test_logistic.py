import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from microbiome_assets.models.calibration import LEAST_SLOPE, platt_line
from microbiome_assets.models.logistic import ridge_logistic


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [3, 300])
def test_matches_scikit_learn(width, dtype):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(80, width)), rng.uniform(0.1, 1, 80)
    label = (x[:, 0] + rng.normal(size=80) > 1).astype(int)
    theirs = LogisticRegression(C=0.5, tol=1e-10, max_iter=999).fit(x, label, weights)
    design = np.column_stack([np.ones(80), x]).astype(dtype)
    ours = ridge_logistic(design, label, weights, np.append(0, np.full(width, 2)))
    assert ours == pytest.approx(np.append(theirs.intercept_, theirs.coef_), abs=1e-3)


def test_converges_from_where_a_whole_step_overshoots():
    (intercept,) = ridge_logistic(np.ones((2, 1)), np.arange(2), np.ones(2), np.zeros(1), 8.0)
    assert intercept == pytest.approx(-8)


def test_calibration_is_at_its_optimum_with_one_far_case_among_many_controls():
    scores, label = np.append(np.linspace(0, 1, 5000), 1e3), np.arange(5001) // 5000
    slope, intercept = platt_line(scores, label)
    probability = expit(slope * scores + intercept)
    assert probability[-1] == pytest.approx(2 / 3, abs=1e-3)
    assert probability[:-1].mean() == pytest.approx(1 / 5002, rel=1e-2)


def test_scores_that_point_the_wrong_way_flatten_to_the_share_of_cases():
    scores, label = np.arange(40.0), (np.arange(40) < 10).astype(int)
    slope, intercept = platt_line(scores, label)
    assert slope * scores.std() == pytest.approx(LEAST_SLOPE)
    assert expit(slope * scores + intercept).mean() == pytest.approx(0.25, abs=0.01)

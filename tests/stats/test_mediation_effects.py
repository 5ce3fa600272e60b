import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from microbiome_assets.errors import UserError
from microbiome_assets.stats.basics.regression import fit_logistic
from microbiome_assets.stats.mediation_effects import bootstrap_weights, mediate
from tests.stats.spanish_study import reference, spain

R_NAMES = {"acme": "acme_avg", "ade": "ade_avg"}


@pytest.mark.parametrize("call", range(28))
def test_matches_r_mediation(call):
    expected, cohort = reference("spain_mediate").iloc[call], spain()
    pair = cohort.samples.exposures[expected.exposure], cohort.samples.relative[expected.species]
    x, m = pair if expected.direction == "exposure_to_species" else pair[::-1]
    model = expected.model
    effects = mediate(
        x,
        m,
        cohort.label,
        interaction=model == "lm_interaction",
        outcome_model="logistic" if model == "logit" else "linear",
    )
    assert len(effects) == 7
    for effect, row in effects.iterrows():
        name = R_NAMES.get(effect, effect)
        value, low, high, p = (expected[name + part] for part in ("", "_lo", "_hi", "_p"))
        # R simulates the mediator's noise, which cancels only in some linear effects.
        noise = 0.05 if model == "logit" else 0
        if model == "lm_interaction" and not effect.startswith("acme"):
            noise = 0.05 * abs(expected.b_xm) * expected.sigma_m / np.sqrt(107)
        assert row["value"] == pytest.approx(value, rel=1e-8, abs=noise)
        if model == "lm":
            assert_allclose(row[["low", "high"]], [low, high], atol=0.25 * (high - low))
        # Where an interval ends at 0 but for rounding, R's p counts the signs of rounding errors.
        if (model == "lm" or effect.startswith("acme")) and min(abs(low), abs(high)) > 1e-12:
            assert row["paper_p"] == pytest.approx(p, abs=4 * np.sqrt(p * (2 - p) / 500) + 0.005)
    if model == "logit":
        design = np.column_stack([np.ones(107), x, m])
        fitted = fit_logistic(design, cohort.label.to_numpy(), np.ones((1, 107)))[:, 0]
        assert_allclose(fitted, expected[["b0", "b_x", "b_m"]].astype(float), rtol=1e-4)


@pytest.fixture
def study():
    generator = np.random.default_rng(0)
    age = generator.normal(60, 10, size=200)
    x = generator.normal(size=200) + age / 20
    m = 0.8 * x + age / 30 + generator.normal(size=200)
    y = generator.random(200) < expit(0.4 * x + 0.5 * m + 0.1 * x * m - age / 12)
    return x, m, y.astype(float), age


@pytest.mark.parametrize("interaction", [False, True])
@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_effects_with_a_covariate_follow_their_definition(study, model, interaction):
    x, m, y, age = study

    def design(x, m):
        return np.column_stack(np.broadcast_arrays(1, age, x, m, x * m)[: 4 + interaction])

    first = sm.OLS(m, design(x, m)[:, :3]).fit()
    family = sm.families.Binomial() if model == "logistic" else sm.families.Gaussian()
    second = sm.GLM(y, design(x, m), family).fit()
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)

    def outcome(x, x_m):
        mean = first.predict(design(x_m, 0)[:, :3])
        values = [second.predict(design(x, mean + e * first.scale**0.5)).mean() for e in nodes]
        return np.average(values, weights=weights)

    effects = mediate(
        *study, interaction=interaction, outcome_model=model, contrast=(2, 3.5), resamples=20
    )["value"]
    expected = {
        "acme_control": outcome(2, 3.5) - outcome(2, 2),
        "acme_treated": outcome(3.5, 3.5) - outcome(3.5, 2),
        "ade_control": outcome(3.5, 2) - outcome(2, 2),
        "total": outcome(3.5, 3.5) - outcome(2, 2),
    }
    tolerance = 1e-4 if model == "logistic" else 1e-9
    assert_allclose(effects[list(expected)], list(expected.values()), atol=tolerance)
    assert effects["acme"] + effects["ade"] == pytest.approx(effects["total"])


def test_the_interval_is_that_of_refitting_resampled_rows(study):
    table = np.column_stack(study)
    resamples = [
        table.repeat(counts.astype(int), axis=0) for counts in bootstrap_weights(200, 40, 3)
    ]
    acme = [mediate(*rows.T, resamples=1).loc["acme", "value"] for rows in resamples[1:]]
    interval = mediate(*study, resamples=40, seed=3).loc["acme", ["low", "high"]]
    assert_allclose(interval, np.quantile(acme, [0.025, 0.975]))


def test_resamples_without_the_taxon_count_against_it_except_in_the_papers_p():
    exposed = np.arange(40) < 10
    ill = np.isin(np.arange(40), [0, 1, 20, 21, 22, 23])
    acme = mediate(exposed, np.eye(40)[0] * 1e-5, ill).loc["acme"]
    assert acme["paper_p"] < 0.01
    assert acme["p"] > 0.6


def test_bad_input_is_refused(study):
    x, m, y, _ = study
    with pytest.raises(UserError, match="missing values"):
        mediate(x, np.where(y == 1, np.nan, m), y)
    with pytest.raises(UserError, match="0 or 1"):
        mediate(x, m, y + 1, outcome_model="logistic")

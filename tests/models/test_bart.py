import numpy as np
import pytest
import stochtree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.stats.basics.auroc import auroc
from tests.real_cohorts import real_cohort
from tests.stats.spanish_study import reference

SHORT = {"burn_in": 30, "draws": 10, "thinning": 2}


def skewed():
    x = np.random.default_rng(0).normal(size=(80, 4)).round(1)
    return np.exp(3 * x), x[:, 0] > 0.3


def test_out_of_fold_probabilities_match_r():
    expected = reference("baxter_bart_oof")
    counts = real_cohort("crc_16s.baxter").samples.abundance.loc[expected["sample"].astype(str)]
    x, y, ours = counts.to_numpy(), expected["label"].to_numpy(), np.empty(len(expected))
    for fold in expected["fold"].unique():
        test = (expected["fold"] == fold).to_numpy()
        ours[test] = BartClassifier().fit(x[~test], y[~test]).predict_proba(x[test])[:, 1]
    assert 0.69 <= auroc(y, ours) <= 0.80
    for run in expected.filter(like="seed"):
        assert np.corrcoef(ours, expected[run])[0, 1] > 0.8


def test_the_plain_arrays_predict_what_stochtree_does(monkeypatch):
    sums, cached = [], stochtree.ForestSampler.get_cached_forest_predictions
    monkeypatch.setattr(
        stochtree.ForestSampler,
        "get_cached_forest_predictions",
        lambda sampler: sums.append(cached(sampler)) or sums[-1],
    )
    x, y = skewed()
    model = BartClassifier(**SHORT).fit(x, y)
    assert len(sums) == 30 + 10 * 2
    expected = ndtr(model.offset_ + np.array(sums[31::2])).mean(axis=0)
    assert_allclose(model.predict_proba(x)[:, 1], expected, atol=1e-12)


def test_the_posterior_is_that_of_stochtrees_own_loop():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.permutation(80) for _ in range(3)]).astype(float)
    y = x[:, 0] + rng.normal(0, 15, 80) > 52
    theirs = stochtree.BARTModel()
    theirs.sample(
        x,
        y.astype(float),
        num_gfr=0,
        num_burnin=100,
        num_mcmc=2000,
        general_params={
            "outcome_model": stochtree.OutcomeModel(outcome="binary", link="probit"),
            "sample_sigma2_global": False,
            "random_seed": 0,
        },
        mean_forest_params={
            "num_trees": 20,
            "sample_sigma2_leaf": False,
            "sigma2_leaf_init": 2.25 / 20,
        },
    )
    ours = BartClassifier(20, draws=500, thinning=4).fit(x, y).predict_proba(x)[:, 1]
    assert np.abs(ours - ndtr(theirs.y_hat_train).mean(axis=1)).mean() < 0.015


def test_the_seed_and_the_ranks_alone_decide_the_fit():
    x, y = skewed()
    first, logged, other = (
        BartClassifier(**SHORT, random_state=seed).fit(table, y).predict_proba(table)
        for table, seed in ((x, 1), (np.log(x), 1), (x, 2))
    )
    assert_array_equal(first, logged)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("x", [[[1.0], [2.0]], [[1.0]] * 12])
def test_two_samples_or_a_constant_give_middling_probabilities(x):
    probability = BartClassifier(**SHORT).fit(x, np.arange(len(x)) % 2).predict_proba(x)
    assert ((probability > 0.05) & (probability < 0.95)).all()

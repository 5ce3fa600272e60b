import numpy as np
import pytest
import stochtree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.stats.auroc import auroc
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
    sampler = stochtree.BARTModel()
    monkeypatch.setattr(stochtree, "BARTModel", lambda: sampler)
    x, y = skewed()
    ours = BartClassifier(**SHORT).fit(x, y).predict_proba(x)[:, 1]
    assert_allclose(ours, ndtr(sampler.y_hat_train).mean(axis=1), atol=1e-12)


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

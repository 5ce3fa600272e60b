from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.models.calibration import platt_line, threshold_at
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.ensemble.members import ExcessScore
from microbiome_assets.models.random_forest import RandomForest
from microbiome_assets.models.sharing import shared_fits
from microbiome_assets.stats.basics.auroc import auroc
from tests.real_cohorts import real_cohort

both_models = pytest.mark.parametrize("kind", [Ensemble, RandomForest])


@pytest.mark.parametrize(("kind", "low", "high"), [(Ensemble, 0.85, 1), (RandomForest, 0.77, 0.86)])
def test_spain_to_germany(kind, low, high):
    spain, germany = real_cohort("pdac.spain"), real_cohort("pdac.germany")
    model = kind().fit(spain.samples.view("microbiome"), spain.label)
    assert low < auroc(germany.label, model.predict_proba(germany.samples)[:, 1]) < high


@both_models
def test_what_gives_germany_away_is_named_and_unused(kind):
    germany = real_cohort("pdac.germany")
    model = kind().fit(germany.samples, germany.label)
    assert {"bmi", "ca19_9_raised"} <= set(model.left_out_)
    exposures = germany.samples.exposures[["age_over_65", "age", "gender"]]
    without = germany.samples.view("microbiome").with_tables({"exposome": exposures})
    assert (model.predict_proba(without) == model.predict_proba(germany.samples)).all()


@pytest.fixture(scope="module")
def old_and_new():
    return [
        simulate_cohort(cases=size, controls=size, taxa=60, effect=0.6, seed=seed).cohort
        for seed, size in enumerate((150, 500))
    ]


@both_models
@pytest.mark.parametrize("specificity", [0.6, 0.9])
def test_the_threshold_holds_on_new_controls(kind, specificity, old_and_new):
    old, new = old_and_new
    model = kind(specificity=specificity).fit(old.samples, old.label)
    cleared = model.predict(new.samples[new.label == 0]) == 0
    assert cleared.mean() == pytest.approx(specificity, abs=0.08)


def test_probabilities_hold_on_new_samples(old_and_new):
    old, new = old_and_new
    probability = Ensemble().fit(old.samples, old.label).predict_proba(new.samples)[:, 1]
    by_band = pd.DataFrame({"said": probability, "seen": new.label.to_numpy()})
    by_band = by_band.groupby(pd.qcut(probability, 5)).mean()
    assert np.ptp(by_band["seen"]) > 0.5
    assert by_band["said"].to_numpy() == pytest.approx(by_band["seen"].to_numpy(), abs=0.1)


def test_repeated_subjects_do_not_make_noise_look_like_signal():
    cohort = simulate_cohort(effect=0).cohort[np.arange(100).repeat(2)]
    samples = cohort.samples.view("microbiome+exposome")
    model = Ensemble().fit(samples, cohort.label)
    assert all(auroc(cohort.label, view.held_out_) < 0.65 for view in model.views_)
    unaware = Ensemble().fit(
        replace(samples, groups=pd.Series(range(200), samples.ids)), cohort.label
    )
    assert auroc(cohort.label, unaware.views_[0].held_out_) > 0.9


@both_models
def test_a_sample_scores_the_same_alone_and_in_any_column_order(kind):
    cohort = simulate_cohort(effect=0.5).cohort
    model = kind().fit(cohort.samples, cohort.label)
    mirrored = cohort.samples.with_tables({"microbiome": cohort.samples.abundance.iloc[:, ::-1]})
    alone = np.vstack([model.predict_proba(mirrored[[row]]) for row in range(8)])
    assert (alone == model.predict_proba(cohort.samples)[:8]).all()


def test_each_view_is_fitted_once_for_all_inputs():
    cohort = simulate_cohort().cohort
    with shared_fits():
        microbiome, exposome, both, with_markers = (
            Ensemble().fit(cohort.samples.view(inputs), cohort.label).views_
            for inputs in cohort.samples.available_inputs
        )
    assert microbiome[0] is both[0] is with_markers[0]
    assert exposome[0] is both[1] is not with_markers[1]


def odd_cohorts():
    rng, label = np.random.default_rng(0), np.arange(12) % 2
    table = rng.random((12, 3))
    useless = pd.DataFrame({"empty": np.nan, "same": 1.0, "id": map(str, range(12))})
    return {
        "two samples": (table[:2], label[:2]),
        "one case": (table, np.arange(12) == 0),
        "one taxon": (table[:, :1], label),
        "all zero": (table * 0, label),
        "a taxon each": (np.eye(12), label),
        "useless variables": (Samples.of(table, useless).view("exposome"), label),
        "no columns": (table[:, :0], label),
        "one subject": (Samples.of(table, groups=pd.Series(["a"] * 12)), label),
        "a subject a class": (Samples.of(table, groups=pd.Series(label)), label),
    }


@both_models
@pytest.mark.parametrize("name", odd_cohorts())
@pytest.mark.filterwarnings("error")
def test_odd_cohorts_get_probabilities(kind, name):
    samples, label = odd_cohorts()[name]
    model = kind().fit(samples, label)
    assert (np.abs(model.predict_proba(samples) - 0.5) <= 0.5).all()
    assert np.isfinite(model.threshold_)


@both_models
def test_labels_may_be_text_but_need_both_classes(kind):
    cohort = simulate_cohort(effect=3).cohort
    names = cohort.label.map({0: "healthy", 1: "ill"})
    assert kind().fit(cohort.samples, names).score(cohort.samples, names) > 0.9
    with pytest.raises(UserError, match="cases and controls"):
        kind().fit(cohort.samples, cohort.label * 0)


def test_the_excess_score_finds_cases_that_each_hold_few_of_many_rare_taxa():
    rng, label = np.random.default_rng(0), np.arange(400) % 2
    x = (rng.random((400, 100)) < np.where(label, 0.04, 0.004)[:, None]).astype(float)
    score = ExcessScore().fit(x[:200], label[:200]).decision_function(x[200:])
    assert auroc(label[200:], score) > 0.9


def test_platt_recovers_a_known_line_and_flattens_a_reversed_one():
    rng = np.random.default_rng(0)
    scores = rng.normal(3, 2, 20_000)
    label = (rng.random(20_000) < expit(0.7 * scores - 2)).astype(int)
    assert platt_line(scores, label) == pytest.approx((0.7, -2), abs=0.06)
    assert 0 < platt_line(-scores, label)[0] < 0.02


def test_controls_that_tie_at_the_threshold_are_cleared():
    assert 0.2 < threshold_at(0.9, np.array([0.2] * 30 + [np.nan])) < 0.2001


@pytest.mark.parametrize("lowest", [0, -1])
@pytest.mark.parametrize("controls", [1, 2, 10, 40])
def test_the_excess_scores_limits_are_the_controls_quantiles_however_rare(lowest, controls):
    rng, label = np.random.default_rng(0), np.repeat([0, 1], [controls, 5])
    held = rng.random((len(label), 200)) < rng.random(200)
    x = rng.uniform(lowest, 1, held.shape) * held
    places = np.rint(np.multiply((0.1, 0.8, 0.97), controls - 1)).astype(int)
    limits = ExcessScore((0.1, 0.8, 0.97)).fit(x, label).limits_
    np.testing.assert_array_equal(limits, np.sort(x[:controls], axis=0)[places])

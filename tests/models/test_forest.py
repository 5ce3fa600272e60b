import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import datasets, ensemble
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from microbiome_assets.models import ForestClassifier, ForestRegressor
from microbiome_assets.models.forest.cuts import MOST_SORTED, sorting_networks
from microbiome_assets.models.preparation import TaxonFilter
from tests.real_cohorts import real_cohort


@pytest.mark.parametrize("kind", [ForestClassifier, ForestRegressor])
def test_scikit_learn_estimator_checks(kind):
    results = check_estimator(kind(30), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_predicts_spain_as_well_as_scikit_learn():
    spain = real_cohort("pdac.spain")
    x, y = TaxonFilter().fit_transform(spain.samples), spain.label.to_numpy()
    ours = ForestClassifier(4000, oob_score=True, random_state=0).fit(x, y)
    theirs = ensemble.RandomForestClassifier(1200, oob_score=True, random_state=0).fit(x, y)
    scores = [forest.oob_decision_function_[:, 1] for forest in (ours, theirs)]
    assert roc_auc_score(y, scores[0]) > roc_auc_score(y, scores[1]) - 0.02
    assert np.corrcoef(*scores)[0, 1] > 0.95
    assert np.corrcoef(ours.feature_importances_, theirs.feature_importances_)[0, 1] > 0.95


def test_predicts_ten_classes_about_as_well_as_scikit_learn():
    x, y = datasets.load_digits(return_X_y=True)
    ours = ForestClassifier(100, oob_score=True, random_state=0).fit(x, y)
    theirs = ensemble.RandomForestClassifier(100, oob_score=True, random_state=0).fit(x, y)
    assert ours.oob_score_ > theirs.oob_score_ - 0.01


@pytest.mark.parametrize(
    ("splitter", "peer"),
    [("best", ensemble.RandomForestRegressor), ("random", ensemble.ExtraTreesRegressor)],
)
def test_regresses_as_well_as_scikit_learn(splitter, peer):
    x, y = datasets.make_friedman1(400, random_state=0)
    settings = {"min_samples_leaf": 3, "oob_score": True, "random_state": 0}
    ours = ForestRegressor(200, splitter=splitter, **settings).fit(x, y)
    theirs = peer(200, bootstrap=True, **settings).fit(x, y)
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.02)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.03)


@given(
    seed=st.integers(0, 999),
    values=st.sampled_from([2, 9, 500]),
    leaf=st.integers(1, 20),
    # Nodes that are sorted in lanes and that are not, with lanes to spare and without.
    n=st.sampled_from([90, MOST_SORTED, MOST_SORTED + 1]),
    width=st.sampled_from([2, 4, 17]),
)
def test_the_first_cut_is_the_best_one(seed, values, leaf, n, width):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(values, size=(n, width)).astype(float), rng.normal(size=n)
    # One group, so that the bootstrap holds every sample once.
    limit = {"min_samples_leaf": leaf} if seed % 2 else {"min_weight_fraction_leaf": leaf / (n + 1)}
    forest = ForestRegressor(1, min_samples_split=n, random_state=seed, **limit)
    stump = DecisionTreeRegressor(max_depth=1, **limit).fit(x, y)
    assert forest.fit(x, y, np.zeros(n)).predict(x) == pytest.approx(stump.predict(x))


def test_the_networks_sort_every_size():
    pairs, first = sorting_networks()
    for size in (*range(2, 40), 63, 64, 65, 100, 129, 200, MOST_SORTED):
        keys = np.random.default_rng(size).random((size, 50))
        expected = np.sort(keys, axis=0)
        for pair in pairs[first[size] : first[size + 1]]:
            keys[pair] = np.sort(keys[pair], axis=0)
        assert (keys == expected).all()


@given(
    column=arrays(float, st.integers(1, 40), elements=st.floats(-1e300, 1e300), unique=True),
    seed=st.integers(0, 99),
)
def test_a_full_tree_separates_any_distinct_values(column, seed):
    x, y = column[:, None], np.random.default_rng(seed).integers(3, size=len(column))
    assert (ForestClassifier(1, random_state=seed).fit(x, y, y * 0).predict(x) == y).all()


def test_more_distinct_values_than_ranks():
    x = np.random.default_rng(0).random((9000, 1))
    forest = ForestRegressor(3, random_state=0).fit(x, x[:, 0])
    assert forest.predict(x) == pytest.approx(x[:, 0], abs=0.003)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_threads_and_batches_change_nothing(monkeypatch, splitter):
    monkeypatch.setenv("MICROBIOME_ASSETS_CORES", "3")
    x, y = datasets.make_friedman1(60, random_state=0)
    one, *others = (
        ForestRegressor(600, splitter=splitter, oob_score=True, random_state=1, n_jobs=n).fit(x, y)
        for n in (None, 2, -1)
    )
    for other in others:
        assert (one.oob_prediction_ == other.oob_prediction_).all()
        assert (one.feature_importances_ == other.feature_importances_).all()
        assert one.predict(x)[7] == other.predict(x[7:8])[0]


def test_a_subjects_twin_does_not_vote_for_it_out_of_bag():
    rng = np.random.default_rng(0)
    subject = np.arange(160) // 2
    x, y = rng.random((80, 10))[subject], rng.integers(2, size=80)[subject]
    forest = ForestClassifier(2000, oob_score=True, random_state=0)
    assert forest.fit(x, y).oob_score_ > 0.95
    grouped = forest.fit(x, y, subject).oob_decision_function_
    without_twins = forest.fit(x[::2], y[::2]).oob_decision_function_
    assert grouped[::2] == pytest.approx(without_twins, abs=0.08)


def test_class_weights_set_the_shares_of_a_leaf():
    x, y = np.zeros((40, 1)), np.arange(40) < 10
    for class_weight, share in ((None, 0.25), ("balanced", 0.5), ({False: 1, True: 9}, 0.75)):
        forest = ForestClassifier(1, class_weight=class_weight).fit(x, y, np.zeros(40))
        assert forest.predict_proba(x[:1])[0, 1] == pytest.approx(share)


def test_max_samples_sets_how_many_are_out_of_bag():
    x, y = datasets.make_classification(400, random_state=0)
    forest = ForestClassifier(1, max_samples=0.5, oob_score=True, random_state=0).fit(x, y)
    in_bag = np.isnan(forest.oob_decision_function_[:, 1])
    assert in_bag.mean() == pytest.approx(1 - np.exp(-0.5), abs=0.04)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_estimators": 0},
        {"max_features": "many"},
        {"max_samples": 1.5},
        {"min_samples_leaf": 0},
        {"splitter": "good"},
        {"class_weight": {0: 0, 1: 1}},
    ],
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises((TypeError, ValueError), match=next(iter(setting))):
        ForestClassifier(**setting).fit([[0], [1]], [0, 1])

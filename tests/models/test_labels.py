"""Labels as users have them: words, and pandas objects in any order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.models.aucrf import AUCRF
from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.models.forest import ForestClassifier, ForestRegressor
from microbiome_assets.models.hfe import HFE
from microbiome_assets.models.labels import cases_and_controls
from microbiome_assets.models.mhtp.selection import AssociationSelector, MicrobiomeSelector
from microbiome_assets.models.registry import make_model

COHORT = simulate_cohort(cases=20, controls=20, taxa=20, effect=4, seed=0).cohort
TABLE, LABEL = COHORT.samples.relative, COHORT.label
SHUFFLED = LABEL.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("control", "case"),
    [
        ("healthy", "CRC"),
        ("Healthy controls", "adenoma"),
        ("CTR", "CRC"),
        ("non-IBD", "IBD"),
        ("volunteer", "Case"),
        ("no", "yes"),
        ("0", "1"),
        (False, True),
        (1, 2),
    ],
)
def test_the_case_is_told_by_its_meaning(control, case):
    for labels in ([case, control], [control, case]):
        classes, label = cases_and_controls(np.eye(2), labels)
        assert (classes.tolist(), classes[label].tolist()) == ([control, case], labels)


@pytest.mark.parametrize(
    "labels", [["CD", "UC"], ["healthy", "control"], ["triple negative", "luminal"]]
)
def test_doubtful_words_need_the_case_named(labels):
    with pytest.raises(UserError, match="case="):
        cases_and_controls(np.eye(2), labels)
    assert cases_and_controls(np.eye(2), labels, labels[0])[1].tolist() == [1, 0]
    with pytest.raises(UserError, match="not a label"):
        cases_and_controls(np.eye(2), labels, "other")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABEL.add_prefix("x"), "matched by sample id"),
        (LABEL.iloc[1:], f"lack '{LABEL.index[0]}'"),
        (pd.concat([LABEL, LABEL.iloc[:1]]), "twice"),
        (LABEL.where(LABEL == 1), "20 of 40 samples have no label"),
    ],
)
def test_labels_that_do_not_fit_the_samples_are_refused(labels, message):
    with pytest.raises(UserError, match=message):
        cases_and_controls(TABLE, labels)


def test_row_numbers_pair_by_position_only_where_they_match_nothing():
    with pytest.warns(UserWarning, match="row order"):
        assert_array_equal(cases_and_controls(TABLE, LABEL.reset_index(drop=True))[1], LABEL)
    table, label = TABLE.reset_index(drop=True), LABEL.reset_index(drop=True)
    assert_array_equal(cases_and_controls(table, label.iloc[::-1])[1], LABEL)
    assert_array_equal(cases_and_controls(table.iloc[::-3], label)[1], LABEL.iloc[::-3])
    assert_array_equal(cases_and_controls(table.to_numpy(), SHUFFLED)[1], SHUFFLED)


def test_what_is_no_table_of_numbers_is_refused():
    for given in (COHORT, TABLE.reset_index()):
        with pytest.raises(UserError, match="table of numbers"):
            Samples.of(given)


def test_variables_and_groups_are_matched_by_id():
    exposures, groups = COHORT.samples.exposures, COHORT.samples.groups
    samples = Samples.of(TABLE, exposures.iloc[:0:-1], groups=groups.iloc[::-1])
    assert samples.exposures.iloc[1:].equals(exposures.iloc[1:])
    assert samples.exposures.iloc[0].isna().all()
    assert samples.groups.tolist() == groups.tolist()
    for strangers in (exposures.add_prefix("x", axis=0), exposures.reset_index()):
        with pytest.raises(UserError, match="exposures are matched by sample id"):
            Samples.of(TABLE, strangers)


@pytest.mark.parametrize(
    "estimator",
    [
        ForestClassifier(10, random_state=0),
        ForestRegressor(10, random_state=0),
        BartClassifier(10, burn_in=20, draws=5, thinning=1),
        AUCRF(20),
        AssociationSelector(),
        HFE(),
        MicrobiomeSelector(None, auc_tolerance=0, max_p=0.05),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_parts_of_models_match_labels_by_id_too(estimator):
    plain, shuffled = (clone(estimator).fit(TABLE, y) for y in (LABEL.to_numpy(), SHUFFLED))
    if hasattr(estimator, "score"):
        assert shuffled.score(TABLE, SHUFFLED) == plain.score(TABLE, LABEL.to_numpy()) > 0.5
    else:
        assert_array_equal(shuffled.transform(TABLE), plain.transform(TABLE))


@pytest.mark.parametrize("words", [("healthy", "CRC"), ("control", "tumour")])
def test_scikit_learns_auroc_is_the_right_way_up_with_any_words(words):
    cohort = simulate_cohort(effect=3, taxa=30).cohort
    labels = np.array(words)[cohort.label]
    model = make_model("ridge")
    assert cross_val_score(model, cohort.samples.abundance, labels, scoring="roc_auc").mean() > 0.7


def test_a_cohort_matches_its_label_by_id():
    cohort = simulate_cohort(taxa=10).cohort
    assert Cohort("a", cohort.samples, cohort.label.iloc[::-1]).label.equals(cohort.label)
    mask = (cohort.label == 1).iloc[::-1]
    assert cohort[mask].label.all()
    assert digest(cohort[::-1].in_order()) == digest(cohort.in_order())

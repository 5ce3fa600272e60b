import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.splits import make_folds, shuffle_labels

# Each subject is the list of its samples' labels.
studies = st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=4), min_size=2, max_size=30)


def cohort_of(subjects):
    label = [status for subject in subjects for status in subject]
    ids = pd.Index([f"s{row}" for row in range(len(label))])
    groups = pd.Series([f"p{n}" for n, subject in enumerate(subjects) for _ in subject], ids)
    samples = Samples.of(pd.DataFrame({"taxon": 1.0}, ids), groups=groups)
    return Cohort("study", samples, pd.Series(label, ids))


def smaller_class(subjects):
    return min(sum(status in subject for subject in subjects) for status in (0, 1))


def named(cohort, folds):
    return [(list(cohort.samples.ids[f.train]), list(cohort.samples.ids[f.test])) for f in folds]


@given(studies, st.integers(2, 10))
def test_folds_keep_subjects_whole_and_hold_both_classes(subjects, wanted):
    assume(smaller_class(subjects) >= 2)
    cohort = cohort_of(subjects)
    folds = make_folds(cohort, Settings(folds=wanted, repeats=2))
    assert len(folds) == 2 * min(wanted, smaller_class(subjects))
    for fold in folds:
        train, test = cohort[fold.train], cohort[fold.test]
        assert not set(train.samples.groups) & set(test.samples.groups)
        assert len(train) + len(test) == len(cohort)
        assert set(train.label) == set(test.label) == {0, 1}
    for repeat in (0, 1):
        tested = np.concatenate([fold.test for fold in folds if fold.repeat == repeat])
        assert sorted(tested) == list(range(len(cohort)))


@given(studies, st.integers(0, 100))
def test_row_order_changes_neither_folds_nor_shuffles(subjects, seed):
    assume(smaller_class(subjects) >= 2)
    cohort, settings = cohort_of(subjects), Settings(repeats=1)
    moved = cohort[np.random.default_rng(seed).permutation(len(cohort))]
    assert named(cohort, make_folds(cohort, settings)) == named(moved, make_folds(moved, settings))
    assert shuffle_labels(cohort, 1).label.to_dict() == shuffle_labels(moved, 1).label.to_dict()


def test_folds_are_stratified():
    cohort = cohort_of([[1]] * 57 + [[0]] * 50)
    for fold in make_folds(cohort, Settings()):
        assert cohort.label.iloc[fold.test].sum() in (14, 15)
        assert len(fold.test) in (26, 27)


def test_repeats_and_seeds_give_other_folds():
    cohort = cohort_of([[1]] * 20 + [[0]] * 20)
    folds = make_folds(cohort, Settings(seed=0)) + make_folds(cohort, Settings(seed=1))
    assert len({tuple(fold.test) for fold in folds}) == 40


@pytest.mark.parametrize("cases", [[], [[1]], [[1, 1, 1]]])
def test_a_class_of_one_subject_is_refused(cases):
    with pytest.raises(UserError, match="at least two subjects"):
        make_folds(cohort_of([[0]] * 10 + cases), Settings())


@given(studies, st.integers(0, 100))
def test_a_shuffle_keeps_the_number_of_subjects_of_each_kind(subjects, seed):
    cohort = cohort_of(subjects)
    before, after = (
        sorted(c.label.groupby(c.samples.groups).mean())
        for c in (cohort, shuffle_labels(cohort, seed))
    )
    assert before == after


@pytest.mark.parametrize("subjects", [[[1, 1]] * 200 + [[0, 0]] * 200, [[1, 0]] * 400])
def test_a_shuffle_is_unrelated_to_the_real_labels(subjects):
    cohort = cohort_of(subjects)
    assert (shuffle_labels(cohort, 0).label == cohort.label).mean() == pytest.approx(0.5, abs=0.08)

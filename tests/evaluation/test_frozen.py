"""What a saved model makes of a tested cohort's people and variables."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import microbiome_assets as ma
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.frozen.reading import as_model_reads
from microbiome_assets.evaluation.frozen.scoring import LOCAL_CONTROL, score_frozen
from microbiome_assets.evaluation.frozen.training import recognising
from microbiome_assets.models.saving import save_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OLD, NEW = (simulate_cohort(cases=20, controls=20, taxa=60, seed=seed).cohort for seed in (0, 1))
AGES, SEXES = list(range(46, 86)), ["male", "female"] * 20
OVER_65, IS_MALE = [float(age > 65) for age in AGES], [1.0, 0.0] * 20
MADE = [
    {"name": "sex", "recode": {"male": "1", "female": "0"}},
    {"name": "age", "above": 65},
    {"name": "smoker", "recode": {"1": "0", "2": "1"}},
    {"name": "weight"},
]


def cohort_of(source, columns, taxa=None, **keys):
    taxa = source.samples.abundance if taxa is None else taxa
    people = pd.DataFrame({"dx": source.label.map({1: "ill", 0: "well"}), **columns}, taxa.index)
    return ma.Cohort.from_frames(taxa, people, label="dx", case="ill", control="well", **keys)


@cache
def model():
    shuffled = np.random.default_rng(0).permutation
    columns = {"sex": SEXES, "age": AGES, "smoker": [1, 2] * 20, "weight": AGES}
    cohort = cohort_of(OLD, {n: shuffled(v) for n, v in columns.items()}, exposures=MADE)
    return ma.Predictor.of(ma.make_model("ensemble").fit(cohort.samples, cohort.label), cohort)


def read(columns, variable, **keys):
    cohort = cohort_of(NEW, columns, exposures=[variable], **keys)
    return as_model_reads(model(), cohort)[0].variables[variable["name"]].tolist()


@pytest.mark.parametrize(
    ("columns", "variable", "expected"),
    [
        ({"sex": SEXES}, {"recode": {"male": "0", "female": "1"}}, IS_MALE),
        ({"sex": SEXES}, {}, IS_MALE),
        ({"sex": ["hombre", "mujer"] * 20}, {"recode": {"hombre": "1", "mujer": "0"}}, IS_MALE),
        ({"sex": [0, 1] * 20}, {"recode": {"0": "1", "1": "0"}}, IS_MALE),
        ({"age": AGES}, {}, OVER_65),
        ({"age": AGES}, {"above": 60}, OVER_65),
        ({"age": [12 * age for age in AGES]}, {"above": 780}, OVER_65),
        ({"age": OVER_65}, {}, OVER_65),
        ({"smoker": [2, 1] * 20}, {}, [1, 0] * 20),
        ({"smoker": [1, 0] * 20}, {}, [1, 0] * 20),
        ({"smoker": [1, 2] * 20}, {"recode": {"2": "0"}}, [1, 0] * 20),
        ({"smoker": [1, 2] * 20, "now": ["yes", "no"] * 20}, {"column": "now"}, [1, 0] * 20),
        ({"sex": ["H", "M"] * 20}, {"recode": {"H": "1", "M": "0"}}, IS_MALE),
        ({"weight": AGES}, {"above": 60}, AGES),
        ({"weight": [2.2 * kg for kg in AGES], "kg": AGES}, {"column": "kg"}, AGES),
    ],
)
def test_a_variable_reaches_the_model_in_its_own_terms(columns, variable, expected):
    assert read(columns, {"name": next(iter(columns))} | variable) == expected


def test_the_cohorts_marks_for_a_gap_hold_for_the_models_recipe():
    values = read({"age": [999, *AGES[1:]]}, {"name": "age"}, missing=["999"])
    np.testing.assert_array_equal(values, [np.nan, *OVER_65[1:]])


def test_a_column_that_the_model_cuts_is_refused_in_another_unit():
    months = {"age": [12 * age for age in AGES]}
    with pytest.raises(UserError, match="runs from"):
        ma.evaluate(model(), cohort_of(NEW, months, exposures=["age"]))
    with pytest.raises(UserError, match="cuts the column 'age' at 65"):
        model().predict(NEW.samples.abundance, pd.DataFrame(months, NEW.samples.ids))


def test_a_word_with_two_meanings_is_refused_where_the_recipe_cannot_be_used():
    variable = {"name": "sex", "column": "gender", "recode": {"male": "0", "female": "1"}}
    with pytest.raises(
        UserError, match="'gender' has 'female', and the model's training made it 0"
    ):
        read({"gender": SEXES}, variable)
    assert read({"gender": SEXES}, variable | {"recode": MADE[0]["recode"]}) == IS_MALE


def rerun(cohort):
    taxa, random = cohort.samples.abundance.copy(), np.random.default_rng(0)
    taxa[:] = [random.multinomial(r.sum(), r / r.sum()) for r in taxa.to_numpy()]
    return cohort_of(cohort, {}, taxa)


def saved_without_sketches(predictor, folder):
    training = {name: own for name, own in vars(predictor.training).items() if "sketch" not in name}
    local = {name: own for name, own in predictor.local.items() if "sketch" not in name}
    save_model(vars(predictor) | {"training": training, "local": local}, folder)
    return ma.Predictor.load(folder)


@pytest.mark.parametrize("use", [ma.evaluate, ma.local_threshold])
def test_a_table_of_reruns_alone_is_no_test(use, tmp_path):
    model().save(tmp_path / "model")
    with pytest.raises(UserError, match=r"^(\d+) of the cohort's \1 people"):
        use(tmp_path / "model", rerun(OLD))


def test_reruns_of_the_controls_of_a_local_threshold_are_left_out(tmp_path):
    ma.local_threshold(model(), cohort_of(NEW, {})).save(tmp_path / "model")
    seen = score_frozen(ma.Predictor.load(tmp_path / "model"), rerun(NEW)).seen
    assert seen == dict.fromkeys(NEW.samples.ids[NEW.label == 0], LOCAL_CONTROL)


def test_a_model_without_sketches_knows_copies_and_learns_reruns_from_its_tables(tmp_path):
    site = cohort_of(NEW, {})
    older = saved_without_sketches(ma.local_threshold(model(), site), tmp_path / "model")
    assert len(score_frozen(older, site).seen) == 20
    with pytest.raises(UserError, match="40 of the cohort's 40 people"):
        ma.evaluate(recognising(older, [OLD.samples.abundance]), rerun(OLD))


@pytest.mark.parametrize("use", [ma.evaluate, ma.local_threshold])
def test_the_reruns_in_a_training_table_do_not_pass_for_new_people(use, tmp_path):
    taxa, random = OLD.samples.abundance.copy(), np.random.default_rng(0)
    rows = [*np.flatnonzero(OLD.label == 1)[:4], *np.flatnonzero(OLD.label == 0)[:4]]
    taxa.iloc[rows] = [random.multinomial(r.sum(), r / r.sum()) for r in taxa.to_numpy()[rows]]
    with pytest.raises(UserError, match="so it is no test"):
        use(saved_without_sketches(model(), tmp_path / "model"), cohort_of(OLD, {}, taxa))


def test_the_controls_of_a_local_threshold_leave_a_few_cases_a_test():
    site = cohort_of(NEW, {})
    local = ma.local_threshold(model(), site)
    few = site[(site.label == 0) | (site.label.cumsum() <= 4)]
    assert ma.evaluate(local, few).word == "rates_only"


def test_refused_and_unusual_samples_are_told_apart():
    weights = [*AGES[:-2], 200, 90_000]
    found = score_frozen(model(), cohort_of(NEW, {"weight": weights, "sex": SEXES}))
    assert list(found.refused) == [NEW.samples.ids[-1]] and not found.seen
    assert found.refused[NEW.samples.ids[-1]].startswith("refused by the model: weight = 90000")
    assert found.as_predicted.query("is_unusual")["sample_id"].tolist() == [NEW.samples.ids[-2]]

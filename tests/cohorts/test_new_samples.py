import pandas as pd
import pytest

from microbiome_assets.cohorts.formats.profiles import Hints
from microbiome_assets.cohorts.manifest import Manifest
from microbiome_assets.cohorts.new_samples import read_new_samples
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import GENERA, counts, written


def recipes(*exposures, **reading):
    label = {"column": "status", "case": "a", "control": "b"}
    return Manifest(
        version=1, abundance="a", label=label, exposures=exposures, markers="fit", **reading
    ).recipes()


RECIPES = recipes("old", "smoker", "diet") + recipes(
    {"name": "old", "column": "age", "above": 65}, {"name": "smoker", "recode": {"daily": 1}}
)


def test_variables_come_raw_or_under_their_final_names(tmp_path):
    table = written(tmp_path, counts(3).T.add_suffix("_profile").to_csv())
    raw = pd.DataFrame({"id": ["P01", "P00"], "Age": [70, 60], "smoker": ["daily", "no"]})
    final = pd.DataFrame({"old": [1, 0], "smoker": [1, 0]}, ["P01", "P00"])
    for metadata in (raw, final):
        samples, source = read_new_samples(table, metadata, recipes=RECIPES)
        assert samples.exposures.iloc[:2].to_dict("list") == {"old": [0, 1], "smoker": [0, 1]}
        assert samples.table(MARKERS).columns.empty
        assert source["without_metadata"] == ["P02_profile"]


def test_one_sample_is_typed_as_the_training_samples_were():
    metadata = pd.DataFrame({"diet": ["No"]}, ["P00"])
    samples, _ = read_new_samples(counts(1), metadata, recipes=RECIPES, kinds={"diet": "category"})
    assert samples.exposures["diet"].tolist() == ["no"]


def test_the_rank_of_the_model_is_applied():
    samples, source = read_new_samples(counts(2), rank="genus")
    assert (tuple(samples.abundance), source["scale"]) == (GENERA, "counts")


def test_a_code_that_the_cohorts_use_differently_is_refused():
    both = [r for code in ("m", "f") for r in recipes({"name": "sex", "recode": {"1": code}})]
    with pytest.raises(UserError, match="different meanings"):
        read_new_samples(counts(1), pd.DataFrame({"sex": [1]}, ["P00"]), recipes=both)


def read_value(value, recipes, **options):
    metadata = pd.DataFrame({recipes[0]["column"]: [value]}, ["P00"])
    return read_new_samples(counts(1), metadata, recipes=recipes, **options)[0].exposures.iloc[0, 0]


def test_a_code_that_one_cohort_recodes_and_another_keeps_is_refused():
    both = recipes("smoker") + recipes({"name": "smoker", "recode": {"1": 0, "2": 1}})
    with pytest.raises(UserError, match="different meanings"):
        read_value(1, both)
    assert [read_value(value, both) for value in (0, 2, "yes")] == [0, 1, 1]


def test_a_column_that_the_cohorts_cut_differently_is_refused():
    both = recipes({"name": "age", "above": 65}) + recipes("age")
    with pytest.raises(UserError, match="different thresholds"):
        read_value(1, both)


def test_any_cohorts_word_for_missing_is_missing():
    assert pd.isna(read_value(999, recipes("age") + recipes("age", missing="999")))


def test_the_users_decimal_mark_settles_the_metadata_too():
    with pytest.raises(UserError, match="--decimal"):
        read_value("23,456", recipes("bmi"))
    assert read_value("23,456", recipes("bmi"), hints=Hints(decimal="comma")) == 23.456


def test_metadata_of_other_samples_is_refused():
    with pytest.raises(UserError, match="no sample ids in common"):
        read_new_samples(counts(1), pd.DataFrame({"age": [1]}, ["Q"]), recipes=RECIPES)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import (
    ALL_VIEWS,
    BOTH_VIEWS,
    CLINICAL,
    EXPOSOME,
    MARKERS,
    MICROBIOME,
)
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.single_variables import single_variables
from microbiome_assets.evaluation.splits import Fold, make_folds
from microbiome_assets.evaluation.validation import cross_validate, train_models, validate
from microbiome_assets.models.random_forest import RandomForest
from microbiome_assets.models.registry import DEFAULT_MODELS
from tests.evaluation.probes import Probe, aurocs, with_samples, with_variables
from tests.real_cohorts import real_cohort

ONCE = Settings(repeats=1, folds=2)
FOREST = ["random_forest"]
PROBE = {("probe", MICROBIOME): Probe(threshold=0.7)}


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(cases=40, controls=40, taxa=40, effect=2.5).cohort


@pytest.fixture(scope="module")
def tables(cohort):
    return validate(cohort, ONCE, FOREST)


def test_the_kept_predictions_give_the_metrics(cohort, tables):
    predictions = tables["predictions"]
    assert list(predictions.inputs.unique()) == cohort.samples.available_inputs
    assert (predictions.groupby(["inputs", "sample_id"]).size() == 1).all()
    assert (predictions.groupby("sample_id").fold.nunique() == 1).all()
    assert predictions.label.tolist() == cohort.label[predictions.sample_id].tolist()
    pd.testing.assert_frame_equal(summarise(predictions), tables["validation_metrics"])


def test_added_value_credits_the_view_that_holds_the_signal(tables):
    scores = aurocs(tables["validation_metrics"], "inputs").value
    added = aurocs(tables["added_value"], "inputs", "reference_inputs")
    microbiome, exposures = added.loc[BOTH_VIEWS, EXPOSOME], added.loc[BOTH_VIEWS, MICROBIOME]
    assert microbiome.value == pytest.approx(scores[BOTH_VIEWS] - scores[EXPOSOME])
    assert microbiome.low > 0
    assert exposures.low <= 0 <= exposures.high
    assert added.value[ALL_VIEWS, CLINICAL] < microbiome.value


def test_neither_threads_nor_row_order_change_a_number(cohort, tables, monkeypatch):
    monkeypatch.setenv("MICROBIOME_ASSETS_CORES", "3")
    again = validate(cohort[np.random.default_rng(0).permutation(len(cohort))], ONCE, FOREST)
    for name, table in tables.items():
        pd.testing.assert_frame_equal(again[name], table, check_exact=True)


def test_a_variable_missing_in_one_class_is_left_out_and_named(cohort):
    noise = np.random.default_rng(0).normal(size=len(cohort))
    leaky = with_variables(cohort, {"stage": np.where(cohort.label, noise, np.nan), "age": noise})
    tables = validate(leaky, ONCE, FOREST)
    (left_out,) = tables["left_out"].itertuples()
    assert (left_out.variable, left_out.folds) == ("stage", 2)
    assert "missing" in left_out.reason
    assert aurocs(tables["validation_metrics"], "inputs").low[EXPOSOME] < 0.5


def test_a_tiny_cohort_of_one_taxon_is_validated_and_claims_nothing(tmp_path):
    tiny = with_variables(simulate_cohort(cases=2, controls=3, taxa=1).cohort)
    tables = validate(tiny, Settings(repeats=1))
    scores = aurocs(tables["validation_metrics"], "model")
    assert set(scores.index) == set(DEFAULT_MODELS)
    assert (scores.low < 0.5).all()
    assert tables["added_value"].empty
    for name, table in tables.items():
        table.to_parquet(tmp_path / name)
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / name), table)


def test_calls_use_the_models_own_threshold(cohort):
    predictions = cross_validate(cohort, PROBE, make_folds(cohort, ONCE))
    assert predictions.probability.between(0.5, 0.7).any()
    assert (predictions.call == (predictions.probability >= 0.7)).all()


def test_an_unlabelled_profile_of_a_test_subject_is_kept_from_training(cohort):
    revisited = replace(cohort, unlabelled=cohort.samples)
    assert len(cross_validate(revisited, PROBE, make_folds(cohort, ONCE))) == len(cohort)


def test_a_fold_that_would_train_on_one_class_is_skipped(cohort):
    cases, controls = (np.flatnonzero(cohort.label == status) for status in (1, 0))
    folds = [Fold(0, 0, cases, controls), Fold(0, 1, np.r_[cases[1:], controls], cases[:1])]
    assert cross_validate(cohort, PROBE, folds).fold.tolist() == [1]


def test_the_trained_models_are_the_validated_ones(cohort):
    plain = with_samples(cohort, markers=cohort.samples.table(MARKERS).iloc[:, :0])
    models = train_models(plain, Settings(models=("ridge", "ensemble")))
    assert {name for name, _ in models} == {*DEFAULT_MODELS, "ridge"}
    assert [inputs for name, inputs in models if name == "ridge"] == [BOTH_VIEWS]
    assert len(models) == 3 + 3 + 3
    assert models["ridge", BOTH_VIEWS].score(plain.samples, plain.label) > 0.8


def test_single_variables_learn_their_direction_on_the_training_part(cohort):
    label = cohort.label.to_numpy()
    variables = {
        "protective": -1.0 * label,
        "category": np.where(label, "b", np.resize(["a", "c"], len(label))),
        "identifier": cohort.samples.ids,
        "constant": 1.0,
        "never": np.nan,
    }
    found = single_variables(with_variables(cohort, variables), make_folds(cohort, ONCE))
    np.testing.assert_array_equal(found.auroc, [1, 1, 0.5, 0.5, np.nan])
    assert found.variable.tolist() == list(variables)


def test_the_forest_scores_about_078_in_spain_and_jaundice_alone_076():
    spain = real_cohort("pdac.spain")
    metrics = validate(with_variables(spain), models=FOREST)["validation_metrics"]
    assert aurocs(metrics, "inputs").value[MICROBIOME] == pytest.approx(0.78, abs=0.03)
    alone = single_variables(spain, make_folds(spain, Settings())).query("kind == 'exposure'")
    assert alone.variable.iloc[0].lower() == "jaundice"
    assert alone.auroc.iloc[0] == pytest.approx(0.76, abs=0.01)


def test_a_model_that_gives_no_number_is_an_error_and_not_a_smaller_test(monkeypatch):
    monkeypatch.setattr(RandomForest, "_probability", lambda _, x: np.full(len(x), np.nan))
    with pytest.raises(ValueError, match="not a number"):
        validate(simulate_cohort().cohort, Settings(repeats=1), ["random_forest"])

"""The contract that every registered model keeps."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import BOTH_VIEWS, EXPOSOME, MICROBIOME
from microbiome_assets.errors import UserError
from microbiome_assets.models.registry import MODELS, inputs_for, make_model, require_models
from microbiome_assets.models.saving import HEADER, STATE, load_model, save_model

TRAIN, NEW = (
    simulate_cohort(cases=20, controls=20, taxa=50, effect=4, seed=seed).cohort for seed in (0, 1)
)
every_model = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    return make_model(name, Settings()).fit(TRAIN.samples.view(BOTH_VIEWS), TRAIN.label)


def scores(name, samples=NEW.samples):
    return fitted(name).predict_proba(samples)[:, 1]


def with_abundance(table):
    return Samples.of(table, NEW.samples.exposures, lineages=NEW.samples.lineages)


def test_an_unknown_model_is_refused_with_the_choices():
    require_models(MODELS)
    with pytest.raises(UserError, match=r"no model 'forest'.*random_forest"):
        require_models(["lasso", "forest"])


def test_the_registry_loads_no_numerical_library():
    code = "import sys, microbiome_assets.models.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "sklearn"} & set(loaded)


@every_model
def test_settings_reach_the_model(name):
    settings = Settings(
        seed=7, min_prevalence=0.3, normalisation="clr", specificity=0.8, gcn_schedule="published"
    )
    expected = {
        "Ensemble": {"specificity": 0.8},
        "MocoGCN": {"min_prevalence": 0.3, "schedule": "published"},
        "MHTP": {"min_prevalence": 0.3, "normalisation": "clr"},
    }.get(
        MODELS[name].saved_as, {"min_prevalence": 0.3, "normalisation": "clr", "specificity": 0.8}
    )
    usual, chosen = (make_model(name, given).get_params() for given in (Settings(), settings))
    changed = {key: value for key, value in chosen.items() if value != usual[key]}
    assert changed == expected | {"random_state": 7}


def test_only_the_ensemble_and_the_forest_run_on_every_input():
    assert len(inputs_for("ensemble", TRAIN.samples)) == 4
    assert inputs_for("random_forest", TRAIN.samples) == TRAIN.samples.available_inputs
    assert inputs_for("moco_gcn", TRAIN.samples) == [BOTH_VIEWS]
    assert inputs_for("lasso", TRAIN.samples.view(MICROBIOME)) == [MICROBIOME]


@every_model
def test_learns_a_strong_signal_and_calls_at_its_threshold(name):
    model = fitted(name)
    probabilities = model.predict_proba(NEW.samples)
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert roc_auc_score(NEW.label, probabilities[:, 1]) > 0.75
    assert_array_equal(model.predict(NEW.samples), probabilities[:, 1] >= model.threshold_)


@every_model
def test_a_clone_refits_to_the_same_numbers_from_words_in_another_order(name):
    twin = clone(fitted(name))
    with pytest.raises(NotFittedError):
        twin.predict_proba(NEW.samples)
    words = {0: "healthy", 1: "CRC"}
    twin.fit(TRAIN.samples.view(BOTH_VIEWS), TRAIN.label.map(words).sample(frac=1, random_state=0))
    assert_array_equal(twin.predict_proba(NEW.samples)[:, 1], scores(name))
    accuracy = (fitted(name).predict(NEW.samples) == NEW.label).mean()
    assert twin.score(NEW.samples, NEW.label.map(words).sample(frac=1, random_state=0)) == accuracy


@every_model
def test_a_sample_scores_the_same_alone_as_in_a_batch(name):
    rows = [0, *np.flatnonzero(NEW.samples.exposures.isna().any(axis=1))[:3]]
    alone = [scores(name, NEW.samples[[row]])[0] for row in rows]
    assert_allclose(alone, scores(name)[rows], atol=1e-9, rtol=0)


@every_model
def test_taxa_and_variables_are_matched_by_name(name):
    table = NEW.samples.abundance
    reordered = with_abundance(table.iloc[:, ::-1].assign(stranger=0.0))
    reordered = reordered.with_tables({EXPOSOME: reordered.exposures.iloc[:, ::-1]})
    assert_allclose(scores(name, reordered), scores(name), atol=1e-9)

    gone = table.columns[::3]
    zeroed = with_abundance(table.assign(**dict.fromkeys(gone, 0.0)))
    absent = with_abundance(table.drop(columns=gone))
    assert_allclose(scores(name, absent), scores(name, zeroed), atol=1e-9)

    one = with_abundance(table.assign(stranger=600.0))
    two = with_abundance(table.assign(first=200.0, second=400.0))
    assert_allclose(scores(name, one), scores(name, two), atol=1e-9)


@every_model
def test_percentages_score_as_counts_do(name):
    percent = with_abundance(100 * NEW.samples.relative)
    assert_allclose(scores(name, percent), scores(name), atol=1e-6)


@every_model
def test_an_absent_variable_is_a_missing_one(name):
    exposures = NEW.samples.exposures
    absent = NEW.samples.with_tables({EXPOSOME: exposures.drop(columns=["age", "diet"])})
    missing = NEW.samples.with_tables({EXPOSOME: exposures.assign(age=np.nan, diet=np.nan)})
    assert np.isfinite(scores(name, absent)).all()
    assert_array_equal(scores(name, absent), scores(name, missing))


@every_model
def test_fits_a_bare_table_without_exposures(name):
    model = make_model(name, Settings()).fit(TRAIN.samples.abundance, TRAIN.label)
    assert roc_auc_score(NEW.label, model.predict_proba(NEW.samples.abundance)[:, 1]) > 0.75


@every_model
def test_fits_three_samples_of_one_taxon(name):
    table = pd.DataFrame({"only": [5.0, 9.0, 7.0]})
    model = make_model(name, Settings()).fit(table, [0, 1, 0])
    assert np.isfinite(model.predict_proba(table)).all()


@every_model
def test_saved_moved_and_loaded_it_gives_the_same_scores(name, tmp_path):
    save_model(fitted(name), tmp_path / "here")
    loaded = load_model((tmp_path / "here").rename(tmp_path / "there"))
    assert_array_equal(loaded.predict_proba(NEW.samples)[:, 1], scores(name))
    assert_array_equal(loaded.predict(NEW.samples), fitted(name).predict(NEW.samples))
    assert loaded.left_out_ == fitted(name).left_out_
    assert json.loads((tmp_path / "there" / HEADER).read_text())["format_version"] == 2
    state = (tmp_path / "there" / STATE).read_text()
    assert json.loads(state)["estimator"] == MODELS[name].saved_as
    assert "microbiome_assets" not in state

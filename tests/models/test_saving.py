import hashlib
import json
import math
import pkgutil
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

import microbiome_assets.models
import microbiome_assets.stats
from microbiome_assets.errors import UserError
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.saved_names import class_saved_as, saved_name
from microbiome_assets.models.saving import (
    ARRAYS,
    HEADER,
    STATE,
    load_model,
    save_model,
    verify_model,
)
from microbiome_assets.stats.normalisation import Normaliser
from tests.models import saved_format

# Users hold folders with these names. Add to them, and never take one away.
RELEASED_NAMES = """
AUCRF AssociationSelector BartClassifier BoostedTrees ClinicalView ElasticNet Ensemble ExcessScore
Explainer ForestClassifier ForestRegressor HFE Lasso LinearDiscriminant MHTP MediatorSelector
MicrobiomeSelector MicrobiomeView MissForest MocoGCN NearestNeighbours NeuralNetwork Normaliser
RandomForest Ridge SupportVectorMachine TaxonFilter VariableEncoder ViewNetwork ViewScaler
WeightedLogistic
"""


@pytest.fixture
def folder(tmp_path):
    save_model(Normaliser("tmm").fit([[0.2, 0.8]]), tmp_path / "model")
    return tmp_path / "model"


def edit_header(folder, **changes):
    header = json.loads((folder / HEADER).read_text())
    header["sha256"] = {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in header["sha256"]
    }
    (folder / HEADER).write_text(json.dumps(header | changes))


def test_models_of_format_version_1_still_give_their_scores():
    """If this fails, users' saved models break too."""
    for name in ("estimators", "predictor"):
        assert verify_model(saved_format.FOLDER / name) == 1
    expected = json.loads((saved_format.FOLDER / "scores.json").read_text())
    models = load_model(saved_format.FOLDER / "estimators")
    for name in saved_format.NAMES:
        found = models[name].predict_proba(saved_format.new_samples())[:, 1]
        assert_allclose(found, expected[name], atol=1e-6, err_msg=name)
    predictor = Predictor.load(saved_format.FOLDER / "predictor")
    table = predictor.predict(saved_format.ABUNDANCE, saved_format.METADATA)
    assert_allclose(table["probability"], expected["predictor"], atol=1e-6)


def test_no_released_name_disappears():
    for name in RELEASED_NAMES.split():
        assert saved_name(class_saved_as(name)) == name


def test_every_estimator_that_is_no_base_class_has_a_saved_name():
    estimators = {
        kind
        for package in (microbiome_assets.models, microbiome_assets.stats)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for kind in vars(import_module(module.name)).values()
        if isinstance(kind, type) and issubclass(kind, BaseEstimator)
        if kind.__module__ == module.name
    }
    bases = {base for kind in estimators for base in kind.__bases__}
    assert Normaliser in estimators
    assert [kind for kind in estimators - bases if not saved_name(kind)] == []


def test_every_allowed_value_comes_back(tmp_path):
    plain = [None, True, 3, 0.1, -math.inf, "é\n", (1, ("a",)), {"array": "arr_0", "float": []}]
    arrays = [np.array(["a", "bç"]), np.eye(2, dtype=np.float32), np.zeros((0, 3), dtype=bool)]
    save_model([plain, arrays, math.nan, np.int64(4)], tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert (loaded[0], math.isnan(loaded[2]), loaded[3]) == (plain, True, 4)
    for found, array in zip(loaded[1], arrays, strict=True):
        assert_array_equal(found, array, strict=True)
    assert "Infinity" not in (tmp_path / "model" / STATE).read_text()


@pytest.mark.parametrize("value", [np.array([None]), {1: 2}, {1}, StandardScaler()])
def test_other_state_is_named_and_nothing_is_written(value, tmp_path):
    model = Normaliser()
    model.extra_ = value
    with pytest.raises(TypeError, match=r"model\.extra_"):
        save_model(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_saved_model_is_never_overwritten(folder):
    with pytest.raises(UserError, match="already exists"):
        save_model(Normaliser(), folder)
    assert load_model(folder).method == "tmm"


@pytest.mark.parametrize("name", [HEADER, STATE, ARRAYS])
def test_a_truncated_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(UserError, match=f"damaged: {name}"):
        load_model(folder)
    (folder / name).unlink()
    with pytest.raises(UserError, match=name):
        load_model(folder)


@pytest.mark.parametrize(("version", "fix"), [(999, "Upgrade")])
def test_another_format_version_is_refused(folder, version, fix):
    edit_header(folder, format_version=version)
    with pytest.raises(UserError, match=f"format version {version}.*{fix}"):
        load_model(folder)


@pytest.mark.parametrize(
    "kind",
    [
        "sklearn.preprocessing.StandardScaler",
        "microbiome_assets.models.saving.BaseEstimator",
        "microbiome_assets.models.saving.load_model",
        "microbiome_assets.models.versions.ModelVersions",
        "microbiome_assets.models.renamed.Model",
    ],
)
def test_only_this_packages_estimators_are_built(folder, kind):
    (folder / STATE).write_text(json.dumps({"estimator": kind, "parameters": {}, "fitted": {}}))
    edit_header(folder)
    with pytest.raises(UserError, match=r"not one of its estimators|No module named"):
        load_model(folder)


def test_a_pickled_array_is_refused(folder):
    np.savez(folder / ARRAYS, np.array([None]))
    edit_header(folder)
    with pytest.raises(UserError, match="allow_pickle"):
        load_model(folder)

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.validation import validate
from microbiome_assets.models.moco_gcn import MocoGCN
from microbiome_assets.models.moco_gcn import inputs as gcn_inputs
from microbiome_assets.models.saving import save_model
from microbiome_assets.stats.basics.auroc import auroc
from tests.real_cohorts import real_cohort


@cache
def study():
    cohort = simulate_cohort(cases=40, controls=40, taxa=40, effect=2.5, mediator=True).cohort
    return cohort[np.arange(0, 80, 2)], cohort[np.arange(1, 80, 2)]


def scores(model, inputs="microbiome+exposome", unlabelled=None):
    training, test = study()
    model.fit(training.samples.view(inputs), training.label, unlabelled)
    return model.predict_proba(test.samples)[:, 1]


@cache
def fitted():
    return MocoGCN().fit(study()[0].samples, study()[0].label)


@pytest.mark.parametrize("inputs", ["microbiome", "exposome+markers", "microbiome+exposome"])
def test_it_learns_from_whichever_views_there_are(inputs):
    assert auroc(study()[1].label, scores(MocoGCN(), inputs)) > 0.75


def test_every_setting_changes_the_model():
    settings = [{}, {"k": 3}, {"co_training": False}, {"co_training": False, "graph": False}]
    settings += [{"scaling": "standard"}, {"scaling": "raw"}, {"max_p": 0.05}, {"random_state": 1}]
    assert len({scores(MocoGCN(**setting)).tobytes() for setting in settings}) == len(settings)


def test_unlabelled_samples_are_used_by_co_training_only():
    pool = simulate_cohort(cases=10, controls=10, taxa=40, effect=2.5, seed=1).cohort.samples
    assert not np.allclose(scores(MocoGCN(), unlabelled=pool), scores(MocoGCN()))
    mogonet = MocoGCN(co_training=False)
    np.testing.assert_array_equal(scores(mogonet, unlabelled=pool), scores(mogonet))


def test_a_score_does_not_depend_on_who_else_is_scored():
    samples = study()[1].samples
    alone = [fitted().predict_proba(samples[[row]])[0] for row in range(8)]
    np.testing.assert_allclose(alone, fitted().predict_proba(samples)[:8], rtol=0, atol=1e-12)


def test_ablation_equals_scoring_with_the_column_zeroed():
    inputs = fitted().encode(study()[1].samples)
    # Without this column, the first sample has no cosine with any other.
    inputs[1][0, 1:] = 0
    expected = []
    for view, features in enumerate(inputs):
        for keep in 1 - np.eye(features.shape[1]):
            changed = [*inputs[:view], features * keep, *inputs[view + 1 :]]
            expected.append(fitted().score_encoded(changed))
    np.testing.assert_allclose(fitted().ablate(inputs), expected, atol=1e-7)


def test_fits_in_threads_equal_a_fit_alone():
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(scores, [MocoGCN() for _ in range(3)]))
    np.testing.assert_array_equal(together, [scores(MocoGCN())] * 3)


def test_a_saved_model_scores_without_torch(tmp_path):
    save_model(fitted(), tmp_path / "model")
    script = (
        "import sys, pathlib, pandas; from microbiome_assets.models.saving import load_model;"
        "model = load_model(pathlib.Path(sys.argv[1]));"
        "print(model.predict_proba(pandas.DataFrame(1.0, [0], model.taxa_))[0, 1]);"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"])
    expected = fitted().predict_proba(pd.DataFrame(1.0, [0], fitted().taxa_))[0, 1]
    assert float(printed) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("scaling", ["weighted", "raw"])
@pytest.mark.parametrize(
    "column",
    [[0.0] * 40, [np.nan] * 40, [0.0, 0.0, 0.0, 1.0] * 10, ["a", "b", "c", None] * 10],
    ids=["all zero", "all missing", "tied", "text"],
)
def test_degenerate_exposures_give_probabilities(column, scaling):
    training = study()[0]
    samples = training.samples.with_tables(
        {"exposome": pd.DataFrame({"x": column}, training.samples.ids)}
    )
    model = MocoGCN(scaling=scaling).fit(samples.view("microbiome+exposome"), training.label)
    probability = model.predict_proba(samples)
    assert ((probability > 0) & (probability < 1)).all()


@pytest.mark.parametrize("abundance", [np.ones((2, 1)), np.zeros((2, 3))], ids=["one", "none"])
def test_with_nothing_to_learn_from_everyone_gets_a_half(abundance):
    model = MocoGCN().fit(abundance, [0, 1])
    np.testing.assert_allclose(model.predict_proba(abundance), 0.5, atol=0.01)


def test_a_wide_table_is_cut_to_its_most_telling_taxa(monkeypatch):
    monkeypatch.setattr(gcn_inputs, "MAX_TAXA", 2)
    label = np.arange(40) % 2
    abundance = np.random.default_rng(0).uniform(1, 2, (40, 30))
    abundance[:, [4, 17]] += label[:, None]
    assert gcn_inputs.select_taxa(Samples.of(abundance), label, 0.1, None) == ["4", "17"]


@pytest.mark.parametrize("setting", [{"k": 0}, {"k": 2.5}, {"schedule": "x"}, {"scaling": "x"}])
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(UserError, match=f" {next(iter(setting))} "):
        scores(MocoGCN(**setting))


def test_the_papers_selection_on_all_of_spain_gives_its_125_species():
    spain = real_cohort("pdac.spain")
    assert len(gcn_inputs.select_taxa(spain.samples, spain.label.to_numpy(), 0, 0.05)) == 125


def test_it_beats_the_last_epoch_of_the_authors_code_on_spain():
    table = validate(real_cohort("pdac.spain"), Settings(repeats=2), ["moco_gcn"])
    assert table["validation_metrics"].set_index("metric")["value"]["auroc"] > 0.74

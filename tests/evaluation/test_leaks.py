"""What holds for every registered model, through the same code that validates it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.splits import Fold, make_folds, shuffle_labels
from microbiome_assets.evaluation.validation import cross_validate, make_models
from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.models.registry import MODELS, make_model
from microbiome_assets.stats.basics.auroc import auroc
from microbiome_assets.stats.differential import wilcoxon
from tests.evaluation.probes import with_samples

SETTINGS = Settings(repeats=1)
# Three standard errors of the mean AUROC of `score_on_shuffled_labels`.
NEAR_CHANCE = pytest.approx(0.5, abs=0.06)


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    """The length of BART's chain has no bearing on what it is shown."""
    for name, sweeps in {"burn_in": 20, "draws": 20, "thinning": 1}.items():
        monkeypatch.setitem(BartClassifier.__init__.__kwdefaults__, name, sweeps)


@cache
def study():
    cohort = simulate_cohort(cases=24, controls=24, taxa=30, effect=2.5, mediator=True).cohort
    return cohort, make_folds(cohort, SETTINGS)[0]


def predictions_of(name, cohort, fold):
    models = make_models(cohort.samples, SETTINGS, [name])
    return cross_validate(cohort, models, [fold]).drop(columns="label")


@cache
def untouched(name):
    return predictions_of(name, *study())


def flipped(cohort, rows):
    label = cohort.label.copy()
    label.iloc[rows] = 1 - label.iloc[rows]
    return replace(cohort, label=label)


@pytest.mark.parametrize("name", MODELS)
def test_a_test_folds_labels_change_none_of_its_predictions(name):
    cohort, fold = study()
    changed = predictions_of(name, flipped(cohort, fold.test), fold)
    pd.testing.assert_frame_equal(changed, untouched(name), check_exact=True)


@pytest.mark.parametrize("name", MODELS)
def test_the_training_labels_do_change_them(name):
    cohort, fold = study()
    changed = predictions_of(name, flipped(cohort, fold.train[::3]), fold)
    assert not np.allclose(changed.probability, untouched(name).probability)


@pytest.mark.parametrize("name", MODELS)
def test_one_test_samples_values_change_no_prediction_of_another(name):
    cohort, fold = study()
    samples, rows = cohort.samples, fold.test[::2]
    abundance, exposures, markers = (
        table.copy() for table in (samples.abundance, samples.exposures, samples.table(MARKERS))
    )
    abundance.iloc[rows] = 1000 * abundance.iloc[rows, ::-1].to_numpy() + 1
    exposures.loc[samples.ids[rows], ["age", "bmi"]] = 500.0
    markers.iloc[rows] = np.nan
    altered = with_samples(cohort, abundance=abundance, exposures=exposures, markers=markers)
    changed = predictions_of(name, altered, fold)
    kept = ~changed.sample_id.isin(samples.ids[rows])
    pd.testing.assert_frame_equal(changed[kept], untouched(name)[kept], atol=1e-6)


def score_on_shuffled_labels(name, before_the_split=lambda cohort: cohort):
    """Few training samples make this quick, and many test samples make it precise."""
    cohort = simulate_cohort(cases=130, controls=130, taxa=300).cohort
    models = {(name, cohort.samples.main_inputs): make_model(name, SETTINGS)}
    scores = []
    for seed in range(4):
        shuffled = before_the_split(shuffle_labels(cohort, seed))
        fifth = make_folds(shuffled, Settings(folds=5, repeats=1))[0]
        fold = Fold(0, 0, fifth.test, fifth.train)
        predictions = cross_validate(shuffled, models, [fold])
        scores.append(auroc(predictions.label, predictions.probability))
    return np.mean(scores)


@pytest.mark.parametrize("name", MODELS)
def test_shuffled_labels_score_near_chance(name):
    assert score_on_shuffled_labels(name) == NEAR_CHANCE


def with_taxa_selected_on_all_samples(cohort):
    selected = wilcoxon(cohort.samples.relative, cohort.label).query("p < 0.05").taxon
    table = cohort.samples.abundance
    # The rest is kept as one taxon, so that the selected ones keep their shares.
    rest = table.drop(columns=selected).sum(axis=1)
    return with_samples(cohort, abundance=table[selected].assign(rest=rest))


@pytest.mark.parametrize("name", ["ensemble", "random_forest"])
def test_selecting_taxa_before_the_split_fails_that_check(name):
    score = score_on_shuffled_labels(name, with_taxa_selected_on_all_samples)
    assert score > 0.5
    assert score != NEAR_CHANCE


def test_shuffled_labels_score_near_chance_with_repeated_samples():
    """Splitting a subject's equal samples apart would let the forest recognise every one."""
    single = simulate_cohort(cases=30, controls=30, taxa=60).cohort
    twice = single[np.repeat(np.arange(len(single)), 2)]
    ids = pd.Index([f"visit{row}" for row in range(len(twice))])
    samples = Samples.of(
        twice.samples.abundance.set_axis(ids), groups=twice.samples.groups.set_axis(ids)
    )
    cohort = replace(twice, samples=samples, label=twice.label.set_axis(ids))
    models, scores = make_models(samples, SETTINGS, ["random_forest"]), []
    for seed in range(12):
        shuffled = shuffle_labels(cohort, seed)
        metrics = summarise(cross_validate(shuffled, models, make_folds(shuffled, SETTINGS)))
        scores.append(metrics.set_index("metric").value["auroc"])
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08)

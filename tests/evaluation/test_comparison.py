import pandas as pd
import pytest

from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import BOTH_VIEWS, MICROBIOME
from microbiome_assets.evaluation.audits.comparison import method_comparison
from microbiome_assets.evaluation.splits import make_folds
from microbiome_assets.evaluation.validation import cross_validate
from microbiome_assets.models.registry import MODELS
from tests.evaluation.probes import Probe, aurocs, with_variables

SETTINGS = Settings(repeats=1, folds=2)


@pytest.fixture(scope="module")
def cohort():
    return with_variables(simulate_cohort(cases=20, controls=20, taxa=30, effect=2).cohort)


def probed(cohort, settings, keys):
    """Predictions under these models' names that no registered model would make."""
    models = {key: Probe(threshold=0.99) for key in keys}
    return cross_validate(cohort, models, make_folds(cohort, settings))


def test_every_registered_model_is_set_against_each_reference(cohort):
    known = probed(cohort, SETTINGS, [(name, MICROBIOME) for name in MODELS if name != "lda"])
    tables = method_comparison(cohort, SETTINGS, known)
    scores = aurocs(tables["method_comparison"], "model").value
    differences = aurocs(tables["paired_differences"], "reference", "model").value
    assert set(scores.index) == set(MODELS)
    for reference in ("ensemble", "moco_gcn", "mhtp_rf"):
        expected = (scores - scores[reference]).drop(reference)
        assert differences[reference].to_dict() == pytest.approx(expected.to_dict())


def test_known_predictions_are_reused_and_called_at_one_half(cohort):
    known = probed(cohort, SETTINGS, [("ridge", MICROBIOME)])
    table = method_comparison(cohort, SETTINGS, known, ["ridge"])["method_comparison"]
    found = table.set_index("metric").value
    assert found["brier"] == pytest.approx(((known.probability - known.label) ** 2).mean())
    assert found["accuracy"] == pytest.approx(((known.probability >= 0.5) == known.label).mean())
    assert found["accuracy"] != (known.call == known.label).mean()


def test_predictions_from_other_folds_are_not_reused(cohort):
    stale = probed(cohort, Settings(repeats=1, folds=2, seed=1), [("ridge", MICROBIOME)])
    with_stale, fresh = (method_comparison(cohort, SETTINGS, p, ["ridge"]) for p in (stale, None))
    pd.testing.assert_frame_equal(with_stale["method_comparison"], fresh["method_comparison"])


def test_models_are_paired_on_the_same_inputs():
    cohort = simulate_cohort(cases=20, controls=20, taxa=30).cohort
    every = cohort.samples.available_inputs
    keys = [(name, inputs) for name in ("ensemble", "random_forest") for inputs in every]
    known = probed(cohort, SETTINGS, [*keys, ("moco_gcn", BOTH_VIEWS)])
    tables = method_comparison(cohort, SETTINGS, known, ["ensemble", "random_forest", "moco_gcn"])
    pairs = tables["paired_differences"].query("metric == 'auroc'")
    assert (pairs.inputs == pairs.reference_inputs).all()
    assert pairs.reference.value_counts().to_dict() == {"ensemble": 5, "moco_gcn": 2}

"""Other diagnoses, background cohorts and external cohorts, away from the pipeline."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.pooling import choose_background, choose_cohorts
from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.cohorts.cohort import Records
from microbiome_assets.cohorts.examples.demo import write_simulation
from microbiome_assets.cohorts.loading import load_cohort
from microbiome_assets.cohorts.people.links import find_links
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation import cross_cohort as across
from microbiome_assets.evaluation import pooled, validation
from microbiome_assets.evaluation.background import non_cases, pool_with
from microbiome_assets.evaluation.diagnoses import called_share, cohort_diagnoses, other_diagnoses
from microbiome_assets.evaluation.external import Outsider, external_metrics
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.reports.sections.other_cohorts import diagnosis_points, external_points
from tests.projects import released_project


@cache
def study(seed, size=20):
    return simulate_cohort(cases=size, controls=size, effect=3, seed=seed, name=f"s{seed}").cohort


def with_others(cohort, rows):
    """The same cohort, in which these rows have an adenoma."""
    diagnoses = pd.Series(np.where(rows, "adenoma", "labelled"), cohort.samples.ids)
    return replace(cohort[~rows], others=cohort.samples[rows], records=Records(diagnoses))


def patients(seed):
    return with_others(study(seed), study(seed).label.to_numpy() == 1)


def changed(cohort, change):
    return cohort.with_parts(lambda s: s.with_tables({"microbiome": change(s.abundance)}))


class Recogniser(CohortModel):
    """Calls a case whoever it was trained on."""

    def _fit(self, samples, label, unlabelled):
        self.people_ = set(samples.groups)

    def _probability(self, samples):
        return samples.groups.isin(self.people_).to_numpy(float)


@pytest.fixture
def recognisers(monkeypatch):
    for module in (validation, pooled):
        monkeypatch.setattr(
            module, "make_models", lambda *_: {("ensemble", "microbiome"): Recogniser()}
        )


@pytest.mark.usefixtures("recognisers")
def test_each_repeat_scores_another_diagnosis_once_and_never_by_a_model_that_saw_the_person():
    cohort = with_others(study(0), np.arange(40) < 12)
    groups = cohort.others.groups.copy()
    groups.iloc[:6] = cohort.samples.groups.iloc[:6].to_numpy()
    cohort = replace(cohort, others=replace(cohort.others, groups=groups))
    scores = validation.validate(cohort, Settings(repeats=3))
    assert scores.other_predictions["sample_id"].value_counts().tolist() == [3] * 12
    shares = cohort_diagnoses(cohort, scores).other_diagnoses
    assert shares[["diagnosis", "samples", "value"]].to_numpy().tolist() == [["adenoma", 12, 0]]


@pytest.mark.usefixtures("recognisers")
@pytest.mark.parametrize(("count", "background"), [(1, 2), (2, 0), (2, 2), (4, 0), (4, 5)])
def test_pooled_fits_score_only_the_other_patients_that_they_left_out(count, background):
    cohorts = [with_others(study(seed), np.arange(40) < 5) for seed in range(count)]
    more = [patients(seed) for seed in range(10, 10 + background)]
    result = across.cross_cohort(cohorts, None, Settings(), background=more)
    calls = result.held_out_other_predictions
    assert len(calls) == 5 * count + 40 * background
    assert not calls["call"].any()
    assert not result.held_out_predictions["call"].any()


def test_background_lowers_the_calls_of_look_alikes_and_takes_no_variable_away():
    own, alike = study(0), patients(1)
    alike = alike.with_parts(lambda samples: samples.view("microbiome"))
    training = pool_with([own], [non_cases(alike)])
    assert training.samples.variables.columns.equals(own.samples.variables.columns)
    plain, taught = (Ensemble().fit(c.samples, c.label) for c in (own, training))
    scores = [model.views_[0].decision_function(alike.others).mean() for model in (plain, taught)]
    assert scores[1] < scores[0]
    assert len(taught.views_[-1].held_out_) == len(own)


def test_background_on_other_taxa_is_not_pooled():
    cohorts = {"s0": study(0)}
    foreign = changed(patients(2), lambda table: table.add_prefix("other "))
    more = {"s1": patients(1), "s2": foreign}
    assert choose_background(cohorts, more, choose_cohorts([study(0)])).names == ["s1"]


def test_more_samples_of_the_same_people_add_no_certainty():
    once = pd.DataFrame({"group": list("abcdefghij"), "call": [1] * 3 + [0] * 7})
    assert called_share(once)[1:] == pytest.approx((0.3, 0.108, 0.603), abs=0.001)
    assert called_share(pd.concat([once] * 3))[1:] == pytest.approx(called_share(once)[1:])


def test_the_opening_says_when_other_diagnoses_were_not_tested():
    assert "not tested" in diagnosis_points({}, 0.9)[0].text


@pytest.mark.parametrize(("high", "is_told"), [(0.5, True), (0.95, False)])
def test_the_opening_tells_when_a_cohorts_own_controls_are_called_too(high, is_told):
    others = patients(1)
    calls = {"cohort": "s1", "inputs": "microbiome", "sample_id": others.others.ids, "call": 1}
    tables = dict(other_diagnoses({"s1": others}, pd.DataFrame(calls)))
    cell = {"train": "others", "test": "s1", "model": "ensemble", "inputs": "microbiome"}
    cell |= {"metric": "specificity", "value": 0.4, "low": 0.3, "high": high}
    (point,) = diagnosis_points(tables | {"cross_cohort_metrics": pd.DataFrame([cell])}, 0.9)
    assert ("calls 60% of those of s1" in point.text) == is_told


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    own, folder = study(0), tmp_path_factory.mktemp("model") / "v0001"
    Predictor.of(Ensemble().fit(own.samples.view("microbiome"), own.label), own).save(folder)
    return SimpleNamespace(number=1, folder=folder, cohorts={"s0": ""}, created="", fingerprint="")


def outside(version, cohort, earlier=None):
    links = find_links([study(0), cohort])
    return external_metrics([Outsider(cohort, "unknown")], [version], links, earlier=earlier)


@pytest.mark.parametrize(
    ("rows", "metric"), [(0, "specificity"), (1, "sensitivity"), (None, "others_called")]
)
def test_one_class_gives_its_rate_and_no_claim(version, rows, metric):
    whole = study(1)
    cohort = with_others(whole, np.ones(40, bool)) if rows is None else whole[whole.label == rows]
    result = outside(version, cohort)
    assert result.external_metrics["metric"].tolist() == [metric]
    assert result.external_outcomes["outcome"].tolist() == ["rates_only"]


def test_people_that_the_model_learned_from_do_not_count(version):
    mixed = pool_with([study(1), study(0)[np.arange(40) < 10]], [])
    result = outside(version, replace(mixed, name="mixed"))
    assert result.external_outcomes["shared"].tolist() == [10]
    assert result.external_predictions["sample_id"].str.startswith("s1/").all()
    copy = outside(version, replace(study(0), name="copy"))
    assert "no test" in copy.external_outcomes["reason"][0]


def test_a_table_that_the_guards_refuse_is_shown_as_refused(version):
    result = outside(version, changed(study(1), lambda table: (table > 0).astype(float)))
    assert result.external_metrics.empty
    assert external_points(result)[0][1:3] == ("Refused: s1.", True)


def test_an_unchanged_pair_is_kept_without_opening_the_model(version, monkeypatch):
    first = outside(version, study(1))
    monkeypatch.delattr(Predictor, "load")
    for name, table in outside(version, study(1), first).items():
        pd.testing.assert_frame_equal(table, first[name])


def test_a_version_of_the_first_format_is_scored(tmp_path):
    project = released_project(tmp_path)
    cohort = simulate_cohort(taxa=60, effect=2, mediator=True, seed=9, name="far").cohort
    versions = ModelVersions(project.models_of("demo")).all()
    result = external_metrics([Outsider(cohort, "unknown")], versions, find_links([]))
    assert result.external_metrics.query("metric == 'auroc'")["value"].min() > 0.7


def test_add_takes_a_cohort_without_cases_only_in_another_role(tmp_path):
    write_simulation(simulate_cohort(cases=8, controls=8), tmp_path / "files")
    options = {name: tmp_path / "files" / f"{name}.tsv" for name in ("abundance", "metadata")}
    options |= {"label": "status", "control": "control"}
    with pytest.raises(UserError, match="Both classes"):
        add_cohort(tmp_path, "gut.far", **options)
    with pytest.raises(UserError, match="'external' or 'background'"):
        add_cohort(tmp_path, "gut.far", role="test", **options)
    add_cohort(tmp_path, "gut.far", role="external", **options)
    assert len(load_cohort(tmp_path / "data/gut/far").others) == 8


def test_background_without_a_further_view_leaves_it_in_the_model():
    own = study(0)
    acids = pd.DataFrame(np.random.default_rng(0).random((40, 5)), own.samples.ids)
    own = replace(own, samples=own.samples.with_view("acids", acids, "concentration"))
    models = pooled.train_pooled([own], Settings(), background=[patients(1)])
    model = models["ensemble", "microbiome+acids"]
    assert model.inputs_ == "microbiome+acids"
    assert not model.left_out_

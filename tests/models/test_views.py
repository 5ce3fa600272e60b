"""Further views in models, the verdict, biomarkers and `predict`."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.signal import signal_tests
from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import comparisons, headline_inputs, inputs_served_by
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation.biomarkers import biomarkers, robust_taxa
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.diagnoses import other_predictions
from microbiome_assets.evaluation.frozen.thresholds import local_threshold
from microbiome_assets.evaluation.frozen.validation import evaluate
from microbiome_assets.evaluation.participants.summary import participants
from microbiome_assets.evaluation.participants.traits import traits_of
from microbiome_assets.evaluation.predictions import score_as_measured
from microbiome_assets.evaluation.verdicts import validate
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.registry import make_model
from microbiome_assets.models.saving import load_model, save_model
from microbiome_assets.reports.frozen.card import model_card
from microbiome_assets.reports.opening.answer import answer
from microbiome_assets.reports.opening.views import narrower_tests
from microbiome_assets.reports.sections.methods import cross_validation_evidence
from microbiome_assets.stats.basics.auroc import auroc
from microbiome_assets.stats.meta_analysis import meta_analysis

BOTH = "microbiome+acids"
PLANTED = [f"acid{number}" for number in range(4)]
QUICK = Settings(folds=3, repeats=1)


def study(seed=0, effect=0.0, shifted=None, scale="concentration") -> Cohort:
    """Taxa with `effect`, and acids of which four are higher in the cases, or in `shifted`."""
    cohort = simulate_cohort(cases=40, controls=40, taxa=30, effect=effect, seed=seed).cohort
    logs = np.random.default_rng(seed).normal(np.linspace(0, 6, 30), 1, (len(cohort), 30))
    logs[:, :4] += 1.8 * (cohort.label.to_numpy() if shifted is None else shifted)[:, None]
    table = pd.DataFrame(np.exp(logs), cohort.samples.ids, [f"acid{n}" for n in range(30)])
    samples = cohort.samples.view("microbiome").with_view("acids", table, scale)
    return Cohort(f"site{seed}", samples, cohort.label)


def lacking(cohort: Cohort, rows) -> Cohort:
    table = cohort.samples.table("acids").copy()
    table.iloc[np.asarray(rows)] = np.nan
    return replace(cohort, samples=cohort.samples.with_tables({"acids": table}))


def probability(model, cohort: Cohort) -> np.ndarray:
    return model.predict_proba(cohort.samples)[:, 1]


@cache
def predictor(inputs=BOTH, scale="concentration") -> Predictor:
    cohort = study(effect=1.5, scale=scale)
    cohort = replace(cohort, samples=cohort.samples.view(inputs))
    return Predictor.of(Ensemble().fit(cohort.samples, cohort.label), cohort)


OLD, NEW = study(0), study(1)
TAXA, ACIDS = study(1, effect=1.5).samples.abundance, NEW.samples.table("acids")


def test_inputs_grow_with_the_views_and_not_with_their_subsets():
    inputs = inputs_served_by(["microbiome", "a", "b", "c", "exposome", "markers"])
    assert len(inputs) == 12
    assert headline_inputs(set(inputs)) == "microbiome+a+b+c+exposome"
    assert {("microbiome+b", "microbiome"), ("microbiome+b", "b")} <= set(comparisons(inputs))
    assert inputs_served_by(["a", "exposome"]) == ["a", "exposome", "a+exposome"]


@pytest.mark.parametrize("name", ["ensemble", "random_forest", "moco_gcn", "mhtp_rf", "ridge"])
def test_a_model_learns_from_a_view_that_some_samples_lack(name, tmp_path):
    old, new = lacking(OLD, range(0, 80, 5)), lacking(NEW, [0, 1])
    model = make_model(name).fit(old.samples, old.label)
    scores = probability(model, new)
    assert auroc(new.label.to_numpy(), scores) > 0.85
    assert probability(model, new[:1]) == pytest.approx(scores[:1])
    without = replace(new, samples=new.samples.view("microbiome"))
    assert probability(model, without)[:2] == pytest.approx(scores[:2])
    save_model(model, tmp_path / "model")
    assert probability(load_model(tmp_path / "model"), new) == pytest.approx(scores)


def test_an_ensemble_without_a_view_is_the_one_that_never_had_it():
    narrow = Ensemble().fit(OLD.samples.view("microbiome"), OLD.label)
    wide = Ensemble().fit(OLD.samples, OLD.label).without(["acids"])
    assert (probability(wide, NEW) == probability(narrow, NEW)).all()
    assert wide.threshold_ == narrow.threshold_


def test_having_a_view_is_no_evidence_and_gaps_that_tell_the_label_are_left_out():
    controls = np.flatnonzero(OLD.label == 0)
    noise = lacking(study(shifted=np.zeros(80)), controls[:14])
    (committee,) = Ensemble().fit(noise.samples.view("acids"), noise.label).views_
    assert abs(committee.held_out_[noise.samples.views["acids"].present].mean()) < 0.05

    telling = lacking(OLD, controls[:30])
    model = Ensemble().fit(telling.samples, telling.label)
    assert list(model.left_out_) == ["acids"] and not model.rankers_

    table = OLD.samples.table("acids").mask(np.random.default_rng(0).random((80, 30)) < 0.1)
    gappy = OLD.samples.with_tables(
        {"acids": table.assign(acid9=table.acid9.where(OLD.label == 1))}
    )
    assert list(Ensemble().fit(gappy.view("acids"), OLD.label).left_out_) == ["acid9 (acids)"]


def test_diluting_a_sample_hardly_moves_its_score_from_a_wide_view():
    generator, label = np.random.default_rng(0), OLD.label.to_numpy()
    logs = generator.normal(size=(80, 120)) + generator.normal(0, 0.5, (80, 1))
    logs[:, :10] += label[:, None]
    whole, diluted = (
        OLD.samples.with_view("acids", pd.DataFrame(own, OLD.samples.ids), "transformed")
        for own in (logs, logs - 0.5)
    )
    model = Ensemble().fit(whole.view("acids")[::2], label[::2])
    before, after = (model.decision_function(own[1::2]) for own in (whole, diluted))
    assert abs((before - after).mean()) < 0.15 * before.std()


def test_the_verdict_the_opening_and_the_biomarkers_name_the_view_with_the_signal():
    result = validate(OLD, QUICK, ["ensemble"])
    assert result.reason.startswith("The acids view beats chance")
    assert "The microbiome does not clearly beat chance" in result.reason
    opening = answer(result, result, QUICK, "here", "")
    assert "only acids beat chance alone" in opening.headline
    assert any("a clear gain" in point.text for point in opening.points)
    table = biomarkers(OLD, result.importances, QUICK, result).biomarkers
    assert set(table.query("kind == 'acids'").feature[:4]) == set(PLANTED)
    assert set(table.kind[table.above_cut]) == {"acids"}
    tests = pd.DataFrame({"taxon": "acid0", "view": ["microbiome", "acids"], "effect": 1, "q": 0})
    robust = robust_taxa(table.assign(above_cut=True), tests, 0.05)
    assert robust[["feature", "kind"]].to_numpy().tolist() == [["acid0", "acids"]]


def test_a_batch_that_shows_in_one_view_confounds_the_cohort():
    plate = OLD.label.to_numpy() ^ (np.arange(80) % 8 == 0)
    cohort = study(shifted=plate)
    metadata = pd.DataFrame({"plate": np.where(plate, "P1", "P2")}, cohort.samples.ids)
    result = validate(replace(cohort, records=Records(metadata=metadata)), QUICK, ["ensemble"])
    assert result.word == "confounded" and not result.inputs_with_signal
    assert "acids view's score" in result.reason and "'plate'" in result.reason


def test_views_share_the_level_of_one():
    def passing(**lows):
        rows = [(name.replace("_", "+"), low + 0.1, low) for name, low in lows.items()]
        tests = signal_tests(pd.DataFrame(rows, columns=["inputs", "value", "low"]))
        return list(tests.inputs[tests.signal])

    assert passing(microbiome=0.505) == ["microbiome"]
    assert passing(microbiome=0.505, a=0.4, microbiome_a=0.4) == []
    assert passing(microbiome=0.505, a=0.7, microbiome_a=0.7) == ["microbiome", "a", "microbiome+a"]


def test_a_view_is_carried_to_another_cohort_only_under_the_same_names():
    def scored(other):
        metrics = cross_cohort([OLD, other], None, Settings()).held_out_metrics
        return metrics.query("model == 'ensemble' and metric == 'auroc'").set_index("inputs").value

    assert scored(NEW)["acids"] > 0.9
    renamed = NEW.samples.with_tables({"acids": ACIDS.add_prefix("other ")})
    assert list(scored(replace(NEW, samples=renamed)).index) == ["microbiome"]


def test_predict_scores_each_sample_from_the_views_that_it_has(tmp_path):
    predictor().save(tmp_path / "model")
    rows = Predictor.load(tmp_path / "model").predict(TAXA[:12], views={"acids": ACIDS[1:12]})
    assert list(rows.inputs) == ["microbiome", *[BOTH] * 11]
    assert rows.probability[0] == pytest.approx(predictor().predict(TAXA[:1]).probability[0])
    alone = predictor().predict(TAXA[3:4], views={"acids": ACIDS[3:4]})
    assert alone.probability[0] == pytest.approx(rows.probability[3])
    assert {text.split()[0] for text in rows.driver_features[1:]} <= set(PLANTED)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (ACIDS * 1000, "another unit"),
        (ACIDS / 10, "another unit"),
        (ACIDS * 2, "times higher"),
        (ACIDS[:12] / 2, "another unit"),
        (np.log(ACIDS), "negative"),
        (np.log1p(ACIDS), "scale"),
        (ACIDS.div(ACIDS.sum(axis=1), axis=0), "another unit"),
        (ACIDS.add_prefix("HMDB"), "lacks 30 of"),
        (ACIDS.iloc[:, :15], "lacks 15 of"),
    ],
)
def test_predict_refuses_a_view_in_another_unit_scale_or_naming(table, words):
    with pytest.raises(UserError, match=words):
        predictor().predict(TAXA, views={"acids": table}, drivers=0)


def test_one_sample_in_another_unit_is_not_scored_and_shares_have_no_unit():
    table = ACIDS.copy()
    table.iloc[0] *= 1000
    rows = predictor().predict(TAXA, views={"acids": table}, drivers=0)
    assert list(rows.probability.isna()) == [True] + [False] * 79
    shares = predictor("acids", "compositional")
    scores = [shares.predict(own, drivers=0).probability for own in (table, ACIDS)]
    assert list(scores[0]) == pytest.approx(list(scores[1]), abs=1e-4)


def test_a_model_without_taxa_predicts_evaluates_and_knows_its_own_samples():
    model, own = predictor("acids"), study(effect=1.5).samples.table("acids")
    rows = model.predict(ACIDS)
    assert auroc(NEW.label.to_numpy(), rows.probability.to_numpy()) > 0.9
    assert not any("taxa" in text for text in [*rows.columns, *rows.attrs["notes"]])
    assert model.predict(own, drivers=0).note.str.contains("training sample").all()
    assert evaluate(model, NEW).word == "signal"
    assert "It reads the view acids." in model_card(model)


def test_evaluate_uses_and_guards_a_view():
    new = study(1, effect=1.5)
    assert set(evaluate(predictor(), new).predictions.inputs) == {"microbiome", BOTH}
    with pytest.raises(UserError, match="another unit"):
        evaluate(predictor(), replace(new, samples=new.samples.with_tables({"acids": ACIDS * 50})))


def without_taxa(cohort: Cohort, rows) -> Cohort:
    rows = np.isin(np.arange(len(cohort)), rows)
    rest = replace(cohort[rows], samples=cohort.samples[rows].view("acids"))
    return replace(cohort[~rows], without_taxa=rest)


def test_a_cohort_is_no_test_of_its_own_models_however_many_samples_lack_taxa():
    cohorts = [without_taxa(study(seed), range(0, 80, 2)) for seed in (0, 1)]
    tables = cross_cohort(cohorts, None, QUICK)
    cells, held_out = tables.cross_cohort_metrics, tables.held_out_predictions
    assert set(zip(cells["train"], cells["test"], strict=True)) == {
        *[("site0", "site1"), ("site1", "site0")],
        *[("others", "site0"), ("others", "site1")],
    }
    assert not held_out.duplicated(["test", "model", "inputs", "sample_id"]).any()


def test_samples_without_taxa_are_scored_out_of_fold_and_change_no_model():
    cohort = without_taxa(study(effect=1.5), range(0, 80, 5))
    result = validate(cohort, QUICK, ["ensemble", "ridge"])
    alone = validate(replace(cohort, without_taxa=None), QUICK, ["ensemble", "ridge"])
    scores = result.predictions.pivot(index="sample_id", columns=["model", "inputs"]).probability
    assert scores.count().tolist() == [64, 80, 80, 80]
    rest = scores.loc[cohort.without_taxa.samples.ids, "ensemble"]
    assert list(rest[BOTH]) == list(rest["acids"])
    assert auroc(cohort.without_taxa.label.to_numpy(), rest[BOTH].to_numpy()) > 0.9
    assert len(result.predictions.merge(alone.predictions)) == len(alone.predictions)
    gains = [own.added_value.query("reference_inputs == 'microbiome'") for own in (result, alone)]
    assert list(gains[0].value) == pytest.approx(list(gains[1].value))
    assert participants(traits_of(cohort)).participants.people[:2].sum() == 80
    assert "Only the 64 with taxa trained them." in cross_validation_evidence(result)
    assert "Only" not in cross_validation_evidence(alone)


def test_a_view_alone_is_judged_on_the_samples_that_have_it():
    result = validate(lacking(OLD, range(0, 80, 2)), QUICK, ["ensemble"])
    assert result.predictions.inputs.value_counts().to_dict()["acids"] == 40
    assert (
        result.validation_metrics.query("inputs == 'acids' and metric == 'auroc'").value.item()
        > 0.9
    )
    opening = answer(result, result, QUICK, "here", "")
    assert any("in the 40 samples that have it" in point.text for point in opening.points)


def test_a_view_that_two_of_three_cohorts_have_is_tested_and_pooled():
    third = replace(study(2), samples=study(2).samples.view("microbiome"))
    cohorts = [OLD, without_taxa(NEW, range(0, 80, 10)), third]
    across = cross_cohort(cohorts, lambda name: {}, Settings())
    scores = across.held_out_metrics.query("model == 'ensemble' and metric == 'auroc'")
    scores, rows = scores.set_index("inputs"), across.held_out_predictions
    assert scores.cohorts.to_dict() == {"microbiome": 3, "acids": 2, BOTH: 2}
    assert scores.value[BOTH] > 0.9
    assert len(rows.query(f"model == 'ensemble' and inputs == '{BOTH}'")) == 160
    assert "leaves out site2" in narrower_tests(across)

    in_grams = replace(NEW, samples=NEW.samples.with_tables({"acids": ACIDS / 1000}))
    pooled = meta_analysis([OLD, in_grams, third]).of_view("acids").meta_analysis
    assert set(pooled.cohorts) == {2} and set(pooled.taxon[pooled.q < 0.01]) == set(PLANTED)
    assert pooled.effect[:4].mean() == pytest.approx(1.8, abs=0.15)


def test_predict_and_evaluate_score_a_sample_without_taxa_from_its_view():
    alone = predictor("acids").predict(ACIDS[:12]).set_index("sample_id")
    rows = predictor().predict(TAXA[2:12], views={"acids": ACIDS[:12]}).set_index("sample_id")
    assert list(rows.inputs) == [BOTH] * 10 + ["acids"] * 2
    only = predictor().predict(views={"acids": ACIDS[:12]}).set_index("sample_id")
    for column in ("probability", "threshold", "driver_features"):
        assert rows[column][10:].tolist() == alone[column][:2].tolist() == only[column][:2].tolist()
    assert set(rows.driver_taxa[10:]) == {""}

    new = study(1, effect=1.5)
    result = evaluate(predictor(), without_taxa(new, range(0, 80, 5)))
    assert result.scores.inputs.value_counts().to_dict() == {BOTH: 64, "acids": 16}
    assert result.predictions.inputs.value_counts().to_dict() == {BOTH: 80, "microbiome": 64}
    telling = evaluate(predictor(), without_taxa(new, np.flatnonzero(new.label)[:25]))
    assert telling.scores.inputs.value_counts().to_dict() == {"acids": 80}
    assert list(telling.left_out.variable) == ["microbiome"]


def test_a_local_threshold_holds_for_every_set_of_views_that_is_scored():
    new = study(1, effect=1.5)
    local = local_threshold(predictor(), new, 0.75)
    for tables in ((TAXA, {}), (None, {"acids": ACIDS}), (TAXA, {"acids": ACIDS})):
        rows = local.predict(tables[0], views=tables[1], drivers=0)[new.label.to_numpy() == 0]
        assert (rows.call == "control").mean() == pytest.approx(0.75, abs=0.03)
    few = local_threshold(predictor(), lacking(new, np.flatnonzero(new.label == 0)[3:]))
    assert set(few.predict(TAXA, views={"acids": ACIDS}, drivers=0).inputs) == {"microbiome"}
    assert few.predict(views={"acids": ACIDS}, drivers=0).probability.isna().all()
    own = evaluate(local_threshold(predictor("acids"), new), new)
    assert set(own.scores.status) == {"case"}


def test_cases_alone_and_another_sites_offsets_are_no_other_unit():
    offsets = np.exp(np.random.default_rng(0).normal(0, 0.5, 30))
    for table in (ACIDS[NEW.label == 1], ACIDS * offsets, ACIDS * 1.2):
        assert predictor("acids").predict(table, drivers=0).probability.notna().mean() > 0.9


def test_validation_calls_a_sample_that_lacks_a_view_as_predict_does():
    model, new = predictor().models[BOTH], lacking(study(1, effect=1.5), range(0, 80, 2))
    rows, key = predictor().score(new.samples, drivers=0), ("ensemble", BOTH)
    scores, calls = score_as_measured({key: model}, key, new.samples)
    assert set(rows["inputs"]) == {"microbiome", BOTH}
    assert scores == pytest.approx(rows["probability"].to_numpy())
    assert calls.tolist() == (rows["call"] == "case").tolist()


def test_other_diagnoses_have_no_rate_for_a_view_that_they_lack():
    models = {
        ("ensemble", i): Ensemble().fit(OLD.samples.view(i), OLD.label) for i in ("acids", BOTH)
    }
    others = lacking(NEW, range(70)).samples
    others = replace(others, groups="other " + others.groups)
    counts = other_predictions(models, OLD, others)["inputs"].value_counts()
    assert counts.to_dict() == {BOTH: 80, "acids": 10}

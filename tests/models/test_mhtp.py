from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from microbiome_assets.cohorts.examples.demo import COHORTS, demo_simulation
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.models.bart import BartClassifier
from microbiome_assets.models.mhtp import MHTP
from microbiome_assets.models.mhtp import model as mhtp
from microbiome_assets.models.mhtp.mediators import microbiome_risk
from microbiome_assets.models.mhtp.selection import AssociationSelector
from microbiome_assets.models.saving import load_model, save_model
from microbiome_assets.stats.basics.auroc import auroc
from microbiome_assets.stats.count_tests import count_tests

VARIANTS = [{}, {"learner": "bart"}, {"engineering": "hfe"}, {"engineering": None}]


@pytest.fixture(autouse=True)
def short_bart_chains(monkeypatch):
    monkeypatch.setitem(mhtp.LEARNERS, "bart", partial(BartClassifier, draws=20, thinning=2))


def demo(name="north"):
    cohort = demo_simulation(name).cohort
    return cohort.samples.view("microbiome+exposome"), cohort.label


@pytest.mark.parametrize("name", COHORTS)
def test_the_parts_find_the_demos_planted_taxa_and_mediator(name):
    truth = demo_simulation(name)
    planted = set(truth.planted_taxa)
    tests = count_tests(truth.cohort, pd.DataFrame()).set_index("taxon")
    found = {column: set(tests.index[tests[column] < 0.05]) for column in tests.filter(like="_q")}
    assert found["zibb_q"] == found["mcc_q"] == planted
    assert found["zibb_constrained_q"] <= planted and len(found["zibb_constrained_q"]) >= 3
    model = MHTP().fit(*demo(name))
    assert len(planted - set(model.features_)) <= 1
    assert truth.mediator in model.covariates_
    customary = MHTP(auc_tolerance=0, max_p=0.05, min_inclusion=0.5).fit(*demo(name))
    assert customary.covariates_ == [truth.mediator]
    assert len(planted & set(customary.features_)) > len(customary.features_) / 2
    clades = MHTP("hfe").fit(*demo(name)).selector_.source_.members_
    assert sum(bool(planted & set(members)) for members in clades) >= 3


def test_the_parts_find_nothing_where_nothing_is_planted():
    scores = []
    for seed in range(3):
        cohort = simulate_cohort(taxa=60, effect=0, mediator=True, seed=seed).cohort
        assert (count_tests(cohort, pd.DataFrame()).filter(like="_q") > 0.05).all(axis=None)
        model = MHTP().fit(cohort.samples, cohort.label)
        assert model.covariates_ == []
        new = simulate_cohort(cases=200, controls=200, taxa=60, effect=0, seed=seed + 10).cohort
        scores.append(auroc(new.label, model.predict_proba(new.samples)[:, 1]))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("variant", VARIANTS)
def test_scores_survive_another_scale_a_lone_sample_and_saving(variant, tmp_path):
    model, (new, label) = MHTP(**variant).fit(*demo()), demo("south")
    scores = model.predict_proba(new)
    assert auroc(label, scores[:, 1]) > 0.8
    for table in (new.relative, 100 * new.relative.iloc[:, ::-1]):
        assert_allclose(
            model.predict_proba(new.with_tables({"microbiome": table})), scores, atol=1e-9
        )
    assert_array_equal(model.predict_proba(new[[7]]), scores[[7]])
    save_model(model, tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").predict_proba(new), scores)


@pytest.mark.parametrize("learner", ["rf", "bart"])
def test_rarefied_counts_score_the_same_as_rounded_percentages(learner):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.multinomial(700, rng.dirichlet(np.ones(12), 200)))
    model = MHTP(learner=learner).fit(counts[:60], counts[0][:60] > 40)
    percent = (counts[60:] / 7).round(6)
    assert_allclose(model.predict_proba(percent), model.predict_proba(counts[60:]), atol=1e-9)


def test_the_kind_of_table_picks_the_test():
    samples, label = demo()
    fits = [MHTP().fit(samples.abundance, label), MHTP().fit(samples.relative, label)]
    fits.append(MHTP("hfe").fit(samples, label))
    assert [model.selector_.test_ for model in fits] == ["zibb", "mcc", "mcc"]


def test_zibb_of_some_taxa_uses_the_depth_of_all():
    (samples, label), planted = demo(), demo_simulation("north").planted_taxa
    everything = count_tests(demo_simulation("north").cohort, pd.DataFrame()).set_index("taxon")
    depth = samples.abundance.sum(axis=1)
    selector = AssociationSelector().fit(samples.abundance[planted], label, depth)
    assert_allclose(selector.pvalues_, everything["zibb_p"][planted], atol=2e-3)
    constrained = AssociationSelector(constrained=True).fit(samples.abundance, label, depth)
    assert_allclose(constrained.pvalues_, everything["zibb_constrained_p"])


def test_with_no_taxon_kept_the_covariates_or_the_case_share_are_left():
    samples, label = demo("south")
    assert MHTP(max_p=0).fit(samples, label).score(samples, label) > 0.8
    bare = MHTP(max_p=0, mediators=False).fit(samples, label)
    assert bare.features_ == bare.covariates_ == []
    assert_allclose(bare.predict_proba(samples)[:, 1], 40 / 90)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "counts", [[[3], [4], [5], [9]], [[0, 0]] * 4, [[2, 2]] * 4, [[5, 0], [0, 0], [1, 7], [0, 2]]]
)
def test_degenerate_cohorts_get_probabilities(variant, counts):
    exposures = pd.DataFrame({"same": 1.0, "empty": np.nan, "text": ["a", "b", None, "a"]})
    samples = Samples.of(counts, exposures)
    probability = MHTP(**variant).fit(samples, [0, 1, 0, 1]).predict_proba(samples)
    assert ((probability >= 0) & (probability <= 1)).all()


def test_a_give_away_is_named_and_never_a_covariate():
    samples, label = demo()
    exposures = samples.exposures.assign(dx=1.0 * label)
    model = MHTP().fit(samples.with_tables({"exposome": exposures}), label)
    assert list(model.left_out_) == ["dx"] and "dx" not in model.covariates_


def test_the_risk_score_has_not_seen_a_subjects_own_label():
    cohort = simulate_cohort(taxa=40, effect=0).cohort[np.arange(100).repeat(2)]
    label = cohort.label.to_numpy()
    assert auroc(label, microbiome_risk(cohort.samples, label)) < 0.65


@pytest.mark.parametrize("wrong", [{"learner": "svm"}, {"engineering": "pca"}])
def test_an_unknown_part_is_refused(wrong):
    with pytest.raises(UserError, match=next(iter(wrong.values()))):
        MHTP(**wrong).fit(*demo())

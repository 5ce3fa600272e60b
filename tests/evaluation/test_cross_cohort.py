from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.cohort import pool
from microbiome_assets.cohorts.people.links import find_links
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import BOTH_VIEWS, EXPOSOME, MICROBIOME
from microbiome_assets.errors import UserError
from microbiome_assets.evaluation import cross_cohort as module
from microbiome_assets.evaluation.cross_cohort import Earlier, cross_cohort
from microbiome_assets.evaluation.pooled import train_pooled
from microbiome_assets.evaluation.predictions import fit_models
from microbiome_assets.evaluation.validation import make_models
from microbiome_assets.stats.basics.auroc import auroc
from tests.evaluation.probes import Probe, aurocs, with_samples, with_variables
from tests.real_cohorts import real_cohort

SETTINGS = Settings()
CELL = ("train", "test", "model", "inputs")


@cache
def simulated(number, size=20):
    name = f"c{number:02}"
    return simulate_cohort(cases=size, controls=size, taxa=60, seed=number, name=name).cohort


def plain(number):
    return with_variables(simulated(number))


def forests(cohort):
    return fit_models(make_models(cohort.samples, SETTINGS, ["random_forest"]), cohort)


def run(cohorts, fit=forests):
    return cross_cohort(cohorts, {c.name: fit(c) for c in cohorts}.get, SETTINGS)


@pytest.fixture
def pooled_fits(monkeypatch):
    """Swap the pooled models for a probe, and list the samples that each was trained on."""
    trained = []
    monkeypatch.setenv("MICROBIOME_ASSETS_CORES", "1")  # Threads would list them in any order.

    def make_probe(samples, settings, names):
        trained.append(samples)
        return {("ensemble", MICROBIOME): Probe()}

    monkeypatch.setattr("microbiome_assets.evaluation.pooled.make_models", make_probe)
    return trained


def test_one_cohort_gives_empty_tables_with_the_same_columns():
    alone, two = cross_cohort([plain(0)], None, SETTINGS), run([plain(0), plain(1)])
    for name, table in alone.items():
        assert table.empty
        assert table.dtypes.to_dict() == two[name].dtypes.to_dict()


def test_two_cohorts_refit_nothing(pooled_fits):
    found = aurocs(run([simulated(0), simulated(1)])["cross_cohort_metrics"], *CELL)
    assert pooled_fits == []
    assert len(found.loc["others"]) == 8
    pd.testing.assert_frame_equal(found.loc["others", "c01"], found.loc["c00", "c01"])


def test_each_cell_is_the_frozen_model_on_that_cohort_alone(pooled_fits):
    fewer_taxa = with_samples(
        simulated(1),
        abundance=simulated(1).samples.abundance.iloc[:, 10:],
        lineages=simulated(1).samples.lineages.iloc[10:],
    )
    percent = with_samples(simulated(2), abundance=100 * simulated(2).samples.relative)
    cohorts, models = [simulated(0), fewer_taxa, percent, simulated(3)], forests(simulated(0))
    tables = cross_cohort(cohorts, lambda name: models if name == "c00" else {}, SETTINGS)
    found = aurocs(tables["cross_cohort_metrics"], *CELL).value["c00"]
    expected = {
        (test.name, *key): auroc(test.label, model.predict_proba(test.samples.view(key[1]))[:, 1])
        for test in cohorts[1:]
        for key, model in models.items()
    }
    assert found.to_dict() == pytest.approx(expected)


def test_a_left_out_cohorts_labels_change_none_of_its_predictions():
    cohorts = [simulated(number) for number in range(3)]
    flipped = [replace(cohorts[0], label=1 - cohorts[0].label), *cohorts[1:]]
    tables, changed = (cross_cohort(c, lambda name: {}, SETTINGS) for c in (cohorts, flipped))
    before, after = (t["held_out_predictions"].set_index("test") for t in (tables, changed))
    assert set(before.model) == {"ensemble", "random_forest"}
    assert set(before.inputs) == set(cohorts[0].samples.available_inputs) > {BOTH_VIEWS}
    assert before.probability["c00"].tolist() == after.probability["c00"].tolist()
    assert before.probability["c01"].tolist() != after.probability["c01"].tolist()
    each = aurocs(tables["cross_cohort_metrics"], "model", "inputs").value
    each = each.groupby(["model", "inputs"]).mean()
    mean = aurocs(tables["held_out_metrics"], "model", "inputs")
    assert mean.value.to_dict() == pytest.approx(each.to_dict())
    assert (mean.low[:, MICROBIOME] > 0.5).all()
    assert (mean.cohorts == 3).all()


def test_a_duplicate_is_never_on_both_sides(pooled_fits):
    borrower = pool([plain(1), plain(0)[np.arange(6)]], "c01")
    tables = run([plain(0), borrower, plain(2)])
    assert len(find_links([plain(0), borrower]).cross_cohort_duplicates) == 6
    assert [len(samples) for samples in pooled_fits] == [80, 74, 86]
    new = borrower[np.arange(40)]
    (model,) = forests(plain(0)).values()
    assert aurocs(tables["cross_cohort_metrics"], "train", "test").value[
        "c00", "c01"
    ] == pytest.approx(auroc(new.label, model.predict_proba(new.samples)[:, 1]))


def test_only_the_cells_of_a_new_or_changed_cohort_are_scored_again(pooled_fits, monkeypatch):
    def matrix(cohorts, earlier=None, **changed_models):
        prints = {cohort.name: "" for cohort in cohorts} | changed_models
        models = {cohort.name: forests(cohort) for cohort in cohorts}
        scored.clear()
        return cross_cohort(cohorts, models.get, SETTINGS, earlier=Earlier(earlier, prints))

    def cells(train, transfers):
        scored.update((train, t.target.name) for t in transfers if train != "others")
        return real_cells(train, transfers)

    scored, real_cells = set(), module._cells
    monkeypatch.setattr(module, "_cells", cells)
    cohorts = [plain(number) for number in range(4)]
    grown = matrix(cohorts, matrix(cohorts[1:]))
    assert len(scored) == 6
    assert all("c00" in pair for pair in scored)
    pd.testing.assert_frame_equal(grown.cross_cohort_metrics, matrix(cohorts).cross_cohort_metrics)
    matrix(cohorts, grown, c01="refitted")
    assert scored == {("c01", "c00"), ("c01", "c02"), ("c01", "c03")}
    matrix([*cohorts[:3], replace(cohorts[3], label=1 - cohorts[3].label)], grown)
    assert len(scored) == 6


def test_a_copy_of_a_cohort_gives_no_score():
    tables = run([plain(0), replace(plain(0), name="copy")])
    assert tables["cross_cohort_metrics"].empty


@pytest.mark.parametrize("others", [1, 2])
def test_gaps_that_give_a_test_cohorts_label_away_do_not_inflate_its_score(others):
    def dosed(number, gaps=False):
        cohort, noise = simulated(number, 30), np.random.default_rng(number).normal(size=(2, 60))
        # In the cohort with gaps, only the cases have a dose, and it is far from any imputed one.
        dose = np.where(cohort.label, 4 + noise[0], np.nan) if gaps else noise[0] + 2 * cohort.label
        return with_variables(cohort, {"dose": dose, "age": noise[1]})

    test, training = dosed(9, gaps=True), [dosed(number) for number in range(others)]
    naive = forests(training[0])["random_forest", EXPOSOME]
    assert auroc(test.label, naive.predict_proba(test.samples.view(EXPOSOME))[:, 1]) > 0.75
    tables = run([*training, test])
    found = aurocs(tables["cross_cohort_metrics"], "test", "inputs").loc["c09", EXPOSOME]
    assert {"c00", "others"} <= set(found.train)
    assert (found.low < 0.5).all()
    assert tables["held_out_left_out"][["test", "variable"]].to_numpy().tolist() == [
        ["c09", "dose"]
    ]


def test_inputs_whose_variables_are_not_shared_are_not_scored():
    noise = np.arange(40.0)
    a = with_variables(simulated(0), {"age": noise, "site": noise}, {"fit": noise})
    b = with_variables(simulated(1), {"age": noise}, {"ca19": noise})
    c = with_variables(simulated(2), {"site": np.where(noise % 2, "north", "south")})
    assert set(run([a, b])["cross_cohort_metrics"].inputs) == {MICROBIOME, EXPOSOME, BOTH_VIEWS}
    assert set(run([a, c])["cross_cohort_metrics"].inputs) == {MICROBIOME}


def test_a_variable_that_is_a_number_here_and_text_there_counts_as_missing():
    def smoking(number, *answers):
        cohort = simulated(number)
        smoker = (
            {"smoker": np.where(cohort.label ^ (np.arange(40) % 4 == 0), *answers)}
            if answers
            else {}
        )
        return with_variables(cohort, {"age": np.arange(40.0), **smoker})

    numbers, text = smoking(0, 1.0, 0.0), smoking(1, "daily", "never")
    found = aurocs(run([numbers, text])["cross_cohort_metrics"], *CELL).value
    for train, cohorts in (("c00", [numbers, smoking(1)]), ("c01", [smoking(0), text])):
        without = aurocs(run(cohorts)["cross_cohort_metrics"], *CELL).value
        pd.testing.assert_series_equal(found[train], without[train])


def test_many_cohorts_are_left_out_several_at_a_time(pooled_fits):
    cohorts = [plain(number) for number in range(14)]
    tables = cross_cohort(cohorts, lambda name: {}, SETTINGS)
    assert sorted(samples.origin.nunique() for samples in pooled_fits) == [12] * 2 + [13] * 10
    assert tables["held_out_predictions"].groupby("test").size().tolist() == [40] * 14


def test_the_pooled_model_has_the_shared_inputs_and_ignores_the_cohorts_order():
    cohorts = [with_variables(simulated(0), {"age": np.arange(40.0)}), plain(1)]
    one, other = train_pooled(cohorts, SETTINGS), train_pooled(cohorts[::-1], SETTINGS)
    assert list(one) == [("ensemble", MICROBIOME)]
    new = plain(2)
    probability = one["ensemble", MICROBIOME].predict_proba(new.samples)
    np.testing.assert_array_equal(
        probability, other["ensemble", MICROBIOME].predict_proba(new.samples)
    )
    assert auroc(new.label, probability[:, 1]) > 0.7


def test_a_cohort_cannot_be_called_others():
    with pytest.raises(UserError, match="Rename"):
        run([plain(0), replace(plain(1), name="others")])


def test_the_spanish_forest_scores_about_082_in_germany():
    tables = run([real_cohort("pdac.spain"), real_cohort("pdac.germany")])
    found = aurocs(tables["cross_cohort_metrics"], "train", "inputs").value
    assert found["spain", MICROBIOME] == pytest.approx(0.82, abs=0.04)
    assert "bmi" in set(tables["held_out_left_out"].query("test == 'germany'").variable)

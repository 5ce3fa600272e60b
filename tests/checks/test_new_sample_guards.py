from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from benchmarks import alterations as altered
from microbiome_assets.checks.new_samples import screen
from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.predictor.first_format import estimated_training
from tests.real_cohorts import real_cohort
from tests.shared_files import shared_file

REFUSED = r"transformed|cannot score|lacks|OTU numbers|negative"
HARMLESS = "taxa of 30% of samples"


def split(cohort, inputs="microbiome"):
    is_new = np.arange(len(cohort)) % 3 == 0
    old = cohort[~is_new]
    model = Ensemble().fit(old.samples.view(inputs), old.label)
    return Predictor.of(model, old), old.samples, cohort.samples[is_new]


@cache
def simulated():
    """Sparse shares of 400 numbered OTUs, ten of them commoner in cases, and a skewed marker."""
    random, label = np.random.default_rng(0), np.arange(180) % 2
    chance = np.tile(random.beta(0.5, 1.1, 400), (180, 1))
    chance[:, 300:310] = np.where(label, 0.7, 0.15)[:, None]
    values = random.lognormal(np.linspace(3, -3, 400), 1.5, chance.shape)
    ids, taxa = [f"S{n}" for n in range(180)], [f"Otu{n:04d}" for n in range(1, 401)]
    table = altered.shares(pd.DataFrame(values * (random.random(chance.shape) < chance), ids, taxa))
    marker = pd.DataFrame({"blood": random.lognormal(3 + 2.5 * label, 1).round()}, ids)
    cohort = Cohort("simulated", Samples.of(table, markers=marker), pd.Series(label, ids))
    return split(cohort, "microbiome+markers")


@pytest.fixture(params=["format 2", "format 1"])
def model(request):
    new = simulated()[0]
    estimate = estimated_training(new.models, new.explainer, new.ranges, new.genera)
    return new if request.param == "format 2" else replace(new, training=estimate)


@pytest.fixture
def new():
    return simulated()[2]


def faults(model, table):
    return screen(Samples.of(table), model.training).faults


def test_a_filter_that_spares_what_the_model_relies_on_changes_no_call(model, new):
    tables = (new.abundance, altered.FLAWED[HARMLESS](new.abundance))
    whole, filtered = (model.predict(table, drivers=0)["call"] for table in tables)
    assert list(filtered) == list(whole)


@pytest.mark.parametrize("name", [name for name in altered.FLAWED if name != HARMLESS])
def test_an_altered_table_is_refused(model, new, name, request):
    if name == "top 200 taxa":
        reason = "A cut to half of the taxa can pass for shallower sequencing."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    with pytest.raises(UserError, match=REFUSED):
        faults(model, altered.FLAWED[name](new.abundance))


@pytest.mark.parametrize("name", altered.SOUND)
def test_a_sound_table_passes_and_so_does_its_first_sample_alone(model, new, name):
    table = altered.SOUND[name](new.abundance)
    assert not any(faults(model, table))
    assert faults(model, table[:1].loc[:, table.iloc[0] > 0]) == [""]


@pytest.mark.parametrize("name", ["fourth roots, rescaled", "presence", "pseudocount of 1e-4"])
def test_one_altered_sample_is_left_unscored_and_changes_no_other_row(model, new, name):
    table = new.abundance[:8]
    mixed = model.predict(altered.one_changed(table, altered.FLAWED[name]), drivers=0)
    assert mixed["note"][0].startswith("Not scored")
    assert np.isnan(mixed["probability"][0])
    pd.testing.assert_frame_equal(mixed[1:], model.predict(table, drivers=0)[1:])


def test_missing_key_taxa_are_named_though_coverage_is_whole(model, new):
    key = new.abundance.columns[300:310]
    with pytest.raises(UserError, match=r"% of what the model relies on \('Otu03"):
        model.predict(new.abundance.drop(columns=key))
    with pytest.raises(UserError, match="relies on"):
        model.predict(new.abundance.assign(**dict.fromkeys(key, 0.0)))


@pytest.mark.parametrize("by_abundance", [False, True])
def test_renumbered_otus_are_refused(model, new, by_abundance):
    with pytest.raises(UserError, match="OTU numbers"):
        model.predict(altered.renumbered(new.abundance, by_abundance))


@pytest.mark.parametrize("name", ["as words", "as 0 and 1", "times 0.001", "times 1000"])
def test_a_marker_in_other_terms_is_refused(model, new, name):
    marker = altered.FLAWED_MARKERS[name](new.variables["blood"]).to_frame()
    with pytest.raises(UserError, match="'blood'"):
        model.predict(new.abundance, marker)


@pytest.mark.parametrize("name", altered.SOUND_MARKERS)
def test_an_extreme_marker_or_a_table_of_one_class_is_scored(model, new, name):
    marker = altered.SOUND_MARKERS[name](new.variables["blood"]).to_frame()
    rows = model.predict(new.abundance.loc[marker.index], marker, drivers=0)
    assert set(rows["inputs"]) == {"microbiome+markers"}


def test_one_samples_marker_in_other_terms_gets_no_call(model, new):
    one = new.abundance[:1]
    with pytest.raises(UserError, match="measured number"):
        model.predict(one, pd.DataFrame({"blood": "positive"}, one.index))
    row = model.predict(one, pd.DataFrame({"blood": 0.25}, one.index)).iloc[0]
    assert (row["call"], "another unit" in row["note"]) == ("", True)


@pytest.mark.parametrize(("whole", "places"), [(1, 12), (100, 2), (20_000, 0)])
def test_training_samples_say_so_under_new_ids_scales_and_rounding(whole, places):
    predictor, old, new = simulated()
    table = (whole * pd.concat([old.relative[:10], new.relative[:30]])).round(places)
    rows = predictor.predict(table.set_axis([f"P{n}" for n in range(40)]), drivers=0)
    assert list(rows["note"].str.contains("a training sample")) == [True] * 10 + [False] * 30


def test_rows_repeat_the_verdict_from_a_copied_folder(new, tmp_path):
    table, markers = new.abundance[:2], new.variables[:1]
    simulated()[0].judged(["microbiome+markers"]).save(tmp_path / "model")
    notes = Predictor.load(tmp_path / "model").predict(table, markers, drivers=0)["note"]
    assert list(notes.str.contains("no signal")) == [False, True]
    rows = simulated()[0].judged([], "Site equals the label.").predict(table, drivers=0)
    assert rows["note"].str.contains("confounded").all()
    assert any("Site equals" in note for note in rows.attrs["notes"])


def test_zellers_held_out_third_is_scored_only_as_it_is():
    predictor, _, new = split(real_cohort("crc_speci.zeller"))
    assert predictor.predict(new.abundance, drivers=0)["probability"].notna().all()
    for name in ("pseudocount of 1", "square roots", "top 100 taxa"):
        with pytest.raises(UserError, match=REFUSED):
            predictor.predict(altered.FLAWED[name](new.abundance))


def test_baxters_fit_and_otus_must_be_as_in_training():
    predictor, _, new = split(real_cohort("crc_16s.baxter"), "microbiome+markers")
    table, fit = new.abundance, new.variables["fit_result"]
    assert predictor.predict(table, fit.to_frame(), drivers=0)["probability"].notna().all()
    for name in ("as words", "times 0.001", "times 1000"):
        with pytest.raises(UserError, match="'fit_result'"):
            predictor.predict(table, altered.FLAWED_MARKERS[name](fit).to_frame())
    for by_abundance in (False, True):
        with pytest.raises(UserError, match="OTU numbers"):
            predictor.predict(altered.renumbered(table, by_abundance))


def test_a_crc_model_scores_another_hospital_and_neither_of_two_other_releases():
    training = pool([real_cohort(f"crc.{name}") for name in ("WirbelJ_2018", "YuJ_2015")])
    model = Ensemble().fit(training.samples.view("microbiome"), training.label)
    predictor = Predictor.of(model, training)
    assert not any(faults(predictor, real_cohort("crc.HanniganGD_2017").samples.abundance[:30]))
    for name in ("HMP2_taxonomy", "metaphlan_taxonomic_profiles"):
        with pytest.raises(UserError, match=r"release|cut down"):
            predictor.predict(shared_file(f"formats/two_releases/{name}.tsv"), drivers=0)

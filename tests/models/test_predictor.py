from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from microbiome_assets.cohorts.examples.demo import demo_simulation
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import ALL_VIEWS, BOTH_VIEWS, MARKERS, MICROBIOME
from microbiome_assets.errors import UserError
from microbiome_assets.models import explanation
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.saving import save_model
from microbiome_assets.models.sharing import shared_fits
from tests.real_cohorts import real_cohort
from tests.shared_files import shared_file

TRUTH, SOUTH = demo_simulation("north"), demo_simulation("south").cohort
NEW = SOUTH.samples[:8]
TABLE, VARIABLES = NEW.abundance, NEW.exposures.join(NEW.table(MARKERS))


@pytest.fixture(scope="module")
def predictor():
    cohort = TRUTH.cohort
    with shared_fits():
        models = {
            inputs: Ensemble().fit(cohort.samples.view(inputs), cohort.label)
            for inputs in cohort.samples.available_inputs
        }
    return Predictor.build(models, cohort, sources=pd.DataFrame({"profiler": ["DADA2"]}))


@pytest.mark.parametrize(
    ("metadata", "inputs"),
    [(None, MICROBIOME), (NEW.exposures, BOTH_VIEWS), (VARIABLES, ALL_VIEWS)],
)
def test_the_metadata_chooses_the_model(predictor, metadata, inputs):
    table, model = predictor.predict(TABLE, metadata), predictor.models[inputs]
    assert list(table["sample_id"]) == list(NEW.ids)
    assert set(table["inputs"]) == {inputs}
    np.testing.assert_allclose(table["probability"], model.predict_proba(NEW)[:, 1])
    assert list(table["call"] == "case") == list(model.predict(NEW) == 1)


def test_a_sample_gets_the_same_row_alone_as_in_a_mixed_batch(predictor):
    metadata = VARIABLES.iloc[:4].copy()
    metadata.loc[NEW.ids[0], "diet"] = "fruitarian"
    metadata.loc[NEW.ids[1], ["stool_test", "age"]] = np.nan
    metadata.loc[NEW.ids[2], metadata.columns.drop("age")] = np.nan
    metadata.loc[NEW.ids[3], "smoker"] = 2
    batch = predictor.predict(TABLE.iloc[:5], metadata)
    assert batch["note"][3] == "Training saw nothing like smoker = 2.0."
    assert list(batch["inputs"]) == [ALL_VIEWS, BOTH_VIEWS, MICROBIOME, ALL_VIEWS, MICROBIOME]
    assert "nothing like diet = 'fruitarian'" in batch["note"][0]
    assert "age" in batch["imputed_variables"][1]
    assert "Too few variables" in batch["note"][2]
    assert any(NEW.ids[4] in note for note in batch.attrs["notes"])
    for row in range(4):
        sample = TABLE.iloc[[row]]
        alone = predictor.predict(sample.loc[:, sample.any()], metadata.iloc[[row]])
        pd.testing.assert_series_equal(alone.iloc[0], batch.iloc[row], check_names=False)


def test_coverage_is_reported_and_a_foreign_or_empty_sample_is_not_scored(predictor):
    table = TABLE.iloc[:5, 5:].copy()
    table["Escherichia coli"] = table.sum(axis=1) * [0, 0.25, 0, 9, 0]
    table.iloc[4] = 0
    result = predictor.predict(table)
    assert list(result["coverage"]) == [1, 0.8, 1, 0.1, 0]
    assert list(result["probability"].notna()) == [True, True, True, False, False]
    assert list(result["note"].str.startswith("Not scored")) == [False] * 3 + [True] * 2
    assert any("55 of the model's 60 taxa" in note for note in result.attrs["notes"])


def test_a_patient_of_few_taxa_is_scored_with_a_remark(predictor):
    table = TABLE.copy()
    table.loc[NEW.ids[0], TABLE.iloc[0].nsmallest(54).index] = 0
    row = predictor.predict(table, drivers=0).iloc[0]
    assert row["note"].startswith("Only 6 taxa")
    assert row["call"]


def test_a_frame_without_ids_is_refused(predictor):
    with pytest.raises(UserError, match="no ids"):
        predictor.predict(TABLE.reset_index(drop=True))


def test_other_names_are_refused(predictor):
    renamed = TABLE.set_axis([f"Otu{number:03d}" for number in range(60)], axis=1)
    with pytest.raises(UserError, match=r"another profiler.*0%"):
        predictor.predict(renamed)


def test_a_named_other_profiler_is_refused_though_its_taxa_match(predictor, tmp_path):
    shares = 100 * NEW.relative.iloc[0]
    lines = [f"{NEW.lineages[t].replace(';', '|')}\t1\t{share}" for t, share in shares.items()]
    header = ["#mpa_v30_CHOCOPhlAn_201901", "#clade_name\tNCBI_tax_id\trelative_abundance"]
    (tmp_path / "profile.txt").write_text("\n".join([*header, *lines]))
    with pytest.raises(UserError, match=r"MetaPhlAn.*trained on DADA2"):
        predictor.predict(tmp_path / "profile.txt")
    assert len(replace(predictor, profilers=["MetaPhlAn"]).predict(tmp_path / "profile.txt")) == 1


def test_equal_names_of_other_organisms_are_refused(predictor):
    taxonomy = NEW.lineages.to_frame("Taxon").rename_axis("Feature ID")
    assert len(predictor.predict(TABLE, taxonomy=taxonomy)) == len(TABLE)
    with pytest.raises(UserError, match="other genera"):
        predictor.predict(TABLE, taxonomy=taxonomy.replace("g__Sim", "g__Other", regex=True))


def test_drivers_are_the_planted_taxa_and_the_mediator(predictor):
    samples = SOUTH.samples[:30]
    effects = predictor.explain(samples.abundance, samples.exposures)
    sizes = effects["log_odds"].abs().groupby([effects["kind"], effects["feature"]]).sum()
    assert set(sizes["taxon"].nlargest(4).index) <= set(TRUTH.planted_taxa)
    assert sizes["exposure"].idxmax() == TRUTH.mediator


def test_a_drivers_effect_is_the_models_own_change(predictor):
    top, shares = predictor.explain(TABLE.iloc[:1]).iloc[0], NEW.relative.iloc[:1]
    changed = shares * (1 - top["typical"]) / (1 - top["value"])
    changed[top["feature"]] = top["typical"]
    model = predictor.models[MICROBIOME]
    before, after = (logit(model.predict_proba(Samples.of(t))[0, 1]) for t in (shares, changed))
    assert top["log_odds"] == pytest.approx(before - after)
    assert predictor.predict(TABLE.iloc[:1])["driver_taxa"][0].startswith(top["feature"])


def test_a_copied_predictor_gives_the_same_table(predictor, tmp_path):
    predictor.save(tmp_path / "here")
    loaded = Predictor.load((tmp_path / "here").rename(tmp_path / "there"))
    assert loaded.predict(TABLE, VARIABLES).equals(predictor.predict(TABLE, VARIABLES))
    save_model(predictor.models[MICROBIOME], tmp_path / "bare")
    with pytest.raises(UserError, match="not a dataset's model"):
        Predictor.load(tmp_path / "bare")


def test_the_spanish_model_scores_the_german_file_and_refuses_another_profilers():
    spain, germany = real_cohort("pdac.spain"), real_cohort("pdac.germany")
    model = Ensemble().fit(spain.samples.view(MICROBIOME), spain.label)
    predictor = Predictor.build({MICROBIOME: model}, spain)
    table = predictor.predict(shared_file("public-data/DE_OTU.csv"), drivers=0)
    scores = table.set_index("sample_id")["probability"][germany.samples.ids]
    assert roc_auc_score(germany.label, scores) > 0.75
    with pytest.raises(UserError, match="another profiler"):
        predictor.predict(shared_file("public-data/feat_crc_zeller_msb_mocat_specI.tsv"))


def test_a_variable_that_the_model_does_not_use_is_not_taken_for_a_taxon(predictor):
    models = {MICROBIOME: predictor.models[MICROBIOME]}
    microbiome_only = Predictor.build(models, TRUTH.cohort)
    table = TABLE.copy()
    table.insert(5, "stool_test", 9000)
    plain, mixed = (microbiome_only.predict(t, drivers=0) for t in (TABLE, table))
    pd.testing.assert_frame_equal(mixed, plain)


def test_it_reads_and_keeps_three_settings(predictor):
    settings = {"seed": 3, "specificity": 0.8, "rank": None}
    built = Predictor.build(predictor.models, TRUTH.cohort, settings=SimpleNamespace(**settings))
    assert built.settings == settings


def test_of_too_many_taxa_the_commonest_are_tried(monkeypatch):
    cohort = simulate_cohort(taxa=40).cohort
    samples = cohort.samples.view("microbiome")
    model = Ensemble().fit(samples, cohort.label)
    every = explanation.Explainer().fit(samples, model).reach
    monkeypatch.setattr(explanation, "_MOST_CELLS_TRIED", 40 * 10)
    some = explanation.Explainer().fit(samples, model).reach
    commonest = np.argsort(-(samples.abundance > 0).sum().to_numpy(), kind="stable")[:10]
    assert set(np.flatnonzero(some)) == set(commonest)
    assert some[commonest] == pytest.approx(every[commonest])

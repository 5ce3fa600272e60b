"""The package as a notebook uses it."""

import io
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import microbiome_assets as ma
from microbiome_assets.cli.main import app
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import ALL_VIEWS, BOTH_VIEWS, EXPOSOME, MICROBIOME
from microbiome_assets.errors import UserError

TRUTH = simulate_cohort(cases=15, controls=15, taxa=30, effect=3, seed=0).cohort
TABLE = TRUTH.samples.abundance.loc[:, lambda table: table.any()]
METADATA = TRUTH.samples.variables.assign(group=TRUTH.label.map({0: "healthy", 1: "CRC"}))
CLASSES = {"label": "group", "case": "CRC", "control": "healthy"}
VARIABLES = {"exposures": ["age", "diet"], "markers": ["stool_test"]}


def cohort_of(abundance=TABLE, metadata=METADATA, **options):
    return ma.Cohort.from_frames(abundance, metadata, **CLASSES | options)


def test_the_names_load_only_when_used():
    code = "import sys, microbiome_assets; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
    assert [getattr(ma, name).__name__ for name in dir(ma)] == ma.__all__
    assert not hasattr(ma, "validat")


@pytest.mark.filterwarnings("error::UserWarning")
def test_frames_give_the_cohort_that_their_files_give(tmp_path):
    shuffled = METADATA.sample(frac=1, random_state=0)
    TABLE.to_csv(tmp_path / "taxa.csv")
    shuffled.to_csv(tmp_path / "people.csv")
    (tmp_path / "cohort.yaml").write_text(
        "version: 1\nabundance: taxa.csv\nmetadata: people.csv\nexposures: [age, diet]\n"
        "label: {column: group, case: CRC, control: healthy}\nmarkers: stool_test\n"
    )
    framed, filed = cohort_of(metadata=shuffled, **VARIABLES), ma.load_cohort(tmp_path)
    assert framed.label.to_dict() == TRUTH.label.to_dict()
    assert_frame_equal(framed.samples.abundance, filed.samples.abundance)
    assert_frame_equal(framed.samples.variables, filed.samples.variables)
    metrics = ma.validate(framed, ma.Settings(repeats=1), ["ridge"]).validation_metrics
    assert metrics.query("metric == 'auroc'")["value"].item() > 0.75


NUMBERED = TABLE.reset_index(drop=True), METADATA.reset_index(drop=True)
FROM_ONE = pd.RangeIndex(1, len(TABLE) + 1)


@pytest.mark.parametrize(
    ("abundance", "metadata"),
    [
        (TABLE, METADATA.reset_index(names="sample_id").iloc[::-1]),
        (TABLE.reset_index(names="sample_id"), METADATA.iloc[::-1]),
        (NUMBERED[0], NUMBERED[1].iloc[::-1]),
        (NUMBERED[0].iloc[::-1], NUMBERED[1]),
        (TABLE.set_axis(FROM_ONE), METADATA.set_axis(FROM_ONE).iloc[::-1]),
        (TABLE.set_axis(FROM_ONE), NUMBERED[1].assign(sample_id=FROM_ONE)),
    ],
)
def test_ids_may_be_an_index_a_column_or_numbers(abundance, metadata):
    cohort = cohort_of(abundance, metadata)
    depths = cohort.samples.abundance.sum(axis=1)
    assert sorted(zip(depths, cohort.label, strict=True)) == sorted(
        zip(TABLE.sum(axis=1), TRUTH.label, strict=True)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"abundance": TABLE.T}, "samples in rows"),
        ({"metadata": NUMBERED[1]}, "no sample ids in common"),
        ({"abundance": -TABLE}, "negative"),
        ({"abundance": pd.concat([TABLE, TABLE.iloc[:1]])}, "duplicate sample ids"),
        ({"case": "cancer"}, "Choose from.*CRC"),
        ({"exposure": ["age"]}, "is it `exposures`"),
        ({"rank": "genera"}, "genus"),
    ],
)
def test_frames_are_checked_as_files_are(change, message):
    with pytest.raises(UserError, match=message):
        cohort_of(**change)


def test_samples_that_are_left_out_are_named_and_labels_may_be_true_and_false():
    metadata = METADATA.assign(group=TRUTH.label == 1).iloc[1:]
    with pytest.warns(UserWarning, match=f"no metadata: '{TABLE.index[0]}'"):
        cohort = cohort_of(metadata=metadata, case=True, control=False)
    assert cohort.label.tolist() == TRUTH.label.iloc[1:].tolist()


@pytest.fixture
def predict(tmp_path):
    """Save a predictor, and score some frames with the command."""

    def run(predictor, **frames):
        arguments = ["predict", str(tmp_path / "model")]
        if not (tmp_path / "model").exists():
            predictor.save(tmp_path / "model")
        for name, frame in frames.items():
            frame.to_csv(tmp_path / f"{name}.csv")
            arguments += [f"--{name}", str(tmp_path / f"{name}.csv")]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return pd.read_csv(io.StringIO(result.stdout))

    return run


@pytest.mark.parametrize("inputs", [MICROBIOME, EXPOSOME, BOTH_VIEWS, ALL_VIEWS])
def test_a_model_of_any_inputs_is_saved_for_predict(inputs, predict):
    exposures = ["diet", {"name": "old", "column": "age", "above": 60}]
    cohort = cohort_of(**VARIABLES | {"exposures": exposures})
    model = ma.make_model("ridge").fit(cohort.samples.view(inputs), METADATA["group"])
    predictor = ma.Predictor.of(model, cohort)
    scores = predict(predictor, abundance=TABLE, metadata=METADATA)
    own = (scores["inputs"] == inputs).to_numpy()
    assert own.mean() > 0.7
    expected = model.predict_proba(cohort.samples)[own, 1]
    assert_allclose(scores["probability"][own], expected, atol=1e-8)
    assert list(scores["call"][own] == "case") == list(model.predict(cohort.samples)[own] == "CRC")
    assert set(predict(predictor, abundance=TABLE)["inputs"]) == {MICROBIOME}


def test_a_saved_model_keeps_its_cohorts_rank(predict):
    lineages = TRUTH.samples.lineages
    cohort = cohort_of(taxonomy=lineages, rank="genus")
    assert cohort.samples.abundance.shape[1] < TABLE.shape[1]
    model = ma.make_model("ridge").fit(cohort.samples, cohort.label)
    taxonomy = lineages.to_frame("Taxon").rename_axis("Feature ID")
    predictor = ma.Predictor.of(model, cohort)
    scores = predict(predictor, abundance=TABLE, metadata=METADATA, taxonomy=taxonomy)
    assert_allclose(scores["probability"], model.predict_proba(cohort.samples)[:, 1], atol=1e-8)


def test_a_model_of_a_bare_table_keeps_its_names_for_the_taxa(predict):
    table = TABLE.rename(columns=TRUTH.samples.lineages.str.replace(";", "|"))
    model = ma.make_model("ridge").fit(table, METADATA["group"])
    scores = predict(ma.Predictor.of(model, table, METADATA["group"]), abundance=table)
    assert_allclose(scores["probability"], model.predict_proba(table)[:, 1], atol=1e-8)
    with pytest.raises(UserError, match="fitted on other taxa"):
        ma.Predictor.of(model, cohort_of(table))


def test_a_model_that_predict_would_misfeed_is_not_saved():
    table = TABLE.assign(unclassified=50.0)
    model = ma.make_model("ridge").fit(table, TRUTH.label)
    with pytest.raises(UserError, match="from_frames"):
        ma.Predictor.of(model, table, TRUTH.label)

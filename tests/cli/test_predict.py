import io
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from microbiome_assets.cli.main import app
from microbiome_assets.errors import UserError
from microbiome_assets.models.predictor import Predictor
from microbiome_assets.models.versions import ModelVersions
from tests.models.saved_format import ABUNDANCE, FOLDER, METADATA

PREDICT = ("predict", "demo", "--abundance", "new.tsv")


@pytest.fixture(autouse=True)
def two_versions(tmp_path, monkeypatch):
    (tmp_path / "data" / "untrained" / "one").mkdir(parents=True)
    (tmp_path / "data" / "untrained" / "one" / "cohort.yaml").touch()
    shutil.copy(ABUNDANCE, tmp_path / "new.tsv")
    predictor = Predictor.load(FOLDER / "predictor")
    row = {"model": "ensemble", "inputs": predictor.main_inputs, "metric": "auroc", "value": 0.8}
    history = ModelVersions(tmp_path / "results" / "demo" / "models")
    for fingerprint in ("first", "edited"):
        history.publish(predictor, {"north": fingerprint}, pd.DataFrame([row]))
    monkeypatch.chdir(tmp_path)


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_csv_goes_to_stdout_or_a_file_and_notes_to_stderr(tmp_path):
    result = invoke(*PREDICT, "--metadata", METADATA)
    table = pd.read_csv(io.StringIO(result.stdout))
    assert list(table.columns[:3]) == ["sample_id", "probability", "call"]
    assert table["driver_variables"].notna().all()
    assert "6 of 6 samples with version 2 of demo" in result.stderr
    assert invoke(*PREDICT, "--metadata", METADATA, "-o", "out.csv").stdout == ""
    assert (tmp_path / "out.csv").read_text() == result.stdout


def test_versions_are_listed_pinned_and_chosen():
    assert "north was edited" in invoke("versions", "demo").stdout
    assert "version 1 of demo." in invoke(*PREDICT, "--version", 1).stderr
    invoke("pin", "demo", 1)
    assert "current  pinned" in invoke("versions", "demo").stdout.splitlines()[0]
    assert "version 1 of demo (pinned)" in invoke(*PREDICT).stderr
    assert "version 2" in invoke("unpin", "demo").stdout


@pytest.mark.parametrize("part", ["models", "models/v0002"])
def test_a_copied_model_needs_no_project(tmp_path, monkeypatch, part):
    expected = invoke(*PREDICT).stdout
    shutil.copytree(tmp_path / "results" / "demo" / part, tmp_path / "away" / "copy")
    monkeypatch.chdir(tmp_path / "away")
    assert invoke("predict", "copy", "--abundance", ABUNDANCE).stdout == expected


def test_a_sample_id_is_never_a_formula(tmp_path):
    (tmp_path / "new.tsv").write_text(ABUNDANCE.read_text().replace("new_0001", "=1+1"))
    assert invoke(*PREDICT).stdout.splitlines()[1].startswith("'=1+1,")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*PREDICT, "-o", "data/../new.tsv"), "overwrite the input"),
        ((*PREDICT, "-o", "link.tsv"), "overwrite the input"),
        ((*PREDICT, "-o", "results/demo/models/v0002/model.json"), "inside"),
        ((*PREDICT, "-o", "results/demo/models/v0001/model.json"), "inside"),
        ((*PREDICT, "-o", "data"), "is a folder"),
        ((*PREDICT, "--version", 9), "no version 9"),
        (("predict", "demo", "--abundance", "absent.tsv"), "absent.tsv"),
        (("predict", "untrained", "--abundance", "new.tsv"), "run untrained"),
        (("predict", "./nowhere", "--abundance", "new.tsv"), "not a saved model"),
        (("versions", "demo.north"), "with a model: demo"),
    ],
)
def test_mistakes_are_explained_and_change_no_input(tmp_path, arguments, message):
    (tmp_path / "link.tsv").symlink_to("new.tsv")
    with pytest.raises(UserError, match=message):
        invoke(*arguments)
    assert (tmp_path / "new.tsv").read_bytes() == ABUNDANCE.read_bytes()


def test_predict_imports_no_training_library():
    script = (
        "import sys; from microbiome_assets.cli.main import app;"
        "app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, *PREDICT, "--metadata", METADATA]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "microbiome_assets.models.ensemble.model" in modules
    assert not {"torch", "dagster", "statsmodels", "matplotlib", "stochtree"} & set(modules)


def test_a_confounded_dataset_gives_its_reason(tmp_path):
    predictor, reason = Predictor.load(FOLDER / "predictor"), "hospital equals the label."
    row = {"model": "ensemble", "inputs": predictor.main_inputs, "metric": "auroc", "value": 1.0}
    history = ModelVersions(tmp_path / "results" / "flawed" / "models")
    history.publish(predictor.judged([], reason), {"north": "a"}, pd.DataFrame([row]), reason)
    arguments = ("predict", "flawed", *PREDICT[2:])
    with pytest.raises(UserError, match=f"confounded. {reason}"):
        invoke(*arguments)
    with pytest.raises(UserError, match=reason):
        Predictor.load(history.folder)
    assert invoke(*arguments, "--version", 1).stdout.count("model is confounded") == 6


@pytest.mark.parametrize(("auroc", "rows"), [(0.55, 6), (0.85, 0)])
def test_a_first_format_folders_metrics_tell_whether_it_has_a_signal(tmp_path, auroc, rows):
    folder = shutil.copytree(FOLDER / "predictor", tmp_path / "old")
    metrics = [{"inputs": "microbiome", "metric": "auroc", "value": auroc, "low": auroc - 0.1}]
    pd.DataFrame(metrics).to_json(folder / "metrics.json", orient="records")
    assert invoke("predict", folder, *PREDICT[2:]).stdout.count("no signal") == rows

"""A project as release 0.1.0 stored it, before and after a run."""

import io
import json

import pandas as pd
from numpy.testing import assert_allclose

from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.storage.reading import stored_table
from tests.projects import command, released_project, start, states
from tests.shared_files import shared_file

NEW = ["--abundance", "data/demo/new_abundance.tsv", "--metadata", "data/demo/new_metadata.tsv"]


def printed(project, *arguments):
    process = start(project, *arguments, stderr=None)
    return pd.read_csv(io.StringIO(process.communicate()[0]))


def test_it_opens_whole_and_its_model_keeps_its_scores(tmp_path):
    project = released_project(tmp_path)
    expected = pd.read_csv(shared_file("released/demo-scores-5c036be.csv"))
    records = sorted(project.results.rglob("record.json"))
    model = {path: path.read_bytes() for path in project.models_of("demo").glob("v0001/*")}

    def assert_opens():
        for path in records:
            key = "demo" + f".{path.parts[-3]}" * ("cohorts" in path.parts[-4:])
            for name in json.loads(path.read_bytes())["tables"]:
                assert len(stored_table(project, name, key)[0].columns)
        assert "Version 1" in command(project, "versions", "demo")
        scores = printed(project, "predict", "demo", "--version", "1", *NEW)
        assert_allclose(scores["probability"], expected["probability"], atol=1e-8)
        assert scores["call"].tolist() == expected["call"].tolist()
        return printed(project, "show", "validation_metrics", "demo.north")

    before = assert_opens()
    assert "made by an earlier release" in command(project, "status")
    command(project, "run")
    assert set(states(project).values()) == {"current"}
    after = assert_opens()
    pd.testing.assert_frame_equal(after.select_dtypes("str"), before.select_dtypes("str"))
    # Trees are drawn by other random numbers now, which moves a score as another seed would.
    is_auroc = before["metric"] == "auroc"
    assert_allclose(after["value"][is_auroc], before["value"][is_auroc], atol=0.02)
    assert model == {path: path.read_bytes() for path in model}
    assert "edited" not in ModelVersions(project.models_of("demo")).current().reason

"""`predict` with a panel, and the lineages that `show` adds."""

import io
import math
import shutil

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cli.predict import predict
from microbiome_assets.cli.show import show
from microbiome_assets.cohorts.examples.demo import write_simulation
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.execution import make
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.projects import make_project

KEY = "study.site"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("panel"))
    folder = project.data_of(KEY)
    write_simulation(simulate_cohort(cases=30, controls=30, effect=3), folder)
    for name in ("abundance.tsv", "taxonomy.tsv"):
        table = pd.read_csv(folder / name, sep="\t", index_col=0)
        table.index = pd.Index([f"Otu{n:03}" for n in range(len(table))], name=table.index.name)
        table.to_csv(folder / name, sep="\t")
    (folder.parent / "dataset.yaml").write_text("folds: 2\nrepeats: 1\n")
    for name in (
        "raw_abundance",
        "raw_metadata",
        "checked_cohort",
        "validation_metrics",
        "verdict",
        "panel",
    ):
        Shelf(project, KEY, name).store(make(project, KEY, STEPS[name], reuse=True))
    return project


@pytest.fixture
def printed(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)

    def run(command, *arguments, **options):
        command(*arguments, **options)
        return pd.read_csv(io.StringIO(capsys.readouterr().out))

    return run


@pytest.fixture
def counts(project):
    return pd.read_csv(project.data_of(KEY) / "abundance.tsv", sep="\t", index_col=0).T


@pytest.fixture
def assay(printed, counts):
    """Fractions of the whole sample, for the panel's taxa alone."""
    return counts.div(counts.sum(axis=1), axis=0)[printed(show, "panel", KEY)["feature"]]


@pytest.fixture
def scored(printed, tmp_path):
    def score(table, model=KEY, **options):
        table.to_csv(tmp_path / "new.csv", index_label="sample_id")
        return printed(predict, str(model), tmp_path / "new.csv", **{"panel": True} | options)

    return score


def test_a_score_can_be_worked_by_hand_from_the_table(printed, assay, scored):
    panel, shares = printed(show, "panel", KEY), assay.iloc[0]
    total = panel["intercept"][0]
    for row in panel.itertuples():
        total += row.weight * math.log10(1 + shares[row.feature] / row.floor)
    table = scored(assay)
    assert shares.sum() < 0.9
    assert table["score"][0] == pytest.approx(total)
    assert table["probability"][0] == pytest.approx(1 / (1 + math.exp(-total)))
    assert ((table["call"] == "case") == (table["score"] >= panel["threshold"][0])).all()
    assert table["call"].nunique() == 2


def test_percent_whole_profiles_and_single_samples_score_alike(assay, counts, scored):
    expected = scored(assay)["score"]
    for table in (100 * assay, counts, assay.head(1), 100 * assay.head(1)):
        np.testing.assert_allclose(scored(table)["score"], expected[: len(table)], atol=1e-8)


def test_a_copied_file_or_folder_needs_no_project(
    project, printed, assay, scored, tmp_path, monkeypatch
):
    expected, small = scored(assay), scored(assay.iloc[:, :5], panel_size=5)
    printed(show, "panel", KEY).to_csv(tmp_path / "panel.csv", index=False)
    shutil.copytree(Shelf(project, KEY, "panel").path, tmp_path / "copy")
    monkeypatch.chdir(tmp_path)
    for model in ("panel.csv", "copy"):
        pd.testing.assert_frame_equal(scored(assay, model, panel=False), expected)
    pd.testing.assert_frame_equal(scored(assay, "copy", panel_size=5), small)


def test_what_cannot_be_scored_safely_is_refused(assay, counts, scored):
    for table, options, words in [
        (assay.iloc[:, 1:], {}, f"lacks 1 of the panel's 20 taxa: .*{assay.columns[0]}"),
        (counts[assay.columns], {}, "counts, without the samples' totals"),
        (counts[assay.columns], {"scale": "profile"}, "no profile"),
        (100 * assay, {"scale": "fractions"}, "not fractions"),
        (assay.div(assay.sum(axis=1), axis=0), {}, "as if renormalised"),
        (assay / 1000, {}, "whether they are fractions or percent"),
        (assay, {"panel_size": 7}, "Choose from: 3, 5, 10, 20, 40"),
    ]:
        with pytest.raises(UserError, match=words):
            scored(table, **options)
    assert len(scored(assay / 1000, scale="fractions")) == len(assay)


def test_show_follows_an_otu_with_its_lineage(printed):
    lineages = printed(show, "lineages", KEY).set_index("taxon")["lineage"]
    for name, column in (("panel", "feature"), ("importances", "source")):
        table = printed(show, name, KEY)
        otus = table[table[column].str.startswith("Otu")]
        assert len(otus) and otus["lineage"].tolist() == lineages[otus[column]].tolist()
    assert "lineage" not in printed(show, "panel_metrics", KEY)


def test_an_empty_profile_gets_no_call(counts, scored):
    for table in (counts.copy(), counts.div(counts.sum(axis=1), axis=0)):
        table.iloc[0] = 0
        rows = scored(table)
        assert rows.loc[0, ["probability", "call", "score"]].isna().all()
        assert rows["probability"][1:].notna().all()


def test_finding_nothing_is_a_result_of_a_targeted_assay(assay, scored):
    assay.iloc[0] = 0
    row = scored(assay).iloc[0]
    assert row["call"] in ("case", "control") and "only if the assay worked" in row["note"]

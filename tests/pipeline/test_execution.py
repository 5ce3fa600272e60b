from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.pipeline.execution import InputsChangedError, make
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.parts import read_table, write_table
from microbiome_assets.pipeline.storage.shelf import Shelf
from microbiome_assets.reports import figures
from tests.projects import states


def test_a_file_edited_while_it_is_read_stores_nothing_and_blames_nobody(project, monkeypatch):
    path = project.data_of("gut.a") / "metadata.tsv"
    edited = path.read_text().replace("\tcase\t", "\tcontrol\t", 1)
    monkeypatch.setattr(figures, "asset_figure", lambda *_: path.write_text(edited))
    with pytest.raises(InputsChangedError):
        make(project, "gut.a", STEPS["raw_metadata"], reuse=False)
    assert states(project)["gut.a"] == "out of date"


def test_a_dataset_never_trains_on_a_cohorts_outdated_results(project):
    path = project.data_of("gut.a") / "metadata.tsv"
    path.write_text(path.read_text().replace("\tcase\t", "\tcontrol\t", 1))
    with pytest.raises(
        InputsChangedError, match=r"order: raw_abundance, raw_metadata, checked_cohort.* of gut\.a"
    ):
        make(project, "gut", STEPS["pooled_model"], reuse=False)


@pytest.mark.parametrize("asset", ["checked_cohort", "trained_models", "validation_metrics"])
def test_remaking_by_hand_gives_the_same_content_and_keeps_one_copy(project, asset):
    shelf = Shelf(project, "gut.a", asset)
    before = shelf.record()
    assert shelf.store(make(project, "gut.a", STEPS[asset], reuse=True)) == before
    after = shelf.store(make(project, "gut.a", STEPS[asset], reuse=False))
    assert after.folder != before.folder
    assert len(list(shelf.path.glob("*/"))) == 1
    assert set(states(project).values()) == {"current"}


def test_a_step_cannot_read_a_setting_or_a_key_that_it_does_not_list(project):
    with pytest.raises(AttributeError, match="seed"):
        make(project, "gut.a", replace(STEPS["diversity"], settings=[]), reuse=False)
    report = STEPS["cohort_report"]
    others = [key for key in report.manifest if key != "citation"]
    with pytest.raises(AttributeError, match="citation"):
        make(project, "gut.a", replace(report, manifest=others), reuse=False)


def test_a_figure_that_fails_leaves_the_analysis(project, monkeypatch):
    monkeypatch.setattr(figures, "asset_figure", lambda *_: 1 / 0)
    made = make(project, "gut.a", STEPS["diversity"], reuse=False)
    assert "ZeroDivisionError" in made.record.numbers["figure"]
    assert len(made.tables.diversity) == 2


@pytest.mark.parametrize("rows", [0, 3])
def test_a_wide_table_is_stored_whole(tmp_path, rows):
    values = np.random.default_rng(0).normal(size=(rows, 300))
    table = pd.DataFrame(values, columns=[f"taxon {n}" for n in range(300)]).mask(values > 1)
    table.insert(0, "sample_id", pd.Series(["007", "b", "é"][:rows], dtype=str))
    write_table(tmp_path, "wide", table)
    pd.testing.assert_frame_equal(read_table(tmp_path, "wide"), table, check_exact=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "wide.parquet"), table)

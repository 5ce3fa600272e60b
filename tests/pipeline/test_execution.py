from dataclasses import replace

import pytest

from microbiome_assets.pipeline.execution import InputsChangedError, materialize
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.projects import states


def test_a_file_edited_while_it_is_read_stores_nothing_and_blames_nobody(project):
    path, shelf = project.data_of("gut.a") / "metadata.tsv", Shelf(project, "gut.a", "raw_metadata")
    before = shelf.record()

    def raw_metadata(work):
        path.write_text(path.read_text().replace("\tcase\t", "\tcontrol\t", 1))
        return STEPS["raw_metadata"].compute(work)

    with pytest.raises(InputsChangedError):
        materialize(
            project, "gut.a", replace(STEPS["raw_metadata"], compute=raw_metadata), reuse=False
        )
    assert shelf.record() == before
    assert states(project)["gut.a"] == "out of date"


def test_a_dataset_never_trains_on_a_cohorts_outdated_results(project):
    path = project.data_of("gut.a") / "metadata.tsv"
    path.write_text(path.read_text().replace("\tcase\t", "\tcontrol\t", 1))
    with pytest.raises(InputsChangedError, match=r"gut\.a"):
        materialize(project, "gut", STEPS["dataset_model"], reuse=False)


def test_remaking_by_hand_gives_the_same_numbers_and_keeps_one_copy(project):
    shelf = Shelf(project, "gut.a", "validation_metrics")
    before, table = shelf.record(), shelf.table("validation_metrics")
    assert materialize(project, "gut.a", STEPS[shelf.asset], reuse=True) == before
    assert materialize(project, "gut.a", STEPS[shelf.asset], reuse=False).folder != before.folder
    assert shelf.table("validation_metrics").equals(table)
    assert len(list(shelf.path.glob("*/"))) == 1

"""The sensor through a cohort's whole life, on real Dagster runs."""

import shutil

from microbiome_assets.models.versions import ModelVersions
from tests.pipeline.test_automation import instance as instance
from tests.pipeline.test_automation import settle
from tests.projects import add_simulated, remade, stored


def test_add_edit_revert_and_remove_each_redo_the_cohort_and_its_dataset_once(project, instance):
    before = stored(project)
    add_simulated(project, "solo.second")
    assert settle(project, instance) == ["solo.second", "solo"]

    path = project.data_of("solo.second") / "metadata.tsv"
    original = path.read_text()
    path.write_text(original.replace("\tcase\t", "\tcontrol\t", 1))
    assert settle(project, instance) == ["solo.second", "solo"]
    path.write_text(original)
    assert settle(project, instance) == ["solo.second", "solo"]
    assert remade(project, before) == {"solo.second", "solo"}

    shutil.rmtree(project.data_of("solo.second"))
    assert settle(project, instance) == ["solo"]
    assert ModelVersions(project.models_of("solo")).current().number == 5

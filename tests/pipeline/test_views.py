import numpy as np

from microbiome_assets.cohorts.adding import add_cohort
from microbiome_assets.pipeline.execution import make
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.reading import stored_table
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.cohorts.study_files import LABEL, counts, metadata, written
from tests.projects import make_project

KEY = "study.one"
MADE = ("raw_abundance", "raw_views", "raw_metadata", "checked_cohort", "diversity")


def test_a_view_is_a_raw_table_whose_file_outdates_what_follows(tmp_path):
    project, table = make_project(tmp_path / "project"), np.log(counts() + 0.5)
    files = {
        "views": {"acids": written(tmp_path, table.to_csv(), "v.csv")},
        "metadata": written(tmp_path, metadata(table.index).to_csv(index=False), "m.csv"),
    }
    add_cohort(project.root, KEY, **files, **LABEL)
    for name in MADE:
        Shelf(project, KEY, name).store(make(project, KEY, STEPS[name], reuse=False))
    raw, is_current = stored_table(project, "raw_acids", KEY)
    np.testing.assert_allclose(raw.set_index("sample_id"), table)
    assert is_current
    assert stored_table(project, "diversity", KEY)[0].empty
    written(project.data_of(KEY), (table + 1e-3).to_csv(), "v.csv")
    assert [name for name in MADE if stored_table(project, name, KEY)[1]] == ["raw_abundance"]

import pytest

from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.planning.sources import cohort_source
from tests.cohorts.study_files import add
from tests.projects import make_project


@pytest.mark.parametrize(
    ("file", "message"),
    [("dataset.yaml", "'agee' is not an exposure"), ("a/cohort.yaml", "no column 'agee'")],
)
def test_a_wrong_covariate_fails_in_the_plan(tmp_path, file, message):
    project = make_project(tmp_path, "gut.a")
    path = project.data_of("gut") / file
    text = path.read_text()
    path.write_text(text + "covariates: [age]\n")
    assert cohort_source(project, "gut.a").key == "gut.a"
    path.write_text(text + "covariates: [agee]\n")
    with pytest.raises(UserError, match=message):
        cohort_source(project, "gut.a")


def test_a_wrong_covariate_fails_in_add(tmp_path):
    with pytest.raises(UserError, match="no column 'agee'"):
        add(tmp_path, covariates="agee")
    (tmp_path / "data/study").mkdir(parents=True)
    (tmp_path / "data/study/dataset.yaml").write_text("covariates: [age]\n")
    with pytest.raises(UserError, match="'age' is not an exposure"):
        add(tmp_path)
    add(tmp_path, covariates="age")
    assert (tmp_path / "data/study/one/cohort.yaml").exists()

"""The setting `skip`, on a whole project."""

import pytest

from microbiome_assets.errors import UserError
from microbiome_assets.models.versions import ModelVersions
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.planning.skipping import SKIPPABLE
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.pipeline.storage.reading import stored_table
from microbiome_assets.pipeline.storage.shelf import Shelf
from tests.projects import bring_up_to_date, command, make_project, stored


def skip(project, names, dataset="gut"):
    settings = f"folds: 2\nrepeats: 1\nskip: [{', '.join(names)}]\n"
    (project.data_of(dataset) / "dataset.yaml").write_text(settings)


def headings(project, key):
    page = project.report_of(key).read_text()
    return {title for title in ("Diversity", "Networks", "Panel", "Taxa") if f">{title}<" in page}


def test_the_ensemble_alone(tmp_path, finished_project):
    project = make_project(tmp_path, "gut.a", "gut.b")
    skip(project, SKIPPABLE)
    command(project, "run", "--deep")
    assert not {asset for _, asset in stored(project)} & set(SKIPPABLE)
    for key, table in [("gut.a", "validation_metrics"), ("gut", "cross_cohort_metrics")]:
        alone, usual = (Shelf(p, key, table).part(table) for p in (project, finished_project))
        assert alone.equals(usual.query("model == 'ensemble'").reset_index(drop=True))
        assert headings(finished_project, key) and not headings(project, key)
        assert "MOCO-GCN" not in project.report_of(key).read_text()


@pytest.mark.parametrize("name", [step.name for step in STEPS.values() if step.can_skip])
def test_leaving_out_an_analysis_remakes_only_reports(project, name):
    skip(project, [name], "solo")
    assert {"cohort_report", "dataset_report"} >= bring_up_to_date(project) != set()
    with pytest.raises(UserError, match="`skip` leaves"):
        stored_table(project, name, "solo.only" if STEPS[name].scope == "cohort" else "solo")


def test_leaving_out_models_makes_no_new_version(project):
    skip(project, ["random_forest", "moco_gcn"])
    assert "diversity" not in bring_up_to_date(project)
    assert len(ModelVersions(project.models_of("gut")).all()) == 1


def test_what_one_cohort_leaves_out_is_not_pooled(project):
    manifest = project.data_of("gut.a") / "cohort.yaml"
    manifest.write_text(manifest.read_text() + "settings: {skip: [panel, adjusted_abundance]}\n")
    bring_up_to_date(project)
    assert "Panel" in headings(project, "gut.b")
    assert not headings(project, "gut")


@pytest.mark.parametrize(
    ("name", "message"),
    [("ensemble", "cannot leave out"), ("verdict", "cannot leave out"), ("mocogcn", "moco_gcn")],
)
def test_a_name_that_cannot_be_left_out(project, name, message):
    skip(project, [name])
    target = plan(project, ["gut.a"])[0]
    assert target.state == "failed"
    assert message in target.reason

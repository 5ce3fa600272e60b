from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.planning.plan import plan
from microbiome_assets.pipeline.running.crew import Outcome
from microbiome_assets.pipeline.running.pool import KILLED
from microbiome_assets.pipeline.running.runner import Progress, _Command
from tests.projects import make_project


def test_a_killed_worker_is_not_blamed_on_a_fetch_that_nothing_needs(tmp_path, monkeypatch):
    monkeypatch.delenv("MICROBIOME_ASSETS_MIRROR", raising=False)
    project = make_project(tmp_path, "own.files")
    manifest = project.data_of("own.files") / "cohort.yaml"
    manifest.write_text(manifest.read_text() + "ena: PRJEB1\n")
    (target,) = plan(project, ["own.files"])
    command = _Command(project, False, Progress(print, print, print))
    command._begin(target)
    ends = {"raw_ena_runs": "ENA cannot be reached.", "raw_abundance": KILLED}
    outcomes = [Outcome(target.key, step, UserError(why)) for step, why in ends.items()]
    monkeypatch.setattr(command.crew, "outcomes", lambda: outcomes)
    command._collect()
    assert command.explained(target).reason == KILLED

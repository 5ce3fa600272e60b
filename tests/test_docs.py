"""Every Python example of today's manual, and of the released ones, runs."""

import re
import shutil
import textwrap

import pytest

from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE
from tests.projects import released_project
from tests.shared_files import CHECKOUT, shared_file

PAGES = [*sorted(CHECKOUT.glob("docs/*.md")), CHECKOUT / "README.md"]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks(page):
    return tuple(map(textwrap.dedent, BLOCK.findall(page.read_text())))


# A page's examples build on each other. A released one stands alone, and is run once.
TODAY = {page.name: "\n".join(blocks(page)) for page in PAGES if blocks(page)}
RELEASED = {
    f"released-{number}": code
    for number, code in enumerate(blocks(CHECKOUT / "tests/released/examples.md"))
    if code not in TODAY.values()
}


@pytest.mark.parametrize("name", TODAY | RELEASED)
def test_an_example_runs(name, tmp_path, monkeypatch):
    project = released_project(tmp_path)
    shutil.copytree(CHECKOUT / "data", project.data, dirs_exist_ok=True)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv(MIRROR_VARIABLE, str(shared_file("public-data")))
    names = {"__name__": "example"}
    exec((TODAY | RELEASED)[name], names)
    assert len(names) > 2


@pytest.mark.parametrize(
    "path",
    [
        *("models.aucrf.AUCRF", "models.hfe.HFE", "models.bart.BartClassifier"),
        *("models.ForestClassifier", "models.ForestRegressor", "models.base.CohortModel"),
        *("models.saving.save_model", "models.saving.load_model", "models.preparation.TaxonFilter"),
        *("stats.zibb.zibb", "stats.mcc.mcc", "stats.bayesian_mediation.bayesian_mediation"),
        *("stats.differential.differential_abundance", "stats.diversity.diversity"),
        *("stats.exposure_network.exposure_network", "stats.matching.build_subcohorts"),
        *("stats.meta_analysis.meta_analysis", "stats.study_checks.study_findings"),
        *("stats.mediation_effects.mediate", "stats.wgcna.find_modules"),
        *("reports.cohort_report.cohort_report", "pipeline.definitions.defs"),
    ],
)
def test_a_name_that_a_released_manual_gives_is_still_there(path):
    from pkgutil import resolve_name

    assert callable(resolve_name(f"microbiome_assets.{path}"))

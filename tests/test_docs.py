"""The manual's examples run, as do the released ones, and its links, names and figures hold."""

import re
import shutil
import textwrap
from importlib import import_module
from pkgutil import resolve_name

import pandas as pd
import pytest

from benchmarks import manual
from microbiome_assets.cohorts.manifest import Manifest, Source
from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.models.registry import MODELS
from microbiome_assets.pipeline.steps.catalogue import STEPS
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
    assert callable(resolve_name(f"microbiome_assets.{path}"))


def test_each_benchmark_has_one_block_and_each_block_a_benchmark():
    texts = [page.read_text() for page in PAGES]
    found = [match for text in texts for match in manual.BLOCK.findall(text)]
    assert sorted(name for name, _ in found) == sorted(manual.BENCHMARKS)
    assert sum(text.count("<!-- bench") for text in texts) == len(found)
    for name, text in found:
        module = import_module(f"benchmarks.{name}")
        assert hasattr(module, "table") != hasattr(module, "rows")
        assert f"(`make bench ONLY={name}`)\n\n| " in text


def test_a_benchmark_rewrites_its_own_block_only(tmp_path):
    page = tmp_path / "page.md"
    other = "Before.\n\n<!-- bench: a_b -->\nkept\n<!-- /bench -->\n\n"
    page.write_text(f"{other}<!-- bench: a -->\nold\n<!-- /bench -->\n\nAfter.\n")
    text = manual.block("a", "The\nmethod.", pd.DataFrame({"Work": [r"\1"], "Y": [2]}))
    for _ in range(2):
        manual.rewrite("a", text, tmp_path)
    assert page.read_text() == (
        f"{other}<!-- bench: a -->\n\nThe method.\n(`make bench ONLY=a`)\n\n"
        "| Work | Y |\n|---|---|\n| \\1 | 2 |\n\n<!-- /bench -->\n\nAfter.\n"
    )
    with pytest.raises(LookupError, match="bench: b"):
        manual.rewrite("b", text, tmp_path)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*PAGES, CHECKOUT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.is_file(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page.name, path, anchor)
    for source in (CHECKOUT / "microbiome_assets").rglob("*.py"):
        for path in re.findall(r"docs/[\w-]+\.md", source.read_text()):
            assert (CHECKOUT / path).is_file(), (source, path)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("assets.md", STEPS),
        ("manifest.md", [*Manifest.model_fields, *Source.model_fields, *Settings.model_fields]),
        ("models.md", MODELS),
    ],
)
def test_the_manual_names_every_asset_key_and_model(page, names):
    text = (CHECKOUT / "docs" / page).read_text()
    assert not [name for name in names if f"`{name}`" not in text]


def test_each_name_in_the_tables_of_the_python_page_is_there():
    rows = re.findall(r"^\| `(\w+)` \| (.+) \|$", (CHECKOUT / "docs/python.md").read_text(), re.M)
    assert rows
    for module, cell in rows:
        for name in re.findall(r"`(.+?)`", cell):
            path = f"{module}.{name}" if "." in name else f"reports.charts.{module}.{name}_chart"
            assert callable(resolve_name(f"microbiome_assets.{path}"))

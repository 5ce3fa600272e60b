import base64
import html
import io
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.evaluation.clinical_mediation import clinical_mediation
from microbiome_assets.models.imputation import impute_variables
from microbiome_assets.models.registry import MODELS
from microbiome_assets.reports.cohort_report import cohort_report
from microbiome_assets.reports.dataset_report import dataset_report
from microbiome_assets.reports.scores import first
from microbiome_assets.reports.sections.methods import cohort_methods
from microbiome_assets.stats.mediation import mediation_links
from tests.reports.analysed import (
    AWKWARD,
    SETTINGS,
    awkward_cohort,
    cohort_tables,
    dataset_tables,
    versions,
)
from tests.system.browser import browser_page

ABOUT = {"citation": "<b>A study</b>", "ena": "", "simulated": True, "versions": {"numpy": "2.4"}}


@cache
def report(name):
    return cohort_report(f"demo.{name}", cohort_tables(name), SETTINGS, ABOUT)


def only(*names):
    """The tables that every report needs, and these."""
    needed = ("validation_metrics", "predictions", "added_value", "left_out", "single_variables")
    return {name: cohort_tables("awkward")[name] for name in (*needed, *names)}


def words(page, section="main"):
    pattern = "<main>.*</main>" if section == "main" else f'<section id="{section}">.*?</section>'
    markup = re.search(pattern, page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def downloads(page):
    links = re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]+)"', page)
    return {name: base64.b64decode(content).decode() for name, content in links}


def test_the_report_opens_with_the_scores_of_its_tables():
    tables, opening = cohort_tables("awkward"), words(report("awkward"), "answer")
    own = {"model": "ensemble", "inputs": "microbiome+exposome", "metric": "auroc"}
    area = first(tables["validation_metrics"], **own)
    gain = first(tables["added_value"], **own, reference_inputs="exposome")
    assert f"The 95% interval is {area['low']:.2f} to {area['high']:.2f}" in opening
    assert re.search(r"changes it by (\S+)", opening)[1].replace("\N{MINUS SIGN}", "-") in (
        f"{gain['value']:+.2f}",
        f"{gain['value']:+.3f}",
    )
    assert "Simulated data." in opening
    assert "not a medical device" in opening


def test_a_cohort_without_signal_says_so():
    assert "No signal:" in words(report("null"), "answer")
    assert "Probably noise." in words(report("null"), "biomarkers")
    assert "No signal" not in words(report("awkward"))


@pytest.mark.parametrize("name", ["awkward", "null", "tiny", "one_taxon"])
def test_every_figure_can_be_saved_with_its_numbers_and_no_gap_shows(name):
    page = report(name)
    assert not re.search(r"\b(nan|None|inf)\b", words(page))
    figures = [f for f in re.findall("<figure.*?</figure>", page, re.DOTALL) if "<img" in f]
    assert len(figures) >= 8
    for figure in figures:
        files = downloads(figure)
        assert {name.rsplit(".")[-1] for name in files} == {"svg", "csv"}
        assert not any(
            re.search(r">[^<]*\bnan\b", text) for text in files.values() if "<svg" in text
        )


def test_users_names_stay_text():
    page = report("awkward")
    assert not re.search("<(b|i|script)>", page)
    assert "<b>A study</b>" in words(page, "methods")
    saved = pd.read_csv(io.StringIO(downloads(page)["demo.awkward_differential_abundance.csv"]))
    assert saved["taxon"].str.startswith("'" + AWKWARD).all()
    np.testing.assert_allclose(
        saved["p"], cohort_tables("awkward")["differential_abundance"]["p"], 1e-4
    )


def test_exposures_that_are_all_covariates_are_not_said_to_be_lacking():
    cohort = awkward_cohort()
    exposures = impute_variables(cohort.samples, 0).exposures
    settings = SETTINGS.model_copy(update={"covariates": list(exposures)})
    tables = only() | mediation_links(cohort, exposures, settings)
    tables |= clinical_mediation(cohort, exposures, settings)
    text = words(cohort_report("demo.adjusted", tables, settings, ABOUT))
    assert "mediation needs an exposure that is not a covariate" in text
    assert "is not already adjusted for as a covariate" in text
    assert "alone reach an AUROC" in text
    assert not re.search("no (clinical (variable|model)|exposure)", text)


def test_optimistic_figures_stay_in_the_audit():
    tables = only("leakage_audit")
    audited = cohort_report("demo.awkward", tables, SETTINGS)
    del tables["leakage_audit"]
    plain = cohort_report("demo.awkward", tables, SETTINGS)
    assert "optimistic on purpose" in words(audited, "leakage-audit")
    assert audited[audited.index("<main>") : audited.index('<section id="leakage-audit">')] in plain


def test_the_methods_follow_the_settings_and_the_folds_that_were_run():
    changes = {"folds": 10, "seed": 7, "rank": "genus", "normalisation": "clr"}
    changes |= {"min_prevalence": 0.25, "specificity": 0.8, "covariates": ("age",)}
    paragraphs = cohort_methods(cohort_tables("tiny"), SETTINGS.model_copy(update=changes))
    text = " ".join(paragraph.text for paragraph in paragraphs)
    for expected in ("2-fold", "seed 7", "genus", "log-ratios", "25%", "80%", "adjusted for age"):
        assert expected in text


def test_a_new_model_is_named_and_described_from_its_registry_entry(monkeypatch):
    entry = replace(MODELS["lasso"], title="My model", method="It used seed {settings.seed}.")
    monkeypatch.setitem(MODELS, "mine", entry)
    tables = only()
    tables["validation_metrics"] = tables["validation_metrics"].replace("random_forest", "mine")
    text = cohort_methods(tables, SETTINGS)[0].text
    assert "compared with My model." in text
    assert "It used seed 0." in text


def test_a_large_cohort_gives_a_small_file():
    tables = only("differential_abundance", "exposure_network", "diversity", "sample_diversity")
    tables |= only("biomarkers", "biomarker_values")
    generator = np.random.default_rng(0)
    for name, rows in {"differential_abundance": 5000, "exposure_network": 100_000}.items():
        tables[name] = tables[name].sample(rows, replace=True, random_state=0, ignore_index=True)
    samples = tables["sample_diversity"].sample(5000, replace=True, random_state=0)
    tables["sample_diversity"] = samples.assign(sample_id=[f"s{n}" for n in range(5000)])
    values = tables["sample_diversity"][["sample_id", "label"]]
    values = values.merge(tables["biomarker_values"][["feature"]].drop_duplicates(), how="cross")
    tables["biomarker_values"] = values.assign(value=generator.exponential(0.01, len(values)))
    page = cohort_report("demo.large", tables, SETTINGS, ABOUT)
    assert len(page) < 5e6
    assert "first 1,000 of 100,000 rows" in page


def test_a_dataset_opens_with_its_left_out_cohorts():
    tables, cohorts = dataset_tables(3)
    held_back = tables | {"model_versions": versions([0.9, 0.7], current=1)}
    page = dataset_report("demo", held_back, cohorts, SETTINGS, ABOUT)
    area = first(tables["held_out_metrics"], model="ensemble", inputs="microbiome+exposome")
    opening = words(page, "answer")
    assert f"{area['low']:.2f} to {area['high']:.2f}. It is for the mean over 3 cohorts" in opening
    assert "describe version 2, but predictions use version 1" in opening


def test_a_dataset_of_one_cohort_says_that_it_was_not_tested_elsewhere():
    page = dataset_report("demo", *dataset_tables(1), SETTINGS, ABOUT)
    assert "Not tested on another cohort." in words(page, "answer")
    assert "cross-validation" in words(page, "methods")
    assert 'id="figure-roc"' in page
    assert 'id="across-cohorts"' not in page


def test_a_dataset_of_120_cohorts_stays_short():
    tables, cohorts = dataset_tables(3)
    names = pd.Series([f"site{n}" for n in range(120)])
    cells = tables["cross_cohort_metrics"].query("train == 'others' and test == 'site0'")
    cells = cells.query("metric == 'auroc'").drop(columns=["train", "test"])
    cells = cells.merge(pd.DataFrame({"train": [*names, "others"]}), how="cross")
    cells = cells.merge(names.rename("test"), how="cross").query("train != test")
    effects = tables["cohort_effects"].drop_duplicates("taxon").drop(columns="cohort")
    many = {
        "cross_cohort_metrics": cells,
        "cohort_effects": effects.merge(names.rename("cohort"), how="cross"),
    }
    many["held_out_predictions"] = tables["held_out_predictions"].head(0)
    page = dataset_report("demo", tables | many, dict.fromkeys(names, cohorts["site0"]), SETTINGS)
    assert len(page) < 3e6
    assert max(map(int, re.findall(r'<img [^>]* height="(\d+)"', page))) < 700
    assert '<details id="table-cohorts" class="card">' in page
    assert len(pd.read_csv(io.StringIO(downloads(page)["demo_cross_cohort.csv"]))) == 121


def test_in_a_browser_the_page_fits_needs_nothing_and_saves_its_files(tmp_path):
    path = tmp_path / "report.html"
    path.write_text(report("awkward"), encoding="utf-8")
    with browser_page(tmp_path / "page.png") as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        for width in (360, 1400):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        with page.expect_download() as download:
            page.locator("#figure-roc").get_by_text("Numbers (CSV)").click()
        assert "sensitivity" in pd.read_csv(download.value.path())
    assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]

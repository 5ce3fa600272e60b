import base64
import io
import re

import pandas as pd
import pytest

from microbiome_assets.checks.results import CONFOUNDED, NO_SIGNAL
from microbiome_assets.evaluation.results import Ablation, Biomarkers
from microbiome_assets.reports.charts.biomarkers import biomarkers_chart
from microbiome_assets.reports.page import Answer, Listing, Section, render
from microbiome_assets.reports.sections.biomarkers import biomarker_blocks
from microbiome_assets.stats.results import AdjustedAbundance
from tests.evaluation.planted import verdict_of

TESTS = AdjustedAbundance.adjusted_abundance
OTUS = ["Otu1", "Otu2"]
ABLATION = Ablation.ablation.conformed([("Otu1", "taxon", 0.1, 0.1, 0.01, "cases", 1, 1)])
TABLES = {
    "biomarkers": Biomarkers.biomarkers.conformed(
        (otu, "taxon", rank, "cases", "", 0.2, 0.1, 2, True, 1) for rank, otu in enumerate(OTUS, 1)
    ),
    TESTS.name: pd.DataFrame({"taxon": OTUS, "effect": 1.0, "q": [0.01, 0.5]}),
    "lineages": pd.DataFrame({"taxon": OTUS, "lineage": ["g__Blautia", "g__Dorea"]}),
}


def test_the_section_opens_with_the_robust_taxa_and_every_file_has_lineages():
    blocks = biomarker_blocks(TABLES, verdict_of(), TESTS)
    assert blocks[0].shown["Taxon"].tolist() == ["Blautia (Otu1)"]
    page = render("Cohort", "a.b", [], Answer("", True), [Section("Taxa", blocks)], {}, TABLES)
    files = re.findall(r'text/csv;charset=utf-8;base64,([^"]+)', page)
    lineages = [pd.read_csv(io.BytesIO(base64.b64decode(f)))["lineage"].tolist() for f in files]
    assert lineages == [["g__Blautia"], ["g__Blautia", "g__Dorea"]]


@pytest.mark.parametrize("word", [NO_SIGNAL, CONFOUNDED])
def test_no_taxon_is_robust_without_a_sound_signal(word):
    blocks = biomarker_blocks(TABLES, verdict_of(word), TESTS)
    assert blocks[0].warning
    assert not any(isinstance(block, Listing) for block in blocks)


def test_a_chart_saved_from_python_has_lineages(tmp_path):
    biomarkers_chart(TABLES).save(tmp_path / "numbers.csv")
    assert pd.read_csv(tmp_path / "numbers.csv")["lineage"].tolist() == ["g__Blautia", "g__Dorea"]


def test_the_first_releases_table_is_still_drawn():
    assert "Brier score" in biomarkers_chart({"biomarkers": ABLATION}).svg()


def test_the_ablation_is_shown_though_the_ranking_is_skipped():
    (chart,) = biomarker_blocks({"ablation": ABLATION}, verdict_of(), TESTS)
    assert chart.name == "ablation"

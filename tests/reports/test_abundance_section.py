import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.results import CONFOUNDED, SIGNAL, Verdict
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.reports.figures import asset_figure
from microbiome_assets.reports.sections.abundance import abundance_blocks
from microbiome_assets.stats.adjusted import adjusted_abundance
from microbiome_assets.stats.adjusted.agreement import method_agreement
from microbiome_assets.stats.differential import differential_abundance
from tests.stats.test_adjusted import confounded, study


def blocks_of(word, covariate):
    amounts, label, age = confounded()
    values = {"age": age, "batch": label}[covariate]
    cohort = study(pd.DataFrame(amounts).add_prefix("taxon "), label, **{covariate: values})
    adjusted = adjusted_abundance(cohort)
    others = differential_abundance(cohort, cohort.samples.exposures, Settings())
    verdict = Verdict(verdict=[(word, "", "")], signal_tests=[], adjusted_scores=[])
    tables = adjusted | others | method_agreement(adjusted, others)
    return abundance_blocks(tables, verdict), tables


def test_the_volcano_and_the_lists_are_adjusted():
    (point, volcano, top, agreement), _ = blocks_of(SIGNAL, "age")
    assert point.lead == "Adjusted for age."
    assert "taxon 1<" in volcano.svg() and "taxon 0<" not in volcano.svg()
    assert list(top.numbers["top_taxa"].query("q < 0.05")["taxon"]) == ["taxon 1"]
    assert agreement.shown["Taxon"][0] == "taxon 1"


def test_a_confounded_cohort_names_no_taxon():
    (warning, _, volcano), _ = blocks_of(CONFOUNDED, "age")
    assert warning.warning and "taxon 1" not in volcano.svg()


@pytest.mark.parametrize("asset", ["adjusted_abundance", "method_agreement"])
def test_a_covariate_that_is_the_label_is_a_warning_and_still_has_figures(asset):
    (point, volcano, *_), tables = blocks_of(SIGNAL, "batch")
    assert point.warning and volcano.draw is None
    assert np.isnan(tables["adjusted_abundance"]["effect"]).all()
    assert asset_figure(asset, tables)[1:4] == b"PNG"

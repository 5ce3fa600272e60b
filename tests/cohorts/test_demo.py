from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from microbiome_assets.cohorts.examples.demo import COHORTS, demo_simulation, write_demo
from microbiome_assets.cohorts.loading import load_cohort
from microbiome_assets.cohorts.manifest import read_manifest
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.clinical_mediation import clinical_mediation
from microbiome_assets.models.imputation import impute_variables
from microbiome_assets.stats.differential import compare_taxa

DEMO = Path(__file__).parents[2] / "data" / "demo"


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_text() for path in files}


def test_the_committed_files_are_what_write_demo_writes(tmp_path):
    write_demo(tmp_path)
    assert contents(tmp_path / "demo") == contents(DEMO)


@pytest.mark.parametrize("name", COHORTS)
def test_a_cohort_reads_back_as_it_was_simulated(name):
    read, simulated = load_cohort(DEMO / name), demo_simulation(name).cohort
    assert read_manifest(DEMO / name).simulated
    assert_array_equal(read.label, simulated.label)
    assert_array_equal(read.samples.abundance, simulated.samples.abundance)
    assert_array_equal(read.samples.exposures.isna(), simulated.samples.exposures.isna())
    assert read.samples.lineages.to_dict() == simulated.samples.lineages.to_dict()


@pytest.mark.parametrize("name", COHORTS)
def test_the_planted_taxa_and_mediator_are_found(name):
    cohort, truth = load_cohort(DEMO / name), demo_simulation(COHORTS[0])
    found = set(compare_taxa(cohort).query("q < 0.05")["taxon"])
    assert len(found & set(truth.planted_taxa)) >= 4
    assert len(found - set(truth.planted_taxa)) <= 1
    exposures = impute_variables(cohort.samples, 0).exposures
    selected = clinical_mediation(cohort, exposures, Settings())["selected_covariates"]
    assert list(selected.query("selected")["variable"]) == [truth.mediator]

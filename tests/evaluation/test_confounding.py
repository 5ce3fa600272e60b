import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.audits.confounding import confounding
from tests.evaluation.probes import with_variables
from tests.real_cohorts import real_cohort
from tests.shared_files import shared_file

SETTINGS = Settings(repeats=2)


@pytest.fixture(scope="module")
def confounded():
    """A drug shapes the microbiome, and most cases take it. The disease itself does nothing."""
    label = np.repeat([1, 0], 60)
    drug = np.repeat([1.0, 0.0, 1.0, 0.0], [45, 15, 15, 45])
    logs = np.random.default_rng(0).normal(size=(120, 30)) + np.outer(drug, np.arange(30) < 10) * 2
    ids = pd.Index([f"s{row}" for row in range(120)])
    samples = Samples.of(pd.DataFrame(np.exp(logs), ids), pd.DataFrame({"drug": drug}, ids))
    return Cohort("confounded", samples, pd.Series(label, ids))


def test_matching_removes_a_difference_that_an_exposure_made(confounded):
    tables = confounding(confounded, confounded.samples.exposures, SETTINGS)
    matched, unmatched = tables["confounding"].itertuples()
    assert (matched.subcohort, matched.cases, matched.controls) == ("matched", 30, 30)
    assert unmatched.permanova_p < 0.001 < 0.05 < matched.permanova_p
    assert matched.low < 0.5 < 0.8 < unmatched.low
    assert matched.taxa_p_01 < 3 < 10 <= unmatched.taxa_p_001
    assert len(tables["subcohort_samples"]) == 120
    assert len(tables["subcohort_taxa"]) == 60


def test_without_exposures_the_tables_are_empty(confounded):
    plain = with_variables(confounded)
    tables = confounding(plain, plain.samples.exposures, SETTINGS)
    assert [table.shape for table in tables.values()] == [(0, 11), (0, 6), (0, 5)]


def test_a_users_list_may_name_absent_samples_or_too_few(confounded):
    lists = {"matched": ["s0", "s1", "s60", "s61", "gone"], "unmatched": ["s0", "s60", "s61"]}
    table = confounding(confounded, confounded.samples.exposures, SETTINGS, lists)["confounding"]
    assert table[["subcohort", "cases", "controls"]].to_numpy().tolist() == [["matched", 2, 2]]


def test_the_authors_subcohorts_give_the_papers_figures():
    members = pd.read_csv(shared_file("reference/spain_shannon.tsv"), sep="\t", index_col=0)
    lists = {name: members.index[members[f"in_{name}"] == 1] for name in ("matched", "unmatched")}
    spain = real_cohort("pdac.spain")
    table = confounding(spain, spain.samples.exposures, SETTINGS, lists)["confounding"]
    matched, unmatched = table.itertuples()
    assert unmatched.permanova_p <= 0.001
    assert matched.permanova_p == pytest.approx(0.249, abs=0.02)
    assert table.shannon_p.round(3).tolist() == [0.099, 0.002]
    assert table.filter(like="taxa_p").to_numpy().tolist() == [[0, 12, 83], [5, 31, 88]]
    assert unmatched.auroc > matched.auroc

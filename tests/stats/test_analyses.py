"""What every analysis of a cohort promises, whatever the cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.stats.cooccurrence import cooccurrence_network
from microbiome_assets.stats.differential import differential_abundance
from microbiome_assets.stats.diversity import diversity
from microbiome_assets.stats.exposure_network import exposure_network
from microbiome_assets.stats.inputs.subjects import one_per_subject
from microbiome_assets.stats.matching import build_subcohorts
from microbiome_assets.stats.mediation import mediation_links
from microbiome_assets.stats.meta_analysis import meta_analysis
from tests.evaluation.probes import with_samples

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def analyse(cohort, exposures=None):
    exposures = cohort.samples.exposures if exposures is None else exposures
    settings = Settings()
    return {
        **differential_abundance(cohort, exposures, settings),
        **mediation_links(cohort, exposures, settings),
        **exposure_network(cohort, exposures, settings),
        **diversity(cohort, settings),
        **cooccurrence_network(cohort, settings),
        **meta_analysis([cohort]),
        "subcohorts": pd.DataFrame(build_subcohorts(cohort, exposures, settings), dtype=str),
    }


def study(effect=3):
    cohort = simulate_cohort(cases=30, controls=30, taxa=40, effect=effect, mediator=True).cohort
    return with_samples(cohort, abundance=cohort.samples.relative)


@pytest.fixture(scope="module")
def usual():
    return analyse(study())


def assert_same(found, expected):
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table, obj=name)


ODD_COHORTS = {
    "no signal": lambda c: study(effect=0),
    "no exposures": lambda c: with_samples(c, exposures=c.samples.exposures[[]]),
    "useless exposures": lambda c: with_samples(
        c, exposures=c.samples.exposures[[]].assign(same=1.0, gone=np.nan, id=c.samples.ids)
    ),
    "one taxon": lambda c: with_samples(c, abundance=c.samples.abundance.iloc[:, :1] + 1),
    "two taxa": lambda c: with_samples(c, abundance=c.samples.abundance.iloc[:, :2] + 0.01),
    "equal profiles": lambda c: with_samples(c, abundance=c.samples.abundance * 0 + 0.3),
    "label as profile": lambda c: with_samples(
        c, abundance=pd.DataFrame({"a": c.label, "b": 1 - c.label}, dtype=float)
    ),
    "two samples": lambda c: c[[c.label.argmax(), c.label.argmin()]],
    "four samples": lambda c: c[c.label.groupby(c.label).cumcount() < 2],
    "one control": lambda c: c[(c.label == 1) | (c.label.groupby(c.label).cumcount() == 0)],
    "one subject": lambda c: with_samples(c, groups=pd.Series("same", c.samples.ids)),
}


@pytest.mark.parametrize("kind", ODD_COHORTS)
def test_odd_cohorts_give_the_usual_columns_and_no_links(kind, usual):
    tables = analyse(ODD_COHORTS[kind](study()))
    for name, table in tables.items():
        if name != "differential_abundance":  # Its columns depend on whether the table is counts.
            assert table.dtypes.to_dict() == usual[name].dtypes.to_dict(), name
        if "p" in table:
            assert table["p"].dropna().between(0, 1).all(), name
    assert not tables["mediation_results"]["link"].any()


def test_repeated_samples_add_no_evidence(usual):
    cohort = study()
    thrice = cohort[np.tile(np.arange(60), 3)]
    ids = pd.Index([sample + visit for visit in ("", "_b", "_c") for sample in cohort.samples.ids])
    thrice = replace(thrice, samples=thrice.samples.with_ids(ids), label=thrice.label.set_axis(ids))
    assert_same(analyse(thrice), usual)


def test_a_paired_study_keeps_both_classes_whatever_the_row_order():
    ids = [f"{subject}_{state}" for subject in range(10) for state in ("after", "before")]
    samples = Samples.of(pd.DataFrame(1, ids, ["taxon"]), groups=pd.Series(np.arange(20) // 2, ids))
    cohort = Cohort("paired", samples, pd.Series([1, 0] * 10, ids))
    kept = one_per_subject(cohort)
    assert kept.samples.groups.is_unique
    assert kept.label.value_counts().tolist() == [5, 5]
    assert set(one_per_subject(cohort[np.arange(20)[::-1]]).samples.ids) == set(kept.samples.ids)


def test_an_imputed_giveaway_changes_nothing(usual):
    cohort = study()
    filled = cohort.samples.exposures.assign(stage=cohort.samples.abundance.iloc[:, 0])
    observed = filled.assign(stage=filled["stage"].where(cohort.label == 1))
    assert len(usual["mediation_results"])
    assert_same(analyse(with_samples(cohort, exposures=observed), filled), usual)
    complete = analyse(with_samples(cohort, exposures=filled))["exposure_network"]
    assert "stage" in complete.query("significant")["exposure"].values


def test_threads_do_not_change_the_numbers(monkeypatch):
    runs = []
    for cores in ("1", "3"):
        monkeypatch.setenv("MICROBIOME_ASSETS_CORES", cores)
        runs.append(analyse(study()))
    assert_same(*runs)

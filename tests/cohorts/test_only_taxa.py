"""Variables and transformed values never pass for abundances."""

import json

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.scales import transformation_of
from microbiome_assets.errors import UserError
from tests.cohorts.study_files import SPECIES, add, counts, metadata, profiles_of

IS_CASE = np.resize([1, 0], 24)
GENERA = ["Blautia", "Dorea", "Rothia", "Leuconostoc", "Gemella", "Sutterella", "Bilophila"]
GENERA += ["Alistipes", "Roseburia", "UBA1819", "Dialister", "Veillonella"]
STRAYS = {
    "CRC": IS_CASE,
    "sick": IS_CASE * 50,
    "Metastasis": IS_CASE * np.resize([1, 2, 3], 24),
    "Dukes": np.where(IS_CASE, np.resize([1, 2, 4], 24), np.nan),
    "Tumor stage": IS_CASE * 2,
    "mappedReads": 10**6 + np.arange(24),
    "Shannon": np.linspace(2, 4, 24),
    "plate_no": np.arange(24) // 8,
    "T2D": np.arange(24) // 12,
    "comment2": np.nan,
}


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.parametrize(("names", "as_shares"), [(SPECIES, True), (GENERA, False)])
def test_a_variable_among_the_taxa_becomes_metadata(tmp_path, stray, names, as_shares):
    table = counts(24).set_axis(names, axis=1)
    table = table.div(table.sum(axis=1), axis=0) if as_shares else table
    table.insert(5, stray, STRAYS[stray])
    added = add(tmp_path, table if as_shares else table.T, metadata(table.index))
    assert list(added.cohort.samples.abundance) == names
    assert json.loads(added.source["set_aside"][0]) == [stray]
    assert stray in added.cohort.records.metadata
    assert (added.cohort.records.roles.get(stray) == "derived") == (stray == "Shannon")


def test_a_diversity_is_derived_under_any_name(tmp_path):
    shares = counts(24).div(counts(24).sum(axis=1), axis=0)
    table = counts(24).assign(H=-(shares * np.log(shares.where(shares > 0))).sum(axis=1))
    assert add(tmp_path, table, metadata(table.index)).cohort.records.roles["H"] == "derived"


@pytest.mark.parametrize("name", ["Fusobacterium nucleatum", "Parvimonas", "crAssphage"])
def test_a_taxon_of_the_cases_alone_stays(tmp_path, name):
    table = counts(24).assign(**{name: IS_CASE * np.arange(5, 29) ** 2})
    assert name in add(tmp_path, table, metadata(table.index)).cohort.samples.abundance


def reads(seed):
    random = np.random.default_rng(seed)
    shares = random.lognormal(random.normal(0, 2, 80), 1.5, (20, 80))
    shares *= random.random(shares.shape) < 0.6
    return np.array([random.multinomial(random.integers(5e3, 5e4), s / s.sum()) for s in shares])


def shares_of(table):
    return table / table.sum(axis=1, keepdims=True)


KEPT = np.linspace(0.4, 0.9, 20)[:, None]
SOUND = {
    "counts": lambda x: x,
    "normalised counts": lambda x: x / KEPT,
    "CPM": lambda x: shares_of(x) * 1e6,
    "coverage": lambda x: x * 0.0037,
    "without the unclassified part": lambda x: shares_of(x) * KEPT,
    "rounded percent": lambda x: (100 * shares_of(x) * KEPT).round(2),
    "genera without zeros": lambda x: shares_of(x.reshape(20, 5, 16).sum(axis=2)),
    "one profile": lambda x: x[:1, x[0] > 0],
}
TRANSFORMED = {
    "log2": lambda x: np.log2(x + 1).round(3),
    "log10": lambda x: np.log10(shares_of(x) * 1e6 + 1),
    r"ln\(": lambda x: np.log1p(shares_of(x) * 100),
    "of percent": lambda x: np.log1p(shares_of(x) * 100 * KEPT),
    "looks logged": lambda x: np.log2(x / KEPT + 1),
    "square roots of counts": np.sqrt,
    "square roots of shares": lambda x: np.sqrt(shares_of(x) * KEPT),
    "arcsines": lambda x: np.arcsin(np.sqrt(shares_of(x))),
    "pseudocount": lambda x: shares_of(x + 1),
    "present": lambda x: (x > 0) * 1,
    "rank": lambda x: x.argsort(axis=1).argsort(axis=1) + 1,
    "negative": lambda x: x - x.mean(axis=0),
}


@pytest.mark.parametrize("kind", SOUND)
def test_a_rescaled_table_is_not_transformed(kind):
    assert {transformation_of(SOUND[kind](reads(seed))) for seed in range(20)} == {None}


@pytest.mark.parametrize("cause", TRANSFORMED)
def test_a_transformed_table_is_refused_as_such(tmp_path, cause):
    assert all(transformation_of(TRANSFORMED[cause](reads(seed))) for seed in range(20))
    table = pd.DataFrame(TRANSFORMED[cause](reads(0))).add_prefix("Otu").add_prefix("S", axis=0)
    with pytest.raises(UserError, match=cause):
        profiles_of(tmp_path, table.to_csv())

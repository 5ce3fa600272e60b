import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.people.duplicates import near_duplicates
from microbiome_assets.cohorts.people.links import find_links, linked
from microbiome_assets.cohorts.samples import Samples


def people(samples, taxa, seed=0, presence=0.4):
    random = np.random.default_rng(seed)
    values = random.lognormal(0, 2, (samples, taxa)) * (random.random((samples, taxa)) < presence)
    return pd.DataFrame(values / np.maximum(values.sum(axis=1, keepdims=True), 1e-9))


def test_copies_rescaled_copies_and_resequenced_samples_are_found():
    table = people(600, 200)
    table.iloc[550] = table.iloc[1]
    table.iloc[551] = (table.iloc[2] * 100).round(2)
    table.iloc[552] = np.random.default_rng(0).multinomial(10_000, table.iloc[3])
    assert near_duplicates(table).tolist() == [[1, 550], [2, 551], [3, 552]]


def test_a_study_in_triplicate_is_found_whole():
    assert len(near_duplicates(pd.concat([people(20, 100)] * 3))) == 60


@pytest.mark.parametrize("taxa", [1, 2, 5, 6, 10, 30])
@pytest.mark.parametrize("presence", [0.6, 1])
def test_few_taxa_raise_no_alarm(taxa, presence):
    assert len(near_duplicates(people(500, taxa, presence=presence))) == 0


def test_people_in_whom_one_species_has_taken_over_are_not_duplicates():
    table = people(50, 200)
    table.iloc[:2, 0] = 30
    assert len(near_duplicates(table)) == 0


def test_groups_are_joined_across_cohorts_by_profile_and_never_by_name():
    tables = {"a": people(10, 100, 1), "b": people(10, 100, 2).iloc[:, ::-1]}
    tables["b"].iloc[7] = tables["a"].iloc[2, ::-1] * 100
    cohorts = [Cohort(name, Samples.of(t), pd.Series([0, 1] * 5)) for name, t in tables.items()]
    (a, b), links = linked(cohorts), find_links(cohorts).cross_cohort_duplicates
    assert links.to_numpy().tolist() == [["a", "2", "b", "7"]]
    assert set(a.samples.groups) & set(b.samples.groups) == {a.samples.groups[2]}
    assert b.samples.groups[7] == a.samples.groups[2]

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from microbiome_assets.cohorts.simulation import MARKER, MEDIATOR, simulate_cohort
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.errors import UserError


def p_values(table, group):
    return pd.Series(mannwhitneyu(table[group == 1], table[group == 0]).pvalue, table.columns)


@pytest.mark.parametrize("mediator", [False, True])
@pytest.mark.parametrize(("cases", "controls", "taxa"), [(1, 1, 1), (7, 300, 33), (5, 0, 4)])
def test_sizes_are_exact(cases, controls, taxa, mediator):
    cohort = simulate_cohort(cases=cases, controls=controls, taxa=taxa, mediator=mediator).cohort
    assert cohort.samples.abundance.shape == (cases + controls, taxa)
    assert cohort.label.sum() == cases


def test_resembles_16s_counts_with_mixed_exposures():
    samples = simulate_cohort(taxa=300).cohort.samples
    counts = samples.abundance
    assert samples.is_counts
    assert 0.25 < (counts == 0).to_numpy().mean() < 0.7
    assert (counts.var() > 2 * counts.mean()).mean() > 0.9
    assert set(samples.exposures["diet"].dropna()) == {"omnivore", "pescatarian", "vegetarian"}
    assert 0 < samples.exposures.isna().to_numpy().mean() < 0.05


def test_the_seed_draws_samples_and_the_population_draws_the_truth():
    first, again, other = (simulate_cohort(mediator=True, seed=seed) for seed in (0, 0, 1))
    assert first.cohort.samples.abundance.equals(again.cohort.samples.abundance)
    assert not first.cohort.samples.abundance.equals(other.cohort.samples.abundance)
    assert first.planted_taxa == other.planted_taxa != simulate_cohort(population=1).planted_taxa


def test_the_effect_is_the_log_ratio_of_a_planted_taxons_means():
    simulation = simulate_cohort(cases=3000, controls=3000, effect=1)
    means = simulation.cohort.samples.abundance.groupby(simulation.cohort.label).mean()
    ratios = np.log(means.loc[1] / means.loc[0]).abs()
    assert len(simulation.planted_taxa) == 10
    assert ratios[simulation.planted_taxa].mean() == pytest.approx(1, abs=0.08)
    assert ratios.drop(simulation.planted_taxa).max() < 0.4


@pytest.mark.parametrize("mediator", [False, True])
def test_effect_zero_plants_nothing(mediator):
    simulation = simulate_cohort(cases=300, controls=300, taxa=300, effect=0, mediator=mediator)
    samples, label = simulation.cohort.samples, simulation.cohort.label
    assert (simulation.planted_taxa, simulation.mediator) == ([], None)
    assert (p_values(samples.relative, label) < 0.05).mean() < 0.09
    assert p_values(samples.exposures[[MEDIATOR]].join(samples.table(MARKERS)), label).min() > 0.01


def test_the_mediator_carries_the_planted_taxa_to_the_label():
    simulation = simulate_cohort(cases=400, controls=400, mediator=True)
    samples, label = simulation.cohort.samples, simulation.cohort.label
    planted, mediator = samples.relative[simulation.planted_taxa], samples.exposures[MEDIATOR]
    assert simulation.mediator == MEDIATOR
    assert p_values(planted, mediator).max() < 1e-3
    assert p_values(planted, label).median() < 1e-6
    assert p_values(planted[mediator == 1], label[mediator == 1]).median() > 0.01
    assert 0.1 < mediator.corr(samples.exposures["antibiotics"]) < 0.4
    assert p_values(samples.table(MARKERS), label)[MARKER] < 1e-6


def test_impossible_sizes_are_refused():
    with pytest.raises(UserError, match="a taxon"):
        simulate_cohort(taxa=0)

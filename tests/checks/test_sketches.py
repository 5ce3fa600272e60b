"""Re-runs of a model's training samples are recognised, and strangers are not."""

import numpy as np
import pytest

from microbiome_assets.checks.new_samples.sketches import is_rerun, sketches_of
from microbiome_assets.cohorts.examples.public import EXAMPLES
from tests.real_cohorts import real_cohort


def shares(key, on=None):
    return real_cohort(key).samples.shares_of(list(real_cohort(on or key).samples.abundance))


def resampled(table, reads):
    return np.random.default_rng(0).multinomial(reads, table / table.sum(1, keepdims=True)) / reads


@pytest.mark.parametrize(
    ("key", "least"),
    [
        ("pdac.spain", 0.95),
        ("crc_16s.baxter", 0.99),
        ("crc_speci.zeller", 0.85),
        ("crc.YachidaS_2019", 0.99),
    ],
)
def test_resampled_reads_are_recognised(key, least):
    table = shares(key)
    kept = sketches_of(table)
    assert is_rerun(resampled(table, 10**4), *kept).mean() >= least
    assert is_rerun(resampled(table, 10**6), *kept).all()


@pytest.mark.parametrize("keys", [EXAMPLES["crc"], ["pdac.spain", "pdac.germany"]])
def test_nobody_of_another_cohort_is_recognised(keys):
    for key in keys:
        others = np.vstack([shares(other, key) for other in keys if other != key])
        assert not is_rerun(others, *sketches_of(shares(key))).any()


@pytest.mark.parametrize("key", ["crc_16s.baxter", "crc_mtb_16s.sinha", "crc_mtb_16s.kim"])
def test_nobody_of_a_cohorts_other_half_is_recognised(key):
    table = shares(key)
    assert not is_rerun(table[1::2], *sketches_of(table[::2])).any()


@pytest.mark.parametrize("share", [0.9, 0.99, 0.999])
def test_strangers_in_whom_one_species_has_taken_over_are_not_recognised(share):
    table = shares("crc.YachidaS_2019")
    table[::5] *= 1 - share
    table[::5, 0] += share
    assert not is_rerun(table[1::2], *sketches_of(table[::2])).any()


@pytest.mark.parametrize("taxa", [0, 1, 4, 5, 6, 10, 30])
@pytest.mark.parametrize("samples", [0, 1, 2, 600])
def test_few_taxa_or_samples_raise_no_alarm(taxa, samples):
    old, new = np.random.default_rng(0).lognormal(0, 2, (2, samples, taxa))
    assert is_rerun(new, *sketches_of(old)).tolist() == [False] * samples


def test_sketches_keep_no_order_and_never_change_between_releases():
    table = np.arange(1, 301).reshape(3, 100) % 7
    sketches, radii = sketches_of(table)
    np.testing.assert_equal(sketches_of(table[::-1]), (sketches, radii))
    assert sketches[0, :3].tolist() == pytest.approx([-57338, 19226, 21748], abs=50)

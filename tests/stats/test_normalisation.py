from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Normalisation
from microbiome_assets.errors import UserError
from microbiome_assets.stats.normalisation import Normaliser

METHODS = get_args(Normalisation)
counts = arrays(float, (2, 4, 9), elements=st.sampled_from([0, 0, 1, 2, 7, 50, 3000]))


@pytest.mark.parametrize("method", METHODS)
@given(counts)
def test_a_new_sample_never_depends_on_the_others(method, tables):
    train, new = (Samples.of(table).relative.to_numpy() for table in tables)
    normaliser = Normaliser(method).fit(train)
    batch = normaliser.transform(new)
    assert np.isfinite(batch).all()
    assert_array_equal(np.vstack([normaliser.transform([row]) for row in new]), batch)


@pytest.mark.parametrize("method", METHODS)
def test_a_table_without_taxa_stays_empty(method):
    assert Normaliser(method).fit_transform(np.zeros((3, 0))).shape == (3, 0)


def test_clr_is_the_log_over_the_geometric_mean():
    values = Normaliser("clr").fit([[0.2, 0.8]]).transform([[0.0, 0.3]])
    assert_allclose(values, [[-np.log(2), np.log(2)]])


def test_css_divides_by_the_sum_up_to_the_median():
    row = np.array([[0, 1, 2, 3, 4, 90]]) / 100
    assert_allclose(Normaliser("css").fit_transform(row), np.log2(1 + 1000 * row / 0.06))


@pytest.mark.parametrize("method", ["css", "tmm"])
def test_one_blooming_taxon_does_not_move_the_rest(method):
    usual = np.arange(1.0, 21)
    bloom = np.append(usual[:-1], 5000)
    rows = Samples.of([usual, bloom]).relative.to_numpy()
    values = Normaliser(method).fit(rows[:1]).transform(rows)
    assert_allclose(values[1, :-1], values[0, :-1])


def test_an_unknown_method_is_refused():
    with pytest.raises(UserError, match="relative, log, clr, css, tmm"):
        Normaliser("vst").fit([[1.0]])

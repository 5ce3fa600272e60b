from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.preparation import TaxonFilter, VariableEncoder, fit_encoder
from microbiome_assets.models.sharing import shared_fits

TABLE = pd.DataFrame({"common": [1, 2, 3, 4], "rare": [3, 0, 0, 0], "never": 0})
LABEL = np.arange(40) % 2


def test_new_samples_are_aligned_by_name_and_keep_their_own_total():
    fitted = TaxonFilter(min_prevalence=0).fit(TABLE)
    assert fitted.taxa_ == ["common", "rare"]
    assert fitted.transform(pd.DataFrame({"other": [3], "rare": [1]})).tolist() == [[0, 0.25]]


def test_the_filter_keeps_the_commonest_taxon_when_none_passes():
    assert TaxonFilter(0.5).fit(TABLE).taxa_ == ["common"]
    assert TaxonFilter(0.5).fit(TABLE[["rare", "never"]]).taxa_ == ["rare"]


@pytest.fixture
def samples():
    row = np.arange(40)
    exposures = pd.DataFrame(
        {
            "age": np.where(row == 3, np.nan, row),
            "diet": np.array(["fish", "meat", "plants"])[row % 3],
            "sex": np.where(row % 4 < 2, "f", "m"),
            "constant": 1.0,
            "empty": np.nan,
            "diagnosis": LABEL,
        }
    )
    markers = pd.DataFrame({"test": np.where(row < 8, np.nan, LABEL)})
    return Samples.of(np.ones((40, 1)), exposures, markers)


def test_encodes_what_is_usable_and_names_give_aways(samples):
    encoder = VariableEncoder().fit(samples, LABEL)
    assert encoder.names_ == ["age", "diet=fish", "diet=meat", "diet=plants", "sex=m", "test"]
    assert list(encoder.left_out_) == ["diagnosis"]
    assert encoder.transform(samples)[11].tolist() == [11, 0, 0, 1, 1, 1]
    assert np.isfinite(encoder.transform(samples.view("microbiome"))).all()


def test_an_unmeasured_marker_leans_neither_way(samples):
    assert VariableEncoder().fit_transform(samples, LABEL)[:8, -1] == pytest.approx(0.5)


def test_exposures_are_filled_alike_with_and_without_markers(samples):
    with_markers = VariableEncoder().fit_transform(samples, LABEL)
    without = VariableEncoder().fit_transform(samples.view("exposome"), LABEL)
    assert (with_markers[:, :-1] == without).all()


def test_only_equal_fits_in_one_block_are_shared(samples):
    def fit(seed=0, data=samples, label=LABEL):
        return fit_encoder(data, label, seed)

    with shared_fits():
        first = fit()
        assert fit(data=samples.view("exposome+markers"), label=LABEL.copy()) is first
        assert fit(seed=1) is not first
        assert fit(label=1 - LABEL) is not first
        for change in ({"age": 1.0}, {"sex": "f"}):
            edited = samples.with_tables({"exposome": samples.exposures.assign(**change)})
            assert fit(data=edited) is not first
        assert fit(data=replace(samples, groups=samples.origin)) is not first
    assert fit() is not first


def test_an_encoder_remembers_each_set_of_samples_apart(samples):
    encoder, halves = fit_encoder(samples, LABEL, 0), (slice(0, 20), slice(20, 40))
    whole = encoder.transform(samples)
    with shared_fits():
        first = encoder.transform(samples)
        with shared_fits():
            assert encoder.transform(samples.view("exposome+markers")) is first
        # Each half is dropped at once, so that the next might get its place in memory.
        for rows in halves * 10:
            assert (encoder.transform(samples[rows]) == whole[rows]).all()

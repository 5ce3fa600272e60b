import numpy as np
import pandas as pd
import pytest

from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.stats.giveaways import find_giveaways, giveaways_of
from tests.real_cohorts import real_cohort

LABEL = np.arange(60) % 2


def found(key):
    cohort = real_cohort(key)
    return giveaways_of(cohort.samples, cohort.label)


def test_germany_keeps_only_age_and_gender():
    samples = real_cohort("pdac.germany").samples
    kept = {*samples.exposures, *samples.table(MARKERS)} - set(found("pdac.germany"))
    assert kept == {"age", "age_over_65", "gender"}


@pytest.mark.parametrize("key", ["pdac.spain", "crc_16s.baxter", "crc_speci.zeller"])
def test_jaundice_age_and_screening_tests_stay(key):
    assert found(key) == {}


@pytest.mark.parametrize(
    "copy",
    [
        LABEL,
        np.where(np.arange(60) == 0, 1, LABEL),
        np.random.default_rng(0).random(60) - 5 * LABEL,
        np.where(LABEL, np.arange(60) % 4, 2),
        np.where(LABEL, np.array(["I", "II", "III"])[np.arange(60) % 3], "none"),
    ],
    ids=["equal", "one slip", "continuous", "unordered codes", "text"],
)
def test_a_copy_of_the_label_is_found_unless_it_is_a_marker(copy):
    table = pd.DataFrame({"copy": copy})
    assert "all but the label" in find_giveaways(table, LABEL)["copy"]
    assert find_giveaways(table, LABEL, are_tests=True) == {}


def test_harmless_oddities_stay():
    table = pd.DataFrame({"id": map(str, range(60)), "same": 1.0, "empty": np.nan})
    table["patchy"] = np.where(np.arange(60) < 40, np.nan, np.arange(60))
    assert find_giveaways(table, LABEL) == {}


def test_six_samples_cannot_tell_a_copy_from_chance():
    assert find_giveaways(pd.DataFrame({"age": [1, 2, 3, 7, 8, 9]}), [0, 0, 0, 1, 1, 1]) == {}


def test_gaps_in_one_of_several_cohorts_are_found():
    origin = np.where(np.arange(60) < 16, "small", "large")
    table = pd.DataFrame({"bmi": np.where((origin == "small") & (LABEL == 0), np.nan, 25)})
    assert find_giveaways(table, LABEL) == {}
    assert find_giveaways(table, LABEL, origin=origin) == {
        "bmi": "missing for 0 of 8 cases and 8 of 8 controls of small"
    }

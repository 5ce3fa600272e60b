import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.hfe import HFE, information_gain

LABEL = np.repeat([0, 1], 8)
WOBBLE = np.tile([0, 1], 8)
# Takes one case for a control, so its gain is 1 - 9/16 H(1/9) = 0.717 bits.
NEARLY = LABEL * (np.arange(16) < 15)
NEARLY_GAIN = 1 - 9 / 16 * entropy([1, 8], base=2)


def samples_of(tree):
    """Percentages by taxon, from (lineage, values), with a filler that has no lineage."""
    table = pd.DataFrame({taxon: values + np.zeros(16) for taxon, (_, values) in tree.items()})
    lineages = pd.Series({taxon: lineage for taxon, (lineage, _) in tree.items()})
    # The filler swings more than the rest, against a partner, so that neither tells the label.
    swing = 5000 * WOBBLE + 200 * (np.arange(16) % 8)
    table["filler"] = 10_000 - table.sum(axis=1) - swing
    table["partner"] = swing
    return Samples.of(table, lineages=lineages)


def test_a_small_tree_worked_by_hand():
    tree = {
        # Phase 2: both follow their genus (r = 1), which replaces them. Its gain is 1.
        "a1": ("k__Bacteria;g__A;s__A one", 1 + LABEL),
        "a2": ("k__Bacteria;g__A;s__A two", 2 + 2 * LABEL),
        # b2 swamps the genus and is replaced by it, with gain 0. b1 stays, and passes phase 3.
        "b1": ("k__Bacteria;g__B;s__B one", 1 + NEARLY),
        "b2": ("k__Bacteria;g__B;s__B two", 40 * WOBBLE + 3 * (np.arange(16) % 8)),
        # Two without a species put their genus in. It is constant, so they do not follow it.
        # Phase 4 takes them back: their gain of 1 is above the kept nodes' mean of 0.86.
        "c1": ("k__Bacteria;g__C", 5 + LABEL),
        "c2": ("k__Bacteria;g__C;s__", 5 - LABEL),
        # The same, but a gain of 0.717 is below that mean.
        "d1": ("k__Bacteria;g__D", 5 + NEARLY),
        "d2": ("k__Bacteria;g__D;unclassified(100)", 5 - NEARLY),
    }
    samples = samples_of(tree)
    hfe = HFE().fit(samples, LABEL)
    assert hfe.features_ == ["g__A", "b1", "c1", "c2"]
    assert_allclose(hfe.gains_, [1, NEARLY_GAIN, 1, 1])
    expected = np.column_stack([3 + 3 * LABEL, 1 + NEARLY, 5 + LABEL, 5 - LABEL]) / 10_000
    assert_allclose(hfe.transform(samples), expected)


def test_a_node_below_the_mean_of_its_path_is_dropped():
    # "weak" has r = 0.48 with its genus, so it stays, but has less gain than the genus above it.
    weak = 10 * NEARLY + 9 * WOBBLE
    tree = {"weak": ("g__A;s__A one", weak), "rest": ("g__A;s__A two", 40 + 10 * LABEL - weak)}
    samples = samples_of(tree | {"unnamed": ("g__A", 9 * (1 - WOBBLE))})
    assert 0 < information_gain(weak, LABEL) < 1
    assert HFE().fit(samples, LABEL).features_ == ["g__A"]


def test_one_name_in_two_clades_is_two_nodes():
    tree = {
        f"{family}{number}": (f"f__{family};g__Same;s__Same {number}", 2 + sign * LABEL)
        for family, sign in (("Up", 1), ("Down", -1))
        for number in (1, 2)
    }
    assert HFE().fit(samples_of(tree), LABEL).members_ == [["Up1", "Up2"], ["Down1", "Down2"]]


def test_species_names_give_the_genus_and_new_tables_reuse_the_sums():
    table = samples_of(
        {"Blautia obeum": ("", 1 + LABEL), "Blautia luti": ("", 1 + LABEL)}
    ).abundance
    hfe = HFE().fit(table, LABEL)
    assert hfe.features_ == ["g__Blautia"]
    assert_allclose(hfe.transform(pd.DataFrame({"other": [3], "Blautia luti": [1]})), [[0.25]])


def test_no_signal_keeps_nothing():
    samples = samples_of({"a": ("g__A;s__A one", WOBBLE), "b": ("g__A", 1)})
    assert HFE().fit(samples, LABEL).transform(samples).shape == (16, 0)


@pytest.mark.parametrize(
    ("values", "label", "bits"),
    [
        (np.zeros(16), LABEL, 0),
        (np.arange(16), WOBBLE, 0),
        (np.arange(60), np.repeat([0, 1, 0], 20), entropy([1, 2], base=2)),
        # One candidate cut pays log2(1), and passes. As one of 15 the same cut does not.
        (np.arange(16) >= 12, np.repeat([0, 1, 0, 1], 4), 1 - 0.75 * entropy([1, 2], base=2)),
        (np.arange(16), np.repeat([0, 1, 0, 1], 4), 0),
    ],
)
def test_information_gain(values, label, bits):
    assert information_gain(values, label) == pytest.approx(bits, abs=1e-4)

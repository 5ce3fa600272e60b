from pathlib import Path

import numpy as np
import pytest

from microbiome_assets.cohorts.examples.public import (
    EXAMPLES,
    PAPERS,
    add_example,
    example_manifest,
)
from microbiome_assets.cohorts.loading import read_cohort
from microbiome_assets.cohorts.manifest import read_manifest, read_settings
from microbiome_assets.cohorts.people.duplicates import near_duplicates
from microbiome_assets.cohorts.people.links import find_links
from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.errors import UserError
from tests.real_cohorts import real_cohort
from tests.shared_files import shared_file

DATA = Path(__file__).parents[2] / "data"
SIZES = {
    "pdac.spain": (57, 50),
    "pdac.germany": (44, 32),
    "crc_16s.baxter": (120, 172),
    "crc_speci.zeller": (53, 88),
    "crc.FengQ_2015": (46, 61),
    "crc.GuptaA_2019": (30, 30),
    "crc.HanniganGD_2017": (26, 28),
    "crc.ThomasAM_2019_a": (28, 22),
    "crc.ThomasAM_2019_b": (31, 27),
    "crc.VogtmannE_2016": (49, 52),
    "crc.WirbelJ_2018": (60, 65),
    "crc.YachidaS_2019": (258, 250),
    "crc.YuJ_2015": (74, 53),
    "crc.ZellerG_2014": (51, 59),
}
# Pairs with different subject ids whose profiles are all but the same.
TWINS = {"crc.GuptaA_2019": 7, "crc.ThomasAM_2019_a": 2, "crc.YuJ_2015": 3}


@pytest.mark.parametrize("key", PAPERS)
def test_the_checkout_holds_the_packaged_manifests(key):
    assert DATA.joinpath(*key.split("."), "cohort.yaml").read_text() == example_manifest(key)


def test_an_example_is_added_once_and_never_overwrites(tmp_path):
    assert add_example(tmp_path, "papers") == list(PAPERS)
    edited = tmp_path / "data/pdac/spain/cohort.yaml"
    edited.write_text("mine")
    assert add_example(tmp_path, "papers") == []
    assert edited.read_text() == "mine"
    with pytest.raises(UserError, match="papers, crc"):
        add_example(tmp_path, "other")


def test_colorectal_manifests_set_their_folds():
    folders = [DATA / "pdac/spain", DATA / "crc_16s/baxter", DATA / "crc_speci/zeller"]
    assert [read_settings(f.parent, read_manifest(f)).folds for f in folders] == [4, 5, 10]


def test_every_cohort_has_its_published_size_and_only_true_twins_are_linked():
    for key, sizes in SIZES.items():
        cohort = real_cohort(key)
        assert (cohort.label.sum(), (1 - cohort.label).sum()) == sizes
        shares = cohort.samples.relative.to_numpy()
        pairs = near_duplicates(cohort.samples.abundance)
        assert len(pairs) == TWINS.get(key, 0)
        for a, b in shares[pairs]:
            # Two people's stools typically share half of their species.
            assert np.minimum(a, b).astype(bool).sum() > 0.8 * min(map(np.count_nonzero, (a, b)))
            assert np.abs(a - b).sum() / 2 < 0.3
    crc = [real_cohort(key) for key in EXAMPLES["crc"]]
    assert len({taxon for cohort in crc for taxon in cohort.samples.abundance}) == 923
    assert find_links(crc).cross_cohort_duplicates.empty


def test_spain_and_germany_share_variables_and_taxa():
    spain, germany = (real_cohort(key).samples for key in PAPERS[:2])
    assert (spain.abundance.shape[1], spain.exposures.shape[1]) == (1672, 23)
    assert "Bacteria species  [m_12280]" in spain.abundance
    shared = set(spain.exposures) & set(germany.exposures)
    assert shared == {"age_over_65", "gender", "smoker", "alcohol", "diabetes"}
    assert spain.exposures["gender"].sum() == 40
    for samples in (spain, germany):
        values = samples.exposures[list(shared)].join(samples.table(MARKERS)["ca19_9_raised"])
        assert set(values.stack().dropna()) == {0, 1}


def test_spain_has_the_authors_subcohorts(tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR_VARIABLE, str(shared_file("public-data")))
    folder = DATA / "pdac/spain"
    spain = read_cohort(folder, tmp_path)
    assert set(spain.subcohorts["subcohort"]) == {"matched", "unmatched"}
    for _, ids in spain.subcohorts.groupby("subcohort")["sample_id"]:
        assert spain.cohort.label[ids].tolist() == [0] * 25 + [1] * 25
    assert spain.cohort.records.roles[["library_size", "center"]].tolist() == ["depth", "batch"]
    assert all(found.passed for found in spain.findings)

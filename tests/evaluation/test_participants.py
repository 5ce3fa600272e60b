import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.manifest import Manifest
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.evaluation.participants.levels import levels_of
from microbiome_assets.evaluation.participants.subgroups import (
    dataset_subgroup_metrics,
    subgroup_metrics,
)
from microbiome_assets.evaluation.participants.summary import participants
from microbiome_assets.evaluation.participants.traits import joined, traits_of
from microbiome_assets.evaluation.resampling import METRICS

IDS = pd.Index([f"s{n:03d}" for n in range(120)])
LABEL = pd.Series([1] * 60 + [0] * 60, IDS)
# Controls have 0, and so do five cases.
STAGE = pd.Series([0.0] * 5 + [1.0] * 25 + [2.0] * 29 + [np.nan] + [0.0] * 60, IDS)
SEX = pd.Series(["F", "M"] * 60, IDS)
AGE = pd.Series(np.random.default_rng(0).integers(40, 80, 120), IDS)


def study(metadata=None, exposures=None, groups=None, **subgroups):
    metadata = pd.DataFrame(metadata or {}, IDS).astype(str)
    samples = Samples.of(pd.DataFrame({"taxon": 1.0}, IDS), exposures, groups=groups)
    records = Records(subgroups=pd.DataFrame(subgroups, IDS), metadata=metadata)
    return Cohort("study", samples, LABEL, records=records)


def predictions(shift=0.0, repeats=1):
    noise = np.random.default_rng(1).uniform(0, 0.25, (repeats, len(IDS)))
    scores = noise + (0.1 * LABEL * STAGE.fillna(1)).to_numpy() + shift
    about = {"model": "ensemble", "inputs": "microbiome", "sample_id": IDS, "group": IDS}
    about |= {"label": LABEL.to_numpy(), "fold": np.arange(len(IDS)) % 4}
    parts = [
        pd.DataFrame(about | {"repeat": n, "probability": own, "call": (own > 0.22).astype(int)})
        for n, own in enumerate(scores)
    ]
    return pd.concat(parts, ignore_index=True)


def cell(table, variable, level, metric):
    return table.set_index(["variable", "level", "metric"]).loc[(variable, level, metric)]


def test_a_stage_gets_its_share_of_calls_and_its_auroc_against_all_controls():
    scored = predictions(repeats=2)
    table = subgroup_metrics(traits_of(study(stage=STAGE)), scored).subgroup_metrics
    assert table.groupby("level")["samples"].first().to_dict() == {
        "0": 5,
        "1": 25,
        "2": 29,
        "unknown": 1,
    }
    early = scored["sample_id"].map(STAGE) == 1
    found = cell(table, "stage", "1", "sensitivity")
    assert found["value"] == pytest.approx(scored["call"][early].mean())
    assert found["low"] < found["value"] < found["high"]
    repeats = scored[early | (scored["label"] == 0)].groupby("repeat")
    area = np.mean([roc_auc_score(own["label"], own["probability"]) for _, own in repeats])
    assert cell(table, "stage", "1", "auroc")["value"] == pytest.approx(area)


def test_a_small_group_is_uncertain_and_has_a_wide_interval():
    table = subgroup_metrics(traits_of(study(stage=STAGE)), predictions()).subgroup_metrics
    few, many = (cell(table, "stage", level, "sensitivity") for level in "02")
    assert (few["uncertain"], many["uncertain"]) == (True, False)
    assert few["high"] - few["low"] > 0.4


def test_sex_and_age_come_unlisted_with_every_metric():
    cohort = study({"Gender": SEX, "host_age": AGE})
    table = subgroup_metrics(traits_of(cohort), predictions()).subgroup_metrics
    women = table[table["level"] == "female"]
    assert tuple(women["metric"]) == METRICS
    assert cell(table, "age", "under 50", "brier")["samples"] == (AGE < 50).sum()


def test_an_unlisted_column_that_cannot_be_read_stops_nothing():
    ages = AGE.astype(str).mask(IDS == "s003", "about sixty")
    assert subgroup_metrics(traits_of(study({"age": ages})), predictions()).subgroup_metrics.empty


def test_sex_is_named_by_the_manifest_and_bare_codes_are_not_joined():
    codes = (SEX == "F").astype(int)
    cohort = study({"gender": codes}, pd.DataFrame({"gender": codes.astype(float)}))
    manifest = Manifest.model_validate(
        {
            "version": 1,
            "abundance": "taxa.csv",
            "label": {"column": "dx", "case": "yes", "control": "no"},
            "exposures": [{"name": "gender", "recode": {"female": 1, "male": 0}}],
        }
    )
    both = joined({"a": traits_of(cohort, manifest), "b": traits_of(cohort)}).subgroups["sex"]
    assert (both["a/s000"], both["b/s000"]) == ("female", "code 1 in b")


def test_across_cohorts_calls_are_counted_together_and_ranks_within_a_cohort():
    traits = {"a": traits_of(study({"sex": SEX}, stage=STAGE)), "b": traits_of(study({"sex": SEX}))}
    parts = [predictions().assign(test="a"), predictions(shift=0.5).assign(test="b")]
    result = dataset_subgroup_metrics(traits, pd.concat(parts, ignore_index=True))
    together, each = result.dataset_subgroup_metrics, result.held_out_subgroup_metrics
    alone = each[each["test"] == "a"]
    for subgroup in (("sex", "male"), ("stage", "1")):
        areas = [cell(table, *subgroup, "auroc")["value"] for table in (together, alone)]
        assert areas[0] == pytest.approx(areas[1])
    cleared = [cell(table, "sex", "male", "specificity")["value"] for table in (together, alone)]
    assert cleared[0] == pytest.approx(cleared[1] / 2)
    assert cell(together, "stage", "unknown", "sensitivity")["samples"] == 61


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (range(1, 13), ["under 5", "5 to under 9", "9 and over"]),
        ([0] * 40 + list(range(1, 10)), ["under 1", "1 and over"]),
        (["60-69", "<50", "50-59", "100+"], ["<50", "50-59", "60-69", "100+"]),
    ],
)
def test_levels_are_in_reading_order_and_none_is_empty(values, levels):
    found = levels_of(pd.Series(values), is_age=True)
    assert list(found.cat.remove_unused_categories().cat.categories) == levels


def test_participants_count_a_person_once_and_show_what_is_missing():
    groups = pd.Series(IDS, IDS).replace({"s001": "s000"})
    table = participants(traits_of(study({"age": AGE}, groups=groups, stage=STAGE))).participants
    cases = table[table["label"] == 1].set_index(["variable", "level"])
    assert cases["people"]["", ""] == 59
    assert cases["people"]["stage", "unknown"] == 1
    assert cases["median"]["age", ""] == AGE[:60].drop("s001").median()


@pytest.mark.parametrize(("other", "expected"), [("F", ["female", "male"]), ("H", ["h", "m"])])
def test_an_m_is_male_beside_an_f_but_not_beside_an_h(other, expected):
    traits = traits_of(study(metadata={"sex": [other, "M"] * 60}))
    assert traits.subgroups["sex"].tolist()[:2] == expected


@pytest.mark.parametrize(
    ("recode", "expected"),
    [
        ({"mujer": "0", "Hombre": "1"}, ["female", "male"]),
        ({"F": "0", "M": "1.0", "missing": None}, ["female", "male"]),
        ({"M": "0", "H": "1"}, ["code 0", "code 1"]),
        ({"mwanamke": "0", "fiú": "1"}, ["code 0", "code 1"]),
    ],
)
def test_a_recoded_sex_is_named_only_by_whole_words(recode, expected):
    label = {"column": "dx", "case": ["ill"], "control": ["well"]}
    keys = {"version": 1, "abundance": "taxa.tsv", "label": label}
    manifest = Manifest.model_validate(keys | {"subgroups": [{"name": "sex", "recode": recode}]})
    traits = traits_of(study(sex=[0.0, 1.0] * 60), manifest)
    assert traits.subgroups["sex"][:2].tolist() == expected

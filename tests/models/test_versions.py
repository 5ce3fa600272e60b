import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from microbiome_assets.errors import UserError
from microbiome_assets.models.saving import ARRAYS, save_model
from microbiome_assets.models.versions import METRICS, PIN, RECORD, ModelVersions

BOTH = "microbiome+exposome"


class TinyPredictor:
    main_inputs = "microbiome"

    def __init__(self, weight=1):
        self.weight = weight

    def save(self, folder):
        save_model([1], folder)


@pytest.fixture
def history(tmp_path):
    return ModelVersions(tmp_path / "models")


def publish(history, aurocs, edited="", half_width=0.1, predictor=None, flaw="", has_signal=True):
    table = pd.DataFrame({"test": list(aurocs), "value": list(aurocs.values())})
    table = table.assign(model="ensemble", inputs="microbiome", metric="auroc")
    table = table.assign(low=table["value"] - half_width, high=table["value"] + half_width)
    if len(aurocs) == 1:
        table = table.drop(columns="test")
    else:
        table = pd.concat([table.assign(train="others"), table.assign(train="a", value=0.1)])
    table = pd.concat([table, table.assign(model="random_forest", value=0.2)])
    cohorts = {name: "new" if name == edited else "old" for name in aurocs}
    return history.publish(predictor or TinyPredictor(), cohorts, table, flaw, has_signal)


def test_a_version_records_what_it_was_made_from(history):
    assert history.current() is None
    assert history.table().model_versions.empty
    version = publish(history, {"a": 0.8, "b": 0.9})
    assert version == history.current()
    assert (version.number, version.cohorts) == (1, {"a": "old", "b": "old"})
    assert version.auroc == pytest.approx(0.85)
    assert {"python", "numpy"} <= version.libraries.keys()
    assert [row["value"] for row in json.loads((version.folder / METRICS).read_text())] == [
        0.8,
        0.9,
    ]


@pytest.mark.parametrize(
    ("new", "edited", "promoted", "reason"),
    [
        ({"a": 0.55, "b": 0.7, "c": 1.0}, "", False, "0.625 against 0.850 on the 2"),
        ({"a": 0.74, "b": 0.89, "c": 0.9}, "", True, "not clearly worse"),
        ({"a": 0.79, "b": 0.89, "c": 0.9}, "", True, "not clearly worse"),
        ({"a": 0.85, "b": 0.9, "c": 0.2}, "", True, "not clearly worse"),
        ({"a": 0.5, "b": 0.5}, "b", True, "b was edited"),
        ({"a": 0.5}, "", True, "b was removed"),
        ({"a": 0.5, "b": float("nan"), "c": 0.5}, "", False, "on the 1 left-out cohort that"),
        ({"a": 0.8, "b": 0.5, "c": 0.5}, "a", False, "0.500 against 0.900"),
    ],
)
def test_promotion_and_its_reason(history, new, edited, promoted, reason):
    publish(history, {"a": 0.8, "b": 0.9})
    version = publish(history, new, edited)
    assert version.promoted == promoted
    assert reason in version.reason
    assert history.current().number == (2 if promoted else 1)
    assert list(history.table().model_versions["current"]) == [not promoted, promoted]


def test_a_small_fall_that_many_cohorts_agree_on_is_held_back(history):
    publish(history, dict.fromkeys("abcdefgh", 0.8), half_width=0.15)
    lower = {name: 0.76 + 0.003 * step for step, name in enumerate("abcdefghi")}
    assert not publish(history, lower, half_width=0.15).promoted


def test_one_cohort_gives_nothing_to_compare_with(history):
    assert publish(history, {"a": 0.9}).auroc == 0.9
    assert "no unchanged left-out cohort" in publish(history, {"a": 0.5, "b": 0.5}).reason


def test_a_held_back_version_is_not_the_next_ones_rival(history):
    publish(history, {"a": 0.9, "b": 0.9})
    publish(history, {"a": 0.5, "b": 0.5, "c": 0.5})
    assert not publish(history, {"a": 0.6, "b": 0.6, "c": 0.6, "d": 0.6}).promoted


def test_the_same_model_adds_nothing_but_a_revert_does(history):
    first = publish(history, {"a": 0.8})
    files = {path: path.read_bytes() for path in first.folder.iterdir()}
    assert publish(history, {"a": 0.8}) == first
    assert publish(history, {"a": 0.8}, edited="a").number == 2
    assert publish(history, {"a": 0.8}).number == 3
    assert publish(history, {"a": 0.8}, predictor=TinyPredictor(2)).number == 4
    assert publish(history, {"a": 0.7}, predictor=TinyPredictor(2)).number == 5
    assert files == {path: path.read_bytes() for path in first.folder.iterdir()}


def test_a_damaged_model_is_replaced(history):
    (publish(history, {"a": 0.9, "b": 0.9}).folder / ARRAYS).unlink()
    assert "no longer be read" in publish(history, {"a": 0.9, "b": 0.9}).reason
    assert history.current().number == 2


def test_a_pin_outlasts_retraining(history):
    publish(history, {"a": 0.8})
    history.pin(1)
    publish(history, {"a": 0.9}, edited="a")
    assert history.current().number == 1
    assert list(history.table().model_versions["pinned"]) == [True, False]
    with pytest.raises(UserError, match=r"no version 7.*1, 2"):
        history.pin(7)
    history.unpin()
    assert history.current().number == 2


@pytest.mark.parametrize("name", [PIN, f"v0001/{RECORD}"])
def test_a_damaged_record_is_named(history, name):
    publish(history, {"a": 0.8})
    (history.folder / name).write_text("{")
    with pytest.raises(UserError, match=Path(name).name):
        history.current()


def test_an_interrupted_publication_leaves_the_last_version(history):
    class FullDisk(TinyPredictor):
        def save(self, folder):
            super().save(folder)
            raise OSError("No space left on device")

    publish(history, {"a": 0.8})
    with pytest.raises(OSError, match="No space"):
        publish(history, {"a": 0.8}, edited="a", predictor=FullDisk())
    killed = history.folder / ".0123456789ab.v0002"
    killed.mkdir()
    assert [version.number for version in history.all()] == [1]
    assert publish(history, {"a": 0.8}, edited="a").number == 2
    assert not killed.exists()


def test_editing_the_cohort_that_spoiled_a_version_does_not_promote_the_next(history):
    publish(history, {"a": 0.9, "b": 0.9})
    for edited in ("", "c"):
        assert not publish(history, {"a": 0.55, "b": 0.55, "c": 0.5}, edited).promoted
    assert history.current().number == 1


def test_versions_are_compared_on_the_inputs_that_both_have(history):
    def scores(cohorts, **by_inputs):
        rows = [(test, inputs, value) for test in cohorts for inputs, value in by_inputs.items()]
        table = pd.DataFrame(rows, columns=["test", "inputs", "value"]).replace("both", BOTH)
        table = table.assign(low=table.value - 0.05, high=table.value + 0.05)
        predictor = TinyPredictor()
        predictor.main_inputs = table.inputs.iloc[-1]
        table = table.assign(model="ensemble", metric="auroc", train="others")
        return history.publish(predictor, dict.fromkeys(cohorts, "same"), table)

    scores("ab", microbiome=0.7, both=0.95)
    assert scores("abc", microbiome=0.72).promoted
    assert not scores("abcd", microbiome=0.55, both=0.9).promoted


@pytest.mark.parametrize("deleted", ["v0002", "."])
def test_a_number_is_never_reused_and_a_pin_never_passes_on(history, deleted):
    publish(history, {"a": 0.8})
    history.pin(publish(history, {"a": 0.7}).number)
    shutil.rmtree(history.folder / deleted)
    assert publish(history, {"a": 0.6}).number == 3
    if deleted != ".":
        (history.folder / "v0003").rename(history.folder / "v0002")
        with pytest.raises(UserError, match="pinned"):
            history.current()


def test_a_confounded_version_is_held_back_and_withdraws_its_twin(history):
    publish(history, {"a": 0.8})
    publish(history, {"a": 0.9}, edited="a")
    version = publish(history, {"a": 0.9}, edited="a", flaw="By 'hospital'.")
    assert (version.promoted, version.reason) == (False, "Held back: confounded. By 'hospital'.")
    assert history.current().number == 1


def test_a_version_falls_with_any_cohort_that_turns_out_to_be_confounded(history):
    publish(history, {"b": 0.9})
    publish(history, {"a": 0.9, "b": 0.9}, flaw="By 'hospital'.")
    assert history.current() is None


def test_a_model_without_signal_does_not_replace_a_lone_cohorts(history):
    publish(history, {"a": 0.81})
    assert not publish(history, {"a": 0.14, "b": 0.14}, has_signal=False).promoted

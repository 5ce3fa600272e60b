from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.results import CONFOUNDED, NO_SIGNAL
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation import panels
from microbiome_assets.evaluation.panels import dataset_panel, panel
from microbiome_assets.evaluation.splits import shuffle_labels
from tests.evaluation.planted import GUILD, planted_cohort, verdict_of

ONCE = Settings(repeats=1)


@cache
def planted():
    return panel(planted_cohort(0), ONCE, verdict_of())


def values(metrics, metric="auroc"):
    return metrics[metrics["metric"] == metric].set_index("size")["value"]


def test_three_taxa_take_one_of_a_guild_and_not_its_copies():
    three = planted().panels.query("size == 3").set_index("feature")["weight"]
    assert three["up"] > 0 > three["down"]
    assert three.index.isin(GUILD).sum() == 1


def test_every_size_is_scored_and_the_final_panel_has_twenty():
    result = planted()
    assert values(result.panel_metrics).index.tolist() == [3, 5, 10, 20, 40]
    assert values(result.panel_metrics).min() > 0.85
    assert abs(values(result.panel_metrics, "specificity").mean() - 0.9) < 0.06
    assert result.panel["feature"].nunique() == 20


def test_panels_score_near_chance_on_shuffled_labels():
    cohort, halves = planted_cohort(0), Settings(repeats=1, folds=2)
    shuffled = [shuffle_labels(cohort, seed) for seed in range(16)]
    scores = [values(panel(c, halves, verdict_of(NO_SIGNAL)).panel_metrics) for c in shuffled]
    assert np.abs(np.mean(scores, axis=0) - 0.5).max() < 0.06


@pytest.mark.parametrize("word", [NO_SIGNAL, CONFOUNDED])
def test_no_panel_is_recommended_without_a_sound_signal(word):
    result = panel(planted_cohort(0), ONCE, verdict_of(word))
    assert result.panel.empty and result.panels.empty
    pd.testing.assert_frame_equal(result.panel_metrics, planted().panel_metrics)


def test_a_left_out_cohort_and_its_duplicates_take_no_part_in_the_choice(monkeypatch):
    first, second = planted_cohort(0, "a"), planted_cohort(1, "b")
    copy = replace(first, name="c")[np.arange(40)]
    trained_on, choose = [], panels.choose_panels

    def watched(samples, *rest):
        trained_on.append(samples.origin.value_counts().to_dict())
        return choose(samples, *rest)

    monkeypatch.setattr(panels, "choose_panels", watched)
    result = dataset_panel([first, second, copy], ONCE, verdict_of())
    without_one = [{"b": 120}, {"a": 120, "c": 40}, {"a": 80, "b": 120}]
    assert all(sizes in trained_on[:3] for sizes in without_one)
    assert trained_on[3:] == [{"a": 120, "b": 120, "c": 40}]
    assert values(result.dataset_panel_metrics)[3] > 0.85


def test_a_table_of_two_taxa_gets_one_panel_of_two():
    cohort = planted_cohort(0)
    two = cohort.samples.with_tables({"microbiome": cohort.samples.abundance[["up", "down"]]})
    result = panel(replace(cohort, samples=two), ONCE, verdict_of())
    assert result.panel["size"].tolist() == [2, 2]
    assert values(result.panel_metrics).index.tolist() == [2]

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from microbiome_assets.evaluation.metrics import paired_differences, summarise
from microbiome_assets.evaluation.predictions import prediction_table
from microbiome_assets.stats.basics.auroc import auroc

A, B = ("a", "microbiome"), ("b", "microbiome")
scored_samples = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10)), max_size=40).map(
    lambda rows: np.array([(0, 3), (1, 6), *rows]) / [1, 10]
)


def table(label, probability, key=A, fold=0, repeat=0, group=None):
    probability = np.asarray(probability, dtype=float)
    group = np.arange(len(label)) if group is None else group
    return pd.DataFrame(
        {"model": key[0], "inputs": key[1], "repeat": repeat, "fold": fold, "label": label}
        | {"group": [f"p{n}" for n in group], "probability": probability}
        | {"call": probability >= 0.5}
    )


def noisy(size=120, shift=1.0, seed=0):
    label = np.arange(size) % 2
    score = np.random.default_rng(seed).normal(shift * (label - 0.5))
    return label, 1 / (1 + np.exp(-score))


def metrics(predictions):
    return summarise(predictions).set_index("metric")


def width(predictions, metric="auroc"):
    row = metrics(predictions).loc[metric]
    return row.high - row.low


@given(scored_samples)
def test_every_metric_equals_scikit_learns(rows):
    label, probability = rows[:, 0].astype(int), rows[:, 1]
    call = (probability >= 0.5).astype(int)
    false, true, _ = sk.roc_curve(label, probability, drop_intermediate=False)
    expected = {
        "auroc": sk.roc_auc_score(label, probability),
        "auprc": sk.average_precision_score(label, probability),
        "accuracy": sk.accuracy_score(label, call),
        "f1": sk.f1_score(label, call),
        "sensitivity": sk.recall_score(label, call),
        "specificity": sk.recall_score(label, call, pos_label=0),
        "mcc": sk.matthews_corrcoef(label, call),
        "brier": sk.brier_score_loss(label, probability),
        "sensitivity_at_90_specificity": true[false <= 0.1].max(),
    }
    found = metrics(table(label, probability))
    assert found["value"].to_dict() == pytest.approx(expected)
    assert auroc(label, probability) == pytest.approx(expected["auroc"])
    assert ((found.low <= found.value) & (found.value <= found.high) & (found.high <= 1)).all()


def test_metrics_are_averaged_over_folds_and_never_pooled():
    # Each fold ranks perfectly, on a scale of its own.
    folds = table([0, 1, 0, 1], [0.1, 0.2, 0.8, 0.9], fold=[0, 0, 1, 1])
    assert metrics(folds).value["auroc"] == 1
    # The mean of these predictions would rank perfectly.
    repeats = pd.concat([table([0, 1], [0.1, 0.9]), table([0, 1], [0.5, 0.4], repeat=1)])
    assert metrics(repeats).value["auroc"] == 0.5


def test_a_fold_without_cases_counts_only_where_it_can():
    found = metrics(table([0, 1, 0, 0], [0.1, 0.9, 0.8, 0.9], fold=[0, 0, 1, 1])).value
    assert found[["auroc", "sensitivity", "specificity", "accuracy"]].tolist() == [1, 1, 0.5, 0.5]


def test_one_class_has_no_auroc():
    found = metrics(table([0, 0, 0], [0.1, 0.2, 0.9]))
    assert found.loc["auroc", ["value", "low", "high"]].isna().all()
    assert found.value["specificity"] == pytest.approx(2 / 3)
    assert np.isnan(auroc([1, 1], [0.2, 0.3]))


def test_repeating_folds_or_samples_adds_no_certainty():
    label, probability = noisy()
    once = table(label, probability, fold=np.arange(120) // 30)
    repeated = pd.concat([once.assign(repeat=repeat) for repeat in range(5)])
    assert width(repeated) == pytest.approx(width(once))
    assert width(pd.concat([once] * 4)) == pytest.approx(width(once))
    strangers = pd.concat([once.assign(group=once.group + copy) for copy in "abcd"])
    assert width(strangers) == pytest.approx(width(once) / 2, rel=0.15)


def test_one_case_a_fold_is_no_more_certain_than_large_folds():
    label, probability = noisy()
    large, pairs = (table(label, probability, fold=np.arange(120) // size) for size in (30, 2))
    assert width(pairs, "sensitivity") == pytest.approx(width(large, "sensitivity"))
    assert width(pairs) > width(large)


def test_a_frozen_models_interval_has_delongs_width():
    label, probability = noisy(400)
    wins = probability[label == 1][:, None] > probability[label == 0]
    error = np.sqrt((wins.mean(axis=0).var(ddof=1) + wins.mean(axis=1).var(ddof=1)) / 200)
    assert width(table(label, probability)) == pytest.approx(2 * 1.96 * error, rel=0.07)


def test_a_perfect_score_on_few_subjects_is_not_certain():
    few, many = (metrics(table([0, 1] * size, [0.1, 0.9] * size)) for size in (4, 100))
    assert few.low["auroc"] < 0.5 < 0.95 < many.low["auroc"] < 1


def test_row_order_changes_no_interval():
    predictions = table(*noisy(), fold=np.arange(120) // 30)
    moved = predictions.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(summarise(predictions), summarise(moved))


def test_pairing_finds_a_gain_that_the_separate_intervals_hide():
    label, probability = noisy()
    better = table(label, np.clip(probability + 0.03 * label, 0, 1), B)
    both = pd.concat([table(label, probability), better])
    worse, best = summarise(both).query("metric == 'auroc'").itertuples()
    gain = paired_differences(both, [(B, A)]).iloc[0]
    assert best.low < worse.value
    assert gain.value == pytest.approx(best.value - worse.value)
    assert 0 < gain.low < gain.value < gain.high


def test_a_pair_is_compared_on_its_common_folds_only():
    whole = table(*noisy(), fold=np.arange(120) // 30)
    both = pd.concat([whole, whole[whole.fold < 2].assign(model="b")])
    found = paired_differences(both, [(A, B), (A, ("absent", "microbiome"))])
    assert len(found) == 9
    assert (found[["value", "low", "high"]] == 0).all(axis=None)


def test_no_predictions_give_empty_tables_with_their_columns():
    nothing = prediction_table([])
    assert list(summarise(nothing)) == ["model", "inputs", "metric", "value", "low", "high"]
    assert paired_differences(nothing, [(A, B)]).shape == (0, 8)


def test_a_missing_probability_is_an_error():
    with pytest.raises(ValueError, match="finite"):
        summarise(table([0, 1], [0.2, np.nan]))

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.errors import UserError
from microbiome_assets.models.forest import ForestClassifier, ForestRegressor
from microbiome_assets.models.imputation import MissForest, impute_variables
from microbiome_assets.models.saving import load_model, save_model
from tests.shared_files import shared_file

NUMERIC = ["fit_result", "Age", "Height", "Weight", "BMI"]


def by_sample(name):
    return pd.read_csv(shared_file(name), sep="\t", dtype={"sample": str}, index_col="sample")


def hidden_cells(truth, cohort):
    cells = by_sample(f"reference/{cohort}_missforest_mask.tsv")["column"]
    return pd.crosstab(cells.index, cells).reindex_like(truth) > 0


def r_errors(cohort):
    table = pd.read_csv(shared_file("reference/missforest.tsv"), sep="\t")
    return table.query("dataset == @cohort and method == 'missForest'").mean(numeric_only=True)


def nrmse(truth, filled, hidden):
    hidden = hidden.to_numpy()
    true, guessed = truth.to_numpy()[hidden], filled.to_numpy()[hidden]
    return np.sqrt(np.mean((true - guessed) ** 2) / true.var(ddof=1))


def test_baxter_errors_match_r():
    layout = by_sample("reference/baxter_bama_input.tsv")
    truth = by_sample("public-data/metadata.tsv").loc[layout.index, layout.columns[2:]].dropna()
    truth = truth.assign(Gender=truth["Gender"] == "m").astype(float)
    hidden, expected = hidden_cells(truth, "baxter"), r_errors("baxter")
    assert hidden.sum().sum() == 566
    filled = MissForest(random_state=1).fit_transform(truth.mask(hidden))
    wrong = (filled != truth).drop(columns=NUMERIC).sum().sum()
    assert wrong / hidden.drop(columns=NUMERIC).sum().sum() == pytest.approx(expected.PFC, abs=0.05)
    pooled = nrmse(truth[NUMERIC], filled[NUMERIC], hidden[NUMERIC])
    assert pooled == pytest.approx(expected.NRMSE, abs=0.05)
    for name in NUMERIC:
        error = nrmse(truth[name], filled[name], hidden[name])
        assert error == pytest.approx(expected[f"nrmse_{name}"], abs=0.1)


def test_spain_errors_match_r():
    truth = pd.read_csv(shared_file("public-data/Supplementary table 1.csv"), index_col=0)
    hidden = hidden_cells(truth, "spain")
    assert hidden.sum().sum() == 246
    filled = MissForest(random_state=1).fit_transform(truth.mask(hidden))
    assert (filled != truth).sum().sum() / 246 == pytest.approx(r_errors("spain").PFC, abs=0.05)


@pytest.fixture
def people():
    age = np.random.default_rng(0).uniform(20, 80, 120)
    stage = np.array(["young", "middle", "old"])[(age // 20 - 1).astype(int)]
    return pd.DataFrame({"age": age, "retired": (age > 60) * 1.0, "stage": stage})


def test_fills_new_samples_in_columns_that_were_complete(people):
    imputer = MissForest(random_state=0).fit(people)
    new = pd.DataFrame({"age": [75, 25, np.nan], "stage": [None, "unheard of", "old"]})
    filled = imputer.transform(new)
    assert filled["stage"].tolist() == ["old", "unheard of", "old"]
    assert filled["retired"].iloc[0] == 1
    assert filled["age"].iloc[2] > 50
    for row in range(3):
        assert imputer.transform(new.iloc[[row]]).iloc[0].tolist() == filled.iloc[row].tolist()


def test_a_forest_is_grown_when_a_gap_or_a_copy_needs_it(people, monkeypatch, tmp_path):
    grown, grow = [], MissForest._forest
    monkeypatch.setattr(
        MissForest, "_forest", lambda *given: grown.append(given[3]) or grow(*given)
    )
    imputer, new = MissForest(random_state=0).fit(people), people.assign(age=np.nan)
    assert grown == []
    filled = imputer.transform(new)
    assert grown == [0]
    save_model(imputer, tmp_path / "model")
    for copy in (load_model(tmp_path / "model"), pickle.loads(pickle.dumps(imputer))):
        assert type(copy.forests_) is list
        assert list(map(type, copy.forests_)) == [ForestRegressor, *[ForestClassifier] * 2]
        pd.testing.assert_frame_equal(copy.transform(new), filled)
    assert grown == [0, 1, 2]


def test_a_wide_table_fills_each_column_from_those_that_go_with_it(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 120))).add_prefix("noise")
    table["squared"] = table["noise70"] ** 2
    table["band"] = pd.cut(table["noise90"], [-9, -0.5, 0.5, 9], labels=list("bac")).astype(str)
    hidden = table.assign(**{name: table[name].iloc[40:] for name in ("squared", "band")})
    imputer = MissForest(random_state=0).fit(hidden.iloc[20:])
    assert imputer.nearest_[-2:, 0].tolist() == [70, 90]
    filled = imputer.transform(hidden.iloc[:40])
    assert filled["squared"].corr(table["squared"]) > 0.7
    assert (filled["band"] == table["band"].iloc[:40]).mean() > 0.85
    save_model(imputer, tmp_path / "model")
    assert load_model(tmp_path / "model").transform(hidden.iloc[:40]).equals(filled)


def test_text_in_a_numeric_variable_is_refused(people):
    with pytest.raises(UserError, match="'age' held numbers"):
        MissForest(5).fit(people).transform(pd.DataFrame({"age": ["old"]}))


@given(
    st.lists(
        st.tuples(
            st.none() | st.floats(-1e6, 1e6),
            st.sampled_from([None, 0.0, 1.0]),
            st.sampled_from([None, "a", "b", "c"]),
        ),
        min_size=1,
        max_size=12,
    )
)
def test_known_cells_stay_and_gaps_take_possible_values(rows):
    types = {"number": float, "flag": float, "text": "str"}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    filled = MissForest(5, random_state=0).fit_transform(table)
    pd.testing.assert_frame_equal(filled.mask(table.isna()), table)
    assert (filled.notna().all() == table.notna().any()).all()
    for name in ("flag", "text"):
        assert set(filled[name].dropna()) == set(table[name].dropna())


def test_markers_never_inform_exposures(people):
    exposures = people[["age", "stage"]].mask(np.random.default_rng(0).random((120, 2)) < 0.2)
    marker = people[["retired"]].where(people["age"] < 75)
    results = [
        impute_variables(Samples.of(np.ones((120, 1)), exposures, markers), seed=0)
        for markers in (marker, marker.sample(frac=1, random_state=0, ignore_index=True))
    ]
    pd.testing.assert_frame_equal(results[0].exposures, results[1].exposures)
    assert results[0].table(MARKERS)["retired"][people["age"] >= 75].mean() > 0.8

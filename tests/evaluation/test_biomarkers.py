from functools import cache

import numpy as np
import pandas as pd
import pytest

from microbiome_assets.checks.results import CONFOUNDED, NO_SIGNAL
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.biomarkers import biomarkers, dataset_biomarkers, robust_taxa
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.predictions import fit_models, importance_rows
from microbiome_assets.evaluation.splits import make_folds
from microbiome_assets.evaluation.validation import cross_validate, make_models, validate
from tests.evaluation.planted import GUILD, planted_cohort, verdict_of
from tests.real_cohorts import real_cohort

ONCE = Settings(repeats=1)


def fold_importances(cohort):
    """As validation gives them, without its other models and its intervals."""
    key = "ensemble", cohort.samples.main_inputs
    models = {key: make_models(cohort.samples, ONCE, ["ensemble"])[key]}
    parts = [cohort[fold.train] for fold in make_folds(cohort, ONCE)]
    return pd.concat(
        [importance_rows(fit_models(models, p), p.samples, 0, n) for n, p in enumerate(parts)],
        ignore_index=True,
    )


@cache
def planted(word="signal"):
    cohort = planted_cohort(0, exposures=True)
    return cohort, biomarkers(cohort, fold_importances(cohort), ONCE, verdict_of(word))


def test_planted_taxa_lead_although_four_of_them_stand_in_for_each_other():
    taxa = planted()[1].biomarkers.query("kind == 'taxon'").set_index("feature")
    assert set(taxa.index[:6]) == {"up", "down", *GUILD}
    assert set(taxa.index[taxa["above_cut"]]) <= {"up", "down", *GUILD}
    assert taxa.loc[["up", "down"], "above_cut"].all()
    assert taxa.loc[["up", "down", GUILD[0]], "direction"].tolist() == [
        "cases",
        "controls",
        "cases",
    ]
    assert (taxa["stability"][:6] >= 0.75).all()
    assert taxa.loc[GUILD, "importance"].min() > taxa.loc[GUILD, "importance"].max() / 2


def test_a_category_is_named_with_its_level_and_noise_variables_stay_under_the_cut():
    table = planted()[1].biomarkers.query("kind == 'exposure'").set_index("feature")
    assert table.loc["diet=rich", ["direction", "level"]].tolist() == ["cases", "rich"]
    assert table.loc["sex", "level"] == "2"
    assert table["above_cut"]["diet=rich"]
    assert not table["above_cut"][["sex", "up (exposure)"]].any()


@pytest.mark.parametrize("word", [NO_SIGNAL, CONFOUNDED])
def test_nothing_is_above_the_cut_without_a_sound_signal(word):
    table = planted(word)[1].biomarkers
    assert (table["times_cut"] > 1).any()
    assert not table["above_cut"].any()


def test_the_heat_map_holds_the_top_features_as_they_were_measured():
    cohort, tables = planted()
    values = tables.biomarker_values.groupby("feature", sort=False)["value"]
    assert list(values.groups) == tables.biomarkers["feature"].head(45).tolist()
    np.testing.assert_array_equal(values.get_group("up"), cohort.samples.relative["up"])
    rich = values.get_group("diet=rich").to_numpy()
    assert np.isnan(rich[:2]).all()
    np.testing.assert_array_equal(rich[2:], cohort.samples.exposures["diet"][2:] == "rich")


def test_validation_hands_on_the_importances_of_its_own_fits():
    cohort = planted_cohort(1)
    scores = validate(cohort, ONCE, ["ensemble"])
    pd.testing.assert_frame_equal(scores.importances, fold_importances(cohort))
    models = make_models(cohort.samples, ONCE, ["ensemble"])
    pd.testing.assert_frame_equal(
        scores.predictions, cross_validate(cohort, models, make_folds(cohort, ONCE))
    )


@pytest.mark.parametrize("size", [2, 3])
def test_a_taxon_that_one_cohort_contradicts_is_not_robust(size):
    cohorts = [planted_cohort(n, name=f"site{n}", up=1.5 if n else -1) for n in range(size)]
    importances = cross_cohort(cohorts, None, ONCE).held_out_importances
    assert importances["fold"].nunique() == size
    table = dataset_biomarkers(cohorts, importances, ONCE, verdict_of()).dataset_biomarkers
    consistency = table.set_index("feature")["consistency"]
    assert consistency[["down", "up"]].tolist() == [1, (size - 1) / size]
    tests = pd.DataFrame({"taxon": ["up", "down"], "effect": [1, -1], "q": 0.001})
    assert robust_taxa(table, tests, 0.05)["feature"].tolist() == ["down"]


def test_a_robust_taxon_is_significant_in_the_same_direction():
    table = planted()[1].biomarkers

    def robust(effect, q):
        tests = pd.DataFrame({"taxon": ["up", "7"], "effect": effect, "q": q})
        return robust_taxa(table, tests, 0.05)["feature"].tolist()

    assert [robust(1, 0.01), robust(1, 0.2), robust(-1, 0.01)] == [["up"], [], []]


@pytest.mark.parametrize(
    ("key", "known"),
    [
        ("crc_speci.zeller", ["Fusobacterium nucleatum", "Parvimonas", "Peptostreptococcus"]),
        ("pdac.spain", ["Veillonella atypica"]),
    ],
)
def test_the_published_markers_are_in_the_top_15(key, known):
    cohort = real_cohort(key)
    table = biomarkers(cohort, fold_importances(cohort), ONCE, verdict_of()).biomarkers
    assert [name for name in known if name in " ".join(table["feature"][:15])] == known

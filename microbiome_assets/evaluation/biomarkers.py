"""Which features the headline model rests on, from the fits that validation made."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from microbiome_assets.checks.results import Verdict
from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.features import described, feature_values
from microbiome_assets.evaluation.results import TAXON, Biomarkers, DatasetBiomarkers
from microbiome_assets.evaluation.splits import Subjects, id_order
from microbiome_assets.models.ensemble.importances import IDENTITY, chance_cut

SHUFFLES = 11
IN_HEAT_MAP = 45
# A feature leads a fold if it is among this many of its view, and in its top fifth.
LEADING = 20
# The share of folds that a robust taxon leads, and of cohorts that agree on its direction.
CONSISTENT = 0.75


def biomarkers(
    cohort: Cohort, importances: pd.DataFrame, settings: Settings, verdict: Verdict
) -> Biomarkers:
    """Rank features by their mean importance over folds, as a multiple of their view's cut.

    One of three variables would otherwise outrank any one of a thousand taxa.

    Args:
        importances: That table of the cohort's validation.

    Returns:
        biomarkers: Each feature's rank, direction and stability, and whether it is above the cut.
        biomarker_values: The top 45 in every sample: relative abundances, and the rest as given.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.evaluation.verdicts import validate
    >>> simulated, settings = simulate_cohort(effect=3), Settings(repeats=1)
    >>> scores = validate(simulated.cohort, settings, ["ensemble"])
    >>> table = biomarkers(simulated.cohort, scores.importances, settings, scores).biomarkers
    >>> table["feature"][0] in simulated.planted_taxa
    True
    """
    table = _ranked(cohort, importances, settings, verdict)
    top = table.head(IN_HEAT_MAP)
    values = {
        "sample_id": np.tile(cohort.samples.ids, len(top)),
        "label": np.tile(cohort.label, len(top)),
        "feature": top["feature"].to_numpy().repeat(len(cohort)),
        "value": feature_values(cohort.samples, top).T.ravel(),
    }
    return Biomarkers(biomarkers=table, biomarker_values=values)


def dataset_biomarkers(
    cohorts: Sequence[Cohort], importances: pd.DataFrame, settings: Settings, verdict: Verdict
) -> DatasetBiomarkers:
    """The same for the pooled model, with each feature's consistency over the cohorts.

    Args:
        importances: Those of the fits that left a cohort out.
    """
    table = _ranked(pool(cohorts), importances, settings, verdict)
    return DatasetBiomarkers(dataset_biomarkers=table)


def robust_taxa(ranking: pd.DataFrame, tests: pd.DataFrame, level: float) -> pd.DataFrame:
    """The measured features that are above the cut, significant that same way, and consistent.

    Args:
        ranking: `biomarkers` or `dataset_biomarkers`.
        tests: Each `taxon` with its adjusted `effect` and `q`, and any `view`.
    """
    tests = tests.rename(columns={"taxon": "feature"})
    tests["kind"] = tests["view"].replace(MICROBIOME, TAXON) if "view" in tests else TAXON
    taxa = ranking[ranking["above_cut"]].merge(tests[["feature", "kind", "effect", "q"]])
    agrees = (taxa["effect"] > 0) == (taxa["direction"] == "cases")
    steady = taxa["stability"] >= CONSISTENT
    if "consistency" in taxa:
        # What only one of several cohorts holds has not been seen twice.
        repeated = taxa["cohorts"] >= min(2, ranking["cohorts"].max())
        steady &= repeated & (taxa["consistency"] >= CONSISTENT)
    return taxa[(taxa["q"] < level) & agrees & steady].reset_index(drop=True)


def _ranked(
    cohort: Cohort, importances: pd.DataFrame, settings: Settings, verdict: Verdict
) -> pd.DataFrame:
    cohort = cohort[id_order(cohort.samples.ids)]
    samples, shuffles = cohort.samples, _shuffles(cohort, settings)
    table = described(_averaged(importances, samples), cohort)
    cuts = {
        view: chance_cut(samples.view(str(view)), shuffles, weight, settings.seed)
        for view, weight in table.groupby("view")["importance"].sum().items()
    }
    table["cut"] = table["view"].map(cuts).astype(float)
    table["times_cut"] = table["importance"] / table["cut"].where(table["cut"] > 0)
    vouched = [view for view in table["view"].unique() if verdict.vouches_for(view)]
    table["above_cut"] = (table["times_cut"] > 1) & table["view"].isin(vouched)
    table = table.sort_values("times_cut", ascending=False, kind="stable", ignore_index=True)
    return table.assign(rank=table.index + 1)


def _averaged(importances: pd.DataFrame, samples: Samples) -> pd.DataFrame:
    """The mean over folds, in which a fold whose model did not take a feature counts as zero."""
    rivals = importances.groupby(["repeat", "fold", "view"])["importance"]
    places = np.minimum(LEADING, np.ceil(rivals.transform("size") / 5))
    table = importances.assign(stability=rivals.rank(ascending=False) <= places)
    folds = max(importances.groupby(["repeat", "fold"]).ngroups, 1)
    table = (table.groupby(IDENTITY)[["importance", "stability"]].sum() / folds).reset_index()
    # A fit that left a cohort out may have had a variable which that cohort lacks.
    pairs = zip(table["view"], table["source"], strict=True)
    return table.loc[[source in samples.table(view) for view, source in pairs]]


def _shuffles(cohort: Cohort, settings: Settings) -> list[np.ndarray]:
    """Between subjects, and within each of the pooled cohorts, which keep their share of cases."""
    generator, origin = np.random.default_rng(settings.seed), cohort.samples.origin.to_numpy()
    shuffles = np.tile(cohort.label.to_numpy(), (SHUFFLES, 1))
    for name in np.unique(origin):
        subjects = Subjects(cohort.samples.groups[origin == name])
        for label in shuffles:
            label[origin == name] = subjects.shuffle(label[origin == name], generator)
    return list(shuffles)

"""The headline model's metrics in subgroups, from its stored held-out predictions.

Calls are those of the model's one threshold. A subgroup has too few samples in a fold to be
scored there, so each repeat's folds are scored together.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.views import headline_inputs
from microbiome_assets.evaluation.headline import headline_model
from microbiome_assets.evaluation.participants.levels import levels_of
from microbiome_assets.evaluation.participants.results import (
    FEWEST_SURE,
    DatasetSubgroups,
    Subgroups,
)
from microbiome_assets.evaluation.participants.traits import AGE, Traits, joined
from microbiome_assets.evaluation.resampling import (
    METRICS,
    Estimate,
    Resamples,
    Scored,
    wilson_interval,
)

_RANKING = np.isin(METRICS, ["auroc", "auprc", "sensitivity_at_90_specificity"])
_CLASS_OF_RATE = {"sensitivity": 1, "specificity": 0}


def subgroup_metrics(
    traits: Traits, predictions: pd.DataFrame, seed: int = 0, cross_validated: bool = True
) -> Subgroups:
    """Every metric at each level of each subgroup of a cohort.

    A variable that only cases have, such as the stage, gets the sensitivity, and the AUROC against
    all controls.

    >>> from microbiome_assets.cohorts.settings import Settings
    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> from microbiome_assets.evaluation.participants.traits import traits_of
    >>> from microbiome_assets.evaluation.validation import validate
    >>> cohort = simulate_cohort().cohort
    >>> scores = validate(cohort, Settings(repeats=1), models=["random_forest"])
    >>> table = subgroup_metrics(traits_of(cohort), scores.predictions).subgroup_metrics
    >>> "70 and over" in table["level"].tolist()
    True
    """
    scored = _of_headline(predictions).assign(test="")
    rows = _rows(_levels(traits), traits.label, scored, seed, cross_validated)
    return Subgroups(subgroup_metrics=rows)


def dataset_subgroup_metrics(
    cohorts: Mapping[str, Traits], held_out: pd.DataFrame, seed: int = 0
) -> DatasetSubgroups:
    """The same for the pooled model, in all left-out cohorts together and in each of them."""
    traits, scored = joined(cohorts), _of_headline(held_out)
    scored = scored.assign(sample_id=scored["test"] + "/" + scored["sample_id"])
    levels = _levels(traits)
    return DatasetSubgroups(
        dataset_subgroup_metrics=_rows(levels, traits.label, scored, seed),
        held_out_subgroup_metrics=[
            {"test": name} | row
            for name, own in scored.groupby("test")
            for row in _rows(levels, traits.label, own, seed, cross_validated=False)
        ],
    )


def _of_headline(predictions: pd.DataFrame) -> pd.DataFrame:
    own = predictions[predictions["model"] == headline_model(predictions["model"].unique())]
    return own[own["inputs"] == headline_inputs(list(own["inputs"].unique()))]


def _levels(traits: Traits) -> dict[str, tuple[pd.Series, pd.Series]]:
    """By variable: each sample's level, and whether it has a value."""
    return {
        str(name): (levels_of(values, name == traits.names.get(AGE)), values.notna())
        for name, values in traits.subgroups.items()
    }


def _rows(
    levels: Mapping[str, tuple[pd.Series, pd.Series]],
    label: pd.Series,
    scored: pd.DataFrame,
    seed: int,
    cross_validated: bool = True,
) -> list[dict[str, Any]]:
    rows = []
    for name, (level_of, is_known) in levels.items():
        if not scored["sample_id"].map(is_known).any():
            continue
        cases_only = not is_known[label == 0].any()
        against = scored[(scored["label"] == 0) & cases_only]
        split = scored.drop(against.index)
        own_levels = level_of[split["sample_id"]].set_axis(split.index)
        for level, members in split.groupby(own_levels, observed=True):
            sizes = members.drop_duplicates("sample_id")["label"]
            about = {"variable": name, "level": level, "cases_only": cases_only}
            about |= {"samples": len(sizes), "cases": sizes.sum(), "controls": (sizes == 0).sum()}
            about |= dict(members[["model", "inputs"]].iloc[0])
            rows += [
                about | row
                for row in _metrics(pd.concat([members, against]), seed, cross_validated)
                if not cases_only or row["metric"] in ("sensitivity", "auroc")
            ]
    return rows


def _metrics(scored: pd.DataFrame, seed: int, cross_validated: bool) -> Iterator[dict[str, Any]]:
    """Those that the classes at hand allow."""
    estimate = replace(_estimate(scored, seed), cross_validated=cross_validated)
    people = [scored["group"][scored["label"] == status].nunique() for status in (0, 1)]
    intervals = {n: replace(estimate, subjects=n).interval() for n in people}
    for position, metric in enumerate(METRICS):
        is_rate = metric in _CLASS_OF_RATE
        behind = people[_CLASS_OF_RATE[metric]] if is_rate else min(people)
        value, low, high = intervals[behind][position]
        if not behind or np.isnan(value):
            continue
        if is_rate:
            # A few people who happen to be alike would look surer than they are.
            least = wilson_interval(value, behind)
            low, high = max(min(low, least[0]), 0), min(max(high, least[1]), 1)
        ends = {"value": value, "low": low, "high": high}
        yield {"metric": metric, **ends, "uncertain": behind < FEWEST_SURE}


def _estimate(scored: pd.DataFrame, seed: int) -> Estimate:
    """Every sample counts alike, but a case is ranked only against its own cohort's controls."""
    resamples = Resamples(scored["group"], scored["label"].to_numpy(float), seed)
    columns = [resamples.positions(scored["group"])]
    columns += [scored[name].to_numpy() for name in ("label", "probability", "call")]

    def parts(by: str) -> list[Scored]:
        return [Scored(*(c[rows] for c in columns)) for rows in scored.groupby(by).indices.values()]

    together, cohorts = resamples.estimate(parts("repeat")), parts("test")
    if len(cohorts) == 1:
        return together
    draws = np.array([resamples.estimate([cohort]).draws for cohort in cohorts])
    # Mantel and Haenszel's weights: cases times controls, over their sum.
    weights = np.array([cohort.label.var() * len(cohort.label) for cohort in cohorts])
    within = np.ma.average(np.ma.masked_invalid(draws), 0, weights) if weights.any() else np.nan
    ranked = np.ma.filled(within, np.nan)
    return replace(together, draws=np.where(_RANKING[:, None], ranked, together.draws))

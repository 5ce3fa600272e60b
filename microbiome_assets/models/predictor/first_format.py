"""What a predictor of format version 1 did not record, inferred from the rest of its folder."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from microbiome_assets.checks.new_samples import TrainingSummary
from microbiome_assets.checks.new_samples.measurements import QUANTILES
from microbiome_assets.checks.signal import signal_tests
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.ensemble.committees import ClinicalCommittee, MicrobiomeCommittee
from microbiome_assets.models.ensemble.members import ExcessScore
from microbiome_assets.models.explanation import Explainer
from microbiome_assets.models.versions import METRICS


def estimated_training(
    models: Mapping[str, CohortModel],
    explainer: Explainer,
    ranges: Mapping[str, list[float]],
    genera: Mapping[str, str],
) -> TrainingSummary:
    """From the quantiles that the explainer and the ensemble's members kept for their own use."""
    committees = [view for model in models.values() for view in getattr(model, "views_", [])]
    prevalence = pd.Series(np.where(explainer.high_ > 0, 0.15, 0), explainer.taxa_)
    measurements = {
        name: np.array([low, (low + high) / 2, high]) for name, (low, high) in ranges.items()
    }
    for committee in committees:
        if isinstance(committee, MicrobiomeCommittee):
            prevalence.update(_rare_prevalence(committee))
        elif isinstance(committee, ClinicalCommittee):
            columns = zip(committee.encoder_.names_, committee.ranks_, strict=True)
            measurements |= {n: _quantiles(*ranks) for n, ranks in columns if n in ranges}
    # A median far under the high values means that about half of the samples lack the taxon.
    common = np.where(explainer.typical_ > 0.05 * explainer.high_, 0.85, 0.65)
    return TrainingSummary.estimated(
        explainer.taxa_,
        np.where(explainer.typical_ > 0, common, prevalence),
        2 * explainer.floor_,
        explainer.high_,
        explainer.reach,
        measurements,
        has_lineages=any(genera.values()),
    )


def case_share(models: Mapping[str, CohortModel]) -> float | None:
    """An ensemble was calibrated on its training samples, whose mean probability is that share."""
    model = next(iter(models.values()))
    if not isinstance(model, Ensemble):
        return None
    log_odds = sum(view.held_out_ for view in model.views_)
    return float(np.nanmean(expit(model.slope_ * log_odds + model.intercept_)))


def signal_in(folder: Path) -> list[str] | None:
    """The inputs that beat chance by a version's metrics, or None if the folder cannot tell."""
    try:
        rows = pd.DataFrame(json.loads((folder / METRICS).read_bytes())).query("metric == 'auroc'")
        by_inputs = rows.dropna(subset=["value", "low"]).groupby("inputs")
    except (OSError, ValueError, KeyError, NameError):
        return None
    means = by_inputs[["value", "low"]].mean().reset_index()
    # The mean over left-out cohorts is surer than each of them.
    reach = (means["value"] - means["low"]) / np.sqrt(by_inputs.size().to_numpy())
    tests = signal_tests(means.assign(low=means["value"] - reach))
    return list(tests["inputs"][tests["signal"]]) if len(tests) else None


def _rare_prevalence(committee: MicrobiomeCommittee) -> pd.Series:
    """Between the controls' last quantile that is zero and their first that is not."""
    kept = np.flatnonzero(committee.kept_[: len(committee.taxa_)])
    prevalence = pd.Series(0.5 / len(committee.held_out_), committee.taxa_)
    for member in committee.members_:
        if isinstance(member, ExcessScore):
            bounds = np.array([0.005, *sorted(1 - np.array(member.quantiles)), 0.5])
            passed = (member.limits_[:, : len(kept)] > 0).sum(axis=0)
            prevalence.iloc[kept] = np.sqrt(bounds[passed] * bounds[passed + 1])
            return prevalence
    return prevalence.drop(prevalence.index[kept])


def _quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    nearest = abs(shares - QUANTILES[:, None]).argmin(axis=1)
    return np.sort(np.append(values[nearest], values[values > 0][:1]))

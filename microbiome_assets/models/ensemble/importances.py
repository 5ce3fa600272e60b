"""How a fitted ensemble's log-odds are shared out among its features.

Each member spreads its credit over correlated features: randomised trees by the impurity that
their splits remove, and the ridge and the excess score by their weights. Removing one feature at a
time would instead give nothing to any taxon that another can stand in for.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.models.ensemble.committees import (
    ClinicalCommittee,
    Committee,
    FurtherCommittee,
    MicrobiomeCommittee,
)
from microbiome_assets.models.ensemble.members import ExcessScore
from microbiome_assets.models.ensemble.model import Ensemble
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.sharing import shared_fits
from microbiome_assets.models.site_balance import site_balance
from microbiome_assets.models.view_ranks import ViewRanker
from microbiome_assets.parallel import parallel_map

# What tells a feature from all others. The level is "" unless the source is a category.
IDENTITY = ["view", "source", "level"]
# Fewer trees only add noise to the importances of a shuffle, which errs towards a higher cut.
_SHUFFLED_TREES = 128


def importances(model: Ensemble, training: Samples) -> pd.DataFrame:
    """The columns of `IDENTITY`, and `importance`.

    A view's importances add up to the standard deviation of its held-out log-odds, so a view that
    predicts little has little to give.
    """
    parts = []
    for committee in model.views_:
        shares = _shares(committee, committee.members_, committee.features(training))
        features = _features_of(committee, training)
        parts.append(features.assign(importance=_spread(committee) * shares))
    return pd.concat(parts) if parts else pd.DataFrame(columns=[*IDENTITY, "importance"])


def chance_cut(samples: Samples, shuffles: Sequence[np.ndarray], weight: float, seed: int) -> float:
    """The importance that the best feature of one view usually has under shuffled labels.

    A real signal gives its whole view weight, noise included. So the shuffles give the best
    feature's share, and that is taken of the view's real weight.

    Args:
        weight: The view's total importance under the real labels.
    """
    if not samples.variable_tables:
        return weight * float(np.median(_best_shares(samples, shuffles, seed)))
    with shared_fits():
        models = [Ensemble(random_state=seed).fit(samples, label) for label in shuffles]
    each = [importances(model, samples)["importance"].to_numpy() for model in models]
    shares = [_highest(own) / own.sum() for own in each if len(own) > 1 and own.any()]
    # The verdict vouches for no variable, so these must also beat every shuffle outright.
    return max(weight * float(np.median(shares or [0])), *map(_highest, each))


def _best_shares(samples: Samples, shuffles: Sequence[np.ndarray], seed: int) -> list[float]:
    """The features are label-free, and shares need no calibration, so only members are refitted."""
    committee: Committee = MicrobiomeCommittee(seed)
    for name, view in samples.further_views.items():
        samples, shuffles = samples[view.present], [label[view.present] for label in shuffles]
        committee = FurtherCommittee(name, seed)
        committee.ranker_ = ViewRanker(name).fit(samples, shuffles[0])
    x = committee.fit_features(samples, shuffles[0])
    shuffles = [label for label in shuffles if len(set(label)) == 2]
    if not (x.size and shuffles):
        return [1.0]
    groups, doubles = pd.factorize(samples.groups)[0], x.astype(float, copy=False)

    def fitted(member: Any, label: np.ndarray) -> Any:
        balance = site_balance(samples.origin, label)
        if not isinstance(member, ForestClassifier):
            return clone(member).fit(x, label, balance)
        forest = clone(member).set_params(n_estimators=_SHUFFLED_TREES, random_state=seed)
        return forest.fit(doubles, label, groups, balance)

    def best(label: np.ndarray) -> float:
        members = [fitted(member, label) for member, _ in committee.unfitted_members(*x.shape)]
        return _highest(_shares(committee, members, x))

    return parallel_map(best, shuffles)


def _shares(committee: Committee, members: Sequence[Any], x: np.ndarray) -> np.ndarray:
    """Each feature's share of the committee, in which a member counts as in its score."""
    total = np.zeros(x.shape[1])
    say = (
        {type(member): share for member, share in committee.unfitted_members(*x.shape)}
        if members
        else {}
    )
    for member in members:
        if isinstance(member, ForestClassifier):
            credit = member.feature_importances_
        elif isinstance(member, ExcessScore):
            credit = member.weights_.sum(axis=0)
        else:
            credit = np.abs(member.coef_) * x.std(axis=0)
        total += say[type(member)] * credit / (credit.sum() or 1)
    total /= total.sum() or 1
    return _to_taxa(committee, total) if isinstance(committee, MicrobiomeCommittee) else total


def _to_taxa(committee: MicrobiomeCommittee, shares: np.ndarray) -> np.ndarray:
    """Hand each genus's credit to its taxa, in proportion to their own."""
    every = np.zeros(len(committee.kept_))
    every[committee.kept_] = shares
    own, of_genera = np.split(every, [len(committee.taxa_)])
    codes, names = pd.factorize(np.array(committee.genera_, dtype=object))
    extra = np.zeros(len(names))
    extra[names != ""] = of_genera
    totals = np.bincount(codes, own, len(names))
    return own * (1 + extra / np.where(totals > 0, totals, np.inf))[codes]


def _features_of(committee: Committee, samples: Samples) -> pd.DataFrame:
    if isinstance(committee, ClinicalCommittee):
        view_of = {name: view for view, table in samples.variable_tables.items() for name in table}
        columns = zip(committee.encoder_.sources_, committee.encoder_.levels_, strict=True)
        rows = [(view_of[source], source, level or "") for source, level in columns]
    elif isinstance(committee, MicrobiomeCommittee):
        rows = [(MICROBIOME, taxon, "") for taxon in committee.taxa_]
    elif isinstance(committee, FurtherCommittee):
        rows = [(committee.view, feature, "") for feature in committee.ranker_.features_]
    else:
        raise TypeError(f"{type(committee).__name__} does not name its features.")
    return pd.DataFrame(rows, columns=IDENTITY)


def _spread(committee: Committee) -> float:
    known = committee.held_out_[~np.isnan(committee.held_out_)]
    return float(known.std()) if len(known) else 0.0


def _highest(values: Any) -> float:
    return float(np.max(np.asarray(values, dtype=float), initial=0))

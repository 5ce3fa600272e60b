"""Which clinical variables stand between the microbiome and the label."""

from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.mhtp.selection import RANKING_DRAWS
from microbiome_assets.models.preparation import fit_filter
from microbiome_assets.models.random_forest import TREES, group_codes, out_of_bag_forest
from microbiome_assets.models.two_classes import TwoClassEstimator
from microbiome_assets.stats.bayesian_mediation import bayesian_mediation


def microbiome_risk(
    samples: Samples,
    label: np.ndarray,
    min_prevalence: float = 0.1,
    normalisation: str = "relative",
    seed: int | None = 0,
) -> np.ndarray:
    """The microbiome as one exposure: each sample's chance of being a case, cross-fitted.

    It is the out-of-bag vote of a forest on all common taxa, so no tree that scores a sample has
    seen its subject's label. Nothing is selected first, which would let that label back in.
    """
    x = fit_filter(samples, min_prevalence, normalisation).transform(samples)
    if not x.shape[1]:
        return np.full(len(samples), np.mean(label))
    forest = out_of_bag_forest(x, label, group_codes(samples.groups), TREES, seed, RANKING_DRAWS)
    return np.nan_to_num(forest.oob_decision_function_[:, -1], nan=np.mean(label))


class MediatorSelector(SelectorMixin, TwoClassEstimator):
    """Keep the variables that `bayesian_mediation` places between an exposure and a 0/1 label.

    Attributes:
        inclusion_: Each variable's posterior inclusion probability.
        r_hat_: Each variable's split R-hat, which is below 1.05 where the chains agree.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> risk, x = rng.normal(size=200), rng.normal(size=(200, 3))
        >>> x[:, 1] += risk
        >>> MediatorSelector().fit(x, x[:, 1] > 0, risk).get_support(indices=True).tolist()
        [1]
    """

    def __init__(
        self, min_inclusion: float = 0.5, *, sweeps: int = 3000, random_state: int | None = 0
    ) -> None:
        self.min_inclusion = min_inclusion
        self.sweeps = sweeps
        self.random_state = random_state

    def fit(self, X: Any, y: Any, exposure: Any) -> Self:
        """Fit to complete numeric variables. `exposure` is one number a sample."""
        x, label = self._validated(X, y)
        exposure = by_sample_id(X, exposure, "exposures")
        result = bayesian_mediation(label, exposure, x, sweeps=self.sweeps, seed=self.random_state)
        self.inclusion_ = result["inclusion_probability"].to_numpy()
        self.r_hat_ = result["r_hat"].to_numpy()
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.inclusion_ > self.min_inclusion

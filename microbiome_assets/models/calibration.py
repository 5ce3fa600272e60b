"""Probabilities and thresholds, from scores that training samples got while they were left out."""

import numpy as np

from microbiome_assets.models.logistic import ridge_logistic

# Log-odds per standard deviation: flat to the eye, but the samples keep their order.
LEAST_SLOPE = 0.02


def threshold_at(specificity: float, control_scores: np.ndarray) -> float:
    """The lowest score to call a case, so that new controls are cleared at this rate.

    A new control falls below the k-th of n others with chance k / (n + 1), which is the position
    that Weibull's quantile takes. The step above it clears the controls that tie there.
    """
    scores = control_scores[~np.isnan(control_scores)]
    if not len(scores):
        return 0.5
    return float(np.quantile(scores, specificity, method="weibull")) + 1e-9


def platt_line(
    scores: np.ndarray, label: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The slope and intercept that turn scores into log-odds (Platt 1999). NaN is skipped.

    Platt's softened targets keep the slope finite where the classes separate. It is never
    negative: scores that point the wrong way when left out are noise, and flatten to the share of
    cases.
    """
    weights = np.ones(len(label)) if weights is None else weights
    cases, controls = weights @ label, weights @ (1 - label)
    known = ~np.isnan(scores)
    weights = weights[known]
    targets = np.where(label[known], (cases + 1) / (cases + 2), 1 / (controls + 2))
    prior = float(np.log(cases / controls))
    if len(np.unique(targets)) < 2 or np.ptp(scores[known]) < 1e-12:
        return 0.0, prior
    mean, spread = scores[known].mean(), scores[known].std()
    design = np.column_stack([(scores[known] - mean) / spread, np.ones(len(targets))])
    slope, intercept = ridge_logistic(design, targets, weights, np.zeros(2))
    if slope < LEAST_SLOPE:
        slope, held = LEAST_SLOPE, LEAST_SLOPE * design[:, 0]
        (intercept,) = ridge_logistic(design[:, 1:], targets, weights, np.zeros(1), held)
    return float(slope / spread), float(intercept - slope * mean / spread)

"""The standard learners that both papers compare with, all given the same fair treatment.

Each takes standardised log abundances beside the other views, standardised too. Its setting,
calibration and threshold come from inner folds of the training samples that keep groups whole.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.calibration import platt_line, threshold_at
from microbiome_assets.models.folds import inner_folds, left_out_scores
from microbiome_assets.models.logistic import ridge_logistic
from microbiome_assets.models.preparation import (
    fit_encoder,
    fit_filter,
)
from microbiome_assets.models.view_ranks import fit_rankers
from microbiome_assets.stats.normalisation import Normaliser

State = dict[str, Any]
_EPOCHS = 40


class PlainLearner(CohortModel):
    """A subclass lists its `_settings`, and writes `_train` and `_score` for arrays.

    Attributes:
        setting_: The setting whose calibrated inner-fold scores had the least squared error.
        state_: What `_train` returned for it, on all the training samples.
    """

    _settings: tuple[float, ...] = (0,)

    def __init__(
        self,
        min_prevalence: float = 0.1,
        normalisation: str = "relative",
        specificity: float = 0.9,
        random_state: int | None = 0,
    ) -> None:
        self.min_prevalence = min_prevalence
        self.normalisation = normalisation
        self.specificity = specificity
        self.random_state = random_state

    def _fit(self, samples: Samples, label: np.ndarray, unlabelled: Samples | None) -> None:
        self.taxon_filter_ = fit_filter(samples, self.min_prevalence, self.normalisation)
        self.encoder_ = fit_encoder(samples, label, self.random_state)
        self.rankers_ = fit_rankers(samples, label)
        self.left_out_ = dict(self.encoder_.left_out_)
        rescaling = "log" if self.normalisation in ("relative", "tmm") else "relative"
        self.logarithm_ = Normaliser(rescaling).fit(self.taxon_filter_.transform(samples))
        x = self._features(samples)
        spread = x.std(axis=0)
        self.mean_, self.scale_ = x.mean(axis=0), np.where(spread > 1e-12, spread, np.inf)
        x = (x - self.mean_) / self.scale_
        folds = inner_folds(label, samples.groups, self.random_state)
        trials = []
        for setting in self._settings:
            scores = left_out_scores(partial(self._trial, setting), x, label, folds)
            slope, intercept = platt_line(scores, label)
            probability = expit(slope * scores + intercept)
            trials.append((np.nansum((probability - label) ** 2), slope, intercept, probability))
        best = int(np.argmin([trial[0] for trial in trials]))
        _, self.slope_, self.intercept_, probability = trials[best]
        self.threshold_ = threshold_at(self.specificity, probability[label == 0])
        self.setting_ = self._settings[best]
        self.state_ = self._train(x, label, self.setting_) if x.any() else None

    def _probability(self, samples: Samples) -> np.ndarray:
        x = (self._features(samples) - self.mean_) / self.scale_
        scores = np.zeros(len(x)) if self.state_ is None else self._score(self.state_, x)
        return expit(self.slope_ * scores + self.intercept_)

    def _features(self, samples: Samples) -> np.ndarray:
        taxa = self.logarithm_.transform(self.taxon_filter_.transform(samples))
        return np.hstack([taxa, *self._ranked_views(samples), self.encoder_.transform(samples)])

    def _trial(self, setting: float, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
        if not np.ptp(x, axis=0).any():
            return np.full(len(new), np.nan)
        return self._score(self._train(x, y, setting), new)

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        raise NotImplementedError

    def _score(self, state: State, x: np.ndarray) -> np.ndarray:
        """A score that rises with the chance of a case. By default a linear one."""
        return x @ state["weights"] + state["intercept"]


class Lasso(PlainLearner):
    """Logistic regression with an L1 penalty (Tibshirani 1996).

    A setting is the penalty's share of the least one that would remove every feature.
    """

    _settings = (0.6, 0.35, 0.2, 0.1, 0.05)
    _l1_ratio = 1.0

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        emptying = np.abs((label - label.mean()) @ x).max() / len(x) / self._l1_ratio
        return penalised_logistic(x, label, setting * emptying, self._l1_ratio)


class ElasticNet(Lasso):
    """Logistic regression with equal L1 and L2 penalties (Zou and Hastie 2005)."""

    _l1_ratio = 0.5


class Ridge(PlainLearner):
    """Logistic regression with an L2 penalty (le Cessie and van Houwelingen 1992)."""

    _settings = (10.0, 1.0, 0.1, 0.02)

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        design, penalties = np.column_stack([x, np.ones(len(x))]), np.full(x.shape[1] + 1, setting)
        penalties[-1] = 0
        line = ridge_logistic(design, label, np.full(len(x), 1 / len(x)), penalties)
        return {"weights": line[:-1], "intercept": float(line[-1])}


class LinearDiscriminant(PlainLearner):
    """LDA whose pooled covariance is shrunk to the identity by a tuned share (Friedman 1989)."""

    _settings = (0.99, 0.9, 0.5, 0.1)

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        means = np.array([x[label == group].mean(axis=0) for group in (0, 1)])
        within, gap = (x - means[label]) * np.sqrt((1 - setting) / len(x)), means[1] - means[0]
        if len(x) < x.shape[1]:
            # Woodbury's identity keeps the system as small as the number of samples.
            system = within @ within.T + setting * np.eye(len(x))
            weights = (gap - np.linalg.solve(system, within @ gap) @ within) / setting
        else:
            weights = np.linalg.solve(within.T @ within + setting * np.eye(len(gap)), gap)
        return {"weights": weights, "intercept": float(-means.mean(axis=0) @ weights)}


class SupportVectorMachine(PlainLearner):
    """An SVM with a Gaussian kernel and balanced classes (Cortes and Vapnik 1995), C tuned."""

    _settings = (0.5, 2.0, 8.0)

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        from sklearn.svm import SVC

        machine = SVC(C=setting, kernel="precomputed", class_weight="balanced", random_state=0)
        machine.fit(_gaussian_kernel(x, x), label)
        line = {"weights": machine.dual_coef_[0], "intercept": float(machine.intercept_[0])}
        return {"support": x[machine.support_], **line}

    def _score(self, state: State, x: np.ndarray) -> np.ndarray:
        return super()._score(state, _gaussian_kernel(x, state["support"]))


class NearestNeighbours(PlainLearner):
    """The share of cases among the k nearest samples (Cover and Hart 1967), k tuned."""

    _settings = (5, 11, 21, 41)

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        return {"x": x, "label": label, "k": max(1, min(int(setting), len(x) // 2))}

    def _score(self, state: State, x: np.ndarray) -> np.ndarray:
        distances, last = _squared_distances(x, state["x"]), state["k"] - 1
        # Neighbours tied with the last one all vote, so rounding and order do not choose.
        near = distances <= np.partition(distances, last, axis=1)[:, [last]] + 1e-9
        return near @ state["label"] / near.sum(axis=1)


class NeuralNetwork(PlainLearner):
    """One hidden layer of 32 rectified units with weight decay, trained by Adam for 40 epochs."""

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        from sklearn.neural_network import MLPClassifier

        network = MLPClassifier(
            (32,), alpha=1.0, batch_size=min(32, len(x)), learning_rate_init=3e-3
        )
        # No epoch after the first counts as a gain, so it stops on time, and without a warning.
        network.set_params(tol=1e9, n_iter_no_change=_EPOCHS - 2, random_state=self.random_state)
        network.fit(x.astype(np.float32), label)
        # scikit-learn swallows Ctrl-C, which would leave a half-trained network.
        if network.n_iter_ < _EPOCHS:
            raise KeyboardInterrupt
        line = {"weights": network.coefs_[1][:, 0], "intercept": float(network.intercepts_[1][0])}
        return {"hidden": network.coefs_[0], "bias": network.intercepts_[0], **line}

    def _score(self, state: State, x: np.ndarray) -> np.ndarray:
        return super()._score(state, np.maximum(x @ state["hidden"] + state["bias"], 0))


class BoostedTrees(PlainLearner):
    """XGBoost (Chen and Guestrin 2016): 150 trees of depth 3, on subsamples of rows and columns."""

    def _train(self, x: np.ndarray, label: np.ndarray, setting: float) -> State:
        import xgboost

        trees = {"max_depth": 3, "eta": 0.07, "subsample": 0.8, "colsample_bytree": 0.3}
        task = {"objective": "binary:logistic", "nthread": 1, "seed": self.random_state or 0}
        # Histogram cuts lie on training values, where rounding would choose a sample's side.
        task["tree_method"] = "exact"
        booster = xgboost.train(trees | task, xgboost.DMatrix(x, label, nthread=1), 150)
        return {"json": np.frombuffer(booster.save_raw("json"), dtype=np.uint8)}

    def _score(self, state: State, x: np.ndarray) -> np.ndarray:
        import xgboost

        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(state["json"]))
        return booster.predict(xgboost.DMatrix(x, nthread=1), output_margin=True).astype(float)


def penalised_logistic(
    x: np.ndarray, label: np.ndarray, penalty: float, l1_ratio: float, tolerance: float = 1e-4
) -> State:
    """Minimise glmnet's objective by FISTA (Beck and Teboulle 2009), with restarts.

    Of scikit-learn's two L1 solvers, liblinear shares one random generator between threads, and
    SAGA needs thousands of passes when taxa outnumber samples.
    """
    design = np.column_stack([x, np.ones(len(x))])
    penalised = np.append(np.full(x.shape[1], penalty), 0)
    gram = design @ design.T if len(x) < design.shape[1] else design.T @ design
    step = 4 * len(x) / np.linalg.eigvalsh(gram)[-1]
    cut, shrink = step * l1_ratio * penalised, 1 + step * (1 - l1_ratio) * penalised
    weights = ahead = np.append(np.zeros(x.shape[1]), logit(label.mean()))
    streak = 0
    for _ in range(5000):
        moved = ahead - step / len(x) * ((expit(design @ ahead) - label) @ design)
        previous, weights = weights, (moved - np.clip(moved, -cut, cut)) / shrink
        if np.abs(weights - ahead).max() < tolerance * step:
            break
        streak = 0 if (ahead - weights) @ (weights - previous) > 0 else streak + 1
        ahead = weights + streak / (streak + 3) * (weights - previous)
    return {"weights": weights[:-1], "intercept": float(weights[-1])}


def _squared_distances(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Per feature, so that their size does not grow with the width of the table."""
    from sklearn.metrics.pairwise import euclidean_distances

    return euclidean_distances(x, others, squared=True) / x.shape[1]


def _gaussian_kernel(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.exp(-_squared_distances(x, others))

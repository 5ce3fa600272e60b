"""How much two common leaks add to a cohort's score.

The leaks are made here, on purpose, and nowhere else. Only AUROCs leave this module: no model and
no prediction does.
"""

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.predictions import prediction_rows, prediction_table
from microbiome_assets.evaluation.results import LeakageAudit
from microbiome_assets.evaluation.splits import Fold, make_folds, shuffle_labels
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.moco_gcn import MocoGCN
from microbiome_assets.models.moco_gcn.inputs import select_taxa
from microbiome_assets.models.preparation import fit_encoder
from microbiome_assets.models.random_forest import TREES
from microbiome_assets.models.sharing import shared_fits
from microbiome_assets.models.view_ranks import fit_rankers
from microbiome_assets.parallel import forked_map
from microbiome_assets.stats.basics.auroc import auroc
from microbiome_assets.stats.giveaways import giveaways_of

SHUFFLES = 20
SELECTION_P = 0.05
# The epochs to choose from, evenly spaced: every fiftieth of the published schedule.
LOOKS = 44
ROWS = (
    ("random_forest", "strict"),
    ("random_forest", "selection_on_all"),
    ("moco_gcn", "strict"),
    ("moco_gcn", "selection_on_all"),
    ("moco_gcn", "selection_and_test_epoch"),
)


def leakage_audit(
    cohort: Cohort, settings: Settings, shuffles: int = SHUFFLES, scaling: str = "weighted"
) -> LeakageAudit:
    """Score a forest and MOCO-GCN with and without leaks, on real and on shuffled labels.

    Every protocol keeps the taxa with Wilcoxon p < 0.05, as Zhang et al. (2024) do, so that they
    differ in the leak alone. ``strict`` tests the training part of each fold, and
    ``selection_on_all`` the whole cohort. ``selection_and_test_epoch`` also reports each fold at
    the epoch with the best accuracy on its test samples; a forest has no such row.

    Args:
        shuffles: The number of shuffles, each with its own selection and one repeat of folds.
        scaling: MOCO-GCN's input scaling; the published one is ``raw``.

    Returns:
        leakage_audit: For real labels `low` and `high` are the usual 95% interval. For shuffled
        labels `auroc` is the mean of the shuffles, and they are the 2.5% and 97.5% quantiles.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> tables = leakage_audit(simulate_cohort().cohort, Settings(repeats=1), shuffles=1)
    >>> list(tables.leakage_audit.columns)
    ['model', 'protocol', 'labels', 'auroc', 'low', 'high']
    """
    samples = cohort.samples.view(cohort.samples.main_inputs)
    cohort = Cohort(
        cohort.name, samples.without_views(giveaways_of(samples, cohort.label)), cohort.label
    )
    trials = [(cohort, settings)] + [
        (shuffle_labels(cohort, seed), settings.model_copy(update={"repeats": 1, "seed": seed}))
        for seed in np.random.default_rng(settings.seed).integers(2**31, size=shuffles).tolist()
    ]
    predictions, *shuffled = _cross_validate(trials, scaling)
    real = summarise(predictions, settings.seed)
    real = real[real["metric"] == "auroc"].set_index(["model", "inputs"])
    null = [_aurocs(own) for own in shuffled]
    rows = []
    for key in ROWS:
        scores = pd.Series([aurocs[key] for aurocs in null], dtype=float)
        rows.append((*key, "real", *real.loc[key, ["value", "low", "high"]]))
        rows.append((*key, "shuffled", scores.mean(), *scores.quantile([0.025, 0.975])))
    return LeakageAudit(leakage_audit=rows)


def _cross_validate(trials: list[tuple[Cohort, Settings]], scaling: str) -> list[pd.DataFrame]:
    """Each trial's out-of-fold predictions, with the protocol in place of the inputs."""
    chosen_on_all = [_select(cohort) for cohort, _ in trials]

    def run(task: tuple[int, Fold]) -> list[dict[str, np.ndarray]]:
        trial, fold = task
        (cohort, settings), leaked = trials[trial], chosen_on_all[trial]
        training, test = cohort[fold.train], cohort[fold.test]
        network = _AuditedGCN(
            schedule=settings.gcn_schedule, scaling=scaling, random_state=settings.seed
        )
        with shared_fits():
            honest = _select(training)
            by_epoch = network.scores_by_epoch(leaked, training, test.samples, LOOKS)
            correct = ((by_epoch >= 0.5) == test.label.to_numpy()).sum(axis=1)
            scores = (
                _forest_scores(honest, training, test.samples, settings.seed),
                _forest_scores(leaked, training, test.samples, settings.seed),
                network.scores_by_epoch(honest, training, test.samples, looks=1)[-1],
                by_epoch[-1],
                by_epoch[correct.argmax()],
            )
        return [
            prediction_rows(key, fold.repeat, fold.number, test, score, score >= 0.5)
            for key, score in zip(ROWS, scores, strict=True)
        ]

    tasks = [(at, fold) for at, trial in enumerate(trials) for fold in make_folds(*trial)]
    by_trial: list[list[dict[str, np.ndarray]]] = [[] for _ in trials]
    results = forked_map(run, tasks, trials[0][0].samples.size)
    for (trial, _), rows in zip(tasks, results, strict=True):
        by_trial[trial] += rows
    return [prediction_table(rows) for rows in by_trial]


def _select(cohort: Cohort) -> list[str]:
    return select_taxa(cohort.samples, cohort.label.to_numpy(), min_prevalence=0, max_p=SELECTION_P)


def _aurocs(predictions: pd.DataFrame) -> pd.Series:
    """The mean over folds, by model and protocol."""
    folds = predictions.groupby(["model", "inputs", "fold"])[["label", "probability"]]
    by_fold = folds.apply(lambda fold: auroc(fold["label"], fold["probability"]))
    return by_fold.groupby(["model", "inputs"]).mean()


def _forest_scores(taxa: list[str], training: Cohort, test: Samples, seed: int) -> np.ndarray:
    label = training.label.to_numpy()
    encoder = fit_encoder(training.samples, label, seed)
    rankers = fit_rankers(training.samples, label)

    def features(samples: Samples) -> np.ndarray:
        further = [ranker.transform(samples) for ranker in rankers]
        table = np.hstack([samples.shares_of(taxa), *further, encoder.transform(samples)])
        return table if table.shape[1] else np.zeros((len(samples), 1))

    forest = ForestClassifier(TREES, random_state=seed)
    forest.fit(features(training.samples), label, training.samples.groups)
    return forest.predict_proba(features(test))[:, 1]


class _AuditedGCN(MocoGCN):
    """MOCO-GCN that is told its taxa, and shows the test samples to its unfinished states."""

    def scores_by_epoch(
        self, taxa: list[str], training: Cohort, test: Samples, looks: int
    ) -> np.ndarray:
        """Looks by test samples; the last look is the finished model."""
        self._given_taxa = taxa
        scores, inputs = [], None
        for _ in self._fit_in_stages(training.samples, training.label.to_numpy(), None, looks):
            inputs = inputs or self.encode(test)
            scores.append(self.score_encoded(inputs))
        return np.array(scores)

    def _choose_taxa(self, samples: Samples, label: np.ndarray) -> list[str]:
        return self._given_taxa

"""MOCO-GCN as a cohort model, with MOGONET and NN_VCDN as settings of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError
from microbiome_assets.models.base import CohortModel
from microbiome_assets.models.moco_gcn.cotraining import UNLABELLED
from microbiome_assets.models.moco_gcn.graph import build_graph
from microbiome_assets.models.moco_gcn.inputs import (
    SCALINGS,
    ViewScaler,
    select_taxa,
    strongest_features,
)
from microbiome_assets.models.moco_gcn.network import ViewNetwork, fuse
from microbiome_assets.models.moco_gcn.schedules import SCHEDULES
from microbiome_assets.models.preparation import fit_encoder
from microbiome_assets.models.sharing import fit_shared
from microbiome_assets.models.view_ranks import fit_rankers


class MocoGCN(CohortModel):
    """Co-trained graph convolutional networks, one for each view, joined by a VCDN.

    From Zhang, Zhang, Liu and Ning (2024), iScience 27, 109294. Training needs torch; scoring
    does not. Markers join the exposures' view. With one view only, it teaches itself. A further
    view is undecided on a sample that lacks it.

    Args:
        k: The mean number of edges a training sample has, counting the one to itself.
        schedule: ``default``, or the ``published`` 2,200 epochs.
        co_training: Whether the views pass each other pseudo-labels. MOGONET does without.
        graph: Whether samples are linked. NN_VCDN has neither this nor co-training.
        scaling: ``weighted``, ``standard``, or ``raw`` as published. See `ViewScaler`.
        min_prevalence: The share of training samples that must hold a taxon.
        max_p: Keep only taxa with a smaller Wilcoxon p in the training samples (published: 0.05).

    Attributes:
        taxa_: The columns of the microbiome view.
        encoder_: Its ``names_`` are the columns of the exposome view.

    >>> from microbiome_assets.cohorts.simulation import simulate_cohort
    >>> cohort = simulate_cohort(seed=0).cohort
    >>> model = MocoGCN().fit(cohort.samples[::2], cohort.label[::2])
    >>> model.predict_proba(cohort.samples[1::2]).shape
    (50, 2)
    """

    def __init__(
        self,
        k: int = 8,
        schedule: str = "default",
        co_training: bool = True,
        graph: bool = True,
        scaling: str = "weighted",
        min_prevalence: float = 0.1,
        max_p: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.k = k
        self.schedule = schedule
        self.co_training = co_training
        self.graph = graph
        self.scaling = scaling
        self.min_prevalence = min_prevalence
        self.max_p = max_p
        self.random_state = random_state

    def encode(self, samples: Samples) -> list[np.ndarray]:
        """The network's inputs, one array a view: `taxa_`, further views, ``encoder_.names_``."""
        return self._scaled(self._tables(samples))

    def view_probabilities(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each view's own two class probabilities for encoded samples, before the VCDN."""
        parts = zip(self.views_, inputs, self._lacking(inputs), strict=True)
        return [np.where(lacks[:, None], 0.5, view.probabilities(x)) for view, x, lacks in parts]

    def score_encoded(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """The probability of a case for encoded samples."""
        return fuse(self.view_probabilities(inputs), self.vcdn_)

    def ablate(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """Columns by samples: `score_encoded` with each column of each view in turn set to zero.

        Zero is the training mean, unless the scaling is ``raw``.
        """
        intact, scores = self.view_probabilities(inputs), []
        for at, lacks in enumerate(self._lacking(inputs)):
            for changed in self.views_[at].ablated_probabilities(inputs[at]):
                changed[lacks] = 0.5
                scores.append(fuse([*intact[:at], changed, *intact[at + 1 :]], self.vcdn_))
        return np.array(scores)

    def _fit(self, samples: Samples, label: np.ndarray, unlabelled: Samples | None) -> None:
        for _ in self._fit_in_stages(samples, label, unlabelled, stages=1):
            pass

    def _fit_in_stages(
        self, samples: Samples, label: np.ndarray, unlabelled: Samples | None, stages: int
    ) -> Iterator[None]:
        """Train once, then take on the weights of evenly spaced epochs, ending with the last."""
        from microbiome_assets.models.moco_gcn.training import train

        self._check_parameters()
        self.taxa_ = self._choose_taxa(samples, label)
        self.encoder_ = fit_encoder(samples, label, self.random_state)
        self.left_out_ = dict(self.encoder_.left_out_)
        self.rankers_ = [
            strongest_features(ranker, samples, label) for ranker in fit_rankers(samples, label)
        ]
        tables = self._tables(samples)
        self.scalers_ = []
        for position, (table, lacks) in enumerate(zip(tables, self._lacking(tables), strict=True)):
            scaler = ViewScaler(self.scaling, log=position == 0 and bool(self.taxa_))
            rows = ~lacks if lacks.any() else slice(None)
            self.scalers_.append(fit_shared(scaler, table[rows], label[rows]))
        inputs = self._scaled(tables)
        if self.co_training and unlabelled is not None and len(unlabelled):
            inputs = [np.vstack(pair) for pair in zip(inputs, self.encode(unlabelled), strict=True)]
            label = np.concatenate([label, np.full(len(unlabelled), UNLABELLED)])
        graphs = [build_graph(x, self.k if self.graph else 1) for x in inputs]
        schedule = SCHEDULES[self.schedule]
        checkpoints = train(
            inputs,
            graphs,
            label,
            lacking=self._lacking(inputs),
            schedule=schedule,
            co_training=self.co_training,
            rng=np.random.default_rng(self.random_state),
            keep_epochs={schedule.epochs * (stage + 1) // stages for stage in range(stages)},
        )
        for checkpoint in checkpoints:
            parts = zip(inputs, graphs, checkpoint.views, strict=True)
            self.views_ = [ViewNetwork().freeze(*part) for part in parts]
            self.vcdn_ = checkpoint.vcdn
            yield

    def _probability(self, samples: Samples) -> np.ndarray:
        return self.score_encoded(self.encode(samples))

    def _choose_taxa(self, samples: Samples, label: np.ndarray) -> list[str]:
        return select_taxa(samples, label, self.min_prevalence, self.max_p)

    def _tables(self, samples: Samples) -> list[np.ndarray]:
        """The unscaled views. With nothing to learn from, a column of zeros stands in."""
        taxa, variables = samples.shares_of(self.taxa_), self.encoder_.transform(samples)
        tables = [taxa, *self._ranked_views(samples), variables]
        return [table for table in tables if table.shape[1]] or [np.zeros((len(samples), 1))]

    def _scaled(self, tables: Sequence[np.ndarray]) -> list[np.ndarray]:
        inputs = [scaler.transform(x) for scaler, x in zip(self.scalers_, tables, strict=True)]
        for x, lacks in zip(inputs, self._lacking(tables), strict=True):
            x[lacks] = 0
        return inputs

    def _lacking(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """By view, the samples that lack it: those with a row of zeros in a further view."""
        further = range(bool(self.taxa_), bool(self.taxa_) + len(self.rankers_))
        return [np.asarray(~x.any(axis=1)) & (at in further) for at, x in enumerate(inputs)]

    def _check_parameters(self) -> None:
        for name, known in (("schedule", SCHEDULES), ("scaling", SCALINGS)):
            if getattr(self, name) not in known:
                raise UserError(
                    f"MOCO-GCN has no {name} '{getattr(self, name)}'. "
                    f"Use one of: {', '.join(known)}."
                )
        if not isinstance(self.k, int | np.integer) or self.k < 1:
            raise UserError(f"MOCO-GCN's k must be a whole number from 1 up, not {self.k}.")

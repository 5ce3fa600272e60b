"""What a saved model remembers of its training samples, to compare new ones with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr, ndtri

from microbiome_assets.checks.new_samples.fingerprints import fingerprints_of, has_fingerprint
from microbiome_assets.checks.new_samples.further_views import ViewSummary
from microbiome_assets.checks.new_samples.measurements import quantiles_of
from microbiome_assets.checks.new_samples.shapes import Shapes
from microbiome_assets.checks.new_samples.sketches import SKETCH_SIZE, is_rerun, sketches_of
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import genera_of

_LEAST_SPREAD = 0.7
_STAND_INS = 100


@dataclass(frozen=True)
class TrainingSummary:
    """Arrays by taxon follow `taxa`.

    Attributes:
        prevalence: The share of samples that hold each taxon.
        in_rarer_class: Its prevalence in the class that has less of it, as a share of that.
        log_mean, log_spread: Of its relative abundance in those samples.
        effect: How far each taxon moves the model's log-odds, from absent to abundant.
        shape: For each measure of `Shapes`, its 5%, 50% and 95% quantiles and its greatest value.
        measurements: The quantiles of each numeric variable.
        marks, mark_shares: The samples' fingerprints.
        has_lineages: Whether a new table's lineages can be compared with the model's.
        is_estimate: Whether it was inferred from a model that kept no summary.
        views: The same for each further view.
        sketches, sketch_radii: By which re-runs of the samples are known. Older models have none.
    """

    taxa: list[str]
    prevalence: np.ndarray
    in_rarer_class: np.ndarray
    log_mean: np.ndarray
    log_spread: np.ndarray
    effect: np.ndarray
    shape: dict[str, list[float]]
    measurements: dict[str, np.ndarray]
    marks: np.ndarray
    mark_shares: np.ndarray
    has_lineages: bool
    is_estimate: bool = False
    views: dict[str, ViewSummary] = field(default_factory=dict)
    sketches: np.ndarray = field(default_factory=lambda: np.empty((0, SKETCH_SIZE), np.float32))
    sketch_radii: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, samples: Samples, label: np.ndarray, effect: np.ndarray) -> TrainingSummary:
        shares = samples.relative.to_numpy()
        present = shares > 0
        holders = present.sum(axis=0).clip(1)
        logs = np.log(shares, out=np.zeros_like(shares), where=present)
        mean = logs.sum(axis=0) / holders
        variance = np.einsum("ij,ij->j", logs, logs) / holders - mean**2
        by_class = [present[label == kind].mean(axis=0) for kind in np.unique(label)]
        numbers = samples.variables.select_dtypes("number")
        sketches, radii = sketches_of(shares)
        return cls(
            samples.abundance.columns.tolist(),
            present.mean(axis=0),
            np.min(by_class, axis=0) * len(shares) / holders,
            mean,
            np.sqrt(variance.clip(_LEAST_SPREAD**2)),
            effect,
            Shapes.of(shares).quantiles() if shares.size else {},
            {str(n): quantiles_of(x.dropna().to_numpy()) for n, x in numbers.items() if x.count()},
            *fingerprints_of(shares),
            has_lineages=any(genera_of(samples.lineages).values()),
            views={
                name: ViewSummary(name).fit(view, label)
                for name, view in samples.further_views.items()
            },
            sketches=sketches,
            sketch_radii=radii,
        )

    @classmethod
    def estimated(
        cls,
        taxa: list[str],
        prevalence: np.ndarray,
        least: np.ndarray,
        high: np.ndarray,
        effect: np.ndarray,
        measurements: Mapping[str, np.ndarray],
        has_lineages: bool,
    ) -> TrainingSummary:
        """From each taxon's least and 90% share where present, by way of simulated samples."""
        top, bottom = (np.log(np.where(high > 0, x, 1)) for x in (high, least))
        lowest = ndtri(1 / (2 + _STAND_INS * prevalence))
        spread = ((top - bottom) / (ndtri(0.9) - lowest)).clip(_LEAST_SPREAD)
        random, size = np.random.default_rng(0), (_STAND_INS, len(taxa))
        logs = random.normal(top - ndtri(0.9) * spread, spread, size).clip(bottom, top + 1)
        table = np.exp(logs) * (random.random(size) < prevalence)
        summary = cls.of(Samples.of(table), np.zeros(_STAND_INS), effect)
        # Real samples differ more than these do.
        summary.shape["spread"][0] *= 0.8
        return replace(
            summary,
            taxa=taxa,
            prevalence=prevalence,
            in_rarer_class=np.full(len(taxa), 0.5),
            has_lineages=has_lineages,
            log_mean=top - ndtri(0.9) * spread,
            log_spread=spread,
            measurements=dict(measurements),
            marks=summary.marks[:0],
            mark_shares=summary.mark_shares[:0],
            sketches=summary.sketches[:0],
            sketch_radii=summary.sketch_radii[:0],
            is_estimate=True,
        )

    @property
    def reliance(self) -> np.ndarray:
        """Each taxon's share of what moves the model's score from one sample to the next."""
        variance = self.effect**2 * np.minimum(self.prevalence, 0.5)
        return variance / (variance.sum() or 1)

    def recognises(self, shares: np.ndarray) -> np.ndarray:
        """Which samples, given on `taxa`, are copies or re-runs of a training sample."""
        is_copy = has_fingerprint(shares, self.marks, self.mark_shares)
        return is_copy | is_rerun(shares, self.sketches, self.sketch_radii)

    def view_marks(self, samples: Samples) -> dict[str, np.ndarray]:
        """By view, the values by which these samples can be recognised."""
        known = (name for name in self.views if name in samples.views)
        return {name: self.views[name].marks_of(samples.views[name]) for name in known}

    def recognises_views(
        self, samples: Samples, marks: Mapping[str, np.ndarray] | None = None
    ) -> np.ndarray:
        """Which samples have one of these `view_marks`, or by default a training sample's."""
        marks = {n: view.mark_values_ for n, view in self.views.items()} if marks is None else marks
        found = np.zeros(len(samples), dtype=bool)
        for name in marks.keys() & samples.views.keys():
            found |= self.views[name].recognises(samples.views[name], marks[name])
        return found

    def chances(self, shares: np.ndarray) -> np.ndarray:
        """How likely each sample was to hold each taxon, given its depth and its number of taxa."""
        present = shares > 0
        floor = np.log(shares.min(axis=1, where=present, initial=1, keepdims=True))
        seen = self.prevalence * ndtr((self.log_mean - floor) / self.log_spread)
        rates = -np.log1p(-seen.clip(max=0.98))
        count, scale = present.sum(axis=1, keepdims=True), np.ones_like(floor)
        for _ in range(4):
            expected = -np.expm1(-scale * rates).sum(axis=1, keepdims=True)
            scale *= count / expected.clip(1e-9)
        return -np.expm1(-(scale * rates).clip(max=10))

"""All guards on new samples in one call, apart from any scoring."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from microbiome_assets.checks.new_samples.measurements import column_fault, is_impossible
from microbiome_assets.checks.new_samples.numbering import is_renumbered
from microbiome_assets.checks.new_samples.reliance import lack_of_taxa, lacks_rare_taxa
from microbiome_assets.checks.new_samples.shapes import Shapes, sample_faults, table_fault
from microbiome_assets.checks.new_samples.training import TrainingSummary
from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.limits import MIN_COVERAGE
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.scales import transformation_of
from microbiome_assets.cohorts.views import MARKERS, MICROBIOME
from microbiome_assets.errors import UserError

_AS_PROFILED = "Give counts, fractions or percent as the profiler wrote them, with every taxon."
# More samples than these say no more about their table.
_SAMPLES_JUDGED = 300


@dataclass(frozen=True)
class Screening:
    """One value for each sample, which does not depend on the other samples.

    Attributes:
        coverage, detected: The share of its abundance in the model's taxa, and their number.
        faults: Why it cannot be scored, or "".
        in_training: Whether its profile is that of a training sample, or of a re-run of one.
        views: Whether it has enough of each further view that is given.
    """

    coverage: np.ndarray
    detected: np.ndarray
    faults: list[str]
    in_training: np.ndarray
    views: dict[str, np.ndarray]


def screen(samples: Samples, training: TrainingSummary) -> Screening:
    """Compare samples with the training samples. Raises `UserError` if the table is at fault."""
    shares = samples.shares_of(training.taxa)
    coverage, detected = shares.sum(axis=1).clip(max=1).round(4), (shares > 0).sum(axis=1)
    is_known = coverage >= MIN_COVERAGE
    # A sample without any taxa may still be scored from another view.
    is_judged = samples.has(MICROBIOME) | ~samples.has_any(training.views)
    faults = [
        f"the model knows the taxa of {share:.0%} of this sample" * bool(judged and training.taxa)
        for share, judged in zip(coverage, is_judged, strict=True)
    ]
    if is_known.any():
        own = _profile_faults(samples[is_known], shares[is_known], training)
        for at, fault in zip(np.flatnonzero(is_known), own, strict=True):
            faults[at] = fault and f"{fault}. {_AS_PROFILED.removesuffix('.')}"
    faults = [a or b for a, b in zip(faults, _variable_faults(samples, training), strict=True)]
    in_training = training.recognises(shares) | training.recognises_views(samples)
    views = {}
    for name in (name for name in training.views if name in samples.views):
        found = training.views[name].screen(samples.views[name])
        faults = [a or b for a, b in zip(faults, found.faults, strict=True)]
        views[name] = found.is_usable
        coverage = np.where(samples.has(MICROBIOME), coverage, np.maximum(coverage, found.coverage))
    return Screening(coverage, detected, faults, in_training, views)


def _profile_faults(samples: Samples, shares: np.ndarray, training: TrainingSummary) -> list[str]:
    if change := transformation_of(samples.abundance.to_numpy()):
        raise UserError(f"The table is transformed: {change}. {_AS_PROFILED}")
    shapes = Shapes.of(samples.relative.to_numpy())
    faults = sample_faults(shapes, (shares > 0).sum(axis=1), training.shape, len(training.taxa))
    _refuse_if_most(faults)
    if fault := table_fault(shapes, training.shape):
        raise UserError(f"The model cannot score this table: {fault}. {_AS_PROFILED}")

    is_trimmed = np.zeros(len(shares), dtype=bool)
    step = -(-len(shares) // _SAMPLES_JUDGED)
    for first in range(step):
        block = shares[first::step]
        chances = training.chances(block)
        if first == 0:
            _refuse_other_taxa(samples, block, chances, training)
        is_trimmed[first::step] = lacks_rare_taxa(training, block, chances)
    trimmed = "only generally abundant taxa are there, as in a table of the top ones"
    faults = [fault or trimmed * int(cut) for fault, cut in zip(faults, is_trimmed, strict=True)]
    _refuse_if_most(faults)
    return faults


def _refuse_if_most(faults: list[str]) -> None:
    """What was done to most samples was done to the table, though the rest may not show it."""
    found = Counter(filter(None, faults))
    if found.total() == len(faults) or found.total() >= max(3, 0.4 * len(faults)):
        raise UserError(
            f"The model cannot score this table: in {found.total():,} of {len(faults):,} samples, "
            f"{found.most_common(1)[0][0]}. {_AS_PROFILED}"
        )


def _refuse_other_taxa(
    samples: Samples, shares: np.ndarray, chances: np.ndarray, training: TrainingSummary
) -> None:
    is_vouched_for = training.has_lineages and (samples.lineages != "").mean() > 0.5
    if not is_vouched_for and is_renumbered(training.taxa, shares, chances):
        raise UserError(
            f"The table's OTU numbers ({listing(samples.abundance, 2)}) cannot be matched to the "
            "model's: they are not as widespread as the same numbers were in training, and every "
            "clustering numbers anew. Assign the reads to the training OTUs, or train with "
            "`rank: genus` and give --taxonomy."
        )
    listed = samples.abundance.columns.get_indexer(training.taxa) >= 0
    if lack := lack_of_taxa(training, shares, chances, listed):
        raise UserError(
            f"The table lacks {lack}. It was cut down, or comes from another release of the "
            "profiler. Give the unfiltered table, from the tool and database of the training "
            "cohorts."
        )


def _variable_faults(samples: Samples, training: TrainingSummary) -> list[str]:
    faults = [""] * len(samples)
    for name, column in samples.variables.items():
        if (trained := training.measurements.get(str(name))) is None:
            continue
        values, is_marker = column.to_numpy(dtype=float), name in samples.table(MARKERS)
        usual = f"{trained[0]:g} to {trained[-1]:g}"
        if fault := column_fault(values, trained, is_marker):
            raise UserError(
                f"{name!r} seems to be given in {fault}: it runs from {np.nanmin(values):g} to "
                f"{np.nanmax(values):g}, and in training from {usual}. Give it as the training "
                "cohorts did, or leave the column out."
            )
        for at in np.flatnonzero(is_impossible(values, trained, is_marker)):
            faults[at] = (
                f"{name} = {values[at]:g} seems to be in another unit or coding than training's "
                f"{usual}. Correct it, or leave it empty"
            )
    return faults

"""Whether a new table's taxa mean what they meant in a model's training cohorts."""

import numpy as np

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import UNKNOWN_PROFILER
from microbiome_assets.cohorts.limits import MIN_COVERAGE
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import genera_of
from microbiome_assets.errors import UserError

_REMEDY = "Profile the samples with the tool, database and rank of the training cohorts."


def refuse_another_profiler(
    samples: Samples, profiler: str, trained_on: list[str], genera: dict[str, str]
) -> None:
    """Raise `UserError` unless the samples fit the training profilers and taxa (with genera)."""
    names = {name.casefold() for name in trained_on}
    if names and profiler != UNKNOWN_PROFILER and not any(profiler.casefold() in n for n in names):
        raise UserError(
            f"The table comes from another profiler: it is {profiler} output, and the model "
            f"was trained on {', '.join(trained_on)}. {_REMEDY}"
        )
    filled = samples.abundance.to_numpy().any(axis=1)
    if not filled.any():
        raise UserError("The abundance table has nothing to score: every sample is empty.")
    coverage = np.median(samples.shares_of(list(genera)).sum(axis=1)[filled])
    if coverage < MIN_COVERAGE:
        strange = [taxon for taxon in samples.abundance.columns if taxon not in genera]
        raise UserError(
            f"The table seems to come from another profiler: the model knows the taxa of only "
            f"{coverage:.0%} of a typical sample. The table has {listing(strange, 3)}, and the "
            f"model has {listing(genera, 3)}. {_REMEDY}"
        )
    # Every study numbers its OTUs from 1, so equal names need not be equal organisms.
    pairs = [(genus, genera.get(taxon)) for taxon, genus in genera_of(samples.lineages).items()]
    agreeing = [new == old for new, old in pairs if new and old]
    if agreeing and np.mean(agreeing) < 0.5:
        raise UserError(
            f"The table comes from another profiler or clustering: {agreeing.count(False):,} "
            f"of its taxa have the names of the model's but belong to other genera. {_REMEDY}"
        )

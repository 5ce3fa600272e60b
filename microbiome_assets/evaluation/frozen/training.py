"""The training samples of a model of format 1, which kept no fingerprints of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from microbiome_assets.checks.new_samples.fingerprints import fingerprints_of
from microbiome_assets.checks.new_samples.sketches import sketches_of
from microbiome_assets.cohorts.new_samples import Table
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError
from microbiome_assets.models.predictor import Predictor

# Of the taxa whose least share is telling, this many and this share must recur.
_FEWEST_RECURRING, _LEAST_SHARE = 5, 0.05


def recognising(predictor: Predictor, tables: Sequence[Table]) -> Predictor:
    """The same model, which also takes the samples of these abundance tables for its own."""
    training = predictor.training
    for table in tables:
        profiles = predictor.read(table)[0].shares_of(training.taxa)
        (marks, shares), (sketches, radii) = fingerprints_of(profiles), sketches_of(profiles)
        if len(training.marks):
            marks, shares = (
                np.vstack([training.marks, marks]),
                np.vstack([training.mark_shares, shares]),
            )
        training = replace(
            training,
            marks=marks,
            mark_shares=shares,
            sketches=np.vstack([training.sketches, sketches]),
            sketch_radii=np.concatenate([training.sketch_radii, radii]),
        )
    return replace(predictor, training=training)


def refuse_unmarked_training(predictor: Predictor, samples: Samples) -> None:
    """Such a model still has each taxon's least share in training, which only that sample repeats.

    That shows that a table holds training samples, but not all of those that it holds.
    """
    if not predictor.training.is_estimate or not len(samples):
        return
    shares, least = samples.shares_of(predictor.explainer.taxa_), 2 * predictor.explainer.floor_
    # Equal depths, as after rarefying, or coarse rounding repeat a share by chance.
    repeats = [np.isclose(shares, np.roll(least, step), 1e-9, 0).any(axis=0) for step in range(4)]
    is_varied = [len(np.unique(own[own > 0])) > 0.9 * (own > 0).sum() for own in shares.T]
    recurring, by_chance = (
        (repeats[0] & is_varied).sum(),
        max(r[is_varied].sum() for r in repeats[1:]),
    )
    if recurring >= max(_FEWEST_RECURRING, _LEAST_SHARE * sum(is_varied), 3 * by_chance):
        raise UserError(
            "The table holds some of the model's training samples, and this model is too old to "
            "tell which. Name its training tables with --trained-on, leave those samples out, or "
            "retrain it."
        )

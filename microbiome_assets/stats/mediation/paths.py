"""The test behind a mediation link: both of its paths must be there (joint significance)."""

import numpy as np

from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.association import Association, associate
from microbiome_assets.stats.basics.correlation import centred_ranks

# Each term that describes an adjusted variable needs this many samples of the smaller class.
_SAMPLES_PER_TERM = 15


def exposure_taxon_path(
    exposures: np.ndarray, taxa: np.ndarray, label: np.ndarray, covariates: np.ndarray
) -> Association:
    """Whether each exposure (rows) goes with each taxon in the population that was sampled.

    Two unrelated causes of a disease are correlated in a sample enriched for cases. Controls stand
    for the population when the disease is rare (VanderWeele and Vansteelandt 2010), but when it is
    common they show the opposite correlation. The population lies between the controls and the
    whole sample, so both must show the association, with one sign. `r` is that of the controls.
    """
    controls = label == 0
    views = [(rows, centred_ranks(taxa[rows])) for rows in (controls, np.ones_like(controls))]

    def test(exposure: np.ndarray) -> Association:
        healthy, whole = (
            associate(exposure[rows], ranks, covariates[rows]) for rows, ranks in views
        )
        agree = healthy.r * whole.r > 0
        return Association(healthy.r, np.where(agree, np.maximum(healthy.p, whole.p), 1))

    return _stacked(parallel_map(test, exposures.T), taxa.shape[1])


def outcome_path(
    treatments: np.ndarray, mediators: np.ndarray, label: np.ndarray, covariates: np.ndarray
) -> Association:
    """Whether each mediator (columns) goes with the label, given each treatment (rows).

    Odds ratios do not depend on how many cases were sampled, so all samples serve. The treatment
    enters as a curve in its rank, lest a mediator stand in for what a straight line leaves out.
    """
    ranks = centred_ranks(mediators)
    terms = max(1, int(min(label.sum(), (1 - label).sum())) // _SAMPLES_PER_TERM)

    def test(treatment: np.ndarray) -> Association:
        rank = centred_ranks(treatment[:, None])[:, 0] / len(treatment)
        curve = [rank, treatment, rank**2, rank**3, treatment == 0][:terms]
        return associate(label, ranks, np.column_stack([*curve, covariates]))

    return _stacked(parallel_map(test, treatments.T), mediators.shape[1])


def _stacked(rows: list[Association], width: int) -> Association:
    shape = len(rows), width
    return Association(
        np.reshape([row.r for row in rows], shape), np.reshape([row.p for row in rows], shape)
    )

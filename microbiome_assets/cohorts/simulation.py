"""Simulated 16S cohorts whose signal is known: the generator of the MHTP paper, section 3.

Counts follow the zero-inflated beta-binomial model of Hu, Gallins and Zhou (2018). The paper fits
its parameters to a real cohort. Ours are chosen to resemble one: a long tail of rare taxa, uneven
depth, dispersion that rises with the mean, and more zeros in shallow samples.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.errors import UserError

MEDIATOR = "inflammation"
MARKER = "stool_test"

_CANDIDATES = (MEDIATOR, "smoker", "antibiotics", "family_history")
_CANDIDATE_CORRELATION = 0.3
_PLANTED_SHARE = 0.1
_MEDIAN_DEPTH = 20_000
_GAP_SHARE = 0.04
# The paper's alpha_1 and alpha_2, for each unit of effect.
_MEDIATOR_LOG_ODDS = 1.5
_COMPONENT_LOG_ODDS = 0.25
_PILOT_SAMPLES = 1000
_BLOCK = 256


@dataclass(frozen=True)
class Simulation:
    """A simulated cohort and its truth. With effect 0 there are no planted taxa and no mediator."""

    cohort: Cohort
    planted_taxa: list[str]
    mediator: str | None


@dataclass(frozen=True)
class _Taxa:
    """Each taxon's beta_0, beta_1, logit overdispersion, and logit chance of a structural zero."""

    intercept: np.ndarray
    slope: np.ndarray
    dispersion: np.ndarray
    absence: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> _Taxa:
        return _Taxa(*(values[chosen] for values in vars(self).values()))

    def counts(self, group: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        table = np.empty((len(group), len(self.slope)))
        size = np.exp(-self.dispersion)
        means = expit(self.intercept + np.outer([0, 1], self.slope))
        for start in range(0, len(group), _BLOCK):
            rows = slice(start, start + _BLOCK)
            mean, reads = means[group[rows]], depth[rows, None]
            drawn = rng.binomial(reads, rng.beta(mean * size, (1 - mean) * size))
            absent = expit(self.absence - 0.5 * np.log(reads / _MEDIAN_DEPTH))
            table[rows] = drawn * (rng.random(drawn.shape) >= absent)
        return table


def simulate_cohort(
    *,
    cases: int = 50,
    controls: int = 50,
    taxa: int = 100,
    effect: float = 1.5,
    mediator: bool = False,
    seed: int = 0,
    population: int = 0,
    name: str = "simulated",
) -> Simulation:
    """Draw a cohort in which a random tenth of the taxa carry the signal.

    Without a mediator the planted taxa follow the label, and the exposures are noise. With one,
    they follow the first of four correlated yes/no exposures, z, and a case has the probability
    expit(a0 + a1 z + a2 PC1). Samples are rejected until both groups are full.

    Two things differ from the paper. PC1 is that of the planted taxa, so that no other taxon bears
    on the label. A taxon that one group lacks is kept, because dropping it would use the labels.

    Args:
        effect: The change in the logit of a planted taxon's mean: up for half, down for the rest.
            It also scales a1, a2 and the marker's shift, so 0 gives pure noise.
        seed: Draws the samples.
        population: Draws the taxa's parameters and which are planted. Cohorts that differ only in
            `seed` share their truth.

    >>> simulation = simulate_cohort(cases=20, controls=30, taxa=40, mediator=True)
    >>> simulation.cohort.samples.abundance.shape, len(simulation.planted_taxa), simulation.mediator
    ((50, 40), 4, 'inflammation')
    """
    if min(cases, controls) < 0 or min(cases + controls, taxa) < 1 or not 0 <= effect <= 10:
        raise UserError("A simulation needs a sample, a taxon, and an effect from 0 to 10.")
    truth, rng = np.random.default_rng([0, population]), np.random.default_rng([1, seed])
    model = _draw_taxa(taxa, effect, truth)
    planted = model.slope != 0
    label = rng.permutation(np.repeat([1, 0], [cases, controls]))
    counts = np.empty((len(label), taxa))
    mediated = mediator and effect > 0
    if mediated:
        candidates, depth, signal = _draw_mediated(model[planted], label, effect, truth, rng)
    else:
        candidates, depth = _draw_hosts(len(label), rng)
        signal = model[planted].counts(label, depth, rng)
    counts[:, planted] = signal
    counts[:, ~planted] = model[~planted].counts(label, depth, rng)

    ids = pd.Index([f"{name}_{number:04d}" for number in range(1, len(label) + 1)])
    lineages = _made_up_lineages(taxa)
    marker = np.exp(rng.normal(3 + 0.6 * min(effect, 2) * label)).round(1)
    samples = Samples.of(
        pd.DataFrame(counts, ids, lineages.index, copy=False),
        _exposures(candidates, rng).set_axis(ids),
        pd.DataFrame({MARKER: marker}, ids),
        lineages,
        origin=name,
    )
    cohort = Cohort(name, samples, pd.Series(label, ids))
    return Simulation(cohort, list(lineages.index[planted]), MEDIATOR if mediated else None)


def _draw_taxa(taxa: int, effect: float, rng: np.random.Generator) -> _Taxa:
    weights = rng.lognormal(0, 1.4, taxa)
    intercept = logit(0.9 * weights / weights.sum())
    rarity = intercept.mean() - intercept
    slope = np.zeros(taxa)
    chosen = rng.permutation(taxa)[: max(1, round(_PLANTED_SHARE * taxa))]
    slope[chosen] = effect * np.resize([1, -1], len(chosen))
    dispersion = intercept + 0.4 + 0.25 * rarity + rng.normal(0, 0.3, taxa)
    return _Taxa(intercept, slope, dispersion, -1.5 + 0.6 * rarity + rng.normal(0, 0.7, taxa))


def _draw_hosts(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Yes/no candidate mediators from equally correlated normals, and sequencing depths."""
    common = np.sqrt(_CANDIDATE_CORRELATION) * rng.normal(size=(count, 1))
    own = np.sqrt(1 - _CANDIDATE_CORRELATION) * rng.normal(size=(count, len(_CANDIDATES)))
    depth = rng.lognormal(np.log(_MEDIAN_DEPTH), 0.4, count)
    return (common + own > 0).astype(int), depth.astype(int)


def _draw_mediated(
    planted: _Taxa,
    label: np.ndarray,
    effect: float,
    truth: np.random.Generator,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Candidates, depths and planted counts of samples whose drawn outcome equals `label`."""

    def draw(count: int, source: np.random.Generator) -> tuple[np.ndarray, ...]:
        hosts, reads = _draw_hosts(count, source)
        table = planted.counts(hosts[:, 0], reads, source)
        return hosts, reads, table, np.log1p(table * _MEDIAN_DEPTH / reads[:, None])

    # The component comes from a pilot draw, so that it is the same in every cohort of a population.
    hosts, _, _, logs = draw(_PILOT_SAMPLES, truth)
    centre = logs.mean(axis=0)
    axis = np.linalg.svd(logs - centre, full_matrices=False)[2][0]
    scores = (logs - centre) @ axis
    axis *= np.copysign(1 / (scores.std() or 1), scores @ hosts[:, 0])

    candidates = np.empty((len(label), len(_CANDIDATES)), dtype=int)
    depth, counts = np.empty(len(label), dtype=int), np.empty((len(label), len(axis)))
    pending = np.arange(len(label))
    while pending.size:
        hosts, reads, table, logs = draw(pending.size, rng)
        risk = _MEDIATOR_LOG_ODDS * (hosts[:, 0] - 0.5)
        risk += _COMPONENT_LOG_ODDS * (logs - centre) @ axis
        kept = (rng.random(pending.size) < expit(effect * risk)) == label[pending]
        rows, pending = pending[kept], pending[~kept]
        candidates[rows], depth[rows], counts[rows] = hosts[kept], reads[kept], table[kept]
    return candidates, depth, counts


def _exposures(candidates: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    count = len(candidates)
    table = pd.DataFrame(candidates.astype(float), columns=list(_CANDIDATES))
    table["age"] = rng.normal(62, 9, count).round()
    table["bmi"] = rng.normal(26, 3.5, count).round(1)
    table["diet"] = rng.choice(["omnivore", "pescatarian", "vegetarian"], count, p=[0.5, 0.2, 0.3])
    for variable in ("smoker", "bmi", "diet"):
        gaps = rng.permutation(count)[: round(_GAP_SHARE * count)]
        table.loc[gaps, variable] = np.nan
    return table


def _made_up_lineages(taxa: int) -> pd.Series:
    """A regular tree with three species to a genus, by species name."""
    sizes = {"phylum": 48, "class": 24, "order": 12, "family": 6, "genus": 3}
    lineages = {}
    for number in range(taxa):
        clades = {rank: f"Sim{rank}{number // size + 1:02d}" for rank, size in sizes.items()}
        species = f"{clades['genus']} ficta{number + 1:03d}"
        ranks = [f"{rank[0]}__{clade}" for rank, clade in clades.items()]
        lineages[species] = ";".join(["k__Bacteria", *ranks, f"s__{species}"])
    return pd.Series(lineages)

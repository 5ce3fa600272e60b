"""Bi-directional mediation: exposure -> taxon -> disease, and taxon -> exposure -> disease."""

from itertools import product

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.parallel import parallel_map
from microbiome_assets.stats.basics.correlation import column_blocks
from microbiome_assets.stats.basics.multiple_testing import FALSE_DISCOVERY_RATE, bh
from microbiome_assets.stats.differential import wilcoxon
from microbiome_assets.stats.inputs.exposures import as_numbers, split_covariates
from microbiome_assets.stats.inputs.subjects import one_per_subject
from microbiome_assets.stats.inputs.taxa import present_taxa
from microbiome_assets.stats.mediation.paths import exposure_taxon_path, outcome_path
from microbiome_assets.stats.mediation_effects import (
    RESAMPLES,
    bootstrap_weights,
    effect_draws,
    summarise,
)
from microbiome_assets.stats.results import Mediation

DIRECTIONS = ("exposure_to_taxon", "taxon_to_exposure")
MOST_TAXA = 250
_EFFECTS = ("acme", "ade", "total")
_EFFECT_COLUMNS = [effect + part for effect in _EFFECTS for part in ("", "_low", "_high")]
_PAPER_LEVEL = 0.05


def mediation_links(cohort: Cohort, exposures: pd.DataFrame, settings: Settings) -> Mediation:
    """`screen` every exposure with the taxa that go with the label (Spearman, q < 0.05).

    Of more than `MOST_TAXA` such taxa, those with the strongest correlation are taken.
    """
    parts, cohort = split_covariates(cohort, exposures, settings), one_per_subject(cohort)
    tested, covariates = (as_numbers(part.loc[cohort.label.index]) for part in parts)
    taxa = present_taxa(cohort)
    taxa = taxa if tested.shape[1] else taxa.iloc[:, :0]
    tests = wilcoxon(taxa, cohort.label).query(f"spearman_q < {FALSE_DISCOVERY_RATE}")
    chosen = tests["spearman_rho"].abs().nlargest(MOST_TAXA).index
    table = screen(tested, taxa.iloc[:, chosen], cohort.label, covariates, settings)
    return Mediation(mediation_results=table)


def screen(
    exposures: pd.DataFrame,
    taxa: pd.DataFrame,
    label: pd.Series,
    covariates: pd.DataFrame,
    settings: Settings,
) -> pd.DataFrame:
    """A row for each exposure, taxon and direction, smallest p first. Rows must be independent.

    `link` needs both paths (`p` is the larger of their p-values) and q < 0.05 over all rows.
    `paper_link` is the MOCO-GCN paper's rule: a raw bootstrap p below 0.05, and one above 0.05 in
    the other direction.

    >>> noise = np.random.default_rng(0).normal(size=(3, 600))
    >>> diet = pd.DataFrame({"diet": noise[0] > 0}, dtype=float)
    >>> taxon = pd.DataFrame({"taxon": diet["diet"] + noise[1]})
    >>> label = (taxon["taxon"] + 2 * noise[2] > 1).astype(int)
    >>> screen(diet, taxon, label, diet[[]], Settings()).query("link")["direction"].tolist()
    ['exposure_to_taxon']
    """
    x, m, y, adjusted = (
        part.to_numpy(dtype=float) for part in (exposures, taxa, label, covariates)
    )
    # Every array below is directions by exposures by taxa.
    between = exposure_taxon_path(x, m, y, adjusted)
    via_taxon, via_exposure = outcome_path(x, m, y, adjusted), outcome_path(m, x, y, adjusted)
    outcome_p = np.stack([via_taxon.p, via_exposure.p.T])
    p = np.maximum(between.p, outcome_p)
    q = bh(p)
    link = q < FALSE_DISCOVERY_RATE
    effects = bootstrap_pairs(x, m, y, adjusted, settings)
    bootstrap_p = effects.pop("bootstrap_p")
    columns = {
        **effects,
        "exposure_taxon_r": between.r,
        "exposure_taxon_p": between.p,
        "outcome_r": np.stack([via_taxon.r, via_exposure.r.T]),
        "outcome_p": outcome_p,
        "p": p,
        "q": q,
        "link": link,
        "both_ways": link.all(axis=0),
        "bootstrap_p": bootstrap_p,
        "paper_link": (bootstrap_p < _PAPER_LEVEL) & (bootstrap_p[::-1] > _PAPER_LEVEL),
    }
    names = pd.MultiIndex.from_product(
        [DIRECTIONS, exposures.columns, taxa.columns], names=["direction", "exposure", "taxon"]
    )
    table = names.to_frame(index=False)
    table = table.assign(**{k: np.broadcast_to(v, p.shape).ravel() for k, v in columns.items()})
    return table.sort_values(["p", "bootstrap_p"], ignore_index=True)


def bootstrap_pairs(
    exposures: np.ndarray,
    taxa: np.ndarray,
    label: np.ndarray,
    covariates: np.ndarray,
    settings: Settings,
) -> dict[str, np.ndarray]:
    """The paper's bootstrap of all pairs, each result as directions by exposures by taxa."""
    shape = len(DIRECTIONS), exposures.shape[1], taxa.shape[1]
    results = {name: np.empty(shape) for name in [*_EFFECT_COLUMNS, "bootstrap_p"]}
    if 0 in shape:
        return results
    weights = bootstrap_weights(len(label), RESAMPLES, settings.seed)
    model = settings.mediation_interaction, settings.mediation_outcome

    def fill(task: tuple[int, int, slice]) -> None:
        direction, exposure, block = task
        pair = exposures[:, [exposure]], taxa[:, block]
        x, m = pair[direction], pair[1 - direction]
        draws = effect_draws(x, m, label, covariates, weights, _contrast(x), *model)
        summaries = {effect: summarise(draws[effect]) for effect in _EFFECTS}
        results["bootstrap_p"][task] = summaries["acme"]["paper_p"]
        for effect, summary in summaries.items():
            results[effect][task] = summary["value"]
            results[f"{effect}_low"][task] = summary["low"]
            results[f"{effect}_high"][task] = summary["high"]

    cells_per_taxon = RESAMPLES * (covariates.shape[1] + 4) ** 2
    blocks = column_blocks(cells_per_taxon, taxa.shape[1])
    parallel_map(fill, product(range(shape[0]), range(shape[1]), blocks))
    return results


def _contrast(treatments: np.ndarray) -> np.ndarray:
    """A column's two values if it has no more, or else its mean and one standard deviation above.

    R's default, 0 to 1, would take a taxon from absent to the only one in the gut.
    """
    low, high, mean = treatments.min(axis=0), treatments.max(axis=0), treatments.mean(axis=0)
    two_valued = ((treatments == low) | (treatments == high)).all(axis=0)
    return np.where(two_valued, [low, high], [mean, mean + treatments.std(axis=0, ddof=1)])

"""The share of tests with p < 0.05, in 100 shuffles of the Spanish exposures and in 400 simulated
studies of 100 / 1,000 samples. Only "both paths" has a link.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.cohorts import example
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.differential import compare_taxa
from microbiome_assets.stats.mediation.links import screen

RARE, COMMON = -5.0, -1.0
SHUFFLES, STUDIES, SIZES = 100, 400, (100, 1000)
SIMULATIONS: dict[str, dict[str, float]] = {
    "exposure to taxon only": {"to_taxon": 1.5, "to_disease": 0, "baseline": RARE},
    "taxon to disease only, rare disease": {"to_taxon": 0, "to_disease": 1, "baseline": RARE},
    "taxon to disease only, common disease": {"to_taxon": 0, "to_disease": 1, "baseline": COMMON},
    "both paths (power)": {"to_taxon": 1.5, "to_disease": 1, "baseline": RARE},
}


def simulated_study(
    generator: np.random.Generator, size: int, to_taxon: float, to_disease: float, baseline: float
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """An exposure, a sparse log-normal taxon and the label, in equally many cases and controls.

    The exposure always raises the risk directly too, which is what misleads a careless test.
    """
    population = round(2 * size / expit(baseline))
    exposure = (generator.random(population) < 0.3).astype(float)
    latent = to_taxon * exposure + generator.normal(size=population)
    log_abundance = np.maximum(latent, 0)
    ill = generator.random(population) < expit(
        baseline + 1.5 * exposure + to_disease * log_abundance
    )
    rows = np.concatenate([np.flatnonzero(ill == side)[: size // 2] for side in (True, False)])
    taxon = np.where(latent > 0, np.exp(2 * latent - 12), 0)
    return (
        pd.DataFrame({"exposure": exposure[rows]}),
        pd.DataFrame({"taxon": taxon[rows]}),
        pd.Series(ill[rows].astype(int)),
    )


def shuffled_screens(cohort: Cohort, shuffles: int) -> Iterator[pd.DataFrame]:
    """The screen of the cohort's selected taxa, with its exposures dealt to other samples."""
    tests = compare_taxa(cohort)
    taxa = cohort.samples.relative[tests["taxon"][tests["spearman_q"] < 0.05]]
    generator, exposures = np.random.default_rng(0), cohort.samples.exposures
    for seed in range(shuffles):
        dealt = exposures.iloc[generator.permutation(len(cohort))]
        yield screen(dealt, taxa, cohort.label, dealt[[]], Settings(seed=seed))


def _simulated_screens(size: int, paths: dict[str, float]) -> pd.DataFrame:
    generator, results = np.random.default_rng(0), []
    for seed in range(STUDIES):
        exposure, taxon, label = simulated_study(generator, size, **paths)
        results.append(screen(exposure, taxon, label, exposure[[]], Settings(seed=seed)))
    return pd.concat(results).query("direction == 'exposure_to_taxon'")


def table() -> pd.DataFrame:
    shuffled = pd.concat(shuffled_screens(example("pdac.spain"), SHUFFLES))
    sparse = shuffled.query("exposure == 'allrheum' and direction == 'exposure_to_taxon'")
    screens = {
        "Spain, shuffled": [shuffled],
        "The same, arthritis through *F. hwasookii*": [
            sparse[sparse["taxon"].str.contains("hwasookii")]
        ],
    }
    for name, paths in SIMULATIONS.items():
        screens[name.capitalize()] = [_simulated_screens(size, paths) for size in SIZES]
    rows = [(name, _shares(own, "p"), _shares(own, "bootstrap_p")) for name, own in screens.items()]
    links = shuffled[["link", "paper_link"]].sum() / SHUFFLES
    rows.append(("Mean number of links in a Spanish shuffle", *links.map("{:.1f}".format)))
    return pd.DataFrame(rows, columns=["Data", "Default test", "The paper's bootstrap"])


def _shares(screens: list[pd.DataFrame], column: str) -> str:
    return " / ".join(f"{rows[column].lt(0.05).mean():.1%}" for rows in screens)

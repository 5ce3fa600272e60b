"""How often the mediation test and the paper's bootstrap find a link that is not there."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.differential import compare_taxa
from microbiome_assets.stats.mediation.links import screen

RARE, COMMON = -5.0, -1.0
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


def main() -> None:
    from benchmarks.cohorts import example

    screens = list(shuffled_screens(example("pdac.spain"), 100))
    rows = pd.concat(screens)
    sparse = rows.query("exposure == 'allrheum' and direction == 'exposure_to_taxon'")
    sparse = sparse[sparse["taxon"].str.contains("hwasookii")]
    print("Share with p < 0.05: default test, paper's bootstrap")
    for name, part in {
        "shuffled Spain": rows,
        "the same, arthritis and F. hwasookii": sparse,
    }.items():
        print(f"{name}: {_shares(part)}")
    for size in (100, 1000):
        for name, paths in SIMULATIONS.items():
            generator, results = np.random.default_rng(0), []
            for seed in range(400):
                exposure, taxon, label = simulated_study(generator, size, **paths)
                results.append(screen(exposure, taxon, label, exposure[[]], Settings(seed=seed)))
            forward = pd.concat(results).query("direction == 'exposure_to_taxon'")
            print(f"simulated, {size} samples, {name}: {_shares(forward)}")
    links = np.mean([table[["link", "paper_link"]].sum() for table in screens], axis=0)
    print(f"Mean links in a shuffled screen: {links[0]:.2f}, {links[1]:.2f}")


def _shares(rows: pd.DataFrame) -> str:
    return f"{rows['p'].lt(0.05).mean():.1%}, {rows['bootstrap_p'].lt(0.05).mean():.1%}"


if __name__ == "__main__":
    main()

"""How many taxa MCC finds in two real cohorts, by its two-sided rule and by its strata."""

import numpy as np

from benchmarks.cohorts import example
from microbiome_assets.stats.count_tests import propensity_strata
from microbiome_assets.stats.exposure_tables import as_numbers
from microbiome_assets.stats.mcc import mcc, quantile_strata
from microbiome_assets.stats.multiple_testing import FALSE_DISCOVERY_RATE, bh
from microbiome_assets.stats.taxon_tables import present_taxa


def main() -> None:
    print("| Cohort | Strata | R's p | Doubled |\n|---|---|---|---|")
    for cohort in map(example, ("crc.WirbelJ_2018", "crc.YuJ_2015")):
        taxa, label = present_taxa(cohort), cohort.label.to_numpy()
        covariates = as_numbers(cohort.samples.exposures)
        age, bmi = (quantile_strata(covariates[name], 3) for name in ("age", "BMI"))
        cells = np.column_stack([age, covariates["gender"], bmi])
        for name, strata in {
            "none": None,
            "crossed": np.unique(cells, axis=0, return_inverse=True)[1],
            "fifths": propensity_strata(covariates.to_numpy(), label),
        }.items():
            tests = (mcc(taxa, label, strata, doubled=doubled) for doubled in (False, True))
            found = (str((bh(test["p"]) < FALSE_DISCOVERY_RATE).sum()) for test in tests)
            print(f"| {cohort.name} | {name} | {' | '.join(found)} |")


if __name__ == "__main__":
    main()

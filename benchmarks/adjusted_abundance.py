"""False discovery rate / power at q < 0.05, over 40 studies of 120 real controls, in whose "cases"
20 common taxa are changed eightfold.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.cohorts import example
from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.stats.adjusted import adjusted_abundance
from microbiome_assets.stats.adjusted.ancombc import ancombc
from microbiome_assets.stats.basics.multiple_testing import FALSE_DISCOVERY_RATE
from microbiome_assets.stats.count_tests import count_tests
from microbiome_assets.stats.differential import compare_taxa

SOURCES = ("crc.YachidaS_2019", "crc_16s.baxter")
STUDIES, PEOPLE, PLANTED, FOLD = 20, 120, 20, 8.0
# The linear model's constants were chosen on lower seeds.
FIRST_SEED = 1000
SCENARIOS = {
    "No effect, 1 case in 6": {"planted": 0, "cases": 1 / 6},
    "No effect, confounder": {"planted": 0, "confounded": True},
    "Effects": {},
    "Effects, confounder": {"confounded": True},
    "Effects, bloom": {"bloom": True},
    "Effects, 3 samples a person": {"visits": 3},
}


def planted_study(
    controls: np.ndarray,
    seed: int,
    planted: int = PLANTED,
    cases: float = 0.5,
    confounded: bool = False,
    bloom: bool = False,
    visits: int = 1,
) -> tuple[Cohort, set[str]]:
    """A study of shares, and the taxa whose true amounts differ between its classes."""
    rng = np.random.default_rng(seed)
    amounts = controls[rng.choice(len(controls), PEOPLE, replace=False)]
    age = rng.normal(size=PEOPLE)
    label = rng.random(PEOPLE) < (expit(1.5 * age) if confounded else cases)
    common = rng.permutation(np.flatnonzero((controls > 0).mean(axis=0) >= 0.3))
    changed, aged = common[:planted], common[planted : planted + PLANTED]
    # In a bloom all rise, the most abundant taxon too, and so every other share falls.
    changed = np.union1d(changed, controls.mean(axis=0).argmax()) if bloom else changed
    signs = np.ones(len(changed)) if bloom else rng.choice([-1, 1], len(changed))
    amounts[:, changed] *= FOLD ** np.outer(label, signs)
    if confounded:
        amounts[:, aged] *= 3.0 ** np.outer(age, rng.choice([-1, 1], len(aged)))
    person = np.repeat(np.arange(PEOPLE), visits)
    amounts = amounts[person] * rng.lognormal(0, visits > 1, (len(person), amounts.shape[1]))
    shares = pd.DataFrame(amounts / amounts.sum(axis=1, keepdims=True))
    # What falls below the real profiles' usual limit of detection is not seen.
    limit = np.median(controls.min(axis=1, where=controls > 0, initial=1))
    shares = shares.where(shares >= limit, 0)
    samples = Samples.of(shares, groups=pd.Series(person), scale="fractions")
    records = Records(covariates=pd.DataFrame({"age": age[person]} if confounded else {}))
    cohort = Cohort("planted", samples, pd.Series(label[person].astype(int)), records=records)
    return cohort, set(map(str, changed))


def q_values(cohort: Cohort) -> Iterator[tuple[str, pd.Series]]:
    linear = adjusted_abundance(cohort).adjusted_abundance.set_index("taxon")
    yield "Linear", linear["q"]
    yield "Presence", linear["presence_q"]
    yield "ANCOM-BC", ancombc(cohort).set_index("taxon")["q"]
    first = cohort[~cohort.samples.groups.duplicated()]
    yield "MCC", count_tests(first, first.covariates).set_index("taxon")["mcc_q"]
    yield "Wilcoxon", compare_taxa(first).set_index("taxon")["q"]


def table() -> pd.DataFrame:
    rows = []
    for source in map(example, SOURCES):
        controls = source.samples.relative[source.label == 0].to_numpy()
        controls = controls[:, controls.any(axis=0)]
        for scenario, options in SCENARIOS.items():
            for seed in range(FIRST_SEED, FIRST_SEED + STUDIES):
                cohort, truth = planted_study(controls, seed, **options)
                for method, q in q_values(cohort):
                    found = set(q.index[q < FALSE_DISCOVERY_RATE])
                    false = len(found - truth) / max(len(found), 1)
                    power = len(found & truth) / len(truth) if truth else np.nan
                    rows.append((scenario, method, false, power))
    studies = pd.DataFrame(rows, columns=["Planted", "method", "false", "power"])
    means = studies.groupby(["Planted", "method"], sort=False).mean()
    cells = means.apply(lambda row: "/".join(row.dropna().map("{:.0%}".format)), axis=1)
    return cells.unstack().loc[list(SCENARIOS), studies["method"].unique()].reset_index()

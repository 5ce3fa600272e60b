"""Cohorts with a few taxa of known effect, some of which nearly copy each other."""

import numpy as np
import pandas as pd

from microbiome_assets.checks.results import SIGNAL, Verdict
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples

GUILD = [f"guild{number}" for number in range(4)]


def planted_cohort(seed, name="planted", up=1.5, exposures=False):
    """`up`, `down` and the guild, among 60 taxa that are noise."""
    rng, label = np.random.default_rng(seed), pd.Series(np.arange(120) % 2)
    logs = pd.DataFrame(rng.normal(size=(120, 60))).rename(columns=str)
    logs["up"], logs["down"] = rng.normal(up * (label - 0.5)), rng.normal(1.5 * (0.5 - label))
    common = rng.normal(1.5 * (label - 0.5))
    logs[GUILD] = rng.normal(common[:, None], 0.2, (120, len(GUILD))) - 1
    diet = np.where(rng.random(120) < 0.1 + 0.6 * label, "rich", rng.choice(["lean", "mixed"], 120))
    variables = pd.DataFrame({"diet": diet, "up": rng.normal(size=120)})
    variables["sex"] = rng.choice([1.0, 2.0], 120)
    variables.loc[:1, "diet"] = None
    samples = Samples.of(np.exp(logs), variables if exposures else None, origin=name)
    return Cohort(name, samples, label)


def verdict_of(word=SIGNAL):
    return Verdict(verdict=[(word, "", "")], signal_tests=[], adjusted_scores=[])

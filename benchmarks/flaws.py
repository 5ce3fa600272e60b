"""Flaws (batches, storage time, depth, repeated people) or a signal are planted in 100 real
profiles of controls. The rules were developed on these same designs.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

import microbiome_assets as ma
from microbiome_assets.checks.results import SIGNAL
from microbiome_assets.evaluation.splits import shuffle_labels
from microbiome_assets.evaluation.verdicts import JudgedValidation
from microbiome_assets.parallel import parallel_map

SAMPLES, STUDIES, SHUFFLES = 100, 20, 200
LABEL = np.arange(SAMPLES) % 2
Study = tuple[np.ndarray, dict[str, np.ndarray]]
# From people's profiles to a study's table and its metadata columns.
Design = Callable[[np.random.Generator, np.ndarray], Study]


@cache
def _controls() -> pd.DataFrame:
    cohort = ma.load_example("crc.YachidaS_2019")
    shares = cohort.samples.relative[cohort.label == 0]
    return shares.loc[:, (shares > 0).mean() > 0.05]


def _shifted(
    rng: np.random.Generator, table: np.ndarray, rows: np.ndarray, size: float
) -> np.ndarray:
    """Each taxon multiplied by its own factor in some rows, as a kit or a disease does."""
    return table * np.exp(np.outer(rows, rng.normal(0, size, table.shape[1])))


def _sequenced(rng: np.random.Generator, table: np.ndarray, reads: np.ndarray) -> np.ndarray:
    return rng.multinomial(reads.astype(int), table / table.sum(axis=1, keepdims=True))


def _mostly_label(rng: np.random.Generator, agreement: float) -> np.ndarray:
    return LABEL ^ (rng.permutation(SAMPLES) >= agreement * SAMPLES)


def batch(
    rng: np.random.Generator, table: np.ndarray, agreement: float, size: float, name: str
) -> Study:
    site = _mostly_label(rng, agreement)
    columns = {"plate": rng.integers(4, size=SAMPLES), name: np.where(site, "A", "B")}
    return _shifted(rng, table, site, size), columns


def two_batches(
    rng: np.random.Generator, table: np.ndarray, agreement: float, size: float
) -> Study:
    table, columns = batch(rng, table, agreement, size, "centre")
    kit = _mostly_label(rng, agreement)
    return _shifted(rng, table, kit, size), columns | {"x1": np.where(kit, "P", "Q")}


def drift(rng: np.random.Generator, table: np.ndarray, gap: float, size: float) -> Study:
    days = rng.normal(gap * LABEL)
    return _shifted(rng, table, days, size), {"days_in_freezer": (300 + 60 * days).round()}


def depth(rng: np.random.Generator, table: np.ndarray, ratio: float) -> Study:
    reads = 1500 * ratio**LABEL * rng.lognormal(0, 0.4, SAMPLES)
    return _sequenced(rng, table, reads), {}


def repeats(rng: np.random.Generator, table: np.ndarray, each: int, noise: float) -> Study:
    person = 2 * (np.arange(SAMPLES) // (2 * each)) + LABEL
    table = table[person] * rng.lognormal(0, noise, (SAMPLES, _controls().shape[1]))
    return table * (rng.random(table.shape) > 0.1 * noise), {"code": person}


def plain(rng: np.random.Generator, table: np.ndarray) -> Study:
    """With the harmless columns of an ordinary study."""
    stage = np.where(LABEL, rng.choice(["I", "II", "III"], SAMPLES), "")
    columns = {"stage": stage, "age": (60 + 8 * rng.normal(0.6 * LABEL)).round()}
    columns |= {f"v{n}": rng.integers(2 + n, size=SAMPLES) for n in range(8)}
    return table, columns | {"f_test": rng.lognormal(2 * LABEL), "grp": LABEL}


FLAWED: dict[str, Design] = {
    **{
        f"{name} agrees with the label in {agreement:.0%}, effect {size}": partial(
            batch, agreement=agreement, size=size, name=name
        )
        for name, agreement in (("hospital", 1), ("x7", 1), ("hospital", 0.9), ("x7", 0.8))
        for size in (0.7, 2)
    },
    "two batches that each agree in 75%": partial(two_batches, agreement=0.75, size=2),
    **{f"storage time, {g} SD apart": partial(drift, gap=g, size=1) for g in (1, 2)},
    **{f"depth {r} times greater, in percent": partial(depth, ratio=r) for r in (2, 4, 20)},
    **{
        f"{each} samples a person, noise {noise}": partial(repeats, each=each, noise=noise)
        for each, noise in ((2, 1), (5, 1), (3, 3))
    },
}
SOUND: dict[str, Design] = {
    "stage, age, a test and ten more columns": plain,
    "a strong batch, balanced": partial(batch, agreement=0.5, size=2, name="hospital"),
    "a batch that agrees in 65%": partial(batch, agreement=0.65, size=1, name="hospital"),
    "a batch without effect that agrees in 85%": partial(batch, agreement=0.85, size=0, name="run"),
    "depth 1.3 times greater": partial(depth, ratio=1.3),
    "two samples a person": partial(repeats, each=2, noise=1),
}


def judged(make: Design, effect: float, seed: int) -> JudgedValidation:
    rng = np.random.default_rng(seed)
    people = rng.permutation(_controls().to_numpy())[:SAMPLES]
    table, columns = make(rng, _shifted(rng, people, LABEL, effect))
    ids = [f"S{number:03}" for number in range(SAMPLES)]
    percent = pd.DataFrame(100 * table / table.sum(axis=1, keepdims=True), ids, _controls().columns)
    metadata = pd.DataFrame({"dx": np.where(LABEL, "CRC", "healthy"), **columns}, ids)
    cohort = ma.Cohort.from_frames(percent, metadata, label="dx", case="CRC", control="healthy")
    return ma.validate(cohort, ma.Settings(repeats=2, seed=seed), ["ensemble"])


def _beats_chance(result: JudgedValidation) -> bool:
    return bool(result.validation_metrics.query("metric == 'auroc'")["low"].iloc[0] > 0.5)


def _judge_all(designs: dict[str, Design], effects: list[float]) -> list[JudgedValidation]:
    studies = [
        (make, effects[number % len(effects)], 1000 * place + number)
        for place, make in enumerate(designs.values())
        for number in range(STUDIES)
    ]
    return parallel_map(lambda study: judged(*study), studies)


def table() -> pd.DataFrame:
    """A flawed study fools us with `signal`. A sound one is doubted if it beats chance without."""
    warnings.simplefilter("ignore", UserWarning)
    _controls()
    flawed, sound = _judge_all(FLAWED, [0.0]), _judge_all(SOUND, [0.7, 1.2])
    fooled = sum(result.word == SIGNAL for result in flawed)
    doubted = sum(_beats_chance(result) and result.word != SIGNAL for result in sound)
    cohort, settings = ma.load_example("crc_speci.zeller"), ma.Settings(repeats=2)
    claims = parallel_map(
        lambda seed: ma.validate(shuffle_labels(cohort, seed), settings, ["ensemble"]),
        range(SHUFFLES),
    )
    claimed = sum(bool(result.inputs_with_signal) for result in claims)
    rows = [
        ("With a flaw and no signal", len(flawed), sum(map(_beats_chance, flawed)), fooled),
        ("Sound, with a signal", len(sound), sum(map(_beats_chance, sound)), doubted),
        ("Zeller, with shuffled labels", SHUFFLES, "", claimed),
    ]
    return pd.DataFrame(rows, columns=["Studies", "Number", "Score beats chance", "Wrong verdict"])

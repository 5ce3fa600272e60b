"""Flaws planted in real profiles of controls: how often we are fooled, and how often we doubt.

A flawed study has no disease signal, and fools us if its verdict is `signal`. A sound one has a
planted signal, and is doubted if its score beats chance and its verdict is another.
"""

import warnings
from collections.abc import Callable, Iterator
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


def lines() -> Iterator[str]:
    warnings.simplefilter("ignore", UserWarning)
    _controls()
    yield "| Study | Score beats chance | Wrong verdict |\n|---|---|---|"
    for title, kinds, effects in (("Fooled", FLAWED, [0.0]), ("Doubted", SOUND, [0.7, 1.2])):
        wrong = []
        for place, (name, make) in enumerate(kinds.items()):
            results = parallel_map(
                lambda n, make=make, place=place, effects=effects: judged(
                    make, effects[n % len(effects)], 1000 * place + n
                ),
                range(STUDIES),
            )
            passed = [_beats_chance(result) for result in results]
            own = [
                result.word == SIGNAL if kinds is FLAWED else beats and result.word != SIGNAL
                for result, beats in zip(results, passed, strict=True)
            ]
            wrong += own
            yield f"| {name} | {sum(passed)} of {STUDIES} | {sum(own)} |"
        yield f"| **{title}** | | **{np.mean(wrong):.1%}** of {len(wrong)} |"
    cohort, settings = ma.load_example("crc_speci.zeller"), ma.Settings(repeats=2)
    claims = parallel_map(
        lambda seed: ma.validate(shuffle_labels(cohort, seed), settings, ["ensemble"]),
        range(SHUFFLES),
    )
    claimed = sum(bool(result.inputs_with_signal) for result in claims)
    yield f"\nOf {SHUFFLES} shuffles of Zeller's labels, {claimed} claim a signal of any kind."


def main() -> None:
    for line in lines():
        print(line, flush=True)

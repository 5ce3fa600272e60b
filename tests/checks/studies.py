"""Small simulated studies with one flaw each, which go through the readers as a user's would."""

import warnings

import numpy as np
import pandas as pd

import microbiome_assets as ma

SIZE = 80
LABEL = np.arange(SIZE) % 2
TAXA = [f"Simgenus{number // 3:02} ficta{number:03}" for number in range(90)]


def people(seed=0):
    rng = np.random.default_rng(seed)
    table = rng.lognormal(np.linspace(2, -4, len(TAXA)), 1.2, (SIZE, len(TAXA)))
    return table * (rng.random(table.shape) < 0.8)


def shifted(table, rows, size=1.2, seed=1):
    factors = np.random.default_rng(seed).normal(0, size, table.shape[1])
    return table * np.exp(np.outer(rows, factors))


def by_class(cases, controls):
    return [
        np.resize(cases if status else controls, SIZE)[row // 2] for row, status in enumerate(LABEL)
    ]


def mostly_label(exceptions):
    return LABEL ^ (np.arange(SIZE) < exceptions)


def study(table, columns=(), ids=None, **keys):
    ids = [f"S{number:03}" for number in range(SIZE)] if ids is None else ids
    shares = pd.DataFrame(100 * table / table.sum(axis=1, keepdims=True), ids, TAXA)
    metadata = pd.DataFrame({"dx": np.where(LABEL, "CRC", "healthy"), **dict(columns)}, ids)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return ma.Cohort.from_frames(
            shares, metadata, label="dx", case="CRC", control="healthy", **keys
        )


def judged(cohort):
    return ma.validate(cohort, ma.Settings(repeats=1), ["ensemble"])

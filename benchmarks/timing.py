"""The yardstick, and the row that a timed benchmark yields."""

import os
import platform
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.cohorts import example


@dataclass(frozen=True)
class Row:
    """One timing. A missed aim, and a row that is not `for_manual`, go to standard error."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    aim: str = ""
    met: bool | None = None
    for_manual: bool = True


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of some runs. Warm up first where the work compiles."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


@cache
def yardstick() -> float:
    """Y: one 512-tree scikit-learn forest on 80 Spanish samples and their common species."""
    spain = example("pdac.spain")
    table = spain.samples.relative
    x, y = table.loc[:, (table > 0).mean() >= 0.1].to_numpy(), spain.label.to_numpy()
    forest = RandomForestClassifier(512, random_state=0)
    return cpu_seconds(lambda: forest.fit(x[:80], y[:80]).predict_proba(x[80:]), repeats=5)


def machine() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = named[1] if named else platform.machine()
    return f"On {os.cpu_count()} cores of {processor}, Y was {yardstick():.2f} s."


def table(rows: Sequence[Row]) -> pd.DataFrame:
    cells = {
        "Work": [row.work for row in rows],
        "Seconds": [_figure(row.seconds) for row in rows],
        "Y": [_figure(row.seconds / yardstick()) for row in rows],
        "Against": [
            f"{_figure(row.peer_seconds / row.seconds)}x {row.peer}" if row.peer_seconds else ""
            for row in rows
        ],
    }
    return pd.DataFrame({title: column for title, column in cells.items() if any(column)})


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"

"""Mediation of the 23 Spanish exposures with the 9 selected species, both ways."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.cohorts import example
from benchmarks.methods.peers import recorded, timed_in_r
from benchmarks.timing import Row, cpu_seconds, yardstick
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.stats.mediation import mediation_links


def rows() -> Iterator[Row]:
    spain = example("pdac.spain")
    seconds = cpu_seconds(lambda: mediation_links(spain, spain.samples.exposures, Settings()))
    x, m = spain.samples.exposures["diabetes"], spain.samples.relative.filter(like="omnicolens")
    # All 414 calls would take R half an hour, so it makes one.
    peer = timed_in_r(
        "mediation",
        pd.DataFrame({"x": x, "m": m.sum(axis=1), "y": spain.label}),
        "first <- lm(m ~ x, d); second <- lm(y ~ x + m, d)",
        'mediate(first, second, treat = "x", mediator = "m", boot = TRUE, sims = 1000)',
        share=414,
    ) or recorded("R mediation", 1740)
    yield Row(
        "Mediation, 414 tests",
        seconds,
        peer=peer.name,
        peer_seconds=peer.seconds,
        aim="under 4 Y",
        met=seconds < 4 * yardstick(),
    )

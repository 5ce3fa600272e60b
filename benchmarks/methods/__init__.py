"""Each method's CPU time on one thread, and how many times faster it is than its peer."""

from collections.abc import Iterator

from benchmarks.methods import exposure_forests, forest, mediation, mhtp, moco_gcn, workflow
from benchmarks.timing import Row


def rows() -> Iterator[Row]:
    for part in (forest, moco_gcn, mediation, exposure_forests, workflow, mhtp):
        yield from part.rows()

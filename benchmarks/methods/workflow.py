"""The first paper's whole workflow on Spain, on its published schedule."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cohorts import example
from benchmarks.methods.moco_gcn import as_published
from benchmarks.timing import Row, cpu_seconds, yardstick
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.audits.exposure_predictability import exposure_predictability
from microbiome_assets.evaluation.splits import make_folds
from microbiome_assets.evaluation.validation import cross_validate
from microbiome_assets.stats.mediation import mediation_links

# Four MOCO-GCN folds, 414 mediations and 2,300 forests with the original tools, in Y.
ORIGINAL_TOOLS = 6900


def rows() -> Iterator[Row]:
    spain, settings = example("pdac.spain"), Settings(repeats=1)
    models = {("moco_gcn", spain.samples.main_inputs): as_published()}

    def workflow() -> None:
        cross_validate(spain, models, make_folds(spain, settings))
        mediation_links(spain, spain.samples.exposures, settings)
        exposure_predictability(spain, settings)

    exposure_predictability(spain[np.arange(40)], settings, repeats=1)
    seconds, peer = cpu_seconds(workflow, repeats=1), ORIGINAL_TOOLS * yardstick()
    yield Row(
        "The first paper's workflow (the three rows above)",
        seconds,
        "the original tools, recorded",
        peer,
        "40x",
        peer >= 40 * seconds,
    )

"""The share that is scored, when each real cohort is altered in over 25 ways and given to a model
that never saw it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import alterations as altered
from benchmarks.cohorts import example
from microbiome_assets.checks.new_samples import TrainingSummary, screen
from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.errors import UserError
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.predictor import Predictor

_ALONE = 5


def table() -> pd.DataFrame:
    rows = []
    for predictor, profiles in _trials():
        for kind, name, change in _alterations(predictor, profiles):
            new = change(profiles)
            picks = [0] if "patient" in name else np.linspace(0, len(new) - 1, _ALONE, dtype=int)
            alone = np.mean([_passed(predictor.training, new.iloc[[at]]) for at in picks])
            rows.append((kind.title(), _passed(predictor.training, new) > 0, alone))
    shares = pd.DataFrame(rows, columns=["Alteration", "Tables", "Samples given alone"])
    return shares.groupby("Alteration", sort=False).mean().map("{:.0%}".format).reset_index()


def _alterations(
    predictor: Predictor, table: pd.DataFrame
) -> Iterator[tuple[str, str, altered.Alteration]]:
    yield from (("sound", name, change) for name, change in altered.SOUND.items())
    for name, change in altered.FLAWED.items():
        # A cut-off under the limit of detection is no flaw.
        if "cut-off" not in name or (change(table) > 0).sum().sum() < 0.9 * (table > 0).sum().sum():
            yield "flawed", name, change
    key = pd.Series(predictor.training.reliance, predictor.training.taxa).nlargest(20).index
    yield "flawed", "10 key taxa missing", lambda t: t.drop(columns=key[:10], errors="ignore")
    yield "flawed", "20 key taxa renamed", lambda t: t.rename(columns={k: f"new {k}" for k in key})
    if table.columns[0].startswith("Otu"):
        yield "flawed", "OTUs renumbered at random", partial(altered.renumbered, by_abundance=False)
        yield "flawed", "OTUs renumbered by size", partial(altered.renumbered, by_abundance=True)


def _trials() -> Iterator[tuple[Predictor, pd.DataFrame]]:
    """Each cohort under a model that never saw it."""
    for old, new in (("pdac.spain", "pdac.germany"), ("pdac.germany", "pdac.spain")):
        yield _trained(example(old)), example(new).samples.abundance
    for key in ("crc_16s.baxter", "crc_speci.zeller"):
        training, held_out = _split(example(key))
        yield _trained(training), held_out.abundance
    for key in EXAMPLES["crc"]:
        others = pool([example(other) for other in EXAMPLES["crc"] if other != key])
        yield _trained(others), example(key).samples.abundance


def _split(cohort: Cohort) -> tuple[Cohort, Samples]:
    is_new = np.arange(len(cohort)) % 3 == 0
    return cohort[~is_new], cohort.samples[is_new]


def _trained(cohort: Cohort) -> Predictor:
    return Predictor.of(Ensemble().fit(cohort.samples.view(MICROBIOME), cohort.label), cohort)


def _passed(training: TrainingSummary, table: pd.DataFrame) -> float:
    """The guards alone, without the readers, which refuse some of these tables first."""
    try:
        return float(np.mean([not fault for fault in screen(Samples.of(table), training).faults]))
    except UserError:
        return 0.0

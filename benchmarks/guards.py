"""How often `predict` scores an altered table of the real cohorts, and turns a sound one away."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import alterations as altered
from benchmarks.cohorts import example
from microbiome_assets.checks.new_samples import TrainingSummary, screen
from microbiome_assets.cohorts.cohort import Cohort, pool
from microbiome_assets.cohorts.examples.public import EXAMPLES
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.views import MARKERS, MICROBIOME, joined
from microbiome_assets.errors import UserError
from microbiome_assets.models.ensemble import Ensemble
from microbiome_assets.models.first_format import estimated_training
from microbiome_assets.models.predictor import Predictor

_ALONE = 5
Trial = tuple[str, Predictor, pd.DataFrame]


def main() -> None:
    print(summary(list(_trials())).to_string(float_format="{:.0%}".format))
    training, new = _split(example("crc_16s.baxter"))
    predictor, marker = (
        _trained(training, joined(MICROBIOME, MARKERS)),
        new.table(MARKERS).iloc[:, 0],
    )
    print("\nBaxter's FIT: the share of samples that is scored, by format 2 and by format 1")
    for name, change in (altered.SOUND_MARKERS | altered.FLAWED_MARKERS).items():
        values = change(marker).to_frame()
        scored = [_scored(p, new.abundance.loc[values.index], values) for p in _formats(predictor)]
        print(f"{name:30}", *(f"{share:5.0%}" for share in scored))


def summary(trials: list[Trial]) -> pd.DataFrame:
    """For each alteration, the share of tables, samples and lone samples let through."""
    rows = []
    for _, predictor, table in trials:
        for version, model in zip(("format 2", "format 1"), _formats(predictor), strict=True):
            for kind, name, change in _alterations(predictor, table):
                new = change(table)
                passed = _passed(model.training, new)
                picks = (
                    [0] if "patient" in name else np.linspace(0, len(new) - 1, _ALONE, dtype=int)
                )
                alone = np.mean([_passed(model.training, new.iloc[[at]]) for at in picks])
                rows.append((kind, name, version, passed > 0, passed, alone))
    columns = ["kind", "alteration", "format", "tables", "samples", "alone"]
    frame = pd.DataFrame(rows, columns=columns)
    frame = pd.concat([frame, frame.assign(alteration="ALL")])
    means = frame.groupby(columns[:3], sort=False).mean()
    return means.unstack(sort=False).swaplevel(axis=1).sort_index(axis=1, ascending=False)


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


def _trials() -> Iterator[Trial]:
    """Each cohort under a model that never saw it."""
    for old, new in (("pdac.spain", "pdac.germany"), ("pdac.germany", "pdac.spain")):
        yield new, _trained(example(old)), example(new).samples.abundance
    for key in ("crc_16s.baxter", "crc_speci.zeller"):
        training, held_out = _split(example(key))
        yield key, _trained(training), held_out.abundance
    for key in EXAMPLES["crc"]:
        others = pool([example(other) for other in EXAMPLES["crc"] if other != key])
        yield key, _trained(others), example(key).samples.abundance


def _split(cohort: Cohort) -> tuple[Cohort, Samples]:
    is_new = np.arange(len(cohort)) % 3 == 0
    return cohort[~is_new], cohort.samples[is_new]


def _trained(cohort: Cohort, inputs: str = MICROBIOME) -> Predictor:
    return Predictor.of(Ensemble().fit(cohort.samples.view(inputs), cohort.label), cohort)


def _formats(new: Predictor) -> list[Predictor]:
    estimate = estimated_training(new.models, new.explainer, new.ranges, new.genera)
    return [new, replace(new, training=estimate)]


def _passed(training: TrainingSummary, table: pd.DataFrame) -> float:
    """The guards alone, without the readers, which refuse some of these tables first."""
    try:
        return float(np.mean([not fault for fault in screen(Samples.of(table), training).faults]))
    except UserError:
        return 0.0


def _scored(predictor: Predictor, table: pd.DataFrame, metadata: pd.DataFrame) -> float:
    try:
        return float(predictor.predict(table, metadata, drivers=0)["probability"].notna().mean())
    except UserError:
        return 0.0

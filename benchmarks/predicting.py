"""Scoring many samples, and how many of the true drivers the screening of taxa finds."""

from collections.abc import Iterator
from copy import copy
from functools import partial

from benchmarks.cohorts import example
from benchmarks.timing import Row, cpu_seconds
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.evaluation.cross_cohort import train_pooled
from microbiome_assets.models.predictor import Predictor


def rows() -> Iterator[Row]:
    old = simulate_cohort(cases=100, controls=100, taxa=1000, effect=0.5).cohort
    new = simulate_cohort(cases=1000, controls=1000, taxa=1000, effect=0.5, seed=1).cohort.samples
    predictor = _trained(old)
    for drivers, title in ((0, "without drivers"), (5, "with drivers")):
        work = partial(predictor.predict, new.abundance, new.exposures, drivers=drivers)
        yield Row(f"predict, 2,000 simulated samples of 1,000 taxa, {title}", cpu_seconds(work, 1))

    predictor = _trained(example("pdac.spain"))
    model, exhaustive = predictor.models[MICROBIOME], copy(predictor.explainer)
    exhaustive.candidates = len(exhaustive.taxa_)
    samples = example("pdac.germany").samples[::4].view(MICROBIOME)
    screened, true = (
        explainer.explain(model, samples).groupby("sample_id").head(5)
        for explainer in (predictor.explainer, exhaustive)
    )
    found = len(screened.merge(true, on=["sample_id", "feature"])) / len(true)
    yield Row(
        f"Drivers of {len(samples)} German samples ({found:.0%} of the true top five)",
        cpu_seconds(lambda: predictor.explainer.explain(model, samples), 1),
        "trying every taxon",
        cpu_seconds(lambda: exhaustive.explain(model, samples), 1),
    )


def _trained(cohort: Cohort) -> Predictor:
    models = train_pooled([cohort], Settings())
    return Predictor.build({inputs: model for (_, inputs), model in models.items()}, cohort)

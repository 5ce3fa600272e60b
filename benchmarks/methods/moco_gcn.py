"""MOCO-GCN's speed on the Spanish cohort, against the authors' code."""

from collections.abc import Iterator

from benchmarks.cohorts import example
from benchmarks.timing import Row, cpu_seconds, yardstick
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.splits import make_folds
from microbiome_assets.evaluation.validation import cross_validate
from microbiome_assets.models.moco_gcn import MocoGCN

# Their four folds of 2,200 epochs on 125 species, in Y.
AUTHORS_CODE = 425


def as_published() -> MocoGCN:
    """The paper's inputs and schedule, with the species chosen inside each fold."""
    return MocoGCN(schedule="published", scaling="raw", min_prevalence=0, max_p=0.05)


def rows() -> Iterator[Row]:
    spain = example("pdac.spain")
    folds = make_folds(spain, Settings(repeats=1))
    key = ("moco_gcn", spain.samples.main_inputs)
    cross_validate(spain, {key: MocoGCN()}, folds[:1])
    for name, model, most, repeats in (
        ("default", MocoGCN(), 10, 3),
        ("as published", as_published(), 53, 1),
    ):
        seconds = cpu_seconds(lambda m=model: cross_validate(spain, {key: m}, folds), repeats)
        yield Row(
            f"MOCO-GCN, four Spanish folds, {name}",
            seconds,
            "the authors' code, recorded",
            AUTHORS_CODE * yardstick(),
            f"at most {most} Y",
            seconds <= most * yardstick(),
        )

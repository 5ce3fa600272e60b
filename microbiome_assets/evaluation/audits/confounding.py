"""How much of the difference between cases and controls is left once exposures are matched."""

from collections.abc import Mapping, Sequence

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.evaluation.audits.abundance_forest import FOLDS, forest_auroc
from microbiome_assets.evaluation.results import Confounding
from microbiome_assets.evaluation.splits import Subjects, id_order, make_folds
from microbiome_assets.stats.differential import compare_taxa
from microbiome_assets.stats.diversity import diversity
from microbiome_assets.stats.matching import build_subcohorts

# Above this many samples, another split hardly moves the AUROC, and costs minutes.
_LARGE_SUBCOHORT = 1000
_LEVELS = {"taxa_p_001": 0.001, "taxa_p_01": 0.01, "taxa_p_05": 0.05}


def confounding(
    cohort: Cohort,
    exposures: pd.DataFrame,
    settings: Settings,
    subcohorts: Mapping[str, Sequence[str]] | None = None,
) -> Confounding:
    """Compare diversity, differential abundance and forest AUROC between subcohorts.

    This is Figure 1 of the MOCO-GCN paper. A subcohort with fewer than two subjects in a class
    has no rows, so the tables are empty where nothing can be matched.

    Args:
        exposures: The imputed exposures, on which the subcohorts are built.
        subcohorts: Sample ids by subcohort, to use instead. Ids not in the cohort are passed over.

    Returns:
        confounding, a row a subcohort; subcohort_samples and subcohort_taxa, for its figures.
    """
    compared = []
    for name, ids in (subcohorts or build_subcohorts(cohort, exposures, settings)).items():
        part = cohort[cohort.samples.ids.astype(str).isin([str(sample) for sample in ids])]
        if Subjects(part.samples.groups).in_smaller_class(part.label.to_numpy()) >= 2:
            compared.append(_compare_classes(name, part[id_order(part.samples.ids)], settings))
    return Confounding.stacked(compared)


def _compare_classes(name: str, cohort: Cohort, settings: Settings) -> Confounding:
    samples, label = cohort.samples, cohort.label.to_numpy()
    diversities, taxa = diversity(cohort, settings), compare_taxa(cohort)
    p = diversities.diversity.set_index("measure")["p"]
    repeats = 1 if len(cohort) > _LARGE_SUBCOHORT else settings.repeats
    folds = make_folds(cohort, settings.model_copy(update={"folds": FOLDS, "repeats": repeats}))
    summary = {
        "subcohort": name,
        "cases": label.sum(),
        "controls": len(label) - label.sum(),
        "permanova_p": p["bray_curtis"],
        "shannon_p": p["shannon"],
        **{column: (taxa["p"] < level).sum() for column, level in _LEVELS.items()},
        **forest_auroc(samples.relative.to_numpy(), label, samples.groups, folds, settings.seed),
    }
    return Confounding(
        confounding=[summary],
        subcohort_samples=diversities.sample_diversity.assign(subcohort=name),
        subcohort_taxa=taxa.assign(subcohort=name),
    )

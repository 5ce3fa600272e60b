"""A methods text to paste into a paper, from the settings and tables of the analysis itself."""

from collections.abc import Iterator

from microbiome_assets.checks.results import PooledCohorts
from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.views import MICROBIOME, measured_in, views_of
from microbiome_assets.evaluation import resampling
from microbiome_assets.evaluation.audits import abundance_forest
from microbiome_assets.evaluation.pooled import MOST_POOLED_FITS
from microbiome_assets.evaluation.results import (
    Ablation,
    Confounding,
    ExposurePredictability,
    LeakageAudit,
    MethodComparison,
    SelectedCovariates,
    Validation,
)
from microbiome_assets.models.registry import FURTHER_VIEWS, HEADLINE_MODEL, MODELS
from microbiome_assets.reports import wording
from microbiome_assets.reports.lineages import lacks_taxa, of_its_features
from microbiome_assets.reports.page import Point
from microbiome_assets.reports.scores import (
    class_sizes,
    headline,
    inputs_of,
    sets_threshold,
    where,
)
from microbiome_assets.reports.sections.verdicts import VERDICT_METHOD
from microbiome_assets.reports.wording import counted, listed, percent
from microbiome_assets.stats import mediation_effects
from microbiome_assets.stats.mediation import links as mediation
from microbiome_assets.stats.results import (
    AdjustedAbundance,
    Cooccurrence,
    DifferentialAbundance,
    Diversity,
    ExposureNetwork,
    Mediation,
    MetaAnalysis,
)
from microbiome_assets.tables import AnyTables, Table

_NORMALISATIONS = {
    "relative": "relative abundances",
    "log": "log relative abundances",
    "clr": "centred log-ratios",
    "css": "abundances normalised by cumulative sum scaling",
    "tmm": "abundances normalised by the trimmed mean of M-values",
}


def cross_validation_evidence(scores: Validation) -> str:
    """What a cross-validated interval rests on, and what it does not cover."""
    cases, controls = class_sizes(scores.predictions)
    trained = where(scores.predictions, inputs=MICROBIOME)["sample_id"].nunique()
    fewer = f" Only the {trained:,} with taxa trained them." * (0 < trained < cases + controls)
    return (
        f"It rests on {counted(cases, 'case')} and {counted(controls, 'control')}, each scored by "
        f"models that never saw them.{fewer} Another hospital or laboratory can give a different "
        "score."
    )


def cohort_methods(tables: AnyTables, settings: Settings) -> list[Point]:
    """Paragraphs on those analyses whose tables are present."""
    scores = Validation.of(tables)
    return [
        Point("Models.", " ".join(_models(scores, settings))),
        Point("Validation.", _cross_validation(scores, settings)),
        Point("Verdict.", VERDICT_METHOD),
        Point("Statistics.", " ".join(_statistics(tables, settings))),
        Point("Further analyses.", of_its_features(" ".join(_further(tables)), tables)),
    ]


def dataset_methods(
    tables: AnyTables, scores: Validation, cohorts: int, settings: Settings
) -> list[Point]:
    """Paragraphs on a dataset, whose headline `scores` are of one cohort or of left-out ones."""
    validation = (
        _cross_validation(scores, settings)
        if cohorts == 1
        else _transfer(cohorts, settings, tables)
    )
    pooling = (
        "Each feature's difference between cases and controls was measured in each cohort as "
        "Hedges' g of its log abundance, adjusted for the cohort's covariates if it has any and "
        "otherwise on one sample per subject, and pooled with random effects "
        "(Paule and Mandel's variance). P-values were adjusted by Benjamini and Hochberg's method."
    )
    if (pooled := PooledCohorts.of(tables)) and pooled.rank:
        settings = settings.model_copy(update={"rank": pooled.rank})
    return [
        Point("Models.", " ".join(_models(scores, settings))),
        Point("Validation.", validation),
        Point("Verdict.", VERDICT_METHOD),
        Point("Meta-analysis.", pooling * MetaAnalysis.meta_analysis.is_in(tables)),
    ]


def _models(scores: Validation, settings: Settings) -> Iterator[str]:
    metrics = scores.validation_metrics
    if metrics.empty:
        return
    main, models = headline(metrics)["model"], list(metrics["model"].unique())
    others = [wording.model_name(model) for model in models if model != main]
    measured = measured_in(headline(metrics)["inputs"])
    if MICROBIOME in measured:
        yield (
            f"Taxa were summed to {settings.rank} level."
            if settings.rank
            else "Taxa were used at the table's finest rank."
        )
    yield f"The model reported ({wording.model_name(main)}) was fixed in advance" + (
        f", and compared with {listed(others, 30)}." if others else "."
    )
    described = {
        name: model.method.format(settings=settings)
        for name, model in MODELS.items()
        if name in models and model.method
    }
    # The registry's sentences are about taxa.
    described = described if MICROBIOME in measured else {}
    if HEADLINE_MODEL in described:
        yield described.pop(HEADLINE_MODEL)
    if further := [view for view in measured if view != MICROBIOME]:
        yield FURTHER_VIEWS.format(views=listed(further, 30))
    if sets_threshold(main):
        yield (
            f"Its threshold was set for {percent(settings.specificity)} specificity, on scores "
            "that the training controls got from fits that had not seen them."
        )
    if models != [HEADLINE_MODEL] and MICROBIOME in measured:
        yield (
            f"{'The other' if HEADLINE_MODEL in models else 'All'} models took the taxa found in "
            f"at least {percent(settings.min_prevalence)} of the training samples, as "
            f"{_NORMALISATIONS[settings.normalisation]}."
        )
    yield from described.values()
    if any(measured_in(inputs) != views_of(inputs) for inputs in inputs_of(metrics)):
        yield (
            "Missing exposures were imputed by missForest, from the other exposures and without "
            "the diagnosis, and a missing marker took the training median. A variable that gave "
            "the diagnosis away in the training samples, by its values or by being missing, was "
            "kept out of that fit."
        )


def _cross_validation(scores: Validation, settings: Settings) -> str:
    predictions = scores.predictions
    repeats, folds = predictions["repeat"].nunique(), predictions["fold"].nunique()
    return (
        f"Performance was estimated by {counted(repeats, 'repeat')} of stratified {folds}-fold "
        f"cross-validation (seed {settings.seed}), with the same folds for every model and all "
        "samples of a subject in one fold. Imputation, filtering, scaling, selection, calibration "
        "and the threshold were fitted on the training part of each fold alone. Metrics and curves "
        "were computed in each fold and then averaged. "
        + _intervals(
            f", with the variance multiplied by {resampling.CROSS_VALIDATION_VARIANCE:g} because "
            "the folds share training samples"
        )
    )


def _transfer(cohorts: int, settings: Settings, tables: AnyTables) -> str:
    joined = (
        "the views that they share, joined by their features' names"
        if lacks_taxa(tables)
        else "the union of their taxa, with an absent taxon as zero"
    )
    turns = (
        "Each cohort was left out in turn"
        if cohorts <= MOST_POOLED_FITS
        else f"The cohorts were dealt into {MOST_POOLED_FITS} groups. Each group was "
        "left out in turn"
    )
    return (
        f"{turns}, and scored by a model trained on the rest (seed {settings.seed}), on "
        f"{joined}, and on the clinical variables that they "
        "share. In training, each cohort's classes were weighted to the overall share of cases. "
        "People in several cohorts were recognised by their profiles, and were never on both "
        "sides. A test cohort's own labels were used to hide from the model any variable that "
        "gave them away, by its values or by being missing. Nothing else was fitted or tuned on "
        "the left-out samples, and metrics were averaged with equal weight for each cohort. Each "
        "cohort's own model was also applied, frozen, to every other cohort. "
        + _intervals(", widened as for cross-validation where cohorts are averaged")
    )


def _intervals(widening: str) -> str:
    return (
        f"The 95% intervals come from {resampling.RESAMPLES:,} resamples of subjects{widening}; "
        "they are Wilson intervals for metrics, and t intervals on the same resamples for paired "
        "differences."
    )


def _statistics(tables: AnyTables, settings: Settings) -> Iterator[str]:
    own = AdjustedAbundance.adjusted_covariates.or_empty(tables)["covariate"]
    names = dict.fromkeys([*own, *settings.covariates])
    adjusted = f", adjusted for {listed(names, 30)}" if names else ""
    taxa = DifferentialAbundance.differential_abundance
    sentences = {
        taxa: "Taxa were compared by Wilcoxon's rank-sum test and the generalized fold change, "
        "and also by "
        + "a zero-inflated beta-binomial model (ZIBB) and " * ("zibb_p" in taxa.or_empty(tables))
        + f"moment-corrected correlation (MCC){adjusted}.",
        Diversity.diversity: "Shannon diversity was compared by Wilcoxon's test, and Bray-Curtis "
        "dissimilarities by PERMANOVA.",
        Mediation.mediation_results: "Mediation was tested in both directions between the "
        "exposures and the taxa correlated with the diagnosis (Spearman, q < 0.05, at most "
        f"{mediation.MOST_TAXA}){adjusted}. A link needed both steps to be significant, that "
        "between exposure and taxon in the controls as well as in all samples. Effects are from a "
        f"{settings.mediation_outcome} outcome model "
        f"{'with' if settings.mediation_interaction else 'without'} interaction, and "
        f"{mediation_effects.RESAMPLES:,} bootstrap resamples.",
        SelectedCovariates.selected_covariates: "Covariates were selected by Bayesian sparse "
        "mediation between a cross-fitted microbiome risk score and the diagnosis.",
        ExposureNetwork.exposure_network: "Exposures and taxa were related by Spearman's "
        "correlation, leaving out pairs that rest on very few samples.",
        Cooccurrence.module_status: "Modules of taxa were found by WGCNA on log abundances, with "
        "topological overlap and a dynamic tree cut.",
    }
    if present := _with_rows(sentences, tables):
        yield "These tests used the whole cohort, with one sample per subject, and fed no model."
        yield from present
        yield "Each q is a p-value adjusted by Benjamini and Hochberg's method."


def _further(tables: AnyTables) -> list[str]:
    sentences = {
        Ablation.ablation: "The ablation ranked features by the rise in MOCO-GCN's held-out Brier "
        "score when one feature at a time was set to its training mean.",
        Confounding.confounding: "Matched and unmatched subcohorts were "
        + (
            "those listed in the cohort's manifest."
            if len(CheckedCohort.listed_subcohorts.or_empty(tables))
            else "built by optimal assignment of cases to controls on their exposures."
        ),
        ExposurePredictability.exposure_predictability: "Each binary exposure was predicted from "
        f"the taxa by random forests in repeated {abundance_forest.FOLDS}-fold cross-validation, "
        "and compared with the same on shuffled values.",
        MethodComparison.method_comparison: "Other methods were compared on the folds of the main "
        "validation.",
        LeakageAudit.leakage_audit: "The leakage audit repeated the validation with taxa selected "
        "(Wilcoxon, p < 0.05) within each fold, on all samples, and on all samples with the "
        "training epoch chosen on the test fold, each on real and on shuffled labels.",
    }
    return _with_rows(sentences, tables)


def _with_rows(sentences: dict[Table, str], tables: AnyTables) -> list[str]:
    """The sentences of the analyses that were made and have something to show."""
    return [sentence for table, sentence in sentences.items() if len(table.or_empty(tables))]

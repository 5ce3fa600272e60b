"""AUC over five repeats of five (Baxter, without FIT) or ten (Zeller) folds, with 95% intervals.
The benchmark also draws the figure.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd
from matplotlib import rc_context
from sklearn.model_selection import cross_val_score

from benchmarks.cohorts import example
from benchmarks.manual import DOCS, span, with_interval
from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.taxa.lineages import at_rank
from microbiome_assets.cohorts.views import BOTH_VIEWS, MICROBIOME
from microbiome_assets.evaluation.clinical_mediation import clinical_mediation
from microbiome_assets.evaluation.metrics import summarise
from microbiome_assets.evaluation.splits import make_folds, shuffle_labels
from microbiome_assets.evaluation.validation import cross_validate
from microbiome_assets.models.aucrf import AUCRF
from microbiome_assets.models.forest import ForestClassifier
from microbiome_assets.models.imputation import impute_variables
from microbiome_assets.models.mhtp import MHTP
from microbiome_assets.models.registry import make_model
from microbiome_assets.reports.curves import roc_curve
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.stats.inputs.taxa import log_abundance

FIGURE = DOCS / "images" / "mhtp-zeller.png"
# By model, the published AUC.
BAXTER = {
    "zibb_rf": "0.777",
    "zibb_bart": "0.782",
    "aucrf_zibb_rf": "0.804",
    "aucrf_zibb_bart": "0.802",
    "mhtp_rf": "0.867",
    "mhtp_bart": "0.882",
    "mhtp_hfe_rf": "Lower",
}
ZELLER = {"mhtp_rf": "0.91", "mhtp_hfe_rf": "Lower"}
CUSTOMARY = {"auc_tolerance": 0.0, "max_p": 0.05, "min_inclusion": 0.5}
NORMALISATIONS = ("log", "clr", "css", "tmm")
SHUFFLES = 5
Results = Iterator[tuple[str, object, object]]


def strict_predictions(cohort: Cohort, settings: Settings, names: Iterable[str]) -> pd.DataFrame:
    """Of the named models, and of MHTP with customary cut-offs and on genera."""
    models = {(name, BOTH_VIEWS): make_model(name, settings) for name in names}
    models["customary", BOTH_VIEWS] = MHTP(**CUSTOMARY)
    folds = make_folds(cohort, settings)
    genera, lineages = at_rank(cohort.samples.abundance, cohort.samples.lineages, "genus")
    samples = replace(cohort.samples.with_tables({MICROBIOME: genera}), lineages=lineages)
    by_genus = cross_validate(
        replace(cohort, samples=samples), {("genera", BOTH_VIEWS): MHTP()}, folds
    )
    return pd.concat([cross_validate(cohort, models, folds), by_genus], ignore_index=True)


def aucs(predictions: pd.DataFrame) -> pd.DataFrame:
    return summarise(predictions).query("metric == 'auroc'").set_index("model")


def leaky_auc(cohort: Cohort, settings: Settings) -> float:
    """A forest's cross-validated AUC after AUCRF has chosen its taxa on all samples."""
    label = cohort.label.to_numpy()
    x = AUCRF().fit_transform(cohort.samples.relative.to_numpy(), label)
    folds = [(fold.train, fold.test) for fold in make_folds(cohort, settings)]
    forest = ForestClassifier(random_state=settings.seed)
    return cross_val_score(forest, x, label, cv=folds, scoring="roc_auc").mean()


def draw_roc(predictions: pd.DataFrame) -> None:
    lines = {
        ("mhtp_rf", BOTH_VIEWS): ("MHTP", {"color": canvas.BLUE}),
        ("random_forest", MICROBIOME): ("Forest, microbiome", {"color": canvas.RED, "ls": "--"}),
    }
    parts = predictions.groupby(["model", "inputs"])
    with rc_context(canvas.STYLE):
        figure, axes = canvas.plain_plot("1 - specificity", "Sensitivity", list(lines.values()))
        for key, (_, look) in lines.items():
            x, y, low, high = roc_curve(parts.get_group(key)).to_numpy().T
            axes.plot([0, *x], [0, *y], **look)
            axes.fill_between(x, low, high, color=look["color"], alpha=0.12, lw=0)
        axes.plot([0, 1], [0, 1], color=canvas.GREY, lw=0.6)
        FIGURE.parent.mkdir(exist_ok=True)
        figure.savefig(FIGURE, dpi=130)


def shared_results(
    cohort: Cohort, settings: Settings, predictions: pd.DataFrame, published: dict[str, str]
) -> Results:
    area = aucs(predictions)
    for name, theirs in published.items():
        yield f"`{name}`", theirs, with_interval(area.loc[name], 3)
    yield "`mhtp_rf`, customary cut-offs", "", f"{area.value['customary']:.3f}"
    yield "`mhtp_rf`, genera", "", f"{area.value['genera']:.3f}"
    shuffled = [leaky_auc(shuffle_labels(cohort, seed), settings) for seed in range(SHUFFLES)]
    leaky = f"{leaky_auc(cohort, settings):.2f} / {sum(shuffled) / SHUFFLES:.2f}"
    yield "leaky AUCRF, real / shuffled labels", "", leaky


def covariates(cohort: Cohort, settings: Settings) -> str:
    exposures = impute_variables(cohort.samples, settings.seed).exposures
    found = clinical_mediation(cohort, exposures, settings).selected_covariates
    return ", ".join(found["variable"][found["selected"]]) or "None"


def baxter() -> Results:
    cohort, settings = example("crc_16s.baxter"), Settings(folds=5)
    yield from shared_results(
        cohort, settings, strict_predictions(cohort, settings, BAXTER), BAXTER
    )
    models = {(name, BOTH_VIEWS): MHTP(normalisation=name) for name in NORMALISATIONS}
    scores = aucs(cross_validate(cohort, models, make_folds(cohort, settings)))
    yield "`mhtp_rf`, other normalisations", "No change", span(scores["value"], 3)
    yield "mediators", "Ethnicity, smoking, BMI, gender, weight", covariates(cohort, settings)


def zeller() -> Results:
    cohort, settings = example("crc_speci.zeller"), Settings(folds=10)
    predictions = strict_predictions(cohort, settings, ZELLER)
    yield from shared_results(cohort, settings, predictions, ZELLER)
    forest = {("random_forest", MICROBIOME): make_model("random_forest", settings)}
    draw_roc(pd.concat([predictions, cross_validate(cohort, forest, make_folds(cohort, settings))]))
    yield "mediators", "None", covariates(cohort, settings)
    shares = cohort.samples.relative
    aucrf = AUCRF().fit(shares, cohort.label)
    yield "species that AUCRF keeps", 15, aucrf.size_
    ranked = enumerate(shares.columns[aucrf.order_], start=1)
    fragilis = {taxon: str(rank) for rank, taxon in ranked if "Bacteroides fragilis" in taxon}
    yield "its ranks of two *Bacteroides fragilis*", "A top feature", ", ".join(fragilis.values())
    common = shares.loc[:, (shares > 0).mean() >= settings.min_prevalence]
    logs = pd.DataFrame(log_abundance(common.to_numpy()), columns=common.columns)
    closest = max(logs.drop(columns=taxon).corrwith(logs[taxon]).abs().max() for taxon in fragilis)
    yield "their strongest correlation with a taxon", "0.5 or more", f"{closest:.2f}"


def table() -> pd.DataFrame:
    rows = [
        (f"{name}, {result}", *figures)
        for name, results in (("Baxter", baxter()), ("Zeller", zeller()))
        for result, *figures in results
    ]
    return pd.DataFrame(rows, columns=["Result", "Paper", "Here"])

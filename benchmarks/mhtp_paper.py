"""The MHTP paper's results on real cohorts, with every step refitted inside each fold."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from sklearn.model_selection import cross_val_score

from benchmarks.cohorts import example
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
from microbiome_assets.models.hfe import HFE
from microbiome_assets.models.imputation import impute_variables
from microbiome_assets.models.mhtp import MHTP
from microbiome_assets.models.registry import make_model
from microbiome_assets.reports import canvas
from microbiome_assets.reports.curves import roc_curve
from microbiome_assets.reports.export import markdown_table
from microbiome_assets.stats.cooccurrence import cooccurrence_network
from microbiome_assets.stats.differential import compare_taxa
from microbiome_assets.stats.mcc import mcc
from microbiome_assets.stats.taxon_tables import log_abundance

FIGURE = Path(__file__).parents[1] / "docs" / "images" / "mhtp-zeller.png"
SETTINGS = {"crc_16s.baxter": Settings(folds=5), "crc_speci.zeller": Settings(folds=10)}
ROWS = {
    "crc_16s.baxter": ("zibb_rf", "zibb_bart", "aucrf_zibb_rf", "aucrf_zibb_bart", "mhtp_bart"),
    "crc_speci.zeller": ("aucrf_zibb_rf",),
}
CUSTOMARY = {"auc_tolerance": 0.0, "max_p": 0.05, "min_inclusion": 0.5}
# The paper compares them on its first cohort.
NORMALISATIONS = {"baxter": ("log", "clr", "css", "tmm")}


def strict_predictions(cohort: Cohort, settings: Settings, names: tuple[str, ...]) -> pd.DataFrame:
    names = (*names, "mhtp_rf", "mhtp_hfe_rf", "random_forest")
    models = {(name, BOTH_VIEWS): make_model(name, settings) for name in names}
    models["random_forest", MICROBIOME] = make_model("random_forest", settings)
    models["mhtp_rf, customary cut-offs", BOTH_VIEWS] = MHTP(**CUSTOMARY)
    for method in NORMALISATIONS.get(cohort.name, ()):
        models[f"mhtp_rf, {method}", BOTH_VIEWS] = MHTP(normalisation=method)
    folds = make_folds(cohort, settings)
    genera, lineages = at_rank(cohort.samples.abundance, cohort.samples.lineages, "genus")
    samples = replace(cohort.samples.with_tables({MICROBIOME: genera}), lineages=lineages)
    by_genus = replace(cohort, samples=samples)
    genus_models = {
        ("mhtp_rf, genus", BOTH_VIEWS): MHTP(),
        ("random_forest, genus", MICROBIOME): make_model("random_forest", settings),
    }
    parts = cross_validate(cohort, models, folds), cross_validate(by_genus, genus_models, folds)
    predictions = pd.concat(parts, ignore_index=True)
    return predictions.assign(call=predictions["probability"] >= 0.5)


def score_table(predictions: pd.DataFrame) -> pd.DataFrame:
    metrics = summarise(predictions).set_index(["metric", "model", "inputs"])
    auc, accuracy, mse = (metrics.xs(name) for name in ("auroc", "accuracy", "brier"))
    table = auc.rename(columns={"value": "AUC"})
    return table.assign(accuracy=accuracy["value"], MSE=mse["value"]).reset_index()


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


def fragilis(cohort: Cohort, settings: Settings) -> pd.DataFrame:
    """What each method says of the features that are named Bacteroides fragilis."""
    table, label = cohort.samples.relative, cohort.label
    named = table.columns[table.columns.str.contains("Bacteroides fragilis")]
    training = [cohort[fold.train] for fold in make_folds(cohort, settings)]
    fits = [MHTP(mediators=False, **CUSTOMARY).fit(part.samples, part.label) for part in training]
    network = cooccurrence_network(cohort, settings)
    modules = network["taxon_modules"].merge(network["module_status"], how="left", on="module")
    modules = modules.set_index("taxon")
    order = table.columns[AUCRF().fit(table, label).order_].tolist()
    logs = pd.DataFrame(log_abundance(table[modules.index].to_numpy()), columns=modules.index)
    columns = {
        "Wilcoxon p": compare_taxa(cohort).set_index("taxon")["p"],
        "MCC p": mcc(table[named], label)["p"].set_axis(named),
        "AUCRF rank": {taxon: order.index(taxon) + 1 for taxon in named},
        "share of folds": {t: sum(t in fit.features_ for fit in fits) / len(fits) for t in named},
        "strongest partner r": {
            t: logs.drop(columns=t).corrwith(logs[t]).abs().max() for t in named
        },
        **{f"module {name}": modules[name] for name in ("size", "r", "p")},
    }
    return pd.DataFrame(columns).loc[named].reset_index(names="taxon")


def main() -> None:
    for key, settings in SETTINGS.items():
        cohort = example(key)
        predictions = strict_predictions(cohort, settings, ROWS[key])
        print(f"### {key}\n\n{markdown_table(score_table(predictions))}\n")
        exposures = impute_variables(cohort.samples, settings.seed).exposures
        covariates = clinical_mediation(cohort, exposures, settings)["selected_covariates"]
        print(markdown_table(covariates.head(6).iloc[:, :5]), end="\n\n")
        kept = HFE().fit(cohort.samples, cohort.label).features_
        aucrf = AUCRF().fit(cohort.samples.relative, cohort.label)
        print(f"On all samples HFE keeps {len(kept)} features and AUCRF {aucrf.size_}.")
        shuffled = [leaky_auc(shuffle_labels(cohort, seed), settings) for seed in range(5)]
        print(
            f"With AUCRF on all samples, a forest's cross-validated AUC is "
            f"{leaky_auc(cohort, settings):.3f}, and {sum(shuffled) / 5:.3f} on shuffled labels.\n"
        )
        if key == "crc_speci.zeller":
            draw_roc(predictions)
            print(markdown_table(fragilis(cohort, settings)), flush=True)


if __name__ == "__main__":
    main()

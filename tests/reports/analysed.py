"""The tables of real analyses of small simulated cohorts, each made once."""

from dataclasses import replace
from functools import cache

import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.settings import Settings
from microbiome_assets.cohorts.simulation import simulate_cohort
from microbiome_assets.cohorts.views import MARKERS
from microbiome_assets.evaluation.audits.ablation import ablation
from microbiome_assets.evaluation.audits.comparison import method_comparison
from microbiome_assets.evaluation.audits.confounding import confounding
from microbiome_assets.evaluation.audits.exposure_predictability import exposure_predictability
from microbiome_assets.evaluation.audits.graph_sensitivity import graph_sensitivity
from microbiome_assets.evaluation.audits.leakage import leakage_audit
from microbiome_assets.evaluation.biomarkers import biomarkers, dataset_biomarkers
from microbiome_assets.evaluation.clinical_mediation import clinical_mediation
from microbiome_assets.evaluation.cross_cohort import cross_cohort
from microbiome_assets.evaluation.panels import dataset_panel, panel
from microbiome_assets.evaluation.participants.subgroups import (
    dataset_subgroup_metrics,
    subgroup_metrics,
)
from microbiome_assets.evaluation.participants.summary import participants
from microbiome_assets.evaluation.participants.traits import joined, traits_of
from microbiome_assets.evaluation.predictions import fit_models
from microbiome_assets.evaluation.results import Validation
from microbiome_assets.evaluation.validation import make_models, validate
from microbiome_assets.evaluation.verdicts import cohort_verdict
from microbiome_assets.models.imputation import impute_variables
from microbiome_assets.stats.adjusted import adjusted_abundance
from microbiome_assets.stats.adjusted.agreement import method_agreement
from microbiome_assets.stats.cooccurrence import cooccurrence_network
from microbiome_assets.stats.differential import differential_abundance
from microbiome_assets.stats.diversity import diversity
from microbiome_assets.stats.exposure_network import exposure_network
from microbiome_assets.stats.mediation import mediation_links
from microbiome_assets.stats.meta_analysis import meta_analysis
from microbiome_assets.stats.results import DifferentialAbundance
from microbiome_assets.stats.study_checks import study_findings
from tests.evaluation.planted import verdict_of

SETTINGS = Settings(repeats=1, folds=2)
# Markup, mathtext, a formula, a control character and another script, at length.
AWKWARD = "=<b>$\\oops{$ & \x01菌 Candidatus Methanomassiliicoccus intestinalis"


def awkward_cohort():
    """A signal, a mediator and two guilds of taxa, all under names that could break something."""
    cohort = simulate_cohort(taxa=30, effect=2.5, mediator=True, seed=1).cohort
    samples = cohort.samples
    own = samples.abundance
    guilds = [own.iloc[:, n % 2] * (5 + own.iloc[:, 2 + n] % 3) + n for n in range(28)]
    table = pd.concat([own, *guilds], axis=1, ignore_index=True)
    table = table.rename(columns=lambda n: f"{AWKWARD} [otu_{n:03d}]")
    exposures = samples.exposures.add_prefix("@<i>$x^$ ")
    return replace(cohort, samples=Samples.of(table, exposures, samples.table(MARKERS)))


def _bare(cohort, taxa):
    return Cohort("bare", Samples.of(cohort.samples.abundance.iloc[:, :taxa]), cohort.label)


COHORTS = {
    "awkward": awkward_cohort,
    "null": lambda: simulate_cohort(cases=30, controls=30, taxa=20, effect=0).cohort,
    "tiny": lambda: simulate_cohort(cases=3, controls=3, taxa=10).cohort,
    "one_taxon": lambda: _bare(simulate_cohort(cases=8, controls=8, taxa=10).cohort, 1),
}


def checked(cohort):
    covariables = cohort.samples.exposures.filter(["age"])
    findings = pd.DataFrame(study_findings(cohort, covariables))
    samples = pd.DataFrame({"label": cohort.label, "group": cohort.samples.groups})
    return {
        "checked_cohort": samples.rename_axis("sample_id").reset_index(),
        "findings": findings,
        "excluded_samples": pd.DataFrame({"sample_id": [AWKWARD], "reason": ["no diagnosis"]}),
    }


@cache
def cohort_tables(name):
    cohort = COHORTS[name]()
    exposures = impute_variables(cohort.samples, 0).exposures
    tables = checked(cohort) | validate(cohort, SETTINGS, ["ensemble", "random_forest"])
    for analysis in (diversity, cooccurrence_network):
        tables |= analysis(cohort, SETTINGS)
    tables |= participants(traits_of(cohort))
    tables |= subgroup_metrics(traits_of(cohort), tables["predictions"])
    verdict = cohort_verdict(Validation.of(tables))
    tables |= biomarkers(cohort, tables["importances"], SETTINGS, verdict)
    tables |= panel(cohort, SETTINGS, verdict)
    for analysis in (differential_abundance, mediation_links, exposure_network, clinical_mediation):
        tables |= analysis(cohort, exposures, SETTINGS)
    adjusted = adjusted_abundance(cohort, SETTINGS)
    tables |= adjusted | method_agreement(adjusted, DifferentialAbundance.of(tables))
    if name == "null":
        return tables
    tables |= confounding(cohort, exposures, SETTINGS)
    tables |= exposure_predictability(cohort, SETTINGS, repeats=2)
    if name == "awkward":
        tables |= method_comparison(
            cohort, SETTINGS, tables["predictions"], ["ensemble", "random_forest"]
        )
    if name in ("awkward", "tiny"):
        tables |= leakage_audit(cohort, SETTINGS, shuffles=1)
    if name == "awkward":
        tables |= ablation(cohort, SETTINGS)
    if name == "tiny":
        tables |= graph_sensitivity(cohort, SETTINGS, edges=[2, 3])
    return tables


def versions(aurocs, current):
    numbers = range(1, len(aurocs) + 1)
    return pd.DataFrame(
        {
            "version": numbers,
            "created": "2027-01-01T00:00:00+00:00",
            "cohorts": "site0, site1",
            "auroc": pd.Series(aurocs, dtype=float),
            "promoted": [number <= current for number in numbers],
            "reason": "A reason.",
            "current": [number == current for number in numbers],
            "pinned": False,
        }
    )


@cache
def dataset_tables(size):
    """The tables of a dataset, and those of each of its cohorts."""
    cohorts = {
        f"site{n}": simulate_cohort(
            cases=20, controls=20, taxa=20, effect=3, seed=n, name=f"site{n}"
        ).cohort
        for n in range(size)
    }

    def frozen(name):
        cohort = cohorts[name]
        return fit_models(make_models(cohort.samples, SETTINGS, ["ensemble"]), cohort)

    members = list(cohorts.values())
    tables = cross_cohort(members, frozen, SETTINGS) | meta_analysis(members)
    if size > 1:
        traits = {name: traits_of(cohort) for name, cohort in cohorts.items()}
        tables |= dataset_subgroup_metrics(traits, tables["held_out_predictions"])
        tables["dataset_participants"] = participants(joined(traits)).participants
        verdict = verdict_of()
        tables |= dataset_biomarkers(members, tables["held_out_importances"], SETTINGS, verdict)
        tables |= dataset_panel(members, SETTINGS, verdict)
    own = {c.name: checked(c) | validate(c, SETTINGS, ["random_forest"]) for c in members}
    return tables | {"model_versions": versions([0.8, 0.9], current=2)}, own

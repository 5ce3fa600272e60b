"""The tables that each analysis of `stats` gives. docs/statistics.md explains their columns."""

from typing import Any

from microbiome_assets.cohorts.views import MICROBIOME
from microbiome_assets.tables import Table, Tables

_INTERVAL: dict[str, Any] = {"low": float, "high": float}
_TEST: dict[str, Any] = {"p": float, "q": float}
_EFFECTS: dict[str, Any] = {
    effect + end: float for effect in ("acme", "ade", "total") for end in ("", "_low", "_high")
}


class DifferentialAbundance(Tables):
    # Counts add the columns of ZIBB.
    differential_abundance = Table(
        more=True,
        taxon=str,
        **_TEST,
        fold_change=float,
        prevalence_case=float,
        prevalence_control=float,
        auroc=float,
        spearman_rho=float,
        spearman_p=float,
        spearman_q=float,
        mcc_p=float,
        mcc_q=float,
        mcc_permuted=bool,
        mcc_direction=int,
    )

    def summary(self) -> dict[str, Any]:
        taxa = self.differential_abundance
        return {f"taxa at {name} < 0.05": (taxa[name] < 0.05).sum() for name in ("p", "q")}


class AdjustedAbundance(Tables):
    # With further views, `taxon` holds their features too, and a column `view` says whose it is.
    adjusted_abundance = Table(
        more=True,
        taxon=str,
        effect=float,
        **_INTERVAL,
        **_TEST,
        presence_effect=float,
        presence_low=float,
        presence_high=float,
        presence_p=float,
        presence_q=float,
    )
    adjusted_covariates = Table(covariate=str, used=bool, note=str)
    # One row. Cases and controls are people, and `paired` of them are both.
    adjusted_design = Table(samples=int, cases=int, controls=int, paired=int, label_left=float)

    @property
    def adjusted_for(self) -> list[str]:
        return list(self.adjusted_covariates.query("used")["covariate"])

    @property
    def views(self) -> list[str]:
        return list(dict.fromkeys(self.adjusted_abundance.get("view", [MICROBIOME])))

    def of_view(self, view: str = MICROBIOME) -> Any:
        table = self.adjusted_abundance
        return table[table["view"] == view] if "view" in table else table

    def summary(self) -> dict[str, Any]:
        names = {view: "taxa" if view == MICROBIOME else view for view in self.views}
        return {
            **{f"{n} at q < 0.05": (self.of_view(v).q < 0.05).sum() for v, n in names.items()},
            "adjusted for": ", ".join(self.adjusted_for) or "nothing",
        }


class MethodAgreement(Tables):
    # Each method that ran adds its q.
    method_agreement = Table(
        more=True, taxon=str, effect=float, methods=int, agreeing=int, opposing=int, found_by=str
    )
    ancombc = Table(taxon=str, effect=float, **_INTERVAL, **_TEST)

    def summary(self) -> dict[str, Any]:
        taxa = self.method_agreement
        return {"taxa that every method finds": (taxa.agreeing == taxa.methods).sum()}


class Diversity(Tables):
    diversity = Table(
        measure=str,
        test=str,
        statistic=float,
        p=float,
        r_squared=float,
        axis_1_share=float,
        axis_2_share=float,
    )
    sample_diversity = Table(sample_id=str, label=int, shannon=float, axis_1=float, axis_2=float)

    def summary(self) -> dict[str, Any]:
        return {f"{row.measure} p": row.p for row in self.diversity.itertuples()}


class Mediation(Tables):
    mediation_results = Table(
        exposure=str,
        taxon=str,
        direction=str,
        **_EFFECTS,
        exposure_taxon_r=float,
        exposure_taxon_p=float,
        outcome_r=float,
        outcome_p=float,
        **_TEST,
        link=bool,
        both_ways=bool,
        bootstrap_p=float,
        paper_link=bool,
    )

    def summary(self) -> dict[str, Any]:
        pairs = self.mediation_results
        return {"links": pairs.link.sum(), "links by the paper's rule": pairs.paper_link.sum()}


class ExposureNetwork(Tables):
    exposure_network = Table(
        taxon=str,
        exposure=str,
        samples_with_taxon=int,
        rho=float,
        **_TEST,
        significant=bool,
        paper_p=float,
        paper_q=float,
        paper_significant=bool,
    )

    def summary(self) -> dict[str, Any]:
        return {"associations": self.exposure_network.significant.sum()}


class ViewNetwork(Tables):
    view_network = Table(
        view_a=str,
        feature_a=str,
        view_b=str,
        feature_b=str,
        samples=int,
        rho=float,
        **_TEST,
        significant=bool,
    )

    def summary(self) -> dict[str, Any]:
        return {"associations": self.view_network.significant.sum()}


class ViewMediation(Tables):
    view_mediation = Table(
        taxon=str,
        view=str,
        feature=str,
        direction=str,
        **_EFFECTS,
        pair_r=float,
        pair_p=float,
        outcome_r=float,
        outcome_p=float,
        **_TEST,
        link=bool,
        both_ways=bool,
    )

    def summary(self) -> dict[str, Any]:
        return {"links": self.view_mediation.link.sum()}


class Cooccurrence(Tables):
    taxon_modules = Table(
        taxon=str,
        module=int,
        connectivity=float,
        module_connectivity=float,
        membership=float,
        keystone=bool,
    )
    module_status = Table(module=int, size=int, variance_explained=float, r=float, **_TEST)
    module_edges = Table(taxon_a=str, taxon_b=str, r=float, overlap=float, module=int)
    soft_threshold = Table(power=int, r_squared=float, slope=float, chosen=bool)
    module_eigengenes = Table(sample_id=str, label=int, module=int, eigengene=float)

    def summary(self) -> dict[str, Any]:
        return {"modules": len(self.module_status)}


class MetaAnalysis(Tables):
    # With further views, `taxon` holds their features too, and a column `view` says whose it is.
    meta_analysis = Table(
        more=True,
        taxon=str,
        cohorts=int,
        effect=float,
        **_INTERVAL,
        **_TEST,
        standard_error=float,
        tau_squared=float,
        i_squared=float,
        hartung_knapp_p=float,
    )
    cohort_effects = Table(
        more=True,
        taxon=str,
        cohort=str,
        effect=float,
        standard_error=float,
        **_INTERVAL,
        adjusted_for=str,
    )

    def of_view(self, view: str = MICROBIOME) -> "MetaAnalysis":
        own = {n: t[t["view"] == view] if "view" in t else t for n, t in self.items()}
        return MetaAnalysis.of(own)

    def summary(self) -> dict[str, Any]:
        return {"taxa at q < 0.05": (self.of_view().meta_analysis.q < 0.05).sum()}

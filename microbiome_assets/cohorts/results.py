"""The tables that reading and checking cohorts gives."""

import json
from typing import Any, Self

from microbiome_assets.tables import AnyTables, Table, Tables

FINDING: dict[str, Any] = {"check": str, "severity": str, "passed": bool, "message": str}
_SOURCE: dict[str, Any] = {"format": str, "profiler": str, "scale": str, "notes": str}
_VIEW: dict[str, Any] = {"kind": str, "samples": int, "features": int, **_SOURCE}
# In the summary of a checked cohort, the size of its measured views.
CELLS = "measured values"


def renamings_of(sources: Any) -> dict[str, str]:
    """The users' renamings in some rows of `abundance_source`."""
    stated = (text for text in sources.get("renamings", ()) if isinstance(text, str))
    return {other: name for text in stated for other, name in json.loads(text).items()}


class EnaRuns(Tables):
    raw_ena_runs = Table(more=True, run_accession=str, sample_accession=str)


class EnaSamples(Tables):
    raw_ena_samples = Table(more=True, sample_accession=str, secondary_sample_accession=str)


class RawAbundance(Tables):
    raw_abundance = Table(more=True, sample_id=str)
    lineages = Table(taxon=str, lineage=str)
    # Also the `kind` of features, the `database`, and as JSON `set_aside` and `renamings`.
    abundance_source = Table(more=True, **_SOURCE)
    # The rows or columns of the same file that are not taxa, as text.
    embedded_metadata = Table(more=True, sample_id=str)

    def summary(self) -> dict[str, Any]:
        source = self.abundance_source.iloc[0]
        return {source.get("kind", "taxa"): len(self.lineages), "format": source["format"]}


class RawViews(Tables):
    """Beside the declared tables, each view has its own, `raw_<name>`, with a row a sample."""

    raw_views = Table(view=str, **_VIEW)
    # The rows or columns of the first view's file that are not features, as text.
    view_metadata = Table(more=True, sample_id=str)

    @classmethod
    def of(cls, tables: AnyTables) -> Self:
        result = super().of(tables)
        result.update({f"raw_{view}": tables[f"raw_{view}"] for view in result.raw_views["view"]})
        return result

    def summary(self) -> dict[str, Any]:
        return {row.view: f"{row.features:,}, {row.scale}" for row in self.raw_views.itertuples()}


class RawMetadata(Tables):
    raw_metadata = Table(more=True, sample_id=str)
    subcohort_lists = Table(subcohort=str, sample_id=str)

    def summary(self) -> dict[str, Any]:
        return {"variables": self.raw_metadata.shape[1] - 1}


class CheckedCohort(Tables):
    checked_cohort = Table(sample_id=str, label=int, group=str)
    findings = Table(**FINDING)
    excluded_samples = Table(sample_id=str, reason=str)
    listed_subcohorts = Table(subcohort=str, sample_id=str)
    abundance_source = Table(more=True, **_SOURCE)
    lineages = Table(taxon=str, lineage=str)
    # Of every sample that has a profile, those that are neither case nor control too.
    diagnoses = Table(sample_id=str, diagnosis=str)
    # The further views. `samples` are the cases and controls that have one.
    cohort_views = Table(view=str, **_VIEW, cases=int, controls=int)

    def summary(self) -> dict[str, Any]:
        label = self.checked_cohort["label"]
        sizes = {"taxa": len(self.lineages)} if len(self.lineages) else {}
        return {
            "cases": label.sum(),
            "controls": (label == 0).sum(),
            **sizes,
            **dict(zip(self.cohort_views["view"], self.cohort_views["features"], strict=True)),
            CELLS: len(label) * (len(self.lineages) + self.cohort_views["features"].sum()),
            "samples left out": len(self.excluded_samples),
        }


class ImputedMetadata(Tables):
    imputed_metadata = Table(more=True, sample_id=str)
    imputed_cells = Table(variable=str, kind=str, missing=int)

    def like(self, variables: Any) -> Any:
        """A table of the cohort's variables, with its gaps filled."""
        return self.imputed_metadata.set_axis(variables.index)[variables.columns]

    def summary(self) -> dict[str, Any]:
        return {"cells imputed": self.imputed_cells["missing"].sum()}


class FilteredFeatures(Tables):
    filtered_features = Table(more=True, sample_id=str)

    def summary(self) -> dict[str, Any]:
        return {"taxa kept": self.filtered_features.shape[1] - 1}


class CohortLinks(Tables):
    cross_cohort_duplicates = Table(cohort_a=str, sample_a=str, cohort_b=str, sample_b=str)

    def partners_of(self, cohort: str) -> list[tuple[str, str]]:
        """Each linked sample of a cohort, with the other cohort that its person is in."""
        rows = self.cross_cohort_duplicates.to_numpy().tolist()
        ends = [end for a, id_a, b, id_b in rows for end in ((a, id_a, b), (b, id_b, a))]
        return [(id, other) for own, id, other in ends if own == cohort]

    def summary(self) -> dict[str, Any]:
        return {"duplicate pairs": len(self.cross_cohort_duplicates)}


class CohortOverlap(Tables):
    findings = Table(cohort=str, **FINDING)

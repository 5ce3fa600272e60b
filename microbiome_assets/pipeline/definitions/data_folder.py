"""`data/` as an asset, so that a folder which is no cohort has a place to show."""

from typing import Any

import dagster as dg

from microbiome_assets.pipeline.definitions.checks import outcome
from microbiome_assets.pipeline.definitions.resources import ProjectResource
from microbiome_assets.pipeline.project import Project

DATA_FOLDER = dg.AssetSpec(
    "data_folder",
    description="The project's `data/`: a folder for each dataset, and in it one for each cohort.",
    group_name="your_files",
)


@dg.asset_check(asset=DATA_FOLDER.key)
def folders_are_cohorts(project: ProjectResource) -> dg.AssetCheckResult:
    """Every folder in a dataset has a cohort.yaml and a name that can be used."""
    return dg.AssetCheckResult(**_folders_outcome(project.open()))


def folder_events(project: Project) -> list[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """What the folder holds, and the same check outside a run."""
    key, cohorts = folders_are_cohorts.check_key, ", ".join(project.cohort_keys())
    return [
        dg.AssetMaterialization(key.asset_key, metadata={"cohorts": cohorts}),
        dg.AssetCheckEvaluation(key.asset_key, key.name, **_folders_outcome(project)),
    ]


def _folders_outcome(project: Project) -> dict[str, Any]:
    remarks = project.ignored_remarks()
    return outcome(not remarks, " ".join(remarks) or "Nothing found.", is_error=True)

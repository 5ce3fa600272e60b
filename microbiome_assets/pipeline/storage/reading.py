"""Reading stored results back by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from microbiome_assets.cohorts.manifest import has_views
from microbiome_assets.cohorts.remote.sources import MIRROR_VARIABLE
from microbiome_assets.errors import UserError
from microbiome_assets.pipeline.planning.fingerprints import Fingerprints
from microbiome_assets.pipeline.planning.plan import require_known
from microbiome_assets.pipeline.planning.sources import read_source
from microbiome_assets.pipeline.project import Project, cohort_of, dataset_of
from microbiome_assets.pipeline.steps.catalogue import STEPS, steps_of
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Shelf

if TYPE_CHECKING:
    import pandas as pd


def stored_table(project: Project, name: str, key: str) -> tuple[pd.DataFrame, bool]:
    """An asset's main table, or any table by its own name, and whether it is current."""
    require_known(project, [key])
    prints, steps = Fingerprints(project), _wanted_steps(project, name, key)
    records = {step: record for step in steps if (record := prints.record(key, step))}
    for step, record in records.items():
        if name == step.name or name in record.tables:
            shelf = Shelf(project, key, step.name)
            table = shelf.part(name if name in record.tables else record.tables[0])
            try:
                return table, prints.is_current(read_source(project, key), step)
            except UserError:
                return table, False
    if name not in STEPS:
        names = {step.name for step in steps}.union(*(r.tables for r in records.values()))
        raise UserError(f"{key} has no table '{name}'. Choose from: {', '.join(sorted(names))}.")
    step = STEPS[name]
    if step not in steps_of(key):
        raise UserError(f"{name} is made for each {step.scope}, and {key} is not a {step.scope}.")
    setback = Shelf(project, key, name).setback()
    flag = " --deep" if step.when == "deep" else ""
    remedy = setback.message if setback else f"Make it with `microbiome-assets run {key}{flag}`."
    if step.needed_by is has_views and not setback:
        remedy = f"It needs `views` in the manifest. {remedy}"
    elif step.replies and step.needed_by:
        cause = f"It needs an `ena` accession in the manifest, and no {MIRROR_VARIABLE}."
        remedy = (
            f"{setback.message if setback else cause} It is fetched whenever the cohort is remade."
        )
    raise UserError(f"{name} has not been made for {key}. {remedy}")


def _wanted_steps(project: Project, name: str, key: str) -> list[Step]:
    """Without those that a role or `skip` rules out, whatever an earlier run has left on disk."""
    try:
        source = read_source(project, key)
    except UserError:
        return steps_of(key)
    manifest = source.cohorts[0].manifest
    served = [step for step in steps_of(key) if step.scope == "dataset" or step.serves(manifest)]
    if STEPS.get(name) in set(steps_of(key)) - set(served):
        raise UserError(
            f"{key} has the role {manifest.role}, and so no {name}. Its scores are in "
            f"external_metrics or dataset_other_diagnoses of {dataset_of(key)}."
        )
    if name in source.skipped:
        raise UserError(f"The setting `skip` leaves {name} out of {key}.")
    return [step for step in served if step.name not in source.skipped]


def stored_lineages(project: Project, key: str) -> dict[str, pd.DataFrame]:
    """The table `lineages` of a cohort, or of all of a dataset's, as far as they are stored."""
    import pandas as pd

    own = [k for k in project.cohort_keys() if key in (k, dataset_of(k))]
    # A cohort at a coarser rank has other taxa than its file.
    shelves = [
        Shelf(project, k, asset) for asset in ("raw_abundance", "checked_cohort") for k in own
    ]
    parts = [s.part("lineages") for s in shelves if (r := s.record()) and "lineages" in r.tables]
    return {"lineages": pd.concat(parts, ignore_index=True)} if parts else {}


def headline(project: Project, key: str) -> list[str]:
    """The scores that the report opens with. Read from its record, so that no table is opened."""
    record = Shelf(project, key, "cohort_report" if cohort_of(key) else "dataset_report").record()
    numbers = record.numbers if record else {}
    width = max(map(len, numbers), default=0)
    return [f"{name:<{width}}  {value}" for name, value in numbers.items()]

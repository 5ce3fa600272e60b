"""From a cohort's raw tables to a checked `Cohort`, with an account of every sample."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.findings import BlockedError, Finding, listing
from microbiome_assets.cohorts.formats.profiles import TAXA
from microbiome_assets.cohorts.limits import FEWEST_PEOPLE_PER_CLASS
from microbiome_assets.cohorts.manifest import BACKGROUND, TRAIN, VARIABLE_KEYS, Manifest, Variable
from microbiome_assets.cohorts.metadata.joining import FILTERED, Joined, join_samples
from microbiome_assets.cohorts.metadata.tables import ID, find_rows, has_value, passes, value_counts
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.people.grouping import group_samples
from microbiome_assets.cohorts.results import (
    CheckedCohort,
    RawAbundance,
    RawMetadata,
    RawViews,
    renamings_of,
)
from microbiome_assets.cohorts.samples import Samples, View
from microbiome_assets.cohorts.strays import derived_columns, tied_to_label
from microbiome_assets.cohorts.taxa.host import HOST_SHARE
from microbiome_assets.cohorts.taxa.identity import Naming
from microbiome_assets.cohorts.taxa.lineages import at_rank
from microbiome_assets.cohorts.values import find_column, is_missing, required_column, value_key
from microbiome_assets.cohorts.views import VARIABLE_KINDS
from microbiome_assets.cohorts.views.joining import (
    ReadView,
    aligned,
    by_id,
    samples_named,
    view_rows,
    views_among,
    views_finding,
    without_strays,
)
from microbiome_assets.errors import UserError

EMPTY = "empty profile"


@dataclass
class Assembly:
    """A cohort, or None if a blocking check failed, and what the checks found on the way.

    Attributes:
        source: How the abundance table was read.
        left_out: The reason why each sample that is not in the cohort is not.
        subcohorts: The manifest's matched and unmatched samples, if it lists them.
        views: How each further view was read, and how many samples have it.
    """

    source: pd.DataFrame
    cohort: Cohort | None = None
    findings: list[Finding] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    subcohorts: pd.DataFrame = field(default_factory=pd.DataFrame)
    views: list[dict[str, Any]] = field(default_factory=list)

    def tables(self) -> CheckedCohort:
        cohort = self.checked()
        samples, diagnoses = cohort.samples, cohort.records.diagnoses
        return CheckedCohort(
            checked_cohort=zip(samples.ids, cohort.label, samples.groups, strict=True),
            findings=map(astuple, self.findings),
            excluded_samples=self.left_out.items(),
            listed_subcohorts=self.subcohorts,
            abundance_source=self.source,
            lineages=samples.lineages.items(),
            diagnoses=diagnoses.items(),
            cohort_views=pd.DataFrame(self.views) if self.views else [],
        )

    def checked(self) -> Cohort:
        """The cohort, or the error of the check that blocked it."""
        if self.cohort is None:
            raise BlockedError(self.findings[-1].check, self.findings[-1].message)
        return self.cohort

    def record(self, check: str, passed: bool, message: str) -> None:
        self.findings.append(Finding.of(check, passed, message))


def assemble(
    name: str,
    manifest: Manifest,
    rank: str | None,
    abundance: RawAbundance,
    raw: RawMetadata,
    raw_views: RawViews | None = None,
) -> Assembly:
    """Join, label and check a cohort's raw tables."""
    assembly = Assembly(abundance.abundance_source)
    # Reading refuses the files that would fail these two.
    assembly.record("unique_ids", True, "No sample id occurs twice.")
    views = views_among(abundance, raw_views)
    valid = "Every abundance is a number, and none is negative."
    assembly.record("valid_abundances", True, "Every value fits its scale." if views else valid)
    try:
        assembly.cohort = _build(assembly, name, manifest, rank, abundance, raw, views)
    except BlockedError as error:
        passed = [found for found in assembly.findings if found.check != error.finding.check]
        assembly.findings = [*passed, error.finding]
    return assembly


def _build(
    assembly: Assembly,
    name: str,
    manifest: Manifest,
    rank: str | None,
    abundance: RawAbundance,
    raw: RawMetadata,
    read: dict[str, ReadView],
) -> Cohort:
    scale = abundance.abundance_source["scale"].iloc[0]
    described = raw.raw_metadata.fillna("")
    is_of_taxa = assembly.source.iloc[0].get("kind", TAXA) == TAXA and len(abundance.lineages) > 0
    profiles = (
        by_id(abundance.raw_abundance) if is_of_taxa or not read else _measured(read, described)
    )
    joined = _join(manifest, profiles, described, scale == "counts")
    assembly.record("ids_in_common", True, f"{len(joined.metadata):,} samples are in both tables.")
    assembly.left_out = joined.left_out
    table, metadata = joined.abundance, joined.metadata
    diagnoses = metadata[required_column(metadata, manifest.label.column)]
    label = _label(diagnoses, manifest)
    undiagnosed = label.isna() & diagnoses.map(is_missing)
    for id in label.index[label.isna()]:
        reason = f"neither case nor control ({diagnoses[id]})"
        assembly.left_out[id] = "no label" if undiagnosed[id] else reason
    if manifest.role != TRAIN:
        for id in label.index[label.isna() & ~undiagnosed]:
            del assembly.left_out[id]
    _report_left_out(assembly, joined.notes)
    table, set_aside = _set_aside(assembly, abundance, joined, label, diagnoses)
    added = [name for name in set_aside if name == HOST_SHARE or not find_column(metadata, name)]
    metadata = metadata.assign(**dict(set_aside[added].items()))
    views = _joined_views(read, joined, described, label if manifest.role == TRAIN else None)
    has_taxa = table.to_numpy().any(axis=1)
    if views and not is_of_taxa:
        has_taxa = np.any([view.present for view in views.values()], axis=0)
    empty = label.index[(label.notna() if manifest.role == TRAIN else ~undiagnosed) & ~has_taxa]
    assembly.left_out |= dict.fromkeys(empty, EMPTY)
    wanted = "no taxon" if is_of_taxa else "nothing"
    message = f"{len(empty)} left out, with {wanted} found: {listing(empty)}."
    assembly.record("empty_samples", empty.empty, message if len(empty) else "No sample is empty.")
    if not has_taxa.all():
        table, metadata, label = table[has_taxa], metadata[has_taxa], label[has_taxa]
        views = {n: View(view.table[has_taxa], view.scale) for n, view in views.items()}
    labelled, undiagnosed = label.notna().to_numpy(), undiagnosed[has_taxa].to_numpy()
    others, is_training = ~labelled & ~undiagnosed, manifest.role == TRAIN
    if is_training:
        _check_classes(assembly, label[labelled], diagnoses, manifest)
    else:
        _check_diagnosed(assembly, label[labelled], int(others.sum()), manifest)
    derived = derived_columns(set_aside[has_taxa], table)
    groups, finding = group_samples(
        table, metadata, label, others, manifest.subject, [*views.values()]
    )
    assembly.findings.append(finding)
    if is_training:
        _check_size(assembly, label[labelled], groups[labelled])

    # A table that is only scored keeps every taxon, as the guards ask which ones it lists.
    found = table.to_numpy().any(axis=0, where=labelled[:, None]) | (not is_training)
    lineages = abundance.lineages.set_index("taxon")["lineage"].rename_axis(None)
    table = table if found.all() else table.loc[:, found]
    naming = Naming(renamings_of(assembly.source))
    table, lineages = at_rank(table, lineages[table.columns], rank if is_of_taxa else None, naming)
    made = {
        key: _variables(metadata, getattr(manifest, key), manifest, others & is_training)
        for key in VARIABLE_KEYS
    }
    everyone = Samples.of(table, lineages=lineages, groups=groups, origin=name, scale=scale)
    everyone = everyone.with_tables({view: made[kind.key] for view, kind in VARIABLE_KINDS.items()})
    for view_name, view in views.items():
        everyone = everyone.with_view(view_name, view.table, view.scale)
    samples = everyone if labelled.all() else everyone[labelled]
    if views:
        assembly.findings.append(views_finding(read, samples.further_views))
        assembly.views = view_rows(read, samples.further_views, label[labelled])
    # Learning from another sample of a person under test would leak.
    strangers = undiagnosed & ~groups.isin(samples.groups).to_numpy()
    roles = dict.fromkeys(derived, "derived") | {HOST_SHARE: "host"}
    roles = {name: role for name, role in roles.items() if name in metadata}
    roles |= {required_column(metadata, name): role for name, role in manifest.roles().items()}
    assembly.subcohorts = _subcohorts(raw.subcohort_lists, samples.ids)
    diagnoses = diagnoses[has_taxa].mask(undiagnosed, "")
    return Cohort(
        name,
        samples,
        label[labelled].astype(int),
        unlabelled=everyone[strangers] if strangers.any() else None,
        others=everyone[others] if others.any() else None,
        records=Records(
            diagnoses, made["covariates"], made["subgroups"], metadata, pd.Series(roles)
        ),
        rank=rank,
        recipes=manifest.recipes(),
    )


def _set_aside(
    assembly: Assembly,
    abundance: RawAbundance,
    joined: Joined,
    label: pd.Series,
    diagnoses: pd.Series,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The taxa, and as text each sample's columns of the abundance table that are none."""
    table = joined.abundance
    embedded = abundance.embedded_metadata.set_index(ID).rename_axis(None)
    embedded = embedded.reindex(list(joined.samples)).set_axis(list(joined.samples.values()))
    set_aside = embedded[~embedded.index.duplicated()].reindex(table.index).fillna("")
    if HOST_SHARE in embedded and not embedded.index.is_unique:
        shares = pd.to_numeric(embedded[HOST_SHARE], errors="coerce").groupby(level=0).mean()
        set_aside[HOST_SHARE] = shares.map("{:.6f}".format)
    if label.nunique() == 2 and table.shape[1] and (tied := tied_to_label(table, label, diagnoses)):
        source = assembly.source.iloc[0]
        note = f"Not taxa, since they follow the label as only a variable does: {listing(tied)}."
        assembly.source = assembly.source.assign(
            notes=f"{source['notes']} {note}".strip(),
            set_aside=json.dumps(json.loads(source.get("set_aside", "[]")) + tied),
        )
        set_aside = set_aside.join(table[tied].map("{:g}".format))
        table = table.drop(columns=tied)
    return table, set_aside


def _join(
    manifest: Manifest, abundance: pd.DataFrame, metadata: pd.DataFrame, are_counts: bool
) -> Joined:
    for column in manifest.columns():
        required_column(metadata, column)
    require_rows(metadata, manifest.filter)
    must_agree = [manifest.label.column, *filter(None, [manifest.subject])]
    return join_samples(
        abundance, metadata, manifest.filter, manifest.sample, must_agree, are_counts
    )


def _measured(views: dict[str, ReadView], metadata: pd.DataFrame) -> pd.DataFrame:
    """In place of a table of taxa, one without columns, of the samples that have any view."""
    ids = [list(view.table.index) for view in views.values()]
    if len(ids) > 1:
        rows = {
            row for own in ids for found in find_rows(own, metadata)[1].values() for row in found
        }
        ids = [metadata[ID].iloc[sorted(rows)].tolist() or ids[0]]
    return pd.DataFrame(
        np.empty((len(ids[0]), 0)), pd.Index(ids[0], dtype=str), pd.Index([], dtype=str)
    )


def _joined_views(
    read: dict[str, ReadView], joined: Joined, metadata: pd.DataFrame, label: pd.Series | None
) -> dict[str, View]:
    """Without a label, as for a cohort that is only scored, every feature is kept."""
    views = {}
    for name, own in read.items():
        named = samples_named(list(own.table.index), metadata, joined.members, joined.samples)
        view = aligned(name, own, named, joined.abundance.index)
        has_classes = label is not None and label.nunique() == 2
        views[name] = without_strays(name, own, view, label) if has_classes else view
    return views


def require_rows(metadata: pd.DataFrame, row_filter: dict[str, list[str]]) -> None:
    """Refuse a filter that leaves nothing, with the values that it could have named."""
    if row_filter and not passes(metadata, row_filter).any():
        choices = "; ".join(
            f"{column} has {value_counts(metadata[required_column(metadata, column)])}"
            for column in row_filter
        )
        raise BlockedError("enough_samples", f"No sample passes the filter: {choices}.")


def _label(diagnoses: pd.Series, manifest: Manifest) -> pd.Series:
    case, control = manifest.label.case, manifest.label.control
    if both := set(map(value_key, case)) & set(map(value_key, control)):
        raise UserError(f"{listing(sorted(both))} is listed as a case and as a control. Keep one.")
    classes = [has_value(diagnoses, case), has_value(diagnoses, control)]
    return pd.Series(np.select(classes, [1.0, 0.0], np.nan), diagnoses.index)


def _report_left_out(assembly: Assembly, notes: list[str]) -> None:
    by_reason = defaultdict(list)
    for id, reason in assembly.left_out.items():
        by_reason[reason].append(id)
    parts = [f"{len(ids):,} left out, {why}: {listing(ids, 3)}." for why, ids in by_reason.items()]
    message = " ".join([*notes, *parts[:8]]) or "Every sample has a profile, metadata and a class."
    assembly.record("samples_joined", set(by_reason) <= {FILTERED}, message)


def _check_classes(
    assembly: Assembly, label: pd.Series, diagnoses: pd.Series, manifest: Manifest
) -> None:
    cases, controls = int(label.sum()), int((1 - label).sum())
    if not cases or not controls:
        lacking, values = (
            ("controls", manifest.label.control) if cases else ("cases", manifest.label.case)
        )
        raise BlockedError(
            "both_classes",
            f"Both classes are needed, and there are no {lacking}: no usable sample has "
            f"{listing(values)} in the column {manifest.label.column!r}. "
            f"Choose from: {value_counts(diagnoses)}.",
        )
    assembly.record("both_classes", True, f"{cases:,} cases and {controls:,} controls.")


def _check_diagnosed(assembly: Assembly, label: pd.Series, others: int, manifest: Manifest) -> None:
    """A cohort that is not validated on may lack either class, or both."""
    cases, controls = int(label.sum()), int((1 - label).sum())
    is_background = manifest.role == BACKGROUND
    if not controls + others + cases * (not is_background):
        wanted = "a control or has another diagnosis" if is_background else "given a diagnosis"
        raise BlockedError(
            "enough_samples",
            f"No usable sample is {wanted} in the column {manifest.label.column!r}. Check the "
            "label, or use `predict` for samples without one.",
        )
    message = f"{cases:,} cases, {controls:,} controls and {others:,} with another diagnosis."
    assembly.record("both_classes", True, f"{message} As {manifest.role}, it needs neither class.")
    if is_background and cases:
        message = (
            f"Its {cases:,} cases are not used, as a background cohort gives only non-cases. If "
            "they have the dataset's disease, give the cohort the role train. If not, take "
            f"{listing(manifest.label.case)} out of `label.case`."
        )
        assembly.record("samples_joined", False, message)


def _check_size(assembly: Assembly, label: pd.Series, groups: pd.Series) -> None:
    cases, controls = groups[label == 1].nunique(), groups[label == 0].nunique()
    counts = f"{cases:,} among the cases and {controls:,} among the controls"
    if min(cases, controls) < FEWEST_PEOPLE_PER_CLASS:
        raise BlockedError(
            "enough_samples",
            f"Too few samples: validation needs {FEWEST_PEOPLE_PER_CLASS} different people in each "
            f"class, and there are {counts}. Samples of one subject and duplicate profiles count "
            "once. Add samples, or check those that were left out.",
        )
    assembly.record("enough_samples", True, f"Different people: {counts}.")


def _variables(
    metadata: pd.DataFrame, listed: list[Variable], manifest: Manifest, others: np.ndarray
) -> pd.DataFrame:
    made, reading = {}, (manifest.missing, manifest.decimal)
    for variable in listed:
        cells = metadata[required_column(metadata, variable.column)]
        made[variable.name] = own = make_variable(cells[~others], variable, *reading)
        # Samples of other diagnoses neither set a variable's type nor stop the cohort.
        kind = "number" if pd.api.types.is_numeric_dtype(own) else "category"
        with suppress(UserError):
            theirs = make_variable(cells, variable.model_copy(update={"type": kind}), *reading)
            made[variable.name] = pd.concat([own, theirs[others]])
    return pd.DataFrame(made, index=metadata.index)


def _subcohorts(lists: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    for name, listed in lists.groupby("subcohort")[ID]:
        if not listed.isin(ids).any():
            raise UserError(
                f"The {name} subcohort names no sample of the cohort: it has {listing(listed, 3)}. "
                "Correct `subcohorts` in the manifest."
            )
    return lists[lists[ID].isin(ids)].drop_duplicates().reset_index(drop=True)

"""Joining, labelling and sorting a cohort's samples."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
import pandas as pd

from microbiome_assets.cohorts.assembly import requirements
from microbiome_assets.cohorts.assembly.account import Assembly
from microbiome_assets.cohorts.cohort import Cohort, Records
from microbiome_assets.cohorts.findings import IN_MANIFEST, Advice, BlockedError, listing
from microbiome_assets.cohorts.formats.kinds import ASSUMED_TAXA
from microbiome_assets.cohorts.formats.profiles import TAXA
from microbiome_assets.cohorts.manifest import TRAIN, VARIABLE_KEYS, Manifest, Variable
from microbiome_assets.cohorts.metadata.joining import (
    NO_PROFILE,
    Joined,
    join_samples,
    with_unprofiled,
)
from microbiome_assets.cohorts.metadata.tables import (
    ID,
    find_rows,
    has_value,
    require_rows,
)
from microbiome_assets.cohorts.metadata.variables import make_variable
from microbiome_assets.cohorts.people.grouping import group_samples
from microbiome_assets.cohorts.results import (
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
from microbiome_assets.cohorts.views import MICROBIOME, VARIABLE_KINDS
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
ONLY_TAXA = "only taxa, which are kept out"


def assemble(
    name: str,
    manifest: Manifest,
    rank: str | None,
    abundance: RawAbundance,
    raw: RawMetadata,
    raw_views: RawViews | None = None,
    advice: Advice = IN_MANIFEST,
) -> Assembly:
    """Join, label and check a cohort's raw tables."""
    assembly = Assembly(abundance.abundance_source, advice=advice)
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
    source, described = assembly.source.iloc[0], raw.raw_metadata.fillna("")
    is_of_taxa = source.get("kind", TAXA) == TAXA and len(abundance.lineages) > 0
    if ASSUMED_TAXA in source["notes"]:
        assembly.record("taxa_named", False, ASSUMED_TAXA)
    profiles = by_id(abundance.raw_abundance) if is_of_taxa or not read else None
    joined = _join(manifest, profiles, read, described, source["scale"] == "counts")
    assembly.record("ids_in_common", True, f"{len(joined.metadata):,} samples are in both tables.")
    assembly.left_out, is_training = joined.left_out, manifest.role == TRAIN
    diagnoses = joined.metadata[required_column(joined.metadata, manifest.label.column)]
    label = _label(diagnoses, manifest)
    undiagnosed = label.isna() & diagnoses.map(is_missing)
    for id in label.index[label.isna() if is_training else undiagnosed]:
        reason = f"neither case nor control ({diagnoses[id]})"
        assembly.left_out[id] = "no label" if undiagnosed[id] else reason
    requirements.report_left_out(assembly, joined.notes)
    table, set_aside = _set_aside(assembly, abundance, joined, label, diagnoses)
    added = [n for n in set_aside if n == HOST_SHARE or not find_column(joined.metadata, n)]
    metadata = joined.metadata.assign(**dict(set_aside[added].items()))
    views = _joined_views(read, joined, described, label if is_training else None)
    table, kept = _usable(assembly, table, views, label, undiagnosed, is_training)
    if not kept.all():
        table, metadata, label = table[kept], metadata[kept], label[kept]
        views = {n: View(view.table[kept], view.scale) for n, view in views.items()}
    labelled, undiagnosed = label.notna().to_numpy(), undiagnosed[kept].to_numpy()
    others, has_taxa = ~labelled & ~undiagnosed, table.to_numpy().any(axis=1)
    apart = ~has_taxa & bool(table.shape[1])
    if is_training:
        requirements.check_classes(assembly, label[labelled], diagnoses, manifest)
    else:
        requirements.check_diagnosed(assembly, label[labelled], int(others.sum()), manifest)
    groups, finding = group_samples(
        table, metadata, label, others, manifest.subject, [*views.values()], assembly.advice
    )
    assembly.findings.append(finding)
    if is_training:
        requirements.check_size(assembly, label[labelled & ~apart], groups[labelled & ~apart])
    derived = derived_columns(set_aside[kept][~apart], table[~apart] if apart.any() else table)
    roles = dict.fromkeys(derived, "derived") | {HOST_SHARE: "host"}
    roles = {name: role for name, role in roles.items() if name in metadata}
    roles |= {required_column(metadata, name): role for name, role in manifest.roles().items()}

    # A table that is only scored keeps every taxon, as the guards ask which ones it lists.
    found = table.to_numpy().any(axis=0, where=labelled[:, None]) | (not is_training)
    lineages = abundance.lineages.set_index("taxon")["lineage"].rename_axis(None)
    table = table if found.all() else table.loc[:, found]
    naming, own_rank = Naming(renamings_of(assembly.source)), rank if table.shape[1] else None
    table, lineages = at_rank(table, lineages[table.columns], own_rank, naming)
    made = {
        key: _variables(metadata, getattr(manifest, key), manifest, others & is_training)
        for key in VARIABLE_KEYS
    }
    everyone = Samples.of(table, None, None, lineages, groups, name, source["scale"])
    everyone = everyone.with_tables({view: made[kind.key] for view, kind in VARIABLE_KINDS.items()})
    for view_name, view in views.items():
        everyone = everyone.with_view(view_name, view.table, view.scale)
    samples, label = everyone if labelled.all() else everyone[labelled], label[labelled].astype(int)
    if views:
        assembly.findings.append(views_finding(read, samples))
        assembly.views = view_rows(read, samples.further_views, label)
    # Learning from another sample of a person under test would leak.
    strangers = undiagnosed & ~groups.isin(samples.groups).to_numpy()
    assembly.subcohorts = _subcohorts(raw.subcohort_lists, everyone.ids[labelled & ~apart])
    diagnoses = diagnoses[kept].mask(undiagnosed, "")
    cohort = Cohort(
        name,
        samples,
        label,
        unlabelled=everyone[strangers] if strangers.any() else None,
        others=everyone[others] if others.any() else None,
        records=Records(
            diagnoses, made["covariates"], made["subgroups"], metadata, pd.Series(roles)
        ),
        rank=rank,
        recipes=manifest.recipes(),
    )
    if not apart.any():
        return cohort
    rest = everyone[apart].without_views([MICROBIOME])
    return replace(cohort[~apart[labelled]], without_taxa=Cohort(name, rest, label[rest.ids]))


def _usable(
    assembly: Assembly,
    table: pd.DataFrame,
    views: dict[str, View],
    label: pd.Series,
    undiagnosed: pd.Series,
    is_training: bool,
) -> tuple[pd.DataFrame, pd.Series]:
    """The taxa, unless their absence gives the label away, and which samples have anything."""
    has_taxa = pd.Series(table.to_numpy().any(axis=1), table.index)
    has_view = reduce(or_, (view.present for view in views.values()), has_taxa & False)
    listed = label.notna() if is_training else ~undiagnosed
    empty = label.index[listed & ~has_taxa & ~has_view]
    wanted = "no taxon" if table.shape[1] and not views else "nothing"
    message = f"{len(empty)} left out, with {wanted} found: {listing(empty)}."
    assembly.record("empty_samples", empty.empty, message if len(empty) else "No sample is empty.")
    assembly.left_out |= dict.fromkeys(empty, EMPTY)
    if not table.shape[1]:
        return table, has_view
    measured = label.notna() & (has_taxa | has_view)
    if is_training and requirements.taxa_give_label_away(
        assembly, has_taxa[measured], label[measured]
    ):
        assembly.left_out |= dict.fromkeys(label.index[measured & ~has_view], ONLY_TAXA)
        return table.iloc[:, :0], has_view
    # Only cases and controls are scored without their taxa.
    unscored = label.index[listed & has_view & ~has_taxa & ~measured]
    assembly.left_out |= dict.fromkeys(unscored, NO_PROFILE)
    return table, has_taxa | measured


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
    label = label.where(table.to_numpy().any(axis=1))
    if label.nunique() == 2 and (tied := tied_to_label(table, label, diagnoses)):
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
    manifest: Manifest,
    profiles: pd.DataFrame | None,
    views: dict[str, ReadView],
    metadata: pd.DataFrame,
    are_counts: bool,
) -> Joined:
    """Every sample that has a profile or any view, with its metadata."""
    for column in manifest.columns():
        required_column(metadata, column)
    require_rows(metadata, manifest.filter)
    must_agree = [manifest.label.column, *filter(None, [manifest.subject])]
    table = _measured(views, metadata) if profiles is None else profiles
    joined = join_samples(table, metadata, manifest.filter, manifest.sample, must_agree, are_counts)
    rows = set()
    for ids in () if profiles is None else (list(view.table.index) for view in views.values()):
        named = samples_named(ids, metadata, joined.members, joined.samples)
        found = find_rows(ids, metadata)[1]
        rows |= {row for id in found if not named.get(id) for row in found[id]}
    return with_unprofiled(joined, metadata, sorted(rows), manifest.sample, must_agree)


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


def _label(diagnoses: pd.Series, manifest: Manifest) -> pd.Series:
    case, control = manifest.label.case, manifest.label.control
    if both := set(map(value_key, case)) & set(map(value_key, control)):
        raise UserError(f"{listing(sorted(both))} is listed as a case and as a control. Keep one.")
    classes = [has_value(diagnoses, case), has_value(diagnoses, control)]
    return pd.Series(np.select(classes, [1.0, 0.0], np.nan), diagnoses.index)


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

"""A study's profiles under ids that ENA's metadata has: those of runs, or else of samples."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.cohorts.formats.profiles import Profiles
from microbiome_assets.cohorts.manifest import Manifest
from microbiome_assets.cohorts.remote import ena, mgnify
from microbiome_assets.cohorts.remote.sources import MGNIFY_CHOICE, study_folder
from microbiome_assets.errors import UserError

_ASSEMBLY = re.compile(r"[EDS]RZ\d+")
_SEVERAL_RUNS = re.compile(r"[EDS]RR\d+(\s*[,;]\s*[EDS]RR\d+)+")


def study_profiles(
    profiles: Profiles,
    manifest: Manifest,
    cache: Path,
    archived: pd.DataFrame | None,
    known_ids: Callable[[], Sequence[str]],
) -> Profiles:
    """Say which table of MGnify's this is, and match its assemblies and joint analyses.

    Ids that the user's own metadata has stay as they are.
    """
    accession = str(manifest.ena)
    if not manifest.abundance:
        notes = [mgnify.describe_choice(accession, cache), *profiles.notes]
        profiles = replace(profiles, notes=notes)
    ids = profiles.table.index
    odd = [id for id in ids if _ASSEMBLY.fullmatch(id) or _SEVERAL_RUNS.fullmatch(id)]
    if archived is None or not odd:
        return profiles
    known = set(known_ids())
    odd = [id for id in odd if id not in known]
    runs = archived.reindex(columns=["run_accession", "sample_accession"])
    sample_of = dict(zip(runs["run_accession"], runs["sample_accession"], strict=True))
    profiles = _of_joint_runs(profiles, [id for id in odd if _SEVERAL_RUNS.match(id)], sample_of)
    if not (assemblies := list(filter(_ASSEMBLY.fullmatch, odd))):
        return profiles
    reads = profiles.table.index.difference(assemblies, sort=False)
    with_reads = len({sample_of.get(id, id) for id in reads})
    # A table that an earlier release kept gave its runs, and must open without the network.
    is_earlier = not (
        manifest.abundance or (study_folder(accession, cache) / MGNIFY_CHOICE).exists()
    )
    if len(assemblies) > with_reads and not (is_earlier and with_reads):
        matched = _of_assemblies(profiles, ena.assembly_samples(accession, cache, assemblies))
        if len(matched.table) > with_reads:
            return matched
        if not with_reads:
            raise UserError(
                f"The table's columns are assemblies ({listing(assemblies, 3)}), and ENA names no "
                "single sample for any of them. Give --metadata with a row for each assembly, "
                "and its run in a column `run_accession`."
            )
    note = (
        f"Left out {len(assemblies):,} assemblies, whose counts of contigs do not compare with "
        f"the runs' counts of reads: {listing(assemblies, 3)}."
    )
    return _renamed(profiles, {id: id for id in reads}, note)


def _of_joint_runs(profiles: Profiles, joint: list[str], sample_of: Mapping[str, str]) -> Profiles:
    """An analysis of several runs of one sample takes the name of a run that has no column."""
    if not joint:
        return profiles
    names = {id: id for id in profiles.table.index if id not in joint}
    for id in joint:
        runs = re.findall(r"\w+", id)
        if len({sample_of.get(run, run) for run in runs}) == 1 and not {*runs} & {*names.values()}:
            names[id] = runs[0]
    note = f"{len(joint):,} columns join several runs."
    if unused := [id for id in joint if id not in names]:
        note += f" Left out, as they mix samples or repeat a run: {listing(unused, 3)}."
    return _renamed(profiles, names, note)


def _of_assemblies(profiles: Profiles, sample_of: Mapping[str, str]) -> Profiles:
    """Two assemblies of a sample hold the same genes, so the larger is taken and not their sum."""
    sizes = profiles.table.sum(axis=1).sort_values(kind="stable")
    largest = {sample_of[id]: id for id in sizes.index if id in sample_of}
    names = {id: sample for sample, id in largest.items() if sample and ";" not in sample}
    note = f"The profiles are of assemblies, one for each of {len(names):,} samples."
    if unused := [id for id in profiles.table.index if id not in names]:
        note += (
            f" Left out {len(unused):,} that are runs, a sample's smaller assembly, or not of one "
            f"known sample: {listing(unused, 3)}."
        )
    return _renamed(profiles, names, note)


def _renamed(profiles: Profiles, names: Mapping[str, str], note: str) -> Profiles:
    """Only the profiles that `names` has, under their new names."""
    kept = profiles.table.index.isin(list(names))
    return replace(
        profiles,
        table=profiles.table[kept].rename(index=names),
        metadata=profiles.metadata[kept].rename(index=names),
        notes=[*profiles.notes, note],
    )

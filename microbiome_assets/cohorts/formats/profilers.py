"""The text formats of particular tools. A reader returns None for another tool's table."""

import re
from dataclasses import replace

import numpy as np

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.functions import as_functions
from microbiome_assets.cohorts.formats.layouts.plain import read_plain, taxon_ids
from microbiome_assets.cohorts.formats.profiles import Hints, RawProfiles, abundances
from microbiome_assets.cohorts.metadata.sample_ids import sample_of_file
from microbiome_assets.cohorts.taxa import lineages as taxonomy
from microbiome_assets.cohorts.taxa.levels import RANK_WORDS, RANKS, is_lineage
from microbiome_assets.cohorts.taxa.spelling import is_latin, without_tag
from microbiome_assets.cohorts.values import squashed
from microbiome_assets.errors import UserError

_SUMMARY_COLUMNS = ["taxlevel", "rankid", "taxon", "daughterlevels"]
_METAPHLAN_CLADE = re.compile(r"k__\w+\|p__[^ ]+$")
_KRAKEN_RANKS = {rank[0].upper(): rank for rank in RANKS[1:]} | {"D": "kingdom"}


def _one_sample(
    grid: Grid, hints: Hints, format: str, label: int, value: int, start: int = 1
) -> RawProfiles:
    values = abundances(grid, range(start, len(grid)), [value], hints)
    labels, ids = grid.column(label)[start:], taxon_ids(grid, range(start, len(grid)))
    return RawProfiles(format, [sample_of_file(grid.name)], labels, values.T, taxon_ids=ids)


def read_sylph(grid: Grid, hints: Hints) -> RawProfiles | None:
    """What `sylph-tax` writes: one sample's profile, or merged ones."""
    headers = grid.headings
    if "cladename" not in headers:
        return None
    if {"relativeabundance", "sequenceabundance"} <= set(headers):
        columns = headers.index("cladename"), headers.index("relativeabundance")
        raw = _one_sample(grid, hints, "", *columns)
        stated = [line.split("\t") for line in grid.comments if line.startswith("#SampleID\t")]
        raw.samples = [sample_of_file(stated[0][1])] if stated else raw.samples
    elif all(re.search(r"\.f(ast)?[qa](\.gz)?$", name) for name in grid.header[1:]):
        raw = read_plain(grid, hints, "columns")
        if not any(feature.startswith("d__") for feature in raw.features):
            return None
        raw.samples = list(map(sample_of_file, raw.samples))
    else:
        return None
    used = re.search(r"Taxonomies_used:(.*)", " ".join(grid.comments))
    database = ", ".join(sorted(re.findall(r"\w[\w.-]*", used[1]))) if used else ""
    return replace(raw, format="sylph", profiler="sylph", stacked=True, database=database)


def read_metaphlan(grid: Grid, hints: Hints) -> RawProfiles | None:
    """MetaPhlAn 2 to 4: one sample's profile, or merged ones."""
    headers = grid.headings
    banner = " ".join([*grid.comments, *grid.header[:2]]).lower()
    marked = "#mpa_v" in banner or re.search(r"metaphlan\d?_analysis", banner)
    if not (marked or headers[0] == "cladename"):
        return None
    if "relativeabundance" in headers:
        raw = _one_sample(grid, hints, "", 0, headers.index("relativeabundance"))
    elif _is_headless_profile(grid):
        raw = _one_sample(grid, hints, "", 0, 1, start=0)
    else:
        raw = read_plain(grid, hints, "columns")
    stated = [line.split("\t")[-1] for line in grid.comments if line.startswith("#SampleID\t")]
    if (
        raw.samples == [sample_of_file(grid.name)]
        and stated
        and "analysis" not in stated[0].lower()
    ):
        raw.samples = stated[:1]
    if "#mpa_v" in banner:
        kingdoms, species = (
            raw.values[:, [bool(re.search(last_level, name)) for name in raw.features]].sum(axis=1)
            for last_level in (r"^k__\w+$", r"\|s__[^|]*$")
        )
        if (species < 0.98 * kingdoms).any():
            raw.shortfall = "its species add up to less than its kingdoms"
    top = " ".join([*grid.comments, *grid.header[:2]])
    if database := re.search(r"(?<=#)mpa_v\w+|Metaphlan2(?=_Analysis)", top):
        raw.database = database[0]
    return replace(raw, format="MetaPhlAn", profiler="MetaPhlAn", stacked=True)


def read_motus(grid: Grid, hints: Hints) -> RawProfiles | None:
    """mOTUs 2 to 4. A species keeps its cluster's id, since many clusters share a name."""
    first = grid.headings[0]
    if first not in ("motu", "consensustaxonomy", "motus2clade", "motus3clade"):
        return None
    raw = read_plain(grid, hints, "columns")
    if first == "motu" and len(grid.header) > 2 and grid.headings[1] in names.LINEAGE:
        described = dict(zip(grid.column(0), grid.column(1), strict=True))
        raw.features = [_motu_name(motu, described[motu]) for motu in raw.features]
    if raw.samples == ["unnamed sample"]:
        raw.samples = [sample_of_file(grid.name)]
    if grid.comments and not any(map(names.is_unclassified, raw.features)):
        raw.shortfall = "it lacks the last row of every mOTUs profile, `unassigned`"
    versions = (re.search(r"mOTU_?v[\d.]*\d", feature) for feature in raw.features)
    raw.database = next((version[0] for version in versions if version), "")
    # Many clusters share one species' id.
    return replace(raw, format="mOTUs", profiler="mOTUs", taxon_ids=None)


def _motu_name(motu: str, description: str) -> str:
    if names.is_unclassified(motu):
        return motu
    species = without_tag(description.rsplit("s__", 1)[-1])
    return f"{species} [{motu}]"


def read_kraken_report(grid: Grid, hints: Hints) -> RawProfiles | None:
    """A report of Kraken, KrakenUniq or Bracken, or several joined by `combine_kreports`."""
    if len(grid.header) < 6:
        return None
    headers = grid.headings
    combined = headers[:3] == ["perc", "totall", "totlvl"]
    unique = headers[1:3] == ["reads", "taxreads"]
    start = int(combined or unique)
    ranks = grid.column(len(headers) - (2 if unique else 3))
    if not start and not (
        len(headers) in (6, 8)
        and re.fullmatch(r"[\d.]+ \d+ \d+", " ".join(grid.header[:3]))
        and names.share(re.compile(r"[URDKPCOFGS-]\d*").fullmatch, ranks) > 0.9
    ):
        return None
    rows, features = [], []
    ids = grid.column(len(headers) - (3 if unique else 2))
    ancestors: list[tuple[int, str]] = []
    for row in range(start, len(grid)):
        written = grid.raw_row(row)[-1]
        if grid.widths[row] < len(headers):
            raise UserError(f"{grid.name}, line {grid.lines[row]}, ends early. Is it cut short?")
        rank = _KRAKEN_RANKS.get(ranks[row]) or RANK_WORDS.get(ranks[row])
        indent = len(written) - len(written.lstrip(" "))
        ancestors = [ancestor for ancestor in ancestors if ancestor[0] < indent]
        if rank:
            ancestors.append((indent, taxonomy.format_lineage({rank: written.strip()})))
            rows.append(row)
            features.append(";".join(part for _, part in ancestors))
    columns = list(range(3, len(headers) - 3, 2)) if combined else [1]
    placed = np.nansum(grid.numbers[:, 2], where=np.array(ranks) != "U")
    at_root = grid.numbers[ranks.index("R"), 1] if "R" in ranks else 0
    samples = [grid.header[c].removesuffix("_all") for c in columns]
    return RawProfiles(
        "Kraken report",
        samples if combined else [sample_of_file(grid.name)],
        features,
        abundances(grid, rows, columns, hints).T if rows else np.empty((len(columns), 0)),
        profiler="Kraken",
        stacked=True,
        taxon_ids=[ids[row] for row in rows],
        shortfall="its taxa hold fewer reads than its root" if placed < 0.98 * at_root else "",
    )


def _is_headless_profile(grid: Grid) -> bool:
    first = grid.header[0]
    is_name = is_latin(first) and squashed(first) not in names.ANNOTATION
    is_taxon = is_lineage(first) or names.is_unclassified(first) or is_name
    return len(grid.header) == 2 and is_taxon and not np.isnan(grid.numbers[0, 1])


def read_kraken_mpa(grid: Grid, hints: Hints) -> RawProfiles | None:
    """Kraken's MetaPhlAn-style report, alone or joined by `combine_mpa`."""
    if grid.header[0] == "#Classification":
        raw = read_plain(grid, hints, "columns")
    elif _is_headless_profile(grid):
        raw = _one_sample(grid, hints, "table", 0, 1, start=0)
    else:
        return None
    raw.stacked = any("|" in feature for feature in raw.features) or None
    is_other = (raw.values % 1).any() or raw.values.max() == 100 or not raw.stacked
    if grid.header[0] != "#Classification" and is_other:
        return raw
    return replace(raw, format="Kraken mpa", profiler="Kraken")


def read_bracken(grid: Grid, hints: Hints) -> RawProfiles | None:
    """One sample's estimates, or several joined by `combine_bracken_outputs`."""
    if "taxonomy_lvl" not in grid.header or "name" not in grid.header:
        return None
    label = grid.header.index("name")
    if "new_est_reads" in grid.header:
        raw = _one_sample(grid, hints, "Bracken", label, grid.header.index("new_est_reads"))
        return replace(raw, profiler="Kraken")
    for suffix in ("_num", "_frac"):
        if columns := [c for c, name in enumerate(grid.header) if name.endswith(suffix)]:
            samples = [grid.header[c].removesuffix(suffix) for c in columns]
            values = abundances(grid, range(1, len(grid)), columns, hints).T
            labels, ids = grid.column(label)[1:], taxon_ids(grid, range(1, len(grid)))
            return RawProfiles("Bracken", samples, labels, values, profiler="Kraken", taxon_ids=ids)
    return replace(read_plain(grid, hints, "columns"), format="Bracken", profiler="Kraken")


def read_mothur(grid: Grid, hints: Hints) -> RawProfiles | None:
    """A `.shared` or `.relabund` file. Of several OTU definitions, 0.03 or else the first."""
    headers = grid.headings[:3]
    if headers[:2] != ["label", "group"] or not re.match("num", headers[-1]):
        return None
    labels, groups, sizes = (grid.column(column) for column in range(3))
    present = list(dict.fromkeys(label for label in labels if label != labels[0]))
    label = "0.03" if "0.03" in present else next(iter(present), None)
    rows = [row for row in range(len(grid)) if labels[row] == label]
    width = len(grid.header)
    if len(present) > 1 and sizes[rows[0]].isdecimal():
        width = min(width, 3 + int(sizes[rows[0]]))
    values = abundances(grid, rows, range(3, width), hints)
    header = grid.row(max(row for row in range(rows[0]) if labels[row] == labels[0]))
    notes = [f"Of the labels {', '.join(present)}, {label} is used."] if len(present) > 1 else []
    samples = [groups[row] for row in rows]
    return RawProfiles("mothur", samples, header[3:width], values, profiler="mothur", notes=notes)


def read_mothur_summary(grid: Grid, hints: Hints) -> RawProfiles | None:
    """A `.tax.summary`, whose `rankID` gives each taxon's place in the tree."""
    if grid.headings[:4] != _SUMMARY_COLUMNS:
        return None
    places = grid.column(1)[1:]
    taxa = dict(zip(places, grid.column(2)[1:], strict=True))
    features = []
    for steps in (place.split(".") for place in places):
        path = [taxa.get(".".join(steps[: depth + 1]), "") for depth in range(1, len(steps))]
        features.append(taxonomy.format_lineage(dict(zip(RANKS, path, strict=False))))
    columns = list(range(5, len(grid.header))) or [4]
    values = abundances(grid, range(1, len(grid)), columns, hints).T
    samples = [grid.header[c] for c in columns]
    return RawProfiles("mothur", samples, features, values, profiler="mothur", stacked=True)


def read_table(grid: Grid, hints: Hints) -> RawProfiles:
    """Any other table. Some tools can still be told by their corner cell or their taxa."""
    is_qiime = grid.headings[0] == "otuid" and grid.header[0].startswith("#")
    raw = read_plain(grid, hints, "columns" if is_qiime else None)
    if names.share(names.is_function, raw.features) > 0.5:
        return as_functions(raw, grid.name)
    if names.share(names.MOTU.search, raw.features) > 0.5:
        raw.profiler = "mOTUs"
    if names.share(_METAPHLAN_CLADE.match, raw.features) > 0.5 and (raw.values % 1).any():
        return replace(raw, format="MetaPhlAn", profiler="MetaPhlAn")
    if is_qiime:
        return replace(raw, format="QIIME table")
    if names.share(names.SEQUENCE.fullmatch, raw.features) > 0.5:
        return replace(raw, format="DADA2", profiler="DADA2")
    if names.share(lambda feature: feature.startswith("sk__"), raw.features) > 0.5:
        return replace(raw, format="MGnify summary", profiler="MGnify", stacked=False)
    return raw

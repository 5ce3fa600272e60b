"""Whether a table holds taxa, by its format, its names and, where those are mute, its values."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from microbiome_assets.cohorts.formats import names
from microbiome_assets.cohorts.formats.containers.grid import Grid
from microbiome_assets.cohorts.formats.profiles import (
    FEATURES,
    FUNCTIONS,
    METABOLITES,
    TAXA,
    Profiles,
    RawProfiles,
)
from microbiome_assets.cohorts.scales import size_of_a_read
from microbiome_assets.cohorts.taxa.spelling import is_latin, is_species
from microbiome_assets.cohorts.values import squashed

ASSUMED_TAXA = (
    "Its names do not say what the features are. They are analysed as taxa, since the values could "
    "be reads: confirm that with --holds-taxa, or else give the table as --view NAME=FILE."
)
_FEWEST_COMPOUNDS = 0.25
# A numbered peak or compound, a database's id for one, or a mass with its retention time.
_PEAK = re.compile(
    r"(peak|compound|cpd|metabolite|metab|met|lipid|analyte|mz|m/z)[ _.-]?\d.*"
    r"|(hmdb|chebi)[ _.:-]?\d+|C\d{5}|FT\d{3,}|M\d+(\.\d+)?T\d.*|X?\d+\.\d+[_@/]\d.*",
    re.IGNORECASE,
)
# A numbered taxon, or the form of a species' name without its Latin.
_CODED_TAXON = re.compile(
    r"(?i:spp?|tax|strain|clade|mag|bin|bac|bact\w*|microbe|simulated)[ _.-]?\d.*"
    r"|[A-Z][a-z]{2,}\d*[ _][a-z]{2,}[ _.]?\d*"
)
_MUTE_HEADINGS = ("name", "feature", "features", "featureid")
# No instrument's smallest peak area is as small as a sequencer's smallest count.
_LEAST_PEAK_AREA = 100
# From a sample's rarest taxon to its commonest.
_LEAST_SPAN_OF_READS = 50
_FEWEST_SAMPLES = 5


def holds_metabolites(grid: Grid) -> bool:
    """Whether the names along the top or down the side are those of compounds."""
    sides = [grid.header[1:], grid.column(0)[1:]]
    if any(names.share(_is_taxon, side) > 0.3 for side in sides):
        return False
    return any(
        len(side) >= 5 and _are_compounds(side) and names.share(is_latin, other) < 0.5
        for side, other in (sides, sides[::-1])
    )


def kind_of_view(raw: RawProfiles) -> str:
    if raw.kind == FUNCTIONS:
        return FUNCTIONS
    if _are_compounds(raw.features) or are_peaks(raw.features):
        return METABOLITES
    is_profile = raw.stacked is not None or (raw.lineages and any(raw.lineages))
    return TAXA if is_profile or names.share(_is_taxon, raw.features) > 0.5 else FEATURES


def names_taxa(grid: Grid) -> bool:
    """Whether a heading, or many of the names along either side, can only be of taxa."""
    headings = {squashed(name) for name in (*grid.header[:3], *grid.header[-8:])}
    if headings.intersection(names.TAXON_ID).difference(_MUTE_HEADINGS):
        return True
    return _any_of_taxa([grid.header[1:], grid.column(0)[1:]])


def is_anonymous(profiles: Profiles) -> bool:
    """Whether nothing but its values could tell what a plain table's features are."""
    is_plain = profiles.kind == TAXA and profiles.format == "table" and not any(profiles.lineages)
    is_judged = is_plain and len(profiles.table) >= _FEWEST_SAMPLES
    return is_judged and not _any_of_taxa([profiles.table.columns.tolist()])


def could_be_reads(values: np.ndarray) -> bool:
    """Whether samples by features are counts, shares or normalised reads, but for a few slips.

    >>> amounts = np.random.default_rng(0).lognormal(3, 1, (40, 20))
    >>> [could_be_reads(x) for x in (amounts.round(), amounts, np.log(amounts / 20))]
    [True, False, False]
    """
    rows = np.nan_to_num(values[:: 1 + len(values) // 300])
    if (rows < 0).mean() > 0.02:
        return False
    rows = rows.clip(0)[(rows > 0).any(axis=1)]
    if len(rows) < _FEWEST_SAMPLES:
        return True
    found, totals = rows[rows > 0], rows.sum(axis=1)
    low, high = np.quantile(totals, [0.1, 0.9])
    are_counts = (found % 1 == 0).mean() > 0.9 and found.min() < _LEAST_PEAK_AREA
    # Shares that lack their unclassified part stay within a whole, and rare taxa are absent.
    are_shares = any(0.3 * whole < high <= 1.02 * whole for whole in (1, 100, 1e6))
    is_plain = are_counts or high < 1.05 * low or (are_shares and (rows == 0).mean() > 0.05)
    return bool(is_plain) or _are_normalised_reads(rows)


def _are_normalised_reads(rows: np.ndarray) -> bool:
    """CSS, TMM, RPKM and the like keep the zeros and the range of reads, and some their steps."""
    spans = rows.max(axis=1) / rows.min(axis=1, where=rows > 0, initial=np.inf)
    if (rows == 0).mean() > 0.5 and np.median(spans) > _LEAST_SPAN_OF_READS:
        return True
    # One step for all samples is only the file's rounding.
    steps = np.log([size_of_a_read(row) for row in rows])
    return len(np.unique(steps[np.isfinite(steps)].round(4))) > len(rows) / 2


def _any_of_taxa(sides: Iterable[Sequence[str]]) -> bool:
    def is_named(name: str) -> bool:
        return _is_taxon(name) or is_latin(name) or bool(_CODED_TAXON.fullmatch(name))

    return any(names.share(is_named, side) > 0.3 for side in sides)


def _are_compounds(features: Sequence[str]) -> bool:
    tried = features[:: 1 + len(features) // 400]
    # Samples may be named after a treatment, as in Saline_1, but not each after another.
    found = {re.sub(r"[\W_]*\d+$", "", name) for name in tried if names.is_compound(name)}
    return len(found) > _FEWEST_COMPOUNDS * len(tried)


def are_peaks(features: Sequence[str]) -> bool:
    return names.share(_PEAK.fullmatch, features) > 0.5


def _is_taxon(name: str) -> bool:
    if names.is_surely_taxon(name):
        return not name.lower().startswith("feature")
    return is_species(name) and is_latin(name) and not names.is_compound(name)

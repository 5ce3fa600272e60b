"""Matching the ids that a profiler wrote with those of the metadata."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from microbiome_assets.cohorts.values import folded

_TOOL_SUFFIX = re.compile(
    r"[._-](profiled?|taxonomic|metagenome|metaphlan\d?|mpa|bugs_list|motus?\d?|kraken\d?|k2"
    r"|k?report\d?|k2report|bracken|species|genus|abundances?|relab|counts?|kneaddata|paired"
    r"|trimmed|filt|filtered|merged|clean|sorted|out|output|txt|tsv|csv|tab|fastq|fq|fasta|fa|bam"
    r"|gz|bz2|xz|zip|sylphmpa|xlsx|genefamilies|pathabundance)$",
    re.IGNORECASE,
)
_FOLDER = re.compile(r"^.*[/\\](?=.*\.[a-z]{2,8}$)")
# What a sequencer adds: the sample sheet's number or the barcode, the lane, the read.
_LANE_SUFFIX = re.compile(r"(_S\d+|_[ACGT+-]{6,})?_L\d{3}(_R[12])?(_001)?$|(_S\d+)?_R[12]_001$")
_READ_SUFFIX = re.compile(
    r"(_S\d+|_R[12]|_F|(?<=RR\d{6})_[12]|(?<=RR\d{7})_[12]|(?<=RR\d{8})_[12])$"
)


def sample_of_file(name: str) -> str:
    """The sample that a file of one profile is named after.

    >>> sample_of_file("P01.2_profile.txt.gz")
    'P01.2'
    """
    name = re.sub(r", (sheet|object) '.*", "", name)
    *_, shortest = _shortenings(name, [_FOLDER, _TOOL_SUFFIX])
    return shortest


def _shortenings(name: str, suffixes: Sequence[re.Pattern[str]]) -> Iterator[str]:
    while True:
        yield name
        shorter = (suffix.sub("", name) for suffix in suffixes)
        if not (name := next((text for text in shorter if text and text != name), "")):
            return


def _as_r_writes(name: str) -> str:
    """R puts an X before a leading digit, and turns other marks into dots."""
    return folded(re.sub(r"[^\w]|_", ".", re.sub(r"^X(?=\d)", "", name)))


def as_whole_number(name: str) -> str:
    """A column of numbered ids with a gap is saved as 101.0, 102.0 and so on."""
    return re.sub(r"^X?(\d+)([.,]0+)?$", r"\1", name)


def _shared_end(names: Sequence[str]) -> str:
    end = names[0] if len(names) > 1 else ""
    for name in names:
        while not name.endswith(end):
            end = end[1:]
    return end


def match_ids(written: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """The known id of each written one, where only one reading is possible.

    Several written ids share a known one only if they are its lanes.

    >>> match_ids(["S1_profile", "S10_profile", "S2_profile"], ["S1", "S10"])
    {'S1_profile': 'S1', 'S10_profile': 'S10'}
    """
    free = set(known) - {""}
    matches = {name: name for name in written if name in free}
    suffixes = [_FOLDER, _TOOL_SUFFIX, _LANE_SUFFIX, _READ_SUFFIX]
    if shared := re.search(r"[._-][A-Za-z].*", _shared_end(written)):
        suffixes.append(re.compile(re.escape(shared[0]) + "$"))
    spellings: tuple[Callable[[str], str], ...] = (str, _as_r_writes, as_whole_number)
    for spell in spellings:
        free -= set(matches.values())
        if len(matches) == len(written) or not free:
            break
        by_spelling = defaultdict(list)
        for name in free:
            by_spelling[spell(name)].append(name)
        claims = defaultdict(list)
        for name in (name for name in written if name not in matches):
            forms = [*_shortenings(name, suffixes), *_shortenings(name, suffixes[::-1])]
            found = next((by_spelling[spell(f)] for f in forms if spell(f) in by_spelling), [])
            if len(found) == 1:
                claims[found[0]].append(name)
        for target, claimants in claims.items():
            lanes = {re.sub(r"_L\d{3}", "", name) for name in claimants}
            if len(lanes) == 1:
                matches |= dict.fromkeys(claimants, target)
    return matches

"""What a row's or a column's name says about it. Sets hold names in their squashed form."""

import re
from collections.abc import Callable, Sequence

from microbiome_assets.cohorts.taxa.lineages import RANKS, is_lineage


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


SAMPLE_ID = _words(
    "sampleid sample samplename samples id runaccession run samplealias sampleaccession biosample "
    "libraryid specimenid specimen"
)
TAXON_ID = _words(
    "otuid otu otus asvid asv featureid feature features motu cladename taxon taxa taxonname name "
    "classification consensustaxonomy species genus organism scientificname taxonomy lineage"
)
LINEAGE = _words(
    "taxonomy taxon lineage consensuslineage consensustaxonomy classification fulltaxonomy"
)
RANK_COLUMNS = {rank: rank for rank in RANKS} | {"domain": "kingdom", "superkingdom": "kingdom"}
RANK_OF_ROW = _words("rank taxonomylvl taxrank taxonrank level lvltype")
ANNOTATION = frozenset(
    _words(
        "ncbitaxid taxid taxonid taxonomyid cladetaxid ncbiid idlineage ranklineage confidence "
        "consensus sequence seq repseq additionalspecies strain subspecies size length notes note "
        "comment comments description"
    )
).union(TAXON_ID, LINEAGE, RANK_COLUMNS, RANK_OF_ROW)
TOTAL = frozenset(
    _words(
        "total totals sum grandtotal rowsum rowsums colsum colsums rowtotal columntotal totalreads "
        "totalcount totalcounts totalabundance mean average prevalence"
    )
)
AGE = _words("age ageyears hostage ageatdiagnosis ageatcollection")
DEPTH = _words("depth librarysize readcount numberreads reads totalreads sequencingdepth nreads")
BATCH = _words("batch batchid sequencingbatch sequencingrun plate center centre site hospital")
SUBJECT = _words(
    "subjectid hostsubjectid patientid participantid individualid personid subject patient "
    "participant individual person"
)
SEX = _words("sex gender hostsex")
VARIABLE = (
    frozenset(
        _words(
            "bmi weight height status label class group diagnosis disease condition outcome "
            "case smoker smoking alcohol diabetes stage subject subjectid patient patientid "
            "country cohort study timepoint visit"
        )
    ).union(AGE, DEPTH, BATCH, SEX)
    - TOTAL
)

_UNCLASSIFIED = re.compile(
    r"(\w{1,2}__)?(unclassified|unassigned|unmapped|unknown|unidentified|unannotated|no.?hits?"
    r"|not.assigned|no blast hit|root|cellular organisms|-1)([ _]reads)?"
    r"([;|] ?(\w{0,2}__)?(other|unclassified|unassigned|unknown|na)?)*|motu\S*unassigned",
    re.IGNORECASE,
)
SEQUENCE = re.compile(r"[ACGTUN]{30,}")
MOTU = re.compile(r"_mOTU_v|mOTUv\d|\[[rm]_\d+\]$")
_FEATURE_ID = re.compile(
    r"(z?otu|asv|sv|esv|denovo|sgb|msp|taxon|taxa|species|genus|feature)[ _.-]?\d+.*|[0-9a-f]{32}",
    re.IGNORECASE,
)


def is_unclassified(name: str) -> bool:
    """Whether a row holds the reads that were given to no taxon at all."""
    return _UNCLASSIFIED.fullmatch(name) is not None


def is_feature_id(name: str) -> bool:
    return bool(_FEATURE_ID.fullmatch(name) or SEQUENCE.fullmatch(name))


def is_surely_taxon(name: str) -> bool:
    """Whether a name is of a kind that nobody gives to a sample or a variable."""
    return is_feature_id(name) or is_lineage(name) or MOTU.search(name) is not None


def share(test: Callable[[str], object], names: Sequence[str]) -> float:
    """The share of names that pass a test, judged on up to about 400 of them."""
    tried = names[:: 1 + len(names) // 400]
    return sum(bool(test(name)) for name in tried) / max(len(tried), 1)

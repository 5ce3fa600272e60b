"""What a row's or a column's name says about it. Sets hold names in their squashed form."""

import re
from collections.abc import Callable, Sequence

from microbiome_assets.cohorts.taxa.levels import RANK_WORDS, is_lineage
from microbiome_assets.cohorts.values import squashed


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
TAXON_NUMBER = _words("taxonomyid ncbitaxid taxid ncbiid cladetaxid ncbitaxonid")
RANK_OF_ROW = _words("rank taxonomylvl taxrank taxonrank level lvltype")
ANNOTATION = frozenset(
    _words(
        "taxonid idlineage ranklineage confidence "
        "consensus sequence seq repseq additionalspecies strain subspecies size length notes note "
        "comment comments description"
    )
).union(TAXON_ID, TAXON_NUMBER, LINEAGE, RANK_WORDS, RANK_OF_ROW)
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
# Words in the name of a number that is computed from the profile itself.
_DERIVED_WORDS = frozenset(
    _words(
        "shannon simpson invsimpson chao richness evenness pielou diversity entropy observed faith "
        "sobs ace pd dominance enterotype dysbiosis pc pcoa pca nmds mds umap axis"
    )
)
# Words that name a variable wherever they stand in a name.
MEASURED_WORDS = _DERIVED_WORDS.union(
    VARIABLE - {"class", "group", "case", "individual"},
    _words(
        "read mapped count counts score index grade tnm ajcc tumor tumour cancer response date "
        "days years months run lane kit concentration level coverage load"
    ),
)
_MEASURE = re.compile(
    r"(n|no|num|number|raw|rel|relative|est|estimated|new|norm|normali[sz]ed|taxonomic|read|reads"
    r"|sequence|of|total|log\d*|clr|sqrt|assigned|added|pct|percent)*"
    r"(abundances?|abund|counts?|reads?|freq|frequency|percent|percentage|pct|perc|proportion|prop"
    r"|fraction|frac|share|values?|hits|relab|ra|cpm|tpm|rpkm|n)(percent|pct|reads|totalreads)?"
)

_UNCLASSIFIED = re.compile(
    r"(\w{1,2}__)?(unclassified|unassigned|unmapped|unknown|unidentified|unannotated|no.?hits?"
    r"|not.assigned|no blast hit|root|cellular organisms|-1|unintegrated|ungrouped"
    r"|uniref\d+_unknown|reads_unmapped|unclassified sequences)([ _]reads)?"
    r"([;|] ?(\w{0,2}__)?(other|unclassified|unassigned|unknown|na)?)*|motu\S*unassigned",
    re.IGNORECASE,
)
SEQUENCE = re.compile(r"[ACGTUN]{30,}")
MOTU = re.compile(r"_mOTU_v|mOTUv\d|[\[.][rm]_\d+[\].]$")
# What follows a function's name in the rows that give its part in one species.
STRATUM = re.compile(r"[|.](g__.*|s__.*|unclassified)$")
_FUNCTION = re.compile(
    r"UniRef\d+_|[A-Z\d+.-]*PWY|(K\d{5}|ko\d{5}|PF\d{5}|COG\d{4}|GO.\d{7}|[A-Z\d.+-]*RXN)\b"
    r"|(EC.)?\d\.\d+\.\d+\.\d+\b|[A-Z][A-Z\d+-]{4,}: [^|]*[a-z]"
)
# An id of a database of compounds, a lipid's chains, a locant, or a chemical name's ending.
_COMPOUND = re.compile(
    r"(?<![a-z\d])(c\d{5}[ _:]+[a-z\d(]|hmdb\d|chebi.?\d)|\d:\d+[)/_n ]|\d:\d$|\d-[a-z]{3,}yl"
    r"|[a-z]{2}(ate|[aeiornst]ine|ose|[eio][nrt]ol|[ar]one|amide|[ _]acid)(?![a-z])",
    re.IGNORECASE,
)
# Numbers that describe a measured feature, where each has a row.
FEATURE_ANNOTATION = frozenset(
    _words(
        "mz rowmz averagemz mzmed mass exactmass mw rt rtmin rtmed averagertmin retentiontime "
        "rowretentiontime ri charge pubchem pubchemid cas compid chemid chemicalid rowid"
    )
)
_FEATURE_ID = re.compile(
    r"(z?otu|asv|sv|esv|denovo|sgb|msp|taxon|taxa|species|genus|feature)[ _.-]?\d+.*|[0-9a-f]{32}",
    re.IGNORECASE,
)


def is_unclassified(name: str) -> bool:
    """Whether a row holds the reads that were given to no taxon at all."""
    return _UNCLASSIFIED.fullmatch(name) is not None


def is_total(name: str) -> bool:
    """Whether a row is the sum of the others. In a column for a rank, it gets that rank's mark."""
    return len(name) < 25 and squashed(name[3:] if name[1:3] == "__" else name) in TOTAL


def is_feature_id(name: str) -> bool:
    return bool(_FEATURE_ID.fullmatch(name) or SEQUENCE.fullmatch(name))


def is_surely_taxon(name: str) -> bool:
    """Whether a name is of a kind that nobody gives to a sample or a variable."""
    return is_feature_id(name) or is_lineage(name) or MOTU.search(name) is not None


def is_function(name: str) -> bool:
    """Whether a name is that of a gene family, an enzyme or a pathway."""
    return _FUNCTION.match(name) is not None


def is_compound(name: str) -> bool:
    """Whether a name reads like a metabolite's. About half of a real table's do."""
    return _COMPOUND.search(name) is not None and not is_surely_feature(name)


def is_surely_feature(name: str) -> bool:
    return MOTU.search(name) is not None or is_surely_taxon(name) or is_function(name)


def is_measure(heading: str) -> bool:
    """Whether a squashed heading says how an abundance is measured, and not in which sample."""
    return len(heading) < 40 and _MEASURE.fullmatch(heading) is not None


def words_of(name: str) -> list[str]:
    """The words of `mappedReads`, `mapped_reads` and the like, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)]


def is_derived(name: str) -> bool:
    """Whether a variable's name says that it is computed from the profile."""
    words = words_of(name)
    is_ratio = "ratio" in words and re.search(r"(?i)firmicutes|bacteroid|^f\W?_?b[\W_]", name)
    # In clinical records, these two stand for a drug and for a disease.
    own = _DERIVED_WORDS - {"ace", "pd", "pc"}
    return bool(is_ratio or own.intersection(words) or re.fullmatch(r"(?i)pc.?\d+", name))


def share(test: Callable[[str], object], names: Sequence[str]) -> float:
    """The share of names that pass a test, judged on up to about 400 of them."""
    tried = names[:: 1 + len(names) // 400]
    return sum(bool(test(name)) for name in tried) / max(len(tried), 1)

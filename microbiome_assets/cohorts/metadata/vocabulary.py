"""Whether a metadata column tells how a sample was obtained, or what its person's diagnosis is.

This is asked only where the profiles cannot tell, as when a column equals the label.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, NamedTuple

# `person` is what else people differ in. A `record` is about the data, and names no site or run.
Meaning = Literal["origin", "person", "diagnosis", "record", "unknown"]


def _words(whole: str, stems: str = "") -> re.Pattern[str]:
    """Matches one of some whole words, or any word that holds one of some stems."""
    either = [f"({'|'.join(whole.split())})s?", *(f".*{stem}.*" for stem in stems.split())]
    return re.compile("|".join(either))


_SURE: dict[Meaning, re.Pattern[str]] = {
    "origin": _words(
        "run lane kit lot lab labo labor chip pool seq lib prep plate plaque placa platte piastra "
        "lote lotto lauf charge clinic clinica clinique ward hospital hopital ospedale sede city "
        "town country land pays pais paese ciudad ville stadt nation province county geo rack box "
        "swab tube buffer frozen thaw dna pcr read depth vendor supplier "
        "provider machine tech miseq hiseq",
        "batch flowcell sequenc nseq extract lysis isolat librar platform instrument protocol bead "
        "primer amplicon reagent operator technician laborator center centre centro zentrum klinik "
        "krankenhaus ziekenhuis standort institut facilit biobank project proyecto dataset author "
        "continent storage lager freez preserv stabili[sz] shipm shipp transport pipeline recruit "
        "processing research citation runid plateid siteid bodysite studyid studyname sampletype "
        "больниц клиник партия центр 医院 批次 中心",
    ),
    "person": _words("age sex gender abx ppi race", "antibiotic laxative metformin ethnic"),
    "diagnosis": _words(
        "dx dg stage staging stadium stade stadio estadio tnm ptnm ctnm ajcc uicc duke figo grade "
        "grading gleason icd msi mmr kras braf cea ca afp psa fit fobt ifobt gfobt label case "
        "control healthy crc pdac ibd ill sick ecog befund krebs",
        "diagno disease illness disorder erkrank maladie enfermedad malattia tumou?r "
        "cancer carcinom adenom neoplas malignan lesion polyp metasta histo patho phenotyp subtyp "
        "severity outcome surviv relapse recurren prognos differentiat invasion calprotectin "
        "symptom inflam jaundice bilirubin onset диагноз стадия 诊断 分期",
    ),
}
_LIKELY: dict[Meaning, re.Pattern[str]] = {
    "origin": _words(
        "site study studie estudio etude cohort source origin location place region area state "
        "wave round phase period date day week month year season time method material specimen "
        "version set series trial unit department team room cage house collection collector "
        "sampling delay temperature concentration yield quality",
    ),
    "diagnosis": _words(
        "group gruppe grupo groupe gruppo status class category type kind arm target response y t "
        "condition timepoint n m patient side size score index result marker drug regimen node",
        "treat therap chemo surg resect radiat locali[sz] mutat",
    ),
}
_WORD = r"[^\W\d_]+"
_RECORD = re.compile(r"pmid|pubmed|\bdoi\b|curator|(min|max|mean|median).*length")
_VALUES: dict[Meaning, re.Pattern[str]] = {
    "origin": re.compile(
        r"\b(batch|run|plate|lane|kit|lot|lab|site|cent(er|re)|hospital|clinic|universit|study"
        r"|cohort|illumina|\w+seq|nanopore|torrent|pacbio|qia|zymo|power ?(soil|fecal)|mobio"
        r"|omnigene|rnalater|ethanol|frozen|thawed|swab|biopsy|tissue"
        r"|saliva|16s|wgs|shotgun)(?![a-z]{4})"
        r"|\b(prj[a-z]{2}|[eds]rp)\d+|[a-z]\W?(19|20)\d\d\b|\d{4}-\d\d|\d\d?[./]\d\d?[./]\d\d"
    ),
    "diagnosis": re.compile(
        r"\b(healthy|normal|control|ctr?l?|hc|case|patient|sick|ill|cancer|tumou?r|\w*carcinoma"
        r"|adenoma|benign|malignant|disease\w*|stage|early|late|advanced|mild|severe|none"
        r"|neg(ative)?|pos(itive)?|present|absent|colon|rectum|sigm\w+|left|right"
        r"|fall|kontrolle|pre|post|before|after"
        r"|proximal|distal|iii?[abc]?|iv[abc]?|[pc]?t[0-4]\w*|[cdkz]\d\d\.\d)\b"
    ),
}


class Reading(NamedTuple):
    """What a column seems to be, and whether its name leaves little doubt."""

    meaning: Meaning
    is_sure: bool = False


def meaning_of(name: str, values: Iterable[str] = ()) -> Reading:
    """By a telling word in its name, else by its values, else by a vaguer word.

    Of several words the last counts, as it names the thing and the others qualify it.

    >>> [meaning_of(name).meaning for name in ("TumourSite", "treatment_centre", "study_group")]
    ['diagnosis', 'origin', 'diagnosis']
    >>> meaning_of("x", ["MiSeq", "NovaSeq"]).meaning
    'origin'
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)
    words = re.findall(_WORD, re.split(r"[\W_](?:of|at|in)[\W_]", _plain(spaced))[0])
    if _RECORD.search(_plain(name)):
        return Reading("record")
    if meaning := _last_meaning(words, _SURE):
        return Reading(meaning, is_sure=True)
    texts = [_plain(value).replace("_", " ") for value in values]
    for meaning, pattern in _VALUES.items():
        if texts and 2 * sum(bool(pattern.search(text)) for text in texts) >= len(texts):
            return Reading(meaning)
    every_word = re.findall(_WORD, _plain(spaced))
    return Reading(
        _last_meaning(every_word, _SURE) or _last_meaning(every_word, _LIKELY) or "unknown"
    )


def _last_meaning(words: list[str], patterns: dict[Meaning, re.Pattern[str]]) -> Meaning | None:
    found = (m for word in reversed(words) for m, p in patterns.items() if p.fullmatch(word))
    return next(found, None)


def _plain(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower()

"""Reads of the host, which say how a sample was taken and not what lives in it."""

import re

# The metadata column that holds each sample's share of them.
HOST_SHARE = "host_share"

_HOST_IDS = frozenset(["9605", "9606", "10090"])
_HOST = re.compile(
    r"(^|[;|:]|__)\W*(homo([ _.]sapiens[^;|]*)?|h\.?[ _]?sapiens|mus[ _.]musculus|hominidae"
    r"|primates|mammalia)\s*($|[;|(]|\W[a-z]__)"
    r"|^(human|host)([ _.](reads|dna|genome))?$|^chordata$",
)
# Most names are passed over by this quicker search.
_HINT = re.compile("hom|sapiens|musc|primat|mammal|chordat|human|host")


def is_host(name: str, lineage: str = "", taxon_id: str = "") -> bool:
    """Whether a row is human, a mouse, or a clade that holds those and no microbe."""
    texts = (text for text in (name.lower(), lineage.lower()) if _HINT.search(text))
    return taxon_id in _HOST_IDS or any(map(_HOST.search, texts))

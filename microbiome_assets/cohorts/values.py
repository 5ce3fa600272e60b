"""What the text of a cell means: a number, a missing value, yes or no."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from microbiome_assets.cohorts.findings import listing
from microbiome_assets.errors import UserError

_MISSING = re.compile(
    r"|-+|[.?\u2013\u2014]|n[./]?a\.?|<na>|nan|nat|null|n\.?d\.?|unk|unknown|unspecified|no data"
    r"|missing(:.*| value| data)?|restricted access|#(n/a|nv|div/0!|value!|ref!|num!|name\?|null!)"
    r"|not[ _](applicable|available|collected|provided|recorded|reported|measured|known|determined)"
)
YES_NO = dict.fromkeys(["yes", "y", "true", "t", "ja", "si", "sí", "oui", "positive", "pos"], 1.0)
YES_NO |= dict.fromkeys(["no", "n", "false", "f", "nein", "non", "negative", "neg"], 0.0)

_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACED_GROUPS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(\D|$))")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_REMEMBERED_TEXTS = 100_000


def folded(text: str) -> str:
    """Text without the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=2**16)
def squashed(name: str) -> str:
    """A column's name as its letters and digits alone, so that `#Sample ID` is `sampleid`."""
    return _NOT_ALPHANUMERIC.sub("", name.lower() if name.isascii() else folded(name))


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(folded(text)) is not None


def without_full_stop(text: str) -> str:
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", text)


def value_key(text: str) -> str:
    """Equal for two spellings of one value: `CRC` and `crc`, 1 and 1.0, `Yes` and `TRUE`."""
    text = without_full_stop(folded(text))
    if text in ("yes", "y", "true", "no", "n", "false"):
        return "yes" if YES_NO[text] else "no"
    return re.sub(r"^([-+]?\d+)[.,]0+$", r"\1", text)


class NumberReader(dict[str, float]):
    """Maps text to its number, or to NaN, and notes which decimal mark the texts imply.

    It is a dictionary because most cells of a table repeat, and a hit costs no Python call.
    Whether 1,234 is about one or about a thousand only shows from the other cells, so read all of
    them, then call `settled_mark` and read again if that differs from `mark`.
    """

    def __init__(self, mark: str = "point") -> None:
        self.mark = mark
        self.decimal_marks: set[str] = set()
        self.group_marks: set[str] = set()
        self.doubtful: dict[str, str] = {}

    def __missing__(self, text: str) -> float:
        try:
            number = float(text)
            if "_" in text or not math.isfinite(number):
                number = math.nan
            elif "." in text and ("." not in self.decimal_marks or self.mark == "comma"):
                number = self._formatted(text)
        except ValueError:
            number = math.nan if text[:1].isalpha() else self._formatted(text)
        if len(self) < _REMEMBERED_TEXTS:
            self[text] = number
        return number

    def read(self, texts: list[str]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, texts), float, len(texts))

    def _formatted(self, written: str) -> float:
        text = unicodedata.normalize("NFKC", written).replace("\u2212", "-").strip()
        text = _SPACED_GROUPS.sub("", text.removesuffix("%").strip())
        if not re.fullmatch(r"[-+]?[\d.,]*\d[.,]?([eE][-+]?\d+)?", text):
            return math.nan
        last = max(".,", key=text.rfind)
        other = "," if last == "." else "."
        whole, found, fraction = text.rpartition(last)
        if found and _GROUPED[last].fullmatch(text):
            if last in whole:
                self.group_marks.add(last)
            else:
                self.doubtful.setdefault(last, written.strip())
            if last in whole or (last == ",") != (self.mark == "comma"):
                return float(text.replace(last, ""))
        elif other in whole and _GROUPED[other].fullmatch(whole):
            self.group_marks.add(other)
        elif other in whole or last in whole:
            return math.nan
        elif found:
            self.decimal_marks.add(last)
        number = float(f"{whole.replace(other, '')}.{fraction}" if found else text)
        return number if math.isfinite(number) else math.nan

    def settled_mark(self) -> str | None:
        """The decimal mark, or None if some cell could be read in two ways."""
        if len(self.group_marks) == 1:
            return "comma" if "." in self.group_marks else "point"
        commas, points = "," in self.decimal_marks, "." in self.decimal_marks
        if "," in self.doubtful and commas == points:
            return None
        if "." in self.doubtful and commas and not points:
            return None
        return "comma" if self.doubtful and commas and not points else "point"

    def settled_mark_of_table(self, semicolons: bool) -> str | None:
        """The same for abundances. Semicolons hint at a country that writes decimal commas."""
        if len(self.doubtful) == 1 and not self.decimal_marks and not self.group_marks:
            # Decimals would not all have three digits while other cells have none: counts do.
            are_counts = sum(text.strip().isdecimal() for text in self) > 5
            if "," in self.doubtful:
                return "point" if are_counts else None
            if semicolons or are_counts:
                return "comma" if semicolons and are_counts else None
        if semicolons and self.decimal_marks == {","} and not self.group_marks:
            return "comma"
        return self.settled_mark()

    def doubt(self, where: str) -> UserError:
        example = self.doubtful.get(",") or self.doubtful["."]
        return UserError(
            f"{where}: in {example!r} the mark could separate decimals or thousands. Say which "
            "is the decimal mark: --decimal point or --decimal comma (`decimal:` in the manifest)."
        )


def find_column(columns: Iterable[str], name: str) -> str | None:
    """The column called `name`, or the only one that differs from it just in case or spacing."""
    columns = list(columns)
    alike = [name] if name in columns else [c for c in columns if folded(c) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def required_column(columns: Iterable[str], name: str, where: str = "The metadata") -> str:
    columns = list(columns)
    if (found := find_column(columns, name)) is None:
        raise UserError(f"{where} has no column {name!r}. Choose from: {listing(columns, 200)}.")
    return found


def column_like(columns: Iterable[str], names: Iterable[str]) -> str | None:
    """The column that has the first of some usual names, which are given squashed."""
    by_name = {squashed(column): column for column in reversed(list(columns))}
    return next((by_name[name] for name in names if name in by_name), None)

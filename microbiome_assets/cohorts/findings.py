"""The checks that a cohort goes through, and what each one found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from microbiome_assets.errors import UserError

Severity = Literal["blocking", "acted", "reported"]
_MOST_REASONS = 12

CHECKS: dict[str, tuple[Severity, str]] = {
    "unique_ids": ("blocking", "No sample id occurs twice."),
    "valid_abundances": ("blocking", "Every abundance is a number, and none is negative."),
    "ids_in_common": ("blocking", "The abundance table and the metadata share sample ids."),
    "both_classes": ("blocking", "There are cases and there are controls."),
    "enough_samples": ("blocking", "Each class has enough people to validate a model on."),
    "taxa_named": ("reported", "The names in the abundance table show that it holds taxa."),
    "samples_joined": ("acted", "Samples that lack a profile, metadata or a class are listed."),
    "empty_samples": ("acted", "Samples in which nothing was found are left out."),
    "views_joined": ("acted", "Samples that lack a view are kept, and listed."),
    "duplicate_profiles": ("acted", "Near-identical profiles stay on one side of every split."),
    "label_giveaways": ("acted", "Variables that give the label away are kept out of the models."),
    "depth_confounding": ("reported", "Sequencing depth is alike in cases and controls."),
    "host_confounding": ("reported", "The share of host reads is alike in cases and controls."),
    "batch_confounding": ("reported", "Cases and controls are spread alike over the batches."),
    "age_confounding": ("reported", "Age is alike in cases and controls."),
    "label_copies": ("acted", "Each column that equals the label is a flaw or a consequence."),
    "verdict": ("reported", "The microbiome beats chance, and no flaw is found to explain it."),
    "shared_taxa": ("acted", "Cohorts are pooled at a rank where their taxa agree, or not at all."),
    "shared_views": ("acted", "A view is pooled if the cohorts share enough of its features."),
    "shared_variables": ("reported", "The cohorts name, type and code their variables alike."),
    "duplicates_across_cohorts": ("acted", "A person in two cohorts is never on both sides."),
}


@dataclass(frozen=True)
class Finding:
    check: str
    severity: Severity
    passed: bool
    message: str

    @classmethod
    def of(cls, check: str, passed: bool, message: str) -> "Finding":
        """A finding with the severity that `CHECKS` gives its check."""
        return cls(check, CHECKS[check][0], bool(passed), message)


@dataclass(frozen=True)
class Advice:
    """How a message tells its reader to list a column under a key, or to give a key a value."""

    to_list: str = "list {it} under `{key}` in the manifest"
    to_set: str = "set `{key}: {value}` in the manifest"

    def listing(self, key: str, it: str = "it") -> str:
        return self.to_list.format(it=it, key=key)

    def setting(self, key: str, value: str) -> str:
        return self.to_set.format(key=key, value=value)


IN_MANIFEST, IN_OPTIONS = Advice(), Advice("name {it} with --{key}", "give --{key} {value}")


class BlockedError(UserError):
    """A blocking check failed."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(check, message)
        self.finding = Finding.of(check, False, message)

    def __str__(self) -> str:
        return self.finding.message


def listing(names: Iterable[object], most: int = 5) -> str:
    """Some names for a message, with control characters escaped, and how many more there are."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown or "none"


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for id, reason in left_out.items():
        by_reason[reason].append(id)
    notes = [f"{len(ids):,} left out, {why}: {listing(ids, 3)}." for why, ids in by_reason.items()]
    rest = sum(map(len, list(by_reason.values())[_MOST_REASONS:]))
    return notes[:_MOST_REASONS] + [f"{rest:,} more left out, for other reasons."] * bool(rest)

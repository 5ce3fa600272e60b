"""A dataset's models over time: immutable versions, the rule that promotes one, and a pin.

Each version is a folder that appears in one rename. The current one is worked out from those
folders and the pin, so there is no pointer that a kill could leave out of step with them.
"""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from filelock import FileLock

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.cohorts.keys import OTHERS
from microbiome_assets.digests import checksum, digest
from microbiome_assets.errors import UserError
from microbiome_assets.libraries import library_versions
from microbiome_assets.models.promotion import Candidate, judge
from microbiome_assets.models.results import VersionList

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
RECORD, METRICS, PIN = "version.json", "metrics.json", "pinned.txt"
CARD = "model_card.md"
_VERSION_FOLDER = re.compile(r"v([0-9]{4,})")


class Publishable(Protocol):
    @property
    def main_inputs(self) -> str: ...
    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Version:
    """One trained model of a dataset.

    Attributes:
        cohorts: The fingerprint of each training cohort, or "" where it is not known.
        fingerprint: Of the fitted model and its metrics.
        inputs: The inputs of the headline model, which `auroc` and `held_out` describe.
        auroc: The mean over left-out cohorts or, with one cohort, the cross-validated value.
        held_out: Each left-out cohort's AUROC and its standard error.
        reason: Why it was, or was not, promoted.
        confounded: Whether that is the verdict on its cohorts.
    """

    number: int
    folder: Path
    created: str
    cohorts: dict[str, str]
    fingerprint: str
    inputs: str
    auroc: float | None
    held_out: dict[str, list[float]]
    libraries: dict[str, str]
    promoted: bool
    reason: str
    confounded: bool = False
    format_version: int = FORMAT_VERSION

    def candidate(self) -> Candidate:
        return Candidate(self.cohorts, json.loads((self.folder / METRICS).read_bytes()))


class ModelVersions:
    """The versions in ``results/<dataset>/models``."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)

    def all(self) -> list[Version]:
        """Oldest first."""
        return [self._read(number) for number in self._numbers()]

    def get(self, number: int) -> Version:
        numbers = self._numbers()
        if number not in numbers:
            known = ", ".join(map(str, numbers)) or "none"
            raise UserError(f"There is no version {number} in {self.folder}. It holds: {known}.")
        return self._read(number)

    def current(self) -> Version | None:
        """The pinned version, or else the newest that was promoted."""
        pinned = self.pinned()
        if pinned is None:
            return self._newest_promoted()
        # A pin of version 1 has only the number.
        identity = (self.folder / PIN).read_text("utf-8").split()[1:]
        if pinned not in self._numbers() or identity not in ([], [self._identity(pinned)]):
            raise UserError(
                f"Version {pinned} is pinned, but is no longer in {self.folder}. "
                "Pin another version, or unpin."
            )
        return self._read(pinned)

    def why_none_is_current(self) -> str:
        """Where `current` gives none: why the newest version was held back, if there is one."""
        return "".join(self._read(number).reason for number in self._numbers()[-1:])

    def pinned(self) -> int | None:
        try:
            return int((self.folder / PIN).read_bytes().partition(b"\n")[0])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError as error:
            raise UserError(f"{self.folder / PIN} is damaged. Pin again, or unpin.") from error

    def pin(self, number: int) -> Version:
        """Keep a version current, whatever is trained later."""
        version = self.get(number)
        write_text(self.folder / PIN, f"{number}\n{self._identity(number)}\n")
        return version

    def unpin(self) -> None:
        (self.folder / PIN).unlink(missing_ok=True)

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `table`, without the cost of importing pandas."""
        pinned, promoted = self.pinned(), self._newest_promoted()
        current = pinned if pinned is not None else promoted and promoted.number
        return [
            {
                "version": version.number,
                "created": version.created,
                "cohorts": ", ".join(version.cohorts),
                "auroc": version.auroc,
                "promoted": version.promoted,
                "reason": version.reason,
                "current": version.number == current,
                "pinned": version.number == pinned,
            }
            for version in self.all()
        ]

    def table(self) -> VersionList:
        return VersionList(model_versions=self.rows())

    def publish(
        self,
        predictor: Publishable,
        cohorts: Mapping[str, str],
        metrics: pd.DataFrame,
        flaw: str = "",
        has_signal: bool = True,
        card: Callable[[Version, pd.DataFrame], str] | None = None,
    ) -> Version:
        """Add a version, unless the newest is this very model, with these cohorts and metrics.

        Args:
            cohorts: A fingerprint of each cohort's data, which changes when the cohort is edited.
            metrics: `cross_cohort_metrics`, or `validation_metrics` for a dataset of one cohort.
            flaw: Why the cohorts are confounded, if they are.
            card: Writes the card of a new version, from it and its rows of `metrics`.
        """
        # Imported here, so that listing versions need not load pydantic.
        from microbiome_assets.models.registry import HEADLINE_MODEL

        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            for abandoned in self.folder.glob(".*.v[0-9]*"):
                shutil.rmtree(abandoned)
            newest = self._read(self._numbers()[-1]) if self._numbers() else None
            cohorts = dict(sorted(cohorts.items()))
            own = metrics[metrics["model"] == HEADLINE_MODEL]
            own = own[own["train"] == OTHERS] if "train" in own else own
            fingerprint = digest([predictor, own.reset_index(drop=True), bool(flaw)])
            is_same = newest and (newest.cohorts, newest.fingerprint) == (cohorts, fingerprint)
            if newest and is_same and _opens(newest):
                return newest
            rows = own.to_json(orient="records", indent=1)
            new = Candidate(cohorts, json.loads(rows))
            promoted, reason = self._decide(new, flaw, has_signal)
            number = self._next_number()
            version = Version(
                number=number,
                folder=self._folder_of(number),
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                cohorts=cohorts,
                fingerprint=fingerprint,
                inputs=predictor.main_inputs,
                auroc=new.mean_auroc(predictor.main_inputs),
                held_out=new.held_out(predictor.main_inputs),
                libraries=library_versions(),
                promoted=promoted,
                reason=reason,
                confounded=bool(flaw),
            )
            record = {name: value for name, value in asdict(version).items() if name != "folder"}
            with staged(version.folder) as scratch:
                predictor.save(scratch)
                (scratch / METRICS).write_text(rows, encoding="utf-8")
                if card:
                    (scratch / CARD).write_text(card(version, own), encoding="utf-8")
                (scratch / RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
            write_text(self._counter, f"{number}\n")
            return version

    def _decide(self, new: Candidate, flaw: str, has_signal: bool) -> tuple[bool, str]:
        incumbent = self._newest_promoted()
        if flaw:
            return False, f"Held back: confounded. {flaw}"
        if incumbent is None:
            return True, "Promoted: there is no earlier model to compare it with."
        rival = f"version {incumbent.number}"
        if not _opens(incumbent):
            return True, f"Promoted: {rival} can no longer be read."
        return judge(new, incumbent.candidate(), rival, has_signal)

    @property
    def _counter(self) -> Path:
        """The highest number so far. It is beside the folder, so that it outlasts a deletion."""
        return self.folder.with_name(f"last-of-{self.folder.name}.txt")

    def _next_number(self) -> int:
        notes = [path.read_bytes() for path in (self._counter, self.folder / PIN) if path.is_file()]
        used = [int(found[0]) for note in notes if (found := re.match(rb"\d+", note))]
        return max([0, *self._numbers(), *used]) + 1

    def _identity(self, number: int) -> str:
        record = self._folder_of(number) / RECORD
        return checksum(record) if record.is_file() else ""

    def _numbers(self) -> list[int]:
        names = (_VERSION_FOLDER.fullmatch(path.name) for path in self.folder.glob("v*"))
        return sorted(int(name[1]) for name in names if name)

    def _folder_of(self, number: int) -> Path:
        return self.folder / f"v{number:04d}"

    def _read(self, number: int) -> Version:
        return replace(read_version(self._folder_of(number)), number=number)

    def _newest_promoted(self) -> Version | None:
        """A later version that is confounded withdraws those that share a cohort's data."""
        flawed: list[Candidate] = []
        for version in map(self._read, reversed(self._numbers())):
            if version.confounded:
                flawed.append(Candidate(version.cohorts, []))
            elif version.promoted and not any(
                version.cohorts.keys() - later.changes_since(version.cohorts) for later in flawed
            ):
                return version
        return None


def read_version(folder: Path) -> Version:
    """The record in a version's folder, wherever that was copied to."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if "format_version" not in record:
            record = _from_version_1(record)
        return Version(**record | {"folder": folder})
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError) as error:
        raise UserError(
            f"{folder / RECORD} is missing or damaged. Restore it, or delete {folder}."
        ) from error


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """Its fingerprints covered whole manifests, and cannot be compared with today's."""
    del record["settings_fingerprint"]
    return record | {"cohorts": dict.fromkeys(record["cohorts"], ""), "fingerprint": ""}


def _opens(version: Version) -> bool:
    from microbiome_assets.models.saving import verify_model

    try:
        verify_model(version.folder)
        version.candidate()
    except (OSError, ValueError):
        return False
    return True

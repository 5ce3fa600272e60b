"""A dataset's models over time: immutable versions, the rule that promotes one, and a pin.

Each version is a folder that appears in one rename. The current one is worked out from those
folders and the pin, so there is no pointer that a kill could leave out of step with them.
"""

from __future__ import annotations

import json
import math
import re
import shutil
import statistics
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from filelock import FileLock

from microbiome_assets.atomic import staged, write_text
from microbiome_assets.digests import digest
from microbiome_assets.errors import UserError
from microbiome_assets.libraries import library_versions
from microbiome_assets.models.results import VersionList

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
RECORD, METRICS, PIN = "version.json", "metrics.json", "pinned.txt"
# A smaller fall in mean AUROC is within what another seed gives.
TOLERATED_DROP = 0.02

_CONFIDENCE = 0.95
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
    format_version: int = FORMAT_VERSION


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
        if pinned not in self._numbers():
            raise UserError(
                f"Version {pinned} is pinned, but is no longer in {self.folder}. "
                "Pin another version, or unpin."
            )
        return self._read(pinned)

    def pinned(self) -> int | None:
        try:
            return int((self.folder / PIN).read_bytes())
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise UserError(f"{self.folder / PIN} is damaged. Pin again, or unpin.") from error

    def pin(self, number: int) -> Version:
        """Keep a version current, whatever is trained later."""
        version = self.get(number)
        write_text(self.folder / PIN, f"{number}\n")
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
    ) -> Version:
        """Add a version, unless the newest is this very model, with these cohorts and metrics.

        Args:
            cohorts: A fingerprint of each cohort's data, which changes when the cohort is edited.
            metrics: `cross_cohort_metrics`, or `validation_metrics` for a dataset of one cohort.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            for abandoned in self.folder.glob(".*.v[0-9]*"):
                shutil.rmtree(abandoned)
            newest = self._read(self._numbers()[-1]) if self._numbers() else None
            cohorts = dict(sorted(cohorts.items()))
            own = metrics[metrics["model"] == "ensemble"]
            own = own[own["train"] == "others"] if "train" in own else own
            fingerprint = digest([predictor, own.reset_index(drop=True)])
            is_same = newest and (newest.cohorts, newest.fingerprint) == (cohorts, fingerprint)
            if newest and is_same and _opens(newest):
                return newest
            auroc, held_out = _headline(own, predictor.main_inputs, cohorts)
            promoted, reason = _judge(cohorts, held_out, self._newest_promoted(), newest)
            number = newest.number + 1 if newest else 1
            version = Version(
                number=number,
                folder=self._folder_of(number),
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                cohorts=cohorts,
                fingerprint=fingerprint,
                inputs=predictor.main_inputs,
                auroc=auroc,
                held_out=held_out,
                libraries=library_versions(),
                promoted=promoted,
                reason=reason,
            )
            record = {name: value for name, value in asdict(version).items() if name != "folder"}
            with staged(version.folder) as scratch:
                predictor.save(scratch)
                own.to_json(scratch / METRICS, orient="records", indent=1)
                (scratch / RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
            return version

    def _numbers(self) -> list[int]:
        names = (_VERSION_FOLDER.fullmatch(path.name) for path in self.folder.glob("v*"))
        return sorted(int(name[1]) for name in names if name)

    def _folder_of(self, number: int) -> Path:
        return self.folder / f"v{number:04d}"

    def _read(self, number: int) -> Version:
        folder = self._folder_of(number)
        try:
            record = json.loads((folder / RECORD).read_bytes())
            if "format_version" not in record:
                record = _from_version_1(record)
            return Version(**record | {"number": number, "folder": folder})
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError) as error:
            raise UserError(
                f"{folder / RECORD} is missing or damaged. Restore it, or delete {folder}."
            ) from error

    def _newest_promoted(self) -> Version | None:
        newest_first = map(self._read, reversed(self._numbers()))
        return next((version for version in newest_first if version.promoted), None)


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """Its fingerprints covered whole manifests, and cannot be compared with today's."""
    del record["settings_fingerprint"]
    return record | {"cohorts": dict.fromkeys(record["cohorts"], ""), "fingerprint": ""}


def _opens(version: Version) -> bool:
    from microbiome_assets.models.saving import verify_model

    try:
        verify_model(version.folder)
    except UserError:
        return False
    return True


def _headline(
    metrics: pd.DataFrame, inputs: str, cohorts: Mapping[str, str]
) -> tuple[float | None, dict[str, list[float]]]:
    """The headline AUROC, and each left-out cohort's with the standard error of its interval."""
    rows = metrics[(metrics["inputs"] == inputs) & (metrics["metric"] == "auroc")]
    rows = rows.dropna(subset="value")
    held_out = {}
    if "test" in rows:
        rows = rows[rows["test"].isin(list(cohorts))]
        # An unknown interval counts as the widest one possible.
        errors = (rows["high"] - rows["low"]).fillna(1.0) / (2 * 1.96)
        for cohort, value, error in zip(rows["test"], rows["value"], errors, strict=True):
            held_out[cohort] = [float(value), float(error)]
    return (float(rows["value"].mean()) if len(rows) else None), held_out


def _judge(
    cohorts: dict[str, str],
    held_out: dict[str, list[float]],
    incumbent: Version | None,
    newest: Version | None,
) -> tuple[bool, str]:
    """Whether a new version is promoted over the last one that was, and why."""
    if incumbent is None or newest is None:
        return True, "Promoted: there is no earlier model to compare it with."
    for earlier in (newest, incumbent):
        changes = [
            f"{name} was {'edited' if name in cohorts else 'removed'}"
            for name, fingerprint in earlier.cohorts.items()
            if name not in cohorts or fingerprint not in ("", cohorts[name])
        ]
        if changes:
            return True, f"Promoted: since version {earlier.number}, {', '.join(changes)}."
    rival = f"version {incumbent.number}"
    if not _opens(incumbent):
        return True, f"Promoted: {rival} can no longer be read."
    common = sorted(held_out.keys() & incumbent.held_out.keys())
    if len(common) < 2:
        return True, f"Promoted: it has fewer than two left-out cohorts in common with {rival}."
    old, new = ([scores[name] for name in common] for scores in (incumbent.held_out, held_out))
    before, after = (statistics.fmean(value for value, _ in scores) for scores in (old, new))
    worse = before - after > max(TOLERATED_DROP, _chance_drop(old, new))
    verdict = "Held back: clearly worse" if worse else "Promoted: not clearly worse"
    return not worse, (
        f"{verdict} than {rival}, with a mean AUROC of {after:.3f} against {before:.3f} "
        f"on the {len(common)} left-out cohorts that they share."
    )


def _chance_drop(old: list[list[float]], new: list[list[float]]) -> float:
    """The largest fall in mean AUROC that chance explains, by the sharper of two one-sided tests.

    A paired t-test sees a small fall that many cohorts agree on. With two or three cohorts it has
    no power, and the cohorts' own intervals see a large fall instead.
    """
    from scipy.stats import norm, t

    drops = [before[0] - after[0] for before, after in zip(old, new, strict=True)]
    count = len(drops)
    between = t.ppf(_CONFIDENCE, count - 1) * statistics.stdev(drops) / math.sqrt(count)
    within = norm.ppf(_CONFIDENCE) * math.hypot(*(error for _, error in old + new)) / count
    return float(min(between, within))

"""Whether a new version of a dataset's model replaces the current one."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from microbiome_assets.cohorts.views import headline_inputs

# A smaller fall in mean AUROC is within what another seed gives.
TOLERATED_DROP = 0.02
_CONFIDENCE = 0.95
# Scores on different cohorts are compared only roughly.
_FALL_TO_NO_SIGNAL = 0.1


class Candidate(NamedTuple):
    """A version's cohorts with their fingerprints, and the rows of its metrics."""

    cohorts: Mapping[str, str]
    metrics: Sequence[Mapping[str, Any]]

    def aurocs(self, inputs: str) -> list[Mapping[str, Any]]:
        own = (row for row in self.metrics if (row["inputs"], row["metric"]) == (inputs, "auroc"))
        return [row for row in own if row["value"] is not None]

    def mean_auroc(self, inputs: str) -> float | None:
        values = [row["value"] for row in self.aurocs(inputs)]
        return statistics.fmean(values) if values else None

    def held_out(self, inputs: str) -> dict[str, list[float]]:
        """Each left-out cohort's AUROC, with the standard error of its interval."""
        # An unknown interval counts as the widest one possible.
        return {
            row["test"]: [
                row["value"],
                (1 if row["low"] is None else row["high"] - row["low"]) / 3.92,
            ]
            for row in self.aurocs(inputs)
            if row.get("test") in self.cohorts
        }

    def changes_since(self, earlier: Mapping[str, str]) -> dict[str, str]:
        """The cohorts that were edited or removed. An unknown fingerprint shows no edit."""
        return {
            name: "edited" if name in self.cohorts else "removed"
            for name, fingerprint in earlier.items()
            if name not in self.cohorts or fingerprint not in ("", self.cohorts[name])
        }


def judge(new: Candidate, old: Candidate, rival: str, has_signal: bool) -> tuple[bool, str]:
    """Whether `new` is promoted over `old`, which is called `rival`, and why."""
    changes = new.changes_since(old.cohorts)
    since = f"since {rival}, {', '.join(f'{name} was {how}' for name, how in changes.items())}"
    # The old model learned from data that no longer stand, and nothing new can be to blame.
    if changes and new.cohorts.keys() <= old.cohorts.keys():
        return True, f"Promoted: {since}."
    inputs = headline_inputs(
        set.intersection(*({r["inputs"] for r in c.metrics} for c in (new, old)))
    )
    before, after = old.held_out(inputs), new.held_out(inputs)
    common = sorted(before.keys() & after.keys() - changes.keys())
    if not common:
        then, now = old.mean_auroc(inputs), new.mean_auroc(inputs)
        if not has_signal and (then or 0) - (now or 0) > _FALL_TO_NO_SIGNAL:
            return False, f"Held back: it shows no signal, and {rival} had an AUROC of {then:.3f}."
        return True, f"Promoted: it has no unchanged left-out cohort in common with {rival}."
    pairs = [(before[name], after[name]) for name in common]
    was, is_now = (statistics.fmean(pair[side][0] for pair in pairs) for side in (0, 1))
    worse = was - is_now > max(TOLERATED_DROP, _chance_drop(pairs))
    verdict = "Held back: clearly worse" if worse else "Promoted: not clearly worse"
    return not worse, (
        f"{verdict} than {rival}, with a mean AUROC of {is_now:.3f} against {was:.3f} on the "
        f"{len(common)} left-out cohort{'s' * (len(common) > 1)} that they share, from {inputs}."
    )


def _chance_drop(pairs: list[tuple[list[float], list[float]]]) -> float:
    """The largest fall in mean AUROC that chance explains, by the sharper of two one-sided tests.

    A paired t-test sees a small fall that many cohorts agree on. With two or three cohorts it has
    no power, and the cohorts' own intervals see a large fall instead.
    """
    from scipy.stats import norm, t

    count, errors = len(pairs), [score[1] for pair in pairs for score in pair]
    within = norm.ppf(_CONFIDENCE) * math.hypot(*errors) / count
    if count < 2:
        return float(within)
    spread = statistics.stdev(before[0] - after[0] for before, after in pairs)
    return float(min(within, t.ppf(_CONFIDENCE, count - 1) * spread / math.sqrt(count)))

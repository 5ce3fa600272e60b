"""Which of a dataset's cohorts are pooled."""

from collections.abc import Mapping

from microbiome_assets.checks.results import CONFOUNDED, PooledCohorts, Verdict


def choose_cohorts(verdicts: Mapping[str, Verdict]) -> PooledCohorts:
    """All but the confounded ones. If none is sound, all are, for a model that is held back."""
    flaws = {name: own.reason for name, own in verdicts.items() if own.word == CONFOUNDED}
    flaws = flaws if len(flaws) < len(verdicts) else {}
    return PooledCohorts(pooled_cohorts=[(n, n not in flaws, flaws.get(n, "")) for n in verdicts])

"""The asset checks: each step's own, and the one that repeats what `status` says of a result."""

import warnings
from typing import Any

import dagster as dg

from microbiome_assets.cohorts.findings import CHECKS
from microbiome_assets.pipeline.steps.declaration import Step
from microbiome_assets.pipeline.storage.shelf import Record

# Dagster shows "Unsynced" only on a partition's own page, and a check in the lineage too.
UP_TO_DATE = "up_to_date"
MATCHES = "It matches today's files, settings and code."


def check_keys(step: Step) -> list[dg.AssetCheckKey]:
    return [dg.AssetCheckKey(dg.AssetKey(step.name), n) for n in (*step.checks, UP_TO_DATE)]


def check_specs(step: Step, partitions: dg.PartitionsDefinition | None) -> list[dg.AssetCheckSpec]:
    descriptions = {name: CHECKS[name][1] for name in step.checks} | {UP_TO_DATE: MATCHES}
    # Without partitions, a cohort that passes would hide one that fails.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(
                name,
                asset=step.name,
                description=description,
                # An unused asset skips its checks, which Dagster warns of if they are blocking.
                blocking=_blocks(name) and not step.needed_by,
                partitions_def=partitions,
            )
            for name, description in descriptions.items()
        ]


def check_results(step: Step, record: Record) -> dict[str, dict[str, Any]]:
    """The outcome of each check of a result that is current."""
    results = {}
    for check in step.checks:
        found = [finding for finding in record.findings if finding["check"] == check]
        failed = [finding for finding in found if not finding["passed"]]
        message = " ".join(finding["message"] for finding in failed or found) or "Nothing found."
        results[check] = outcome(not failed, message, is_error=_blocks(check))
    return results | {UP_TO_DATE: outcome(True, MATCHES)}


def outcome(passed: bool, message: str, *, is_error: bool = False) -> dict[str, Any]:
    """The arguments that a check's result and its evaluation have in common."""
    return {
        "passed": passed,
        "severity": dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        "metadata": {"finding": dg.MetadataValue.text(message)},
    }


def _blocks(check: str) -> bool:
    return check in CHECKS and CHECKS[check][0] == "blocking"

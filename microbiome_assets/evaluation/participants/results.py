"""The tables on participants and subgroups. docs/reports.md explains their columns."""

from typing import Any

from microbiome_assets.tables import Table, Tables

UNKNOWN = "unknown"
# With fewer people than this behind it, a rate's 95% interval can be over 40 points wide.
FEWEST_SURE = 20
_PARTICIPANT: dict[str, Any] = {"variable": str, "level": str, "label": int, "people": int}
_PARTICIPANT |= {"share": float, "median": float, "q1": float, "q3": float}
_SUBGROUP: dict[str, Any] = {"variable": str, "level": str, "samples": int, "metric": str}
_SUBGROUP |= {"value": float, "low": float, "high": float, "cases": int, "controls": int}
_SUBGROUP |= {"uncertain": bool, "cases_only": bool, "model": str, "inputs": str}


class Participants(Tables):
    participants = Table(**_PARTICIPANT)


class DatasetParticipants(Tables):
    dataset_participants = Table(**_PARTICIPANT)


class Subgroups(Tables):
    subgroup_metrics = Table(**_SUBGROUP)

    def summary(self) -> dict[str, Any]:
        return _variables(self.subgroup_metrics)


class DatasetSubgroups(Tables):
    dataset_subgroup_metrics = Table(**_SUBGROUP)
    held_out_subgroup_metrics = Table(test=str, **_SUBGROUP)

    def summary(self) -> dict[str, Any]:
        return _variables(self.dataset_subgroup_metrics)


def _variables(metrics: Any) -> dict[str, Any]:
    return {"variables": ", ".join(metrics["variable"].unique()) or "none"}

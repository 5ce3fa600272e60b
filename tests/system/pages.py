"""What the UI's pages show, asked for as the pages themselves ask for it."""

from dataclasses import dataclass
from operator import itemgetter

import httpx

LOCATION = {"repositoryLocationName": "microbiome_assets", "repositoryName": "__repository__"}
_ASSETS = """{ assetNodes {
  assetKey { path }  isMaterializable
  assetPartitionStatuses { ... on DefaultPartitionStatuses {
    materializedPartitions  failedPartitions } }
  assetChecksOrError { ... on AssetChecks { checks {
    name
    partitionStatuses { ... on AssetCheckDefaultPartitionStatuses {
      succeededPartitions  failedPartitions  executionFailedPartitions } } } } }
} }"""


def ask(url, query, **variables):
    body = {"query": query, "variables": variables}
    answer = httpx.post(f"{url}/graphql", json=body, trust_env=False, timeout=120).json()
    assert "errors" not in answer, answer["errors"]
    return answer["data"]


@dataclass
class Partition:
    """Assets by their names, and checks as `asset.check`."""

    made: set[str]
    failed: set[str]
    passed_checks: set[str]
    failed_checks: set[str]


def partition(url, key):
    shown = Partition(set(), set(), set(), set())
    for node in filter(itemgetter("isMaterializable"), ask(url, _ASSETS)["assetNodes"]):
        (asset,) = node["assetKey"]["path"]
        statuses = node["assetPartitionStatuses"]
        if key in statuses["failedPartitions"]:
            shown.failed.add(asset)
        elif key in statuses["materializedPartitions"]:
            shown.made.add(asset)
        for check in node["assetChecksOrError"]["checks"]:
            if statuses := check["partitionStatuses"]:
                if key in statuses["failedPartitions"] + statuses["executionFailedPartitions"]:
                    shown.failed_checks.add(f"{asset}.{check['name']}")
                elif key in statuses["succeededPartitions"]:
                    shown.passed_checks.add(f"{asset}.{check['name']}")
    return shown


def unsynced(url, key, assets):
    query = """query($keys: [AssetKeyInput!], $key: String) {
      assetNodes(assetKeys: $keys) { assetKey { path }  staleStatus(partition: $key) } }"""
    nodes = ask(url, query, keys=[{"path": [name]} for name in assets], key=key)["assetNodes"]
    return {node["assetKey"]["path"][0] for node in nodes if node["staleStatus"] != "FRESH"}


def computed(url, key):
    """The assets whose last materialization shows a result, and not why there is none."""
    query = """query($keys: [String!]) { assetNodes { assetKey { path }  isMaterializable
      assetMaterializations(partitions: $keys, limit: 1) { metadataEntries { label } } } }"""
    return {
        node["assetKey"]["path"][0]
        for node in ask(url, query, keys=[key])["assetNodes"]
        for event in node["assetMaterializations"]
        if node["isMaterializable"] and {"label": "not computed"} not in event["metadataEntries"]
    }


def ticks(url, name):
    """Of a sensor or a schedule, the newest first."""
    query = """query($of: InstigationSelector!) {
      instigationStateOrError(instigationSelector: $of) { ... on InstigationState {
        ticks(limit: 20) { status  skipReason  runIds  timestamp } } } }"""
    found = ask(url, query, of=LOCATION | {"name": name})["instigationStateOrError"]
    return found.get("ticks", [])


def stop_sensor(url, name):
    query = """query($of: SensorSelector!) {
      sensorOrError(sensorSelector: $of) { ... on Sensor { sensorState { id } } } }"""
    state = ask(url, query, of=LOCATION | {"sensorName": name})["sensorOrError"]["sensorState"]
    ask(url, "mutation($id: String!) { stopSensor(id: $id) { __typename } }", id=state["id"])


def start_schedule(url, name):
    query = (
        "mutation($of: ScheduleSelector!) { startSchedule(scheduleSelector: $of) { __typename } }"
    )
    ask(url, query, of=LOCATION | {"scheduleName": name})


def reload(url):
    name = LOCATION["repositoryLocationName"]
    query = """mutation($name: String!) {
      reloadRepositoryLocation(repositoryLocationName: $name) { __typename } }"""
    ask(url, query, name=name)


def materialize_all(url, key):
    assets = [n["assetKey"] for n in ask(url, _ASSETS)["assetNodes"] if n["isMaterializable"]]
    query = """mutation($of: LaunchBackfillParams!) {
      launchPartitionBackfill(backfillParams: $of) { __typename } }"""
    ask(url, query, of={"partitionNames": [key], "assetSelection": assets})
